"""Kittler and Illingworth's minimum-error threshold, and what makes it safe."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from formwatch.dirt.contrast import OUTSIDE, PAPER, STEPS, Levels
from formwatch.jit import kernel

Histogram = NDArray[np.int64]

# Distances from the paper's level, in standard deviations of its own grain and formation.
_FINE_DEVIATIONS = 6.0
_BROAD_DEVIATIONS = 7.0
_EDGE_DEVIATIONS = (2.5, 3.5)
# A deviation comes from two quantiles, each given here with its normal score.
_MIDDLE = (0.3, -0.5244), (0.7, 0.5244)
_DARKER_SIDE = (0.7, 0.5244), (0.9, 1.2816)

_LEVELS = np.arange(256.0)
_UPPER_ENDS = _LEVELS + 0.5
_POWERS = np.stack([_LEVELS**0, _LEVELS, _LEVELS**2])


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


def kittler(histogram: Histogram) -> int:
    """Give the first level of the upper of two Gaussians, fitted with the least error."""
    below = np.cumsum(_POWERS * histogram, axis=1)
    count, total, squares = np.array([below, below[:, -1:] - below]).swapaxes(0, 1)
    present = np.maximum(count, 1)
    # A level stands for a range of width one, whose variance keeps the logarithm finite.
    variance = squares / present - (total / present) ** 2 + 1 / 12
    errors = count * np.log(variance / present**2)
    return int(np.where(count[0] * count[1], errors[0] + errors[1], np.inf).argmin()) + 1


def safe_thresholds(levels: Levels, min_contrast: float, samples: int) -> Thresholds:
    """Let Kittler say where the paper ends, but only within the tail of the paper's own spread.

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
    """Give the centre and deviation of the Gaussian that fits the paper's darker side.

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
