"""Who did what and when, with the picture that each alarm keeps."""

from dataclasses import dataclass
from datetime import datetime
from sqlite3 import Connection
from typing import Literal

from pydantic import TypeAdapter

from formwatch.core.names import AlarmKind

Subject = Literal[AlarmKind, "machine", "model", "trial", "simulator", "service"]


@dataclass(frozen=True, slots=True)
class Entry:
    time: datetime
    who: str
    subject: Subject
    action: str
    detail: str = ""
    camera: str | None = None
    alarm_id: int | None = None


_ENTRY = TypeAdapter(Entry)


def add_entry(db: Connection, entry: Entry) -> None:
    db.execute(
        """INSERT INTO journal (time, who, subject, action, detail, camera, alarm_id)
        VALUES (:time, :who, :subject, :action, :detail, :camera, :alarm_id)""",
        _ENTRY.dump_python(entry) | {"time": entry.time.timestamp()},
    )


def entries(
    db: Connection,
    start_s: float,
    end_s: float,
    camera: str | None,
    subject: Subject | None,
    limit: int,
) -> list[Entry]:
    """List the newest first. A camera's entries include those of the whole machine."""
    rows = db.execute(
        """SELECT * FROM journal WHERE time BETWEEN :start AND :end
        AND (:camera IS NULL OR camera IS NULL OR camera = :camera)
        AND (:subject IS NULL OR subject = :subject) ORDER BY time DESC, id DESC LIMIT :limit""",
        {"start": start_s, "end": end_s, "camera": camera, "subject": subject, "limit": limit},
    )
    return [_ENTRY.validate_python(dict(row)) for row in rows.fetchall()]


def add_picture(db: Connection, alarm_id: int, jpeg: bytes) -> None:
    db.execute("INSERT OR REPLACE INTO pictures (alarm_id, jpeg) VALUES (?, ?)", [alarm_id, jpeg])


def picture(db: Connection, alarm_id: int) -> bytes | None:
    row = db.execute("SELECT jpeg FROM pictures WHERE alarm_id = ?", [alarm_id]).fetchone()
    return row[0] if row else None
