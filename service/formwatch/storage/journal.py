"""Who did what and when, with the picture that each alarm keeps."""

from dataclasses import dataclass
from datetime import datetime
from sqlite3 import Connection

from pydantic import TypeAdapter

from formwatch.catalog import RULES
from formwatch.storage.database import select_newest

SUBJECTS = (*RULES, "machine", "model", "trial", "simulator", "service")


@dataclass(frozen=True, slots=True)
class Entry:
    time: datetime
    who: str
    subject: str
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
    subject: str | None,
    limit: int,
    action: str | None = None,
) -> list[Entry]:
    """List the newest first. A camera's entries include those of the whole machine."""
    filters = {"subject = ?": subject, "action = ?": action, "coalesce(camera = ?, true)": camera}
    rows = select_newest(db, "* FROM journal", (start_s, end_s), filters, limit)
    return [_ENTRY.validate_python(dict(row)) for row in rows]


def raising_of(db: Connection, alarm_id: int) -> Entry | None:
    query = "SELECT * FROM journal WHERE alarm_id = ? AND action = 'raised' ORDER BY id DESC"
    row = db.execute(query, [alarm_id]).fetchone()
    return _ENTRY.validate_python(dict(row)) if row else None


def add_picture(db: Connection, alarm_id: int, jpeg: bytes) -> None:
    db.execute("INSERT OR REPLACE INTO pictures (alarm_id, jpeg) VALUES (?, ?)", [alarm_id, jpeg])


def picture(db: Connection, alarm_id: int) -> bytes | None:
    row = db.execute("SELECT jpeg FROM pictures WHERE alarm_id = ?", [alarm_id]).fetchone()
    return row[0] if row else None
