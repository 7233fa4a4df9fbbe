"""Comparing the formation of two periods, as in a trial of blade settings."""

import math
from dataclasses import dataclass
from sqlite3 import Connection

import numpy as np
from numpy.typing import NDArray

from formwatch.errors import UsageError
from formwatch.storage.series import STORED, SUMMARY_STEPS_S, mean_of, table_for

QUANTITIES = [name for name, signal in STORED.items() if signal.paper_property]
# Seconds are correlated, so a period's scatter is estimated by the method of batch means.
_BATCHES = 10
_MIN_SUMMARIES = 200
_T_95 = 2.262  # Student's t for nine degrees of freedom, the fewest that Welch's formula can give.


@dataclass(frozen=True, slots=True)
class Difference:
    """How period B differs from period A, with a 95% confidence interval."""

    quantity: str
    a: float
    b: float
    difference: float
    low: float
    high: float
    significant: bool


def compare(
    db: Connection, camera: str, a: tuple[float, float], b: tuple[float, float], wander: float
) -> list[Difference]:
    """`wander` is the relative deviation of normal slow wander, which short periods hide."""
    differences = []
    batches_a, batches_b = (
        batch_means(db, camera, a, "period A"),
        batch_means(db, camera, b, "period B"),
    )
    for name, in_a, in_b in zip(QUANTITIES, batches_a.T, batches_b.T, strict=True):
        mean_a, mean_b = float(in_a.mean()), float(in_b.mean())
        if math.isnan(mean_a + mean_b):
            continue
        variance = (in_a.var(ddof=1) + in_b.var(ddof=1)) / _BATCHES
        if STORED[name].wanders:
            variance += wander**2 * (mean_a**2 + mean_b**2)
        change, margin = mean_b - mean_a, _T_95 * math.sqrt(variance)
        interval = change - margin, change + margin
        differences.append(
            Difference(name, mean_a, mean_b, change, *interval, abs(change) > margin)
        )
    return differences


def batch_means(
    db: Connection, camera: str, period: tuple[float, float], name: str
) -> NDArray[np.float64]:
    """Return a row of means for each batch. A long period is read from its whole summaries."""
    start_s, end_s = period
    unit_s = max((s for s in SUMMARY_STEPS_S if s * _MIN_SUMMARIES <= end_s - start_s), default=1)
    valid = "measured" if unit_s == 1 else " OR ".join(f"{name}_n" for name in QUANTITIES)
    columns = [n if unit_s == 1 else f"{n}_sum, {n}_n" for n in QUANTITIES]
    rows = db.execute(
        f"""SELECT {", ".join(mean_of(quantity, unit_s) for quantity in QUANTITIES)} FROM (
            SELECT {", ".join(columns)}, ntile({_BATCHES}) OVER (ORDER BY time) AS batch
            FROM {table_for(unit_s)} WHERE camera = ? AND time >= ? AND time < ? AND ({valid})
        ) GROUP BY batch""",
        [camera, start_s, end_s - (unit_s - 1)],
    ).fetchall()
    if len(rows) < _BATCHES:
        raise UsageError(
            f"{name} has {len(rows) * unit_s} s of valid readings, and needs {_BATCHES * unit_s}"
        )
    return np.array([tuple(row) for row in rows], float)
