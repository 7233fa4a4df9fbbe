"""Kittler and Illingworth's minimum-error threshold, and what makes it safe."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from formwatch.dirt.contrast import OUTSIDE, PAPER, STEPS, Levels

Histogram = NDArray[np.int64]

# Distances from the paper's level, in standard deviations of its own grain and formation.
_SEED_DEVIATIONS = 6.0
_EDGE_DEVIATIONS = (2.5, 3.5)
# The deviation comes from two quantiles that dirt hardly moves, as (share, normal score).
_LOWER, _UPPER = (0.7, 0.5244), (0.9, 1.2816)
_LEVELS = np.arange(256.0)
_POWERS = np.stack([_LEVELS**0, _LEVELS, _LEVELS**2])


@dataclass(frozen=True, slots=True)
class Thresholds:
    """Two levels of a contrast map: a particle reaches `seed`, and stays whole down to `edge`."""

    seed: int
    edge: int

    @property
    def contrast(self) -> float:
        """The least contrast that is counted."""
        return (self.seed - PAPER) / STEPS


def sample_levels(levels: Levels, samples: int) -> Histogram:
    """Make a histogram of about so many inspected places, evenly spread."""
    stride = math.isqrt(levels.size // samples) | 1
    histogram = np.bincount(levels[::stride, ::stride].ravel(), minlength=256)
    histogram[OUTSIDE] = 0
    return histogram


def kittler(histogram: Histogram) -> int:
    """Give the first level of the upper of two Gaussians, fitted with the least error."""
    below = np.cumsum(_POWERS * histogram, axis=1)
    count, total, squares = np.stack([below, below[:, -1:] - below], axis=1)
    present = np.maximum(count, 1)
    # A level stands for a range of width one, whose variance keeps the logarithm finite.
    variance = squares / present - (total / present) ** 2 + 1 / 12
    error = (count * np.log(variance / present**2)).sum(axis=0)
    return int(np.where(count.all(axis=0), error, np.inf).argmin()) + 1


def safe_thresholds(histogram: Histogram, min_contrast: float) -> Thresholds:
    """Let Kittler say where the paper ends, but only within the tail of the paper's own spread.

    Left alone it assumes that there is dirt, and on a clean sheet splits the paper in two.
    """
    reached = np.cumsum(histogram)
    shares = (_LOWER[0] * reached[-1], _UPPER[0] * reached[-1])
    lower, upper = np.interp(shares, reached, _LEVELS + 0.5).tolist()
    deviation = (upper - lower) / (_UPPER[1] - _LOWER[1])
    centre = lower - _LOWER[1] * deviation
    nearest, furthest = (centre + each * deviation for each in _EDGE_DEVIATIONS)
    seed = max(centre + _SEED_DEVIATIONS * deviation, PAPER + STEPS * min_contrast)
    edge = max(min(max(kittler(histogram), nearest), furthest), PAPER + STEPS * min_contrast / 2)
    return Thresholds(round(seed), round(edge))
