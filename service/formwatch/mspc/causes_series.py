"""Put process records on an even time grid, and take their changes over a chosen time scale."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]

MAX_STEPS = 8640
"""A day in steps of 10 s. Longer or denser records are averaged, which bounds the work."""
_ROUNDING = 1e-9  # Of a series' range: a smaller change is a rounding error of the running sums.


@dataclass(frozen=True, slots=True)
class EvenSeries:
    """Several series on one grid, one a row, kept as running sums so that any mean is cheap."""

    step_s: float
    sums: Floats
    counts: Floats
    ranges: Floats
    """Each series' highest value less its lowest, after averaging over one step."""
    deviations: Floats
    """Each series' standard deviation, likewise."""
    first_segment: NDArray[np.intp]
    last_segment: NDArray[np.intp]
    """The segment in force at the start and at the end of each step."""

    @property
    def steps(self) -> int:
        return len(self.first_segment)

    def changes(self, width: int) -> Floats:
        """Return the mean of `width` steps less the mean of the `width` steps before them.

        These are Haar wavelet coefficients, taken at every step. They are NaN where either side
        has no value, and where the two sides are not in one segment.
        """
        with np.errstate(invalid="ignore"):
            means = self.sums[:, width:] - self.sums[:, :-width]
            means /= self.counts[:, width:] - self.counts[:, :-width]
        changes = means[:, width:] - means[:, :-width]
        changes[np.abs(changes) <= _ROUNDING * self.ranges[:, None]] = 0
        crossing = self.first_segment[: changes.shape[1]] != self.last_segment[2 * width - 1 :]
        changes[:, crossing] = np.nan
        return changes


def resample(
    times_s: Floats, series: Sequence[Floats], new_segment: NDArray[np.bool_], max_gap_s: float
) -> EvenSeries:
    """Average each series over equal steps, leaving out values that are not finite.

    The times are sorted and not all equal. `new_segment` marks each interval between two rows in
    which a new segment starts. A gap over `max_gap_s` starts one too, and is cut to that length.
    """
    intervals_s = np.diff(times_s)
    usual_s = float(np.median(intervals_s[intervals_s > 0]))
    max_gap_s = max(max_gap_s, 10 * usual_s)
    segment = np.r_[0, np.cumsum(new_segment | (intervals_s > max_gap_s))]
    elapsed_s = np.r_[0, np.cumsum(np.minimum(intervals_s, max_gap_s))]
    step_s = usual_s * float(np.ceil(elapsed_s[-1] / usual_s / MAX_STEPS))
    step_of_row = ((elapsed_s + usual_s / 2) / step_s).astype(np.intp)
    filled, starts = np.unique(step_of_row, return_index=True)
    steps = np.arange(filled[-1] + 1)

    sums, counts = np.zeros((2, len(series), len(steps) + 1))
    ranges, deviations = np.zeros((2, len(series)))
    for row, values in enumerate(series):
        known = np.isfinite(values)
        if known.any():
            # Without its offset, a large and nearly constant value keeps its precision.
            total = np.add.reduceat(np.where(known, values - values[known.argmax()], 0), starts)
            count = np.add.reduceat(known, starts, dtype=np.intp)
            sums[row, filled + 1], counts[row, filled + 1] = total, count
            means = total[count > 0] / count[count > 0]
            ranges[row], deviations[row] = np.ptp(means), means.std()
    return EvenSeries(
        step_s,
        sums.cumsum(axis=1),
        counts.cumsum(axis=1),
        ranges,
        deviations,
        first_segment=segment[np.searchsorted(step_of_row, steps)],
        last_segment=segment[np.searchsorted(step_of_row, steps, "right") - 1],
    )
