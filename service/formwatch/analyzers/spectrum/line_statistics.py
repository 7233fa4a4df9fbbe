"""Statistics of one line among its neighbours. `power` is a filter's output, segments by bins."""

import math

import numpy as np
from numpy.typing import NDArray
from scipy import special

from formwatch.analyzers.spectrum.segments import PADDING

Power = NDArray[np.float32]

LINE_BINS = 3 * PADDING
"""Two lines that are closer than this count as one."""
LOW_BINS = 12 * PADDING
"""Below this bin, a line has fewer neighbours on its low side than on its high side."""

_MAIN_LOBE_BINS = 2 * PADDING - 1
_HANN_BANDWIDTH_BINS = 1.5 * PADDING
_HANN_OVERLAP_CORRELATION = 0.056
"""Of the power in Hann windows that overlap by half, counted for both neighbours."""
_MEDIAN_EFFICIENCY = 0.45
_CHANGE_SIGMAS = 4.5


def median_share(count: float) -> float:
    """Return the median of a mean of `count` noise powers, as a share of its expected value."""
    return (1 - 1 / (9 * count)) ** 3


def noise_floor(power: Power, centre: int, index: int) -> float:
    """Return the noise under a line at column `centre`, which is bin `index` of the spectrum.

    It is the median of the neighbours on both sides, which is right on a slope too.
    """
    mean = power.mean(axis=0)
    below, above = mean[: max(centre - _MAIN_LOBE_BINS, 1)], mean[centre + _MAIN_LOBE_BINS + 1 :]
    around = np.sort(np.concatenate([below, above]))
    floor = float(around[len(around) // 2]) / median_share(len(power))
    if index < LOW_BINS:
        # Slow wander rises steeply towards 0 Hz, so the high side alone would give too little.
        floor = max(floor, float(below[-2 * PADDING :].mean()))
    return max(floor, 1e-6)


def steady_count(amplitudes: Power) -> int:
    """Return how many of the newest segments agree, so that a change shows at once.

    The amplitudes are in units of the noise's rms.
    """
    counts = np.arange(1, len(amplitudes))
    means = amplitudes.cumsum()[:-1] / counts
    allowed = _CHANGE_SIGMAS * np.sqrt((1 + 1 / counts) / 2) + 0.1 * means
    changes = np.flatnonzero(np.abs(amplitudes[1:] - means) > allowed)
    return int(changes[0]) + 1 if len(changes) else len(amplitudes)


def log_p_value(power: Power, ratio: float) -> float:
    """Apply the F-test. Segments with unequal noise count for less (Satterthwaite's formula)."""
    levels = np.sort(power)[:, power.shape[1] // 2].astype(float) + 1e-12
    count = levels.sum() ** 2 / (levels @ levels)
    count /= 1 + _HANN_OVERLAP_CORRELATION * (1 - 1 / count)
    n_neighbours = _MEDIAN_EFFICIENCY * power.shape[1] / PADDING
    return math.log(max(special.fdtrc(2 * count, 2 * count * n_neighbours, ratio), 1e-300))


def line_shape(excess: Power, centre: int, floor: float) -> tuple[float, float]:
    """Return a line's centroid, from `centre`, and its power. A varying speed widens a line."""
    values = excess.tolist()
    threshold = max(min(floor, 0.3 * values[centre]), 0.002 * values[centre])
    low = high = centre
    while low > max(centre - 2 * LINE_BINS, 0) and values[low - 1] > threshold:
        low -= 1
    while high < min(centre + 2 * LINE_BINS, len(values) - 1) and values[high + 1] > threshold:
        high += 1
    line = excess[low : high + 1]
    total = float(line.sum())
    centroid = float(line @ np.arange(low - centre, high - centre + 1)) / total
    return centroid, max(values[centre], total / _HANN_BANDWIDTH_BINS)
