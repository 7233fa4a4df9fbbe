"""Wavelengths that fit into one frame several times: the mean periodogram of the MD profiles.

It needs no speed and no timestamps.
"""

import math
from collections import deque
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray
from scipy import fft, special

from formwatch.analyzers.hann import hann_window, interpolate_peak
from formwatch.analyzers.spectrum.estimate import (
    MIN_AMPLITUDE_PERCENT,
    MIN_WAVELENGTH_MM,
    SPEED_STEP,
    Estimate,
    Floats,
    Line,
    is_close,
)

MIN_CYCLES = 3
"""The longest wave that is measured here fits into a frame this many times."""

_N_BATCHES = 7
_ESTIMATE_INTERVAL_S = 2.5
_STRONG_PERCENT = 1.0
_SUDDEN_RISE = 10.0
_STANDING_PROMINENCE = 100.0
_MIN_WAVELENGTH_PX = 2.5
_FLANK_BINS = 4
_MIN_PROMINENCE = 2.5
_MIN_SHARPNESS = 2.2
_FALSE_PEAK_PROBABILITY = 1e-10
_MEDIAN_EFFICIENCY = 0.64
_MAX_LINES, _MAX_STANDING = 12, 3
_FINEST_WIRE_MM = 0.35
_STRONGEST_WIRE_PERCENT = 5.0


