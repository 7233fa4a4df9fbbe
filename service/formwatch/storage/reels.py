"""Reel reports."""

import json
import math
from dataclasses import asdict, dataclass
from datetime import datetime
from sqlite3 import Connection
from typing import Any

from pydantic import create_model

from formwatch.core.names import Status
from formwatch.storage.database import select_newest
from formwatch.storage.readings import Second
from formwatch.storage.reel_sums import PROPERTIES, TOTALS, add_to_reels, load_sums
from formwatch.storage.series import STORED
from formwatch.storage.web_variation import WebVariation, web_variation

_OLD_READINGS_AT_A_TIME = 4000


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


def _statistics_of(name: str) -> dict[str, str]:
    """Map a property's columns in the report to the attributes of its `RunningStatistics`."""
    if STORED[name].aggregation != "range":
        return {name: "mean"}
    short = name.removeprefix("formation_")
    parts = {"mean": "mean", "two_sigma": "two_sigma", "min": "low", "max": "high"}
    return {f"{short}_{part}": attribute for part, attribute in parts.items()}


def mean_column(name: str) -> str:
    return next(iter(_statistics_of(name)))


_FIELDS: dict[str, Any] = {
    **ReelRun.__annotations__,
    "grades": list[str],
    "length_m": float | None,
    "measured_share": float,
    "judged_share": float,
    **{column: (float | None, None) for name in PROPERTIES for column in _statistics_of(name)},
    "out_of_limits_s": int | None,
    "out_of_limits_m": float | None,
    **{name: (kind | None, None) for name, kind in WebVariation.__annotations__.items()},
    **dict.fromkeys(TOTALS, (dict[str, Any] | None, None)),
}
ReelReport: Any = create_model(
    "ReelReport",
    __doc__="Statistics are of the one-second readings. Metres need the DCS's speed.",
    **_FIELDS,
)


def report_reel(db: Connection, run: ReelRun, serial: int, camera_key: str) -> Any:
    sums, web = load_sums(db, serial, camera_key), web_variation(db, serial)
    seconds = max(sums.seconds, math.floor(run.duration_s), 1)
    out_s = sums.out_of_limits_s
    speed = sums.out_of_limits_speed if sums.out_of_limits_speed.n else sums.speed
    length_m, out_m = sums.length_m(run.duration_s), None
    if length_m is not None and out_s is not None:
        out_m = min(speed.mean * out_s / 60, length_m)  # Whole seconds can outlast the reel.
    return ReelReport(
        **asdict(run),
        **(asdict(web) if web else {}),
        grades=sums.grades,
        length_m=length_m,
        measured_share=sums.measured_s / seconds,
        judged_share=sums.judged_s / seconds,
        out_of_limits_s=out_s,
        out_of_limits_m=out_m,
        **{
            column: getattr(sums.properties[name], attribute)
            for name in sums.properties.keys() & PROPERTIES
            for column, attribute in _statistics_of(name).items()
        },
        **{
            name: TOTALS[name].validate_python(sums.totals[name]).record()
            for name in sums.totals.keys() & TOTALS
        },
    )


def close_reel(db: Connection, run: ReelRun, serial: int, camera_key: str) -> None:
    report = report_reel(db, run, serial, camera_key).model_dump_json()
    db.execute(
        "INSERT OR REPLACE INTO reels (serial, camera, reel, time, report) VALUES (?, ?, ?, ?, ?)",
        [serial, run.camera, run.reel, run.end.timestamp(), report],
    )


def closed_reels(
    db: Connection, start_s: float, end_s: float, camera: str | None, reel: str | None, limit: int
) -> list[Any]:
    """List the reels that ended in a period, the newest first."""
    filters = {"camera = ?": camera, "reel = ?": reel}
    rows = select_newest(db, "report FROM reels", (start_s, end_s), filters, limit)
    return [ReelReport.model_validate_json(report) for (report,) in rows]


def add_old_readings(db: Connection) -> None:
    """Add some format 1 readings to the sums of the reel that was being wound at the upgrade."""
    backlog = db.execute("SELECT serial, last_id FROM reel_backlog").fetchone()
    if backlog is None:
        return
    serial = backlog["serial"]
    # The rows of one reel are consecutive, so the search ends at the first row of another.
    query = "SELECT * FROM readings WHERE id <= ? ORDER BY id DESC LIMIT ?"
    rows = db.execute(query, [backlog["last_id"], _OLD_READINGS_AT_A_TIME]).fetchall()
    seconds = [_old_second(row) for row in reversed(rows) if row["reel_serial"] == serial]
    add_to_reels(db, seconds)
    if len(seconds) == _OLD_READINGS_AT_A_TIME:
        db.execute("UPDATE reel_backlog SET last_id = ?", [rows[-1]["id"] - 1])
        return
    db.execute("DELETE FROM reel_backlog")
    for (text,) in db.execute("SELECT report FROM reels WHERE serial = ?", [serial]).fetchall():
        report = ReelReport.model_validate_json(text)
        run = ReelRun(*(getattr(report, name) for name in ReelRun.__annotations__))
        close_reel(db, run, serial, run.camera)


def _old_second(row: Any) -> Second:
    judged = Status(row["status"]).has_verdict
    values = dict(row) | {"out_of_limits": row["status"] == Status.ALARM if judged else None}
    totals = {}
    if row["dirt"]:
        totals["dirt"] = TOTALS["dirt"].validate_python({"tally": json.loads(row["dirt"])})
    return Second(row["camera"], row["time"], values, row["measured"], row["reel_serial"], totals)
