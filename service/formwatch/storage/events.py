"""Events such as holes, and the details that analyzers ask to have stored."""

import json
from dataclasses import dataclass
from datetime import UTC, datetime
from sqlite3 import Connection
from typing import Any

from formwatch.core.events import Event
from formwatch.storage.database import select_newest


@dataclass(frozen=True, slots=True)
class EventPlace:
    """When and where an event happened."""

    unix_s: float
    camera: str
    simulated: bool
    reel: str | None = None
    reel_serial: int | None = None
    reel_m: float | None = None


def add_event(db: Connection, event: Event, at: EventPlace, jpeg: bytes | None) -> None:
    place = at.unix_s, at.camera, at.simulated, at.reel, at.reel_serial, at.reel_m
    db.execute(
        "INSERT INTO events VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
        [event.type.name, *place, json.dumps(dict(event.values)), jpeg],
    )


def list_events(
    db: Connection,
    name: str,
    period: tuple[float, float],
    camera: str | None,
    reel: str | None,
    limit: int,
) -> list[dict[str, Any]]:
    """List the events of one type, the newest first."""
    source = """id, time, camera, simulated, reel, reel_m, jpeg IS NOT NULL AS has_picture, json
        FROM events"""
    filters = {"type = ?": name, "camera = ?": camera, "reel = ?": reel}
    return [
        {column: row[column] for column in ("id", "camera", "reel", "reel_m")}
        | {"time": datetime.fromtimestamp(row["time"], UTC), "simulated": bool(row["simulated"])}
        | {"picture": f"/api/v1/{name}/{row['id']}/picture" if row["has_picture"] else None}
        | json.loads(row["json"])
        for row in select_newest(db, source, period, filters, limit)
    ]


def event_picture(db: Connection, name: str, event_id: int) -> bytes | None:
    row = db.execute(
        "SELECT jpeg FROM events WHERE id = ? AND type = ?", [event_id, name]
    ).fetchone()
    return row[0] if row else None


def add_detail(db: Connection, name: str, camera: str, unix_s: float, content: bytes) -> None:
    row = [name, camera, unix_s, content.decode()]
    db.execute("INSERT INTO details VALUES (NULL, ?, ?, ?, ?)", row)


def detail_history(
    db: Connection, name: str, camera: str, period: tuple[float, float], points: int
) -> list[dict[str, Any]]:
    """Divide a period into `points` steps, and return the first stored detail of each."""
    start_s, step_s = period[0], (period[1] - period[0]) / points
    query = """SELECT time, json FROM details
        WHERE name = ? AND camera = ? AND time >= ? AND time < ? ORDER BY time LIMIT 1"""
    steps = ((start_s + n * step_s, start_s + (n + 1) * step_s) for n in range(points))
    rows = [row for step in steps for row in db.execute(query, [name, camera, *step])]
    return [{"time": datetime.fromtimestamp(t, UTC), "value": json.loads(text)} for t, text in rows]