class InFrameEstimator:
    """It takes the median of the last batches, so that one seam or droplet makes no peak."""

    def __init__(self, length_px: int, pixel_size_mm: float, wire_mark_below_mm: float) -> None:
        self._length_px = fft.prev_fast_len(length_px, real=True)
        self._pixel_size_mm = pixel_size_mm
        self._length_mm = self._length_px * pixel_size_mm
        shortest_mm = max(MIN_WAVELENGTH_MM, wire_mark_below_mm, _MIN_WAVELENGTH_PX * pixel_size_mm)
        self._last_bin = min(
            round(self._length_mm / shortest_mm), self._length_px // 2 - _FLANK_BINS
        )
        self._bins = np.arange(MIN_CYCLES, self._last_bin + 1)
        offsets = np.arange(2, _FLANK_BINS + 1)[:, None]
        self._flanks = np.array([np.maximum(self._bins - offsets, 1), self._bins + offsets])
        self._window = 200 * hann_window(self._length_px)
        powers = np.vander(np.linspace(-1, 1, self._length_px), 3)
        self._quadratics = np.linalg.qr(powers).Q.astype(np.float32)
        self._batches: deque[NDArray[np.float32]] = deque(maxlen=_N_BATCHES)
        self._speeds: deque[float | None] = deque(maxlen=_N_BATCHES)
        self._unreported_s = 0.0
        self._sudden_power = np.zeros(1)
        self.estimate: Estimate | None = None

    def add(
        self, profiles: NDArray[np.float32], duration_s: float, speed_m_min: float | None
    ) -> None:
        """Take a batch of profiles, one in each row, and update `estimate` if that is due."""
        if not len(self._bins):
            return
        # The mean of the batch is what does not move: the lamp's profile and marks on the window.
        waves = profiles[:, : self._length_px]
        fixed = np.maximum(waves.mean(axis=0), 1e-3)
        lamp = np.maximum(self._quadratics @ (fixed @ self._quadratics), 1e-3)
        waves = np.vstack([waves * (1 / fixed), fixed / lamp])
        waves -= waves.mean(axis=1, keepdims=True)
        waves *= self._window
        powers = np.abs(fft.rfft(waves)[:, : self._last_bin + _FLANK_BINS + 1]) ** 2
        n_free = len(profiles) - 1
        newest = powers[:-1].sum(axis=0) / n_free
        self._add_standing_bars(newest, powers[-1])
        self._batches.append(newest)
        speed_m_min = self._follow_speed(speed_m_min)
        self._unreported_s += duration_s
        # Strong barring must be named at once, because it also raises the formation alarm.
        is_sudden = self.estimate and (newest[MIN_CYCLES:] > self._sudden_power).any()
        if self.estimate and not is_sudden and self._unreported_s < _ESTIMATE_INTERVAL_S:
            return
        count = len(self._batches)
        median = np.sort(self._batches, axis=0)[(count - 1) // 2].astype(float)
        self._sudden_power = np.maximum(_SUDDEN_RISE * median[MIN_CYCLES:], _STRONG_PERCENT**2)
        n_averaged = n_free * (1 if is_sudden else max(1, _MEDIAN_EFFICIENCY * count))
        power = newest.astype(float) if is_sudden else median
        estimate = self._search(power, n_averaged, speed_m_min)
        total = powers[:-1].mean(axis=0) + powers[-1]
        self.estimate = replace(estimate, standing=self._standing_lines(total, speed_m_min))
        self._unreported_s = 0.0

    def _follow_speed(self, speed_m_min: float | None) -> float | None:
        """Forget the batches of another speed, and return the mean speed of the rest.

        The bars of a pump have another wavelength at another speed.
        """
        self._speeds.append(speed_m_min)
        if speed_m_min is None:
            return None
        while not is_close(self._speeds[0] or speed_m_min, speed_m_min, SPEED_STEP):
            self._speeds.popleft()
            self._batches.popleft()
        return float(np.mean([each for each in self._speeds if each]))

    def _add_standing_bars(self, power: NDArray[np.float32], fixed: NDArray[np.float32]) -> None:
        """Add the strong, sharp lines of the fixed pattern, which no smudge can make.

        Bars stand still in the picture if the web moves a whole number of them between frames.
        """
        if fixed[MIN_CYCLES:].max() > _STRONG_PERCENT**2:
            floor = fixed[self._flanks[:, 1:]].mean(axis=1).max(axis=0)
            is_line = fixed[self._bins] > np.maximum(
                _STANDING_PROMINENCE * floor, _STRONG_PERCENT**2
            )
            near = np.unique(self._bins[is_line] + np.array([[-1], [0], [1]]))
            power[near] += fixed[near]

    def _standing_lines(self, total: Floats, speed_m_min: float | None) -> tuple[Line, ...]:
        """Return the strongest peaks of the moving and the fixed power together."""
        inside = total[self._bins]
        is_peak = (inside > total[self._bins - 1]) & (inside >= total[self._bins + 1])
        is_peak &= inside > _MIN_SHARPNESS * total[self._flanks[:, 0]].mean(axis=0)
        found = sorted(self._bins[is_peak].tolist(), key=lambda index: -total[index])
        return tuple(self._measure(total, i, 0.0, speed_m_min) for i in found[:_MAX_STANDING])

    def _search(self, power: Floats, n_averaged: float, speed_m_min: float | None) -> Estimate:
        chance = 1 / special.fdtri(2 * n_averaged, 2 * n_averaged, _FALSE_PEAK_PROBABILITY)
        prominence = max(_MIN_PROMINENCE, chance)
        # The higher of the valleys on either side, so that a slope or a step is not a peak.
        floor = power[self._flanks].min(axis=1).max(axis=0)
        inside = power[self._bins]
        is_peak = (inside > prominence * floor) & (inside > power[self._bins - 1])
        is_peak &= inside >= power[self._bins + 1]
        # A weak hump that is wider than the window's own line is formation, not a wave.
        is_sharp = inside > _MIN_SHARPNESS * power[self._flanks[:, 0]].mean(axis=0)
        is_peak &= is_sharp | (inside > _STRONG_PERCENT**2)
        found = sorted(np.flatnonzero(is_peak), key=lambda index: -inside[index])[:_MAX_LINES]
        lines = (
            self._measure(power - floor[i], int(self._bins[i]), floor[i] / n_averaged, speed_m_min)
            for i in found
        )
        limits = (prominence - 1) * floor
        # A wave at the long end of the range may be there without being a peak.
        limits[:2] = np.maximum(limits[:2], power[MIN_CYCLES : MIN_CYCLES + 2].max())
        return Estimate(
            tuple(line for line in lines if line.amplitude_percent >= MIN_AMPLITUDE_PERCENT),
            self._length_mm / self._bins[::-1],
            np.sqrt(inside[::-1]),
            np.sqrt(limits[::-1]),
            self._unreported_s,
            is_settled=len(self._batches) == _N_BATCHES,
        )

    def _measure(
        self, excess: Floats, index: int, variance: float, speed_m_min: float | None
    ) -> Line:
        offset, amplitude = interpolate_peak(*excess[index - 1 : index + 2].tolist())
        wavelength_mm = self._length_mm / (index + offset)
        is_resolved = amplitude > self._max_moire_percent(wavelength_mm)
        line = Line(wavelength_mm, amplitude, math.sqrt(variance), speed_m_min)
        line = replace(line, tolerance=max(line.tolerance, 0.5 / index))
        return line if is_resolved else replace(line, wavelength_mm=None)

    def _max_moire_percent(self, wavelength_mm: float) -> float:
        """Return how strong the alias of a wire that is too fine for the pixels can be."""
        cycles_per_px = 1 - self._pixel_size_mm / wavelength_mm
        if self._pixel_size_mm / cycles_per_px < _FINEST_WIRE_MM:
            return 0.0
        # A pixel averages over its own length, which weakens the wave by this sinc.
        return _STRONGEST_WIRE_PERCENT * float(np.sinc(cycles_per_px))
