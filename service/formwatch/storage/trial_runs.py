"""The runs of a trial: when each setting was in force."""

from dataclasses import dataclass
from datetime import datetime
from sqlite3 import Connection

from pydantic import TypeAdapter

from formwatch.errors import ConflictError, NotFoundError


@dataclass(frozen=True, slots=True)
class TrialRun:
    id: int
    trial: str
    label: str
    value: float | None
    """The setting as a number, if it is one."""
    start: datetime
    end: datetime | None
    """Null while it runs."""
    settling_s: float
    """The time after the start that is left out."""
    who: str


_RUN = TypeAdapter(TrialRun)


def list_runs(db: Connection, trial: str | None = None) -> list[TrialRun]:
    rows = db.execute(
        "SELECT * FROM trial_runs WHERE coalesce(trial = ?, true) ORDER BY id", [trial]
    )
    return [_RUN.validate_python(dict(row)) for row in rows.fetchall()]


def start_run(
    db: Connection,
    trial: str,
    label: str,
    value: float | None,
    settling_s: float,
    who: str,
    now_s: float,
) -> TrialRun:
    db.execute("BEGIN IMMEDIATE")
    if running := db.execute("SELECT label FROM trial_runs WHERE end IS NULL").fetchone():
        raise ConflictError(f"the setting {running['label']!r} is running: stop it first")
    (row,) = db.execute(
        "INSERT INTO trial_runs VALUES (NULL, ?, ?, ?, ?, NULL, ?, ?) RETURNING *",
        [trial, label, value, now_s, settling_s, who],
    )
    return _RUN.validate_python(dict(row))


def stop_run(
    db: Connection, now_s: float, pictures: dict[str, tuple[bytes, float | None]]
) -> TrialRun:
    """`pictures` has each camera's JPEG and its width in millimetres."""
    rows = db.execute(
        "UPDATE trial_runs SET end = ? WHERE end IS NULL RETURNING *", [now_s]
    ).fetchall()
    if not rows:
        raise ConflictError("no setting is running")
    db.executemany(
        "INSERT INTO trial_pictures VALUES (?, ?, ?, ?)",
        [(rows[0]["id"], camera, *picture) for camera, picture in pictures.items()],
    )
    return _RUN.validate_python(dict(rows[0]))


def delete_run(db: Connection, run_id: int) -> TrialRun:
    rows = db.execute("DELETE FROM trial_runs WHERE id = ? RETURNING *", [run_id]).fetchall()
    if not rows:
        raise NotFoundError(f"there is no run {run_id}")
    db.execute("DELETE FROM trial_pictures WHERE run = ?", [run_id])
    return _RUN.validate_python(dict(rows[0]))


def run_picture(db: Connection, run_id: int, camera: str) -> tuple[bytes, float | None] | None:
    query = "SELECT jpeg, width_mm FROM trial_pictures WHERE run = ? AND camera = ?"
    row = db.execute(query, [run_id, camera]).fetchone()
    return (row[0], row[1]) if row else None
