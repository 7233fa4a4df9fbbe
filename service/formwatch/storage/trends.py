"""Readings over a period, downsampled for plots."""

import math
from collections.abc import Iterator
from datetime import UTC, datetime
from sqlite3 import Connection
from typing import Any

from formwatch.storage.schema import MEANS, SUMMARY, SUMMARY_STEPS_S

_EXTREMES = ("t2_max", "q_max", "formation_index_min", "formation_index_max")
_LABELS = ("status", "grade", "reel")
POINT_COLUMNS = ("time", "step_s", *_LABELS, "alarm", *MEANS, *_EXTREMES)


def trend(
    db: Connection, camera: str, start_s: float, end_s: float, points: int
) -> Iterator[dict[str, Any]]:
    """Give about `points` points at most, each over a whole step. A step with no readings has none.

    A number is the step's mean, and a label is None unless it held throughout. Peaks are kept, and
    `alarm` is true if it ever was, so that no zoom hides an excursion.
    """
    step_s = max(1, math.ceil((end_s - start_s) / points))
    unit_s = max((unit_s for unit_s in SUMMARY_STEPS_S if unit_s <= step_s), default=1)
    step_s = math.ceil(step_s / unit_s) * unit_s
    if unit_s > 1:  # A summary bears the time at which it begins.
        start_s -= start_s % unit_s
    total = {
        column: source if unit_s == 1 else f"{combine}({column})"
        for column, (combine, source) in SUMMARY.items()
    }
    selected = [
        *(
            f"iif({total[f'{n}_min']} = {total[f'{n}_max']}, {total[f'{n}_min']}, NULL)"
            for n in _LABELS
        ),
        total["alarm_max"],
        *(f"{total[f'{name}_sum']} / {total[f'{name}_n']}" for name in MEANS),
        *(total[column] for column in _EXTREMES),
    ]
    rows = db.execute(
        f"""SELECT CAST(time / :step AS INTEGER) * :step, :step, {", ".join(selected)}
        FROM {"readings" if unit_s == 1 else f"summaries_{unit_s}"}
        WHERE camera = :camera AND time >= :start AND time < :end GROUP BY 1 ORDER BY 1""",
        {"step": step_s, "camera": camera, "start": start_s, "end": end_s},
    )
    for row in rows.fetchall():
        point = dict(zip(POINT_COLUMNS, row, strict=True))
        point["time"] = datetime.fromtimestamp(point["time"], UTC)
        point["alarm"] = None if point["alarm"] is None else bool(point["alarm"])
        yield point
