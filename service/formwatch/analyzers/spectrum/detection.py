"""Finding the lines in the averaged segments, with a matched filter and an F-test."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy import ndimage, special

from formwatch.analyzers.spectrum.aliases import Sampling
from formwatch.analyzers.spectrum.estimate import MIN_AMPLITUDE_PERCENT, Floats
from formwatch.analyzers.spectrum.line_statistics import (
    LINE_BINS,
    LOW_BINS,
    Power,
    line_shape,
    log_p_value,
    median_share,
    noise_floor,
    steady_count,
)
from formwatch.analyzers.spectrum.segments import (
    MAX_CYCLES,
    N_CHANNELS,
    PADDING,
    Complexes,
    SegmentAverage,
    channel_responses,
)

FIRST_BIN = 5
"""A lower frequency cannot be told from a drift."""

# The evidence for a line is ln(prior probability of its bin ÷ p-value): a weighted Bonferroni test.
_EVIDENCE_TO_APPEAR = 9.0
_EVIDENCE_AFTER_CHANGE = 12.5
_EVIDENCE_TO_STAY = 4.0
_LONG_WAVE_BINS, _LONG_WAVE_ALLOWANCE = 32 * PADDING, 2.5
"""Long waves are seldom sharp lines, so they get a larger share of the allowed false peaks."""
_SCREENING_PROBABILITY, _NEWEST_PROBABILITY = 1e-4, 1e-9
_MAX_CANDIDATES = 24
_NOISE_BLOCK_BINS = 64
_MIN_NOISE = 1e-8
_NEIGHBOUR_BINS = 96
_CYCLES_STEP = 0.125
_ANY_CYCLES = np.arange(-MAX_CYCLES, MAX_CYCLES + _CYCLES_STEP / 2, _CYCLES_STEP)
_SCALE_TOLERANCE = 0.02
"""By how much the pixel size may be wrong."""
_MAX_LOG_LIKELIHOOD = 10_000.0
"""The lens and the sensor are not exact, so a very strong line is trusted only this far."""
_MAX_MISFIT = 8.0


@dataclass(frozen=True, slots=True, eq=False)
class Detection:
    position: float
    """In bins."""
    amplitude_percent: float
    error_percent: float
    cycles_in_frame: float
    """Of the wave that fits best."""
    cycles_error: float
    is_one_wave: bool
    """Whether that wave explains the line in all channels."""
    orders: Floats | None
    """The k of each alias. None if the speed is not known, or if no alias fits the line."""
    log_posterior: Floats
    """Of each alias, for one direction of travel and then for the other."""


class LineDetector:
    """Examines one state of the average."""

    def __init__(self, average: SegmentAverage, sampling: Sampling | None) -> None:
        self._segments = list(average.segments)
        self._sampling = sampling
        self._length = self._segments[0].n_frames
        self.power = average.power
        size = min(_NOISE_BLOCK_BINS, self.power.shape[1] - 1)
        blocks = self.power[:, :-1].reshape(N_CHANNELS, -1, size)[:, :, ::PADDING]
        medians = np.sort(blocks)[:, :, size // PADDING // 2] / median_share(len(self._segments))
        self.noise = np.maximum(medians, _MIN_NOISE).repeat(size, axis=1)
        """The power between the lines, channels by bins."""

    def screen(self) -> list[int]:
        """Return the bins that stand out in the average or the newest segment, clearest first."""
        found: dict[int, float] = {}
        newest = np.abs(self._segments[0].spectra) ** 2
        for power, count in (self.power, len(self._segments)), (newest, 1):
            ratios = power[:, :-1] / self.noise
            probability = _SCREENING_PROBABILITY if power is self.power else _NEWEST_PROBABILITY
            # A long wave is in channel 0. Any other has most of its power in three adjacent ones.
            sums = (ratios[:-2] + ratios[1:-1] + ratios[2:]).max(axis=0)
            scores = count * np.maximum(
                sums / special.gammainccinv(3 * count, probability),
                ratios[0] / special.gammainccinv(count, probability),
            )
            scores[: FIRST_BIN - 1] = 0
            is_top = scores == ndimage.maximum_filter1d(scores, 2 * LINE_BINS + 1)
            for index in np.flatnonzero(is_top & (scores > 1)).tolist():
                if index >= FIRST_BIN and all(abs(index - other) > 2 for other in found):
                    found[index] = float(scores[index])
        return sorted(found, key=lambda index: -found[index])[:_MAX_CANDIDATES]

    def detection_ratio(self) -> float:
        """Return the power, over that of the noise, at which a typical line is found."""
        count = len(self._segments)
        probability = math.exp(-_EVIDENCE_TO_APPEAR) / (8 * self._length)
        return float(special.gammainccinv(count, probability)) / count - 1

    def test(self, index: int, known: Sequence[float]) -> Detection | None:
        """Measure the line at a bin, if it is significant. `known` has the last lines' bins."""
        orders, cycles, log_prior = self._hypotheses(index)
        noise = self.noise[:, index]
        filters, gains = _matched_filters(cycles, noise)
        at_line = np.array([segment.spectra[:, index] for segment in self._segments])
        scores = (np.abs(at_line @ filters.T) ** 2).sum(axis=0) + log_prior
        best = int(scores.argmax())
        # Waves that fit equally well are one test, with the sum of their priors.
        log_weight = log_prior[best] + math.log(np.exp(scores - scores[best]).sum())

        first, power = self._filter_near(index, filters[best])
        centre = index - first
        floor = noise_floor(power, centre, index)
        count = steady_count(np.sqrt(power[:, centre] / floor))
        needed = _EVIDENCE_TO_APPEAR
        if count < len(power):
            needed, power, at_line = _EVIDENCE_AFTER_CHANGE, power[:count], at_line[:count]
            floor = noise_floor(power, centre, index)
        if LOW_BINS <= index < _LONG_WAVE_BINS:
            needed -= _LONG_WAVE_ALLOWANCE
        if any(abs(index - position) <= LINE_BINS for position in known):
            needed = _EVIDENCE_TO_STAY
        mean = power.mean(axis=0)
        ratio = float(mean[centre]) / floor
        if log_p_value(power, ratio) > log_weight - needed:
            return None
        offset, line_power = line_shape(mean - floor, centre, floor)
        amplitude = math.sqrt(line_power / gains[best])
        if amplitude < MIN_AMPLITUDE_PERCENT:
            return None

        def fitted_power(waves: Floats) -> Floats:
            outputs = at_line @ _matched_filters(waves, noise)[0].T
            return np.asarray((np.abs(outputs) ** 2).sum(axis=0), float)

        fits = fitted_power(_ANY_CYCLES)
        residual = float((np.abs(at_line) ** 2 / noise).sum()) - fits.max()
        expected = (N_CHANNELS - 1) * count
        # From power to log likelihood. Each segment has its own phase, which costs a little.
        scale = (1 - 1 / ratio) / max(floor, 1.0)
        scale /= 1 + scale * fits.max() / _MAX_LOG_LIKELIHOOD
        best_cycles, cycles_error = _best_wave(scale * fits)
        is_one_wave = bool(residual < expected + 6 * expected**0.5 + 0.3 * fits.max())
        slack = _SCALE_TOLERANCE * np.abs(cycles)
        nearest = np.minimum(np.maximum(best_cycles, cycles - slack), cycles + slack)
        likelihood = scale * fitted_power(nearest)
        if not is_one_wave or scale * fits.max() > likelihood.max() + _MAX_MISFIT:
            orders = None
        error = math.sqrt(floor / gains[best] / (2 * count))
        wave = abs(best_cycles), cycles_error, is_one_wave
        return Detection(index + offset, amplitude, error, *wave, orders, likelihood + log_prior)

    def _hypotheses(self, index: int) -> tuple[Floats | None, Floats, Floats]:
        """Return the aliases of a bin, the waves to try, and the log prior of each wave."""
        if self._sampling is not None:
            orders, cycles, density = self._sampling.candidates(index / (PADDING * self._length))
            if len(orders):
                return orders, cycles, np.log(density / self._length)
        log_prior = -math.log(2 * MAX_CYCLES * self._length)
        return None, _ANY_CYCLES, np.full(len(_ANY_CYCLES), log_prior)

    def _filter_near(self, index: int, weights: Complexes) -> tuple[int, Power]:
        """Return the first bin near a line, and the filter's power there, segments by bins."""
        reach = min(_NEIGHBOUR_BINS, max(index - PADDING, LOW_BINS))
        near = slice(max(index - reach, PADDING), index + reach + 1)
        outputs = np.array([weights @ segment.spectra[:, near] for segment in self._segments])
        return near.start, np.abs(outputs) ** 2


def _matched_filters(cycles: Floats, noise: Power) -> tuple[Complexes, Power]:
    """Return a filter for each wave, and its output power for a sine of amplitude 1.

    Each filter gives a power of 1 for noise.
    """
    responses = channel_responses(cycles)
    filters = responses.conj() / noise
    gains = (filters * responses).real.sum(axis=1)
    return filters / np.sqrt(gains)[:, None], gains


def _best_wave(log_likelihood: Floats) -> tuple[float, float]:
    """Return the cycles in a frame that fit best, and their standard error, from a parabola."""
    top = int(log_likelihood.argmax())
    if not 0 < top < len(_ANY_CYCLES) - 1:
        return float(_ANY_CYCLES[top]), math.inf
    before, peak, after = log_likelihood[top - 1 : top + 2].tolist()
    curvature = max(2 * peak - before - after, 1e-9)
    offset = (after - before) / (2 * curvature)
    return float(_ANY_CYCLES[top]) + offset * _CYCLES_STEP, _CYCLES_STEP / math.sqrt(curvature)
