"""Reel reports, worked out from the stored readings so that a restart loses none of a reel."""

import math
import operator
from dataclasses import dataclass
from datetime import datetime
from functools import reduce
from sqlite3 import Connection
from typing import Any

from pydantic import TypeAdapter

from formwatch.core.names import Status
from formwatch.storage.readings import TALLY


@dataclass(frozen=True, slots=True)
class ReelRun:
    """One reel as one camera saw it."""

    reel: str
    camera: str
    simulated: bool
    start: datetime
    end: datetime
    duration_s: float
    closed: bool


@dataclass(frozen=True, slots=True)
class ReelReport(ReelRun):
    """The formation index is taken over one-second readings. Metres need the DCS's speed."""

    grades: list[str]
    length_m: float | None
    measured_share: float
    """How much of the reel's time was validly measured."""
    judged_share: float
    """How much of it had a verdict too."""
    index_mean: float | None
    index_two_sigma: float | None
    index_min: float | None
    index_max: float | None
    floc_size_mm: float | None
    anisotropy: float | None
    out_of_limits_s: int | None
    out_of_limits_m: float | None
    dirt: dict[str, Any] | None


_REPORT = TypeAdapter(ReelReport)
_ROWS = "FROM readings INDEXED BY readings_by_reel WHERE reel_serial = ? AND camera = ?"
_OUT = f"status = {Status.ALARM:d}"
_TOTALS = f"""SELECT count(*) AS rows, total(measured) AS measured,
    total(status < {Status.STARTING:d}) AS judged, avg(speed_m_min) AS speed_m_min,
    count(formation_index) AS n, avg(formation_index) AS index_mean,
    avg(formation_index * formation_index) AS mean_square,
    min(formation_index) AS index_min, max(formation_index) AS index_max,
    avg(floc_size_mm) AS floc_size_mm, avg(anisotropy) AS anisotropy,
    total({_OUT}) AS out_s, avg(speed_m_min) FILTER (WHERE {_OUT}) AS out_speed_m_min
    {_ROWS}"""


def report_reel(db: Connection, run: ReelRun, serial: int, camera_key: str) -> ReelReport:
    keys = [serial, camera_key]
    totals = db.execute(_TOTALS, keys).fetchone()
    seconds = max(totals["rows"], math.floor(run.duration_s), 1)
    n, speed, judged = totals["n"], totals["speed_m_min"], totals["judged"]
    out_speed = speed if totals["out_speed_m_min"] is None else totals["out_speed_m_min"]
    two_sigma = None
    if n > 1:
        variance = (totals["mean_square"] - totals["index_mean"] ** 2) * n / (n - 1)
        two_sigma = 2 * math.sqrt(max(variance, 0))
    grades = db.execute(f"SELECT grade {_ROWS} GROUP BY grade ORDER BY min(id)", keys)
    dirt = db.execute(f"SELECT dirt {_ROWS} AND dirt IS NOT NULL", keys)
    tallies = (TALLY.validate_json(text) for (text,) in dirt.fetchall())
    first = next(tallies, None)
    return _REPORT.validate_python(
        {name: getattr(run, name) for name in ReelRun.__slots__}
        | dict(totals)
        | {
            "grades": [grade for (grade,) in grades],
            "length_m": None if speed is None else speed * run.duration_s / 60,
            "measured_share": totals["measured"] / seconds,
            "judged_share": judged / seconds,
            "index_two_sigma": two_sigma,
            "out_of_limits_s": totals["out_s"] if judged else None,
            "out_of_limits_m": (
                out_speed * totals["out_s"] / 60 if judged and out_speed is not None else None
            ),
            "dirt": reduce(operator.add, tallies, first).record() if first else None,
        }
    )


def close_reel(db: Connection, run: ReelRun, serial: int, camera_key: str) -> None:
    report = _REPORT.dump_json(report_reel(db, run, serial, camera_key)).decode()
    db.execute(
        "INSERT OR REPLACE INTO reels (serial, camera, reel, time, report) VALUES (?, ?, ?, ?, ?)",
        [serial, run.camera, run.reel, run.end.timestamp(), report],
    )


def closed_reels(
    db: Connection, start_s: float, end_s: float, camera: str | None, reel: str | None, limit: int
) -> list[ReelReport]:
    """List the reels that ended in a period, the newest first."""
    rows = db.execute(
        """SELECT report FROM reels WHERE time BETWEEN :start AND :end
        AND (:camera IS NULL OR camera = :camera) AND (:reel IS NULL OR reel = :reel)
        ORDER BY id DESC LIMIT :limit""",
        {"start": start_s, "end": end_s, "camera": camera, "reel": reel, "limit": limit},
    )
    return [_REPORT.validate_json(report) for (report,) in rows.fetchall()]
