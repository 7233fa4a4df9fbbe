"""Checking that a reference shows one steady state."""

import math

import numpy as np
from numpy.typing import NDArray

from formwatch.errors import ModelError
from formwatch.mspc.noise import successive_difference_sd
from formwatch.mspc.pca import Floats

_MAD_TO_DEVIATION = 1.4826
_OUTLYING_DEVIATIONS = 6.0
_MIN_SPREAD = 0.02
_MAX_OUTLIERS = 0.25
_MIN_SECOND_STATE = 0.15
_STRETCHES = 5


def find_outliers(bands: Floats) -> NDArray[np.bool_]:
    """Mark the rows of log deviations that lie far from the rest in any band."""
    distances = np.abs(bands - np.median(bands, axis=0))
    spread = np.maximum(_MAD_TO_DEVIATION * np.median(distances, axis=0), _MIN_SPREAD)
    # The spread of a few rows is itself uncertain.
    limit = _OUTLYING_DEVIATIONS * (1 + 6 / len(bands) + (8 / len(bands)) ** 4)
    outliers: NDArray[np.bool_] = np.asarray((distances > limit * spread).any(axis=1))
    if outliers.mean() > _MAX_OUTLIERS:
        raise ModelError(
            f"the reference is not steady: {outliers.sum()} of its {len(bands)} frames are unlike "
            "the rest; learn from a calmer stretch"
        )
    return outliers


def refuse_two_states(bands: Floats, smallest: float) -> None:
    """Refuse rows that fall into two groups, in whatever order, at least `smallest` apart."""
    n = len(bands)
    min_rows = max(2, math.ceil(_MIN_SECOND_STATE * n))
    ordered = np.sort(bands - bands.mean(axis=0), axis=0)
    below = np.arange(min_rows, n - min_rows + 1)[:, None]
    # Otsu's split of each band: the gap between the means, and the spread left within the groups.
    gaps = -ordered.cumsum(axis=0)[below[:, 0] - 1] * n / (below * (n - below))
    between = gaps**2 * below * (n - below) / n
    within = np.maximum((ordered**2).sum(axis=0) - between, 0) / (n - 2)
    # Splitting one normal group gives a gap of 2.7 deviations, and more by chance in a small one.
    apart = (gaps > smallest) & (gaps**2 > (6 + 400 / n**1.5) ** 2 * within)
    if apart.any():
        raise ModelError(
            f"the reference mixes two states of the paper, {math.expm1(gaps[apart].max()):.0%} "
            "apart; learn from good paper alone"
        )


def refuse_drift(bands: Floats, smallest: float) -> None:
    """Refuse rows whose level moves by `smallest`, and by far more than from row to row."""
    stretches = np.array_split(bands, min(_STRETCHES, len(bands) // 2))
    moved = np.ptp([stretch.mean(axis=0) for stretch in stretches], axis=0)
    noise = successive_difference_sd(bands)
    drifting = moved > np.maximum(smallest, noise * (2.5 + 6 / math.sqrt(len(stretches[-1]))))
    if drifting.any():
        raise ModelError(
            f"the reference drifts by {math.expm1(moved[drifting].max()):.0%}; "
            "learn while the machine runs steadily"
        )
