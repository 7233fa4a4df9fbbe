"""Readings over a period, downsampled for plots."""

import math
from collections.abc import Iterable, Iterator
from datetime import UTC, datetime
from sqlite3 import Connection
from typing import Any

from formwatch.storage.series import STORED, aggregate, mean_of, plan_steps, table_for

_EXTREMES = {"peak": ("max",), "range": ("min", "max")}


def trend_columns(names: Iterable[str] = STORED, unit_s: int = 1) -> dict[str, str]:
    """Return the columns of a trend of these values, each with its SQL."""
    columns, extremes = {}, {}
    for name in names:
        aggregation = STORED[name].aggregation
        if aggregation == "label":
            low, high = aggregate(f"{name}_min", unit_s), aggregate(f"{name}_max", unit_s)
            columns[name] = f"iif({low} = {high}, {low}, NULL)"
        elif aggregation == "any":
            columns[name] = aggregate(f"{name}_max", unit_s)
        else:
            columns[name] = mean_of(name, unit_s)
        for part in _EXTREMES.get(aggregation, ()):
            extremes[f"{name}_{part}"] = aggregate(f"{name}_{part}", unit_s)
    return columns | extremes


def trend(
    db: Connection,
    camera: str,
    start_s: float,
    end_s: float,
    points: int,
    names: Iterable[str] = STORED,
) -> Iterator[dict[str, Any]]:
    """Return about `points` points at most, each over a whole step. An empty step has no point.

    Each value is combined as its declaration says. Peaks are kept, so no zoom hides an excursion.
    """
    start_s, step_s, unit_s = plan_steps(start_s, end_s, points)
    return _points(db, camera, (start_s, end_s), 0, step_s, unit_s, names)


def exact_trend(
    db: Connection, camera: str, start_s: float, end_s: float, points: int, names: Iterable[str]
) -> Iterator[dict[str, Any]]:
    """Like `trend`, but with nothing from outside the period, such as the next reel.

    A summary that reaches over either end is replaced by a shorter step, made from the readings.
    """
    _, step_s, unit_s = plan_steps(start_s, end_s, points)
    if unit_s == 1:
        yield from trend(db, camera, start_s, end_s, points, names)
        return
    first_s, last_s = math.ceil(start_s / unit_s) * unit_s, math.floor(end_s / unit_s) * unit_s
    parts = (
        (start_s, first_s, unit_s, 1),
        (first_s, last_s, step_s, unit_s),
        (last_s, end_s, unit_s, 1),
    )
    for from_s, to_s, own_step_s, own_unit_s in parts:
        period = from_s, to_s
        for point in _points(db, camera, period, int(from_s), own_step_s, own_unit_s, names):
            left_s = math.ceil(to_s - point["time"].timestamp())
            yield point | {"step_s": min(point["step_s"], left_s)}


def _points(
    db: Connection,
    camera: str,
    period: tuple[float, float],
    origin_s: int,
    step_s: int,
    unit_s: int,
    names: Iterable[str],
) -> Iterator[dict[str, Any]]:
    """Combine the rows of `table_for(unit_s)` in steps that are counted from `origin_s`."""
    columns, (start_s, end_s) = trend_columns(names, unit_s), period
    rows = db.execute(
        f"""SELECT :origin + CAST((time - :origin) / :step AS INTEGER) * :step,
        {", ".join(columns.values())} FROM {table_for(unit_s)}
        WHERE camera = :camera AND time >= :start AND time < :end GROUP BY 1 ORDER BY 1""",
        {"origin": origin_s, "step": step_s, "camera": camera, "start": start_s, "end": end_s},
    )
    flags = [name for name in columns if name in STORED and STORED[name].type is bool]
    for time_s, *values in rows.fetchall():
        point: dict[str, Any] = {"time": datetime.fromtimestamp(time_s, UTC), "step_s": step_s}
        point.update(zip(columns, values, strict=True))
        point.update((name, bool(point[name])) for name in flags if point[name] is not None)
        yield point
