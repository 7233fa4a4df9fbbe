"""Comparing the formation of two periods, as in a trial of blade settings."""

import math
from dataclasses import dataclass
from sqlite3 import Connection

import numpy as np
from numpy.typing import NDArray

from formwatch.core.names import BANDS
from formwatch.errors import UsageError

_WANDERING = ("formation_index", *BANDS)
_QUANTITIES = (*_WANDERING, "floc_size_mm", "anisotropy")
# Seconds are correlated, so a period's scatter is taken from the means of ten stretches of it.
_BATCHES = 10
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
    batches_a, batches_b = _batch_means(db, camera, a, "A"), _batch_means(db, camera, b, "B")
    for name, in_a, in_b in zip(_QUANTITIES, batches_a.T, batches_b.T, strict=True):
        mean_a, mean_b = float(in_a.mean()), float(in_b.mean())
        if math.isnan(mean_a + mean_b):
            continue
        variance = (in_a.var(ddof=1) + in_b.var(ddof=1)) / _BATCHES
        if name in _WANDERING:
            variance += wander**2 * (mean_a**2 + mean_b**2)
        change, margin = mean_b - mean_a, _T_95 * math.sqrt(variance)
        interval = change - margin, change + margin
        differences.append(
            Difference(name, mean_a, mean_b, change, *interval, abs(change) > margin)
        )
    return differences


def _batch_means(
    db: Connection, camera: str, period: tuple[float, float], name: str
) -> NDArray[np.float64]:
    rows = db.execute(
        f"""SELECT {", ".join(f"avg({quantity})" for quantity in _QUANTITIES)} FROM (
            SELECT {", ".join(_QUANTITIES)}, ntile({_BATCHES}) OVER (ORDER BY time) AS batch
            FROM readings WHERE camera = ? AND time >= ? AND time < ? AND measured
        ) GROUP BY batch""",
        [camera, *period],
    ).fetchall()
    if len(rows) < _BATCHES:
        raise UsageError(f"period {name} has {len(rows)} s of valid readings, and needs {_BATCHES}")
    return np.array([tuple(row) for row in rows], float)
