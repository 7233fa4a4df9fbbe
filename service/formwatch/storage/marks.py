"""Stretches of history that someone has marked as good paper."""

from dataclasses import dataclass
from datetime import datetime
from sqlite3 import Connection

from pydantic import TypeAdapter


@dataclass(frozen=True, slots=True)
class Mark:
    id: int
    start: datetime
    end: datetime
    who: str
    note: str


_MARK = TypeAdapter(Mark)


def add_mark(db: Connection, camera: str, period: tuple[float, float], who: str, note: str) -> Mark:
    (row,) = db.execute(
        "INSERT INTO marks (camera, start, end, who, note) VALUES (?, ?, ?, ?, ?) RETURNING *",
        [camera, *period, who, note],
    )
    return _MARK.validate_python(dict(row))


def list_marks(db: Connection, camera: str) -> list[Mark]:
    rows = db.execute("SELECT * FROM marks WHERE camera = ? ORDER BY start", [camera])
    return [_MARK.validate_python(dict(row)) for row in rows]


def remove_mark(db: Connection, camera: str, mark_id: int) -> Mark | None:
    rows = db.execute(
        "DELETE FROM marks WHERE camera = ? AND id = ? RETURNING *", [camera, mark_id]
    )
    return next((_MARK.validate_python(dict(row)) for row in rows.fetchall()), None)
