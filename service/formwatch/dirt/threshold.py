"""Kittler and Illingworth's minimum-error threshold, limited so that clean paper has no dirt."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from formwatch.dirt.contrast import OUTSIDE, PAPER, STEPS, Levels
from formwatch_drivers.jit import kernel, subroutine

Histogram = NDArray[np.int64]

# Distances from the paper's level, in standard deviations of its own grain and formation.
_FINE_DEVIATIONS = 6.0
_BROAD_DEVIATIONS = 7.0
_EDGE_DEVIATIONS = (2.5, 3.5)
# A deviation comes from two quantiles, each given here with its normal score.
_MIDDLE = (0.3, -0.5244), (0.7, 0.5244)
_DARKER_SIDE = (0.7, 0.5244), (0.9, 1.2816)

_UPPER_ENDS = np.arange(256) + 0.5


@dataclass(frozen=True, slots=True)
class Thresholds:
    """Levels of a contrast map. A particle reaches a seed level, and is whole down to `edge`."""

    edge: int
    broad_seed: int
    """For a particle that fills three places by three, over which the grain averages out."""
    fine_seed: int

    @property
    def contrast(self) -> float:
        """The least contrast that is counted."""
        return (self.broad_seed - PAPER) / STEPS


@kernel
def kittler(histogram: Histogram) -> int:
    """Return the first level of the upper of two Gaussians, fitted with the least error."""
    all_count = all_sum = all_squares = count = total = squares = 0.0
    for level, number in enumerate(histogram):
        all_count += number
        all_sum += number * level
        all_squares += number * level * level
    best, least = 0, 1e300
    for level, number in enumerate(histogram):
        count += number
        total += number * level
        squares += number * level * level
        if number and count < all_count:
            error = _error(count, total, squares)
            error += _error(all_count - count, all_sum - total, all_squares - squares)
            if error < least:
                best, least = level + 1, error
    return best


@subroutine
def _error(count: float, total: float, squares: float) -> float:
    # A level stands for a range of width one, whose variance keeps the logarithm finite.
    variance = squares / count - (total / count) ** 2 + 1 / 12
    return count * math.log(variance / count**2)


def safe_thresholds(levels: Levels, min_contrast: float, samples: int) -> Thresholds:
    """Return Kittler's threshold, limited to the tail of the paper's own distribution.

    Left alone it assumes that there is dirt, and on a clean sheet splits the paper in two.
    """
    fine, broad = histograms = np.zeros((2, 256), np.int64)
    # An odd stride cannot keep in step with the even pattern of a sensor or of JPEG.
    _sample(levels, math.isqrt(levels.size // samples) | 1, histograms)
    least = STEPS * min_contrast
    centre, deviation = _spread(fine, least)
    nearest, furthest = (centre + each * deviation for each in _EDGE_DEVIATIONS)
    edge = max(min(max(kittler(fine), nearest), furthest), PAPER + least / 2)
    fine_seed = max(centre + _FINE_DEVIATIONS * deviation, PAPER + least)
    centre, deviation = _spread(broad, least)
    broad_seed = min(max(centre + _BROAD_DEVIATIONS * deviation, PAPER + least, edge), fine_seed)
    return Thresholds(round(edge), round(broad_seed), round(fine_seed))


def _spread(histogram: Histogram, least: float) -> tuple[float, float]:
    """Return the centre and deviation of the Gaussian that fits the paper's darker side.

    A rough fit to the middle comes first, to set aside dirt that covers much of the sheet.
    """
    reached = histogram.cumsum()
    paper = reached[-1]
    for (low, low_score), (high, high_score) in _MIDDLE, _DARKER_SIDE:
        lower, upper = np.interp([low * paper, high * paper], reached, _UPPER_ENDS).tolist()
        deviation = (upper - lower) / (high_score - low_score)
        centre = lower - low_score * deviation
        paper = reached[min(int(max(centre + _FINE_DEVIATIONS * deviation, PAPER + least)), 255)]
    return centre, deviation


@kernel
def _sample(levels: Levels, stride: int, histograms: Histogram) -> None:
    """Count the levels of single places, and the mean levels of three by three."""
    for y in range(1, len(levels) - 1, stride):
        for x in range(1, levels.shape[1] - 1, stride):
            if levels[y, x] != OUTSIDE:
                total = 0
                for row in range(y - 1, y + 2):
                    for column in range(x - 1, x + 2):
                        total += levels[np.uint64(row), np.uint64(column)]
                histograms[0, levels[y, x]] += 1
                histograms[1, (total + 4) // 9] += 1
