"""The history of the process variables that the DCS writes.

A row holds all variables as one array, because there may be 200 of them each second. Tables of
15 s and 5 min means keep long periods quick.
"""

import json
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from itertools import groupby
from sqlite3 import Connection
from typing import Any

import numpy as np
from numpy.typing import NDArray

from formwatch.storage.series import SUMMARY_STEPS_S, plan_steps

_VALUE_TYPE, _COUNT_TYPE = "<f4", "<u2"


@dataclass(frozen=True, slots=True)
class ProcessSeries:
    times_s: NDArray[np.float64]
    values: dict[str, NDArray[np.float32]]
    """NaN where a variable was not known."""


def add_process_second(db: Connection, unix_s: float, values: Mapping[str, float | None]) -> None:
    names = json.dumps(list(values))
    db.execute("INSERT OR IGNORE INTO process_names (names) VALUES (?)", [names])
    (key,) = db.execute("SELECT id FROM process_names WHERE names = ?", [names]).fetchone()
    row = np.array(list(values.values()), float)
    db.execute(
        "INSERT INTO process_1 VALUES (NULL, ?, ?, ?)",
        [unix_s, key, row.astype(_VALUE_TYPE).tobytes()],
    )
    known = ~np.isnan(row)
    for step_s in SUMMARY_STEPS_S:
        table, place = f"process_{step_s}", [int(unix_s // step_s) * step_s, key]
        old = db.execute(f"SELECT * FROM {table} WHERE time = ? AND names = ?", place).fetchone()
        counts = np.frombuffer(old["counts"], _COUNT_TYPE) + known if old else known
        means = np.frombuffer(old["means"], _VALUE_TYPE).astype(float) if old else row
        means = np.where(np.isnan(means), row, means)
        means[known] += (row - means)[known] / counts[known]
        db.execute(
            f"""INSERT INTO {table} VALUES (NULL, ?, ?, ?, ?) ON CONFLICT (time, names)
            DO UPDATE SET means = excluded.means, counts = excluded.counts""",
            [*place, means.astype(_VALUE_TYPE).tobytes(), counts.astype(_COUNT_TYPE).tobytes()],
        )


def recorded_part(db: Connection, period: tuple[float, float]) -> tuple[float, float]:
    """Return the period without any long time at either end in which nothing was recorded."""
    (start_s, end_s), step_s = period, SUMMARY_STEPS_S[-1]
    first_s, last_s = db.execute(
        f"SELECT min(time), max(time) FROM process_{step_s} WHERE time > ? AND time < ?",
        [start_s - step_s, end_s],
    ).fetchone()
    return period if first_s is None else (max(start_s, first_s), min(end_s, last_s + step_s))


def process_series(
    db: Connection, period: tuple[float, float], unit_s: int, names: Iterable[str]
) -> ProcessSeries:
    """Return the seconds of a period, or its summaries over `unit_s`, in the order of time."""
    query = (
        f"SELECT time, names, means FROM process_{unit_s} WHERE time >= ? AND time < ? ORDER BY 1"
    )
    rows = db.execute(query, period).fetchall()
    layouts = {key: json.loads(text) for key, text in db.execute("SELECT * FROM process_names")}
    values = {name: np.full(len(rows), np.nan, np.float32) for name in names}
    first = 0
    for key, group in groupby(rows, lambda row: row["names"]):
        blobs = [row["means"] for row in group]
        table = np.frombuffer(b"".join(blobs), _VALUE_TYPE).reshape(len(blobs), -1)
        for column, name in enumerate(layouts[key]):
            if name in values:
                values[name][first : first + len(blobs)] = table[:, column]
        first += len(blobs)
    return ProcessSeries(np.array([row["time"] for row in rows], float), values)


def process_trend(
    db: Connection, start_s: float, end_s: float, points: int, names: Sequence[str]
) -> Iterator[dict[str, Any]]:
    """Return means over the same steps as a camera's trend of that period has."""
    start_s, step_s, unit_s = plan_steps(start_s, end_s, points)
    series = process_series(db, (start_s, end_s), unit_s, names)
    steps, places = np.unique(series.times_s // step_s, return_inverse=True)
    columns = {}
    for name, values in series.values.items():
        known = ~np.isnan(values)
        sums = np.bincount(places[known], values[known], len(steps))
        counts = np.bincount(places[known], minlength=len(steps))
        # Seven digits are stored, and more would show only their rounding.
        columns[name] = [
            float(f"{s / n:.7g}") if n else None for s, n in zip(sums, counts, strict=True)
        ]
    for at, step in enumerate(steps.tolist()):
        point = {"time": datetime.fromtimestamp(step * step_s, UTC), "step_s": step_s}
        yield point | {name: column[at] for name, column in columns.items()}
