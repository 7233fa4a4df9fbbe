"""The columns of each declared value: one in `readings`, and its sums in the summary tables."""

import math
from sqlite3 import Connection

from formwatch.catalog import SIGNALS
from formwatch.core.signals import Aggregation

STORED = {name: signal for name, signal in SIGNALS.items() if signal.aggregation != "none"}
SUMMARY_STEPS_S = (15, 300)

_PARTS: dict[Aggregation, tuple[str, ...]] = {
    "mean": ("sum", "n"),
    "peak": ("sum", "n", "max"),
    "range": ("sum", "n", "min", "max"),
    "any": ("max",),
    "label": ("min", "max"),
}
# For each part: how it is computed from readings, and how two summaries are combined.
_FUNCTIONS = {
    "sum": ("total", "sum"),
    "n": ("count", "sum"),
    "min": ("min", "min"),
    "max": ("max", "max"),
}
_SUMMARY_COLUMNS = {
    f"{name}_{part}": (name, *_FUNCTIONS[part])
    for name, signal in STORED.items()
    for part in _PARTS[signal.aggregation]
}


def add_missing_columns(db: Connection) -> None:
    """Add the columns of newly declared values. This takes the same time for any size of file."""
    types = {float: "REAL", int: "INTEGER", bool: "INTEGER", str: "TEXT"}
    sums = {c: "DEFAULT 0" if how == "sum" else "" for c, (*_, how) in _SUMMARY_COLUMNS.items()}
    wanted = {f"summaries_{step_s}": sums for step_s in SUMMARY_STEPS_S}
    wanted["readings"] = {name: types[signal.type] for name, signal in STORED.items()}
    with db:
        db.execute("BEGIN")
        for table, columns in wanted.items():
            present = {row["name"] for row in db.execute(f"PRAGMA table_info({table})")}
            for column, definition in columns.items():
                if column not in present:
                    db.execute(f"ALTER TABLE {table} ADD {column} {definition}")


def plan_steps(start_s: float, end_s: float, points: int) -> tuple[float, int, int]:
    """Divide a period into about `points` steps. Return the start, the step and the unit."""
    step_s = max(1, math.ceil((end_s - start_s) / points))
    unit_s = max((unit_s for unit_s in SUMMARY_STEPS_S if unit_s <= step_s), default=1)
    # A summary has the time at which it begins.
    first_s = start_s - start_s % unit_s if unit_s > 1 else start_s
    return first_s, math.ceil(step_s / unit_s) * unit_s, unit_s


def table_for(unit_s: int) -> str:
    return "readings" if unit_s == 1 else f"summaries_{unit_s}"


def aggregate(column: str, unit_s: int) -> str:
    """Return the SQL for a summary column, such as `t2_max`, over rows of `table_for(unit_s)`."""
    name, from_readings, combine = _SUMMARY_COLUMNS[column]
    return f"{from_readings}({name})" if unit_s == 1 else f"{combine}({column})"


def mean_of(name: str, unit_s: int) -> str:
    return f"{aggregate(f'{name}_sum', unit_s)} / {aggregate(f'{name}_n', unit_s)}"


def _merged(column: str, combine: str) -> str:
    old, new = column, f"excluded.{column}"
    both = (
        f"{old} + {new}" if combine == "sum" else f"coalesce({combine}({old}, {new}), {old}, {new})"
    )
    return f"{column} = {both}"


SUMMARISE = [
    f"""INSERT INTO summaries_{step_s} (camera, time, {", ".join(_SUMMARY_COLUMNS)})
    SELECT camera, CAST(time / {step_s} AS INTEGER) * {step_s},
        {", ".join(aggregate(column, 1) for column in _SUMMARY_COLUMNS)}
    FROM readings NOT INDEXED WHERE id > ? GROUP BY 2, 1
    ON CONFLICT (camera, time) DO UPDATE
    SET {", ".join(_merged(column, how) for column, (*_, how) in _SUMMARY_COLUMNS.items())}"""
    for step_s in SUMMARY_STEPS_S
]
"""Statements that add the readings after a given id to the summaries."""
