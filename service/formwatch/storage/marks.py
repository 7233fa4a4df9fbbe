"""Stretches of history that someone has marked as good paper."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from sqlite3 import Connection

import numpy as np
from pydantic import TypeAdapter

from formwatch.errors import ConflictError
from formwatch.formation.sample import Samples, pad_samples
from formwatch.storage.readings import SAMPLE_TYPE, stored_specs


@dataclass(frozen=True, slots=True)
class Mark:
    id: int
    start: datetime
    end: datetime
    who: str
    note: str

    def __str__(self) -> str:
        return f"mark {self.id} ({self.start:%FT%TZ} to {self.end:%FT%TZ})"

    @property
    def period(self) -> tuple[float, float]:
        return self.start.timestamp(), self.end.timestamp()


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


@dataclass(frozen=True, slots=True)
class MarkedSamples:
    samples: Samples
    used: list[Mark]
    ignored: list[str]
    """What was left out, and why."""
    in_alarm_s: int


def marked_samples(db: Connection, camera: str, grades: Sequence[str]) -> MarkedSamples:
    """Collect the samples of these grades from the stretches marked good, each sample once.

    Only samples that were measured in the same way as the latest one are taken.
    """
    query = f"""SELECT id, time, spec, sample, alarm FROM readings
        WHERE camera = ? AND time BETWEEN ? AND ? AND sample IS NOT NULL
        AND grade IN ({", ".join("?" * len(grades))})"""
    found = {
        mark: db.execute(query, [camera, *mark.period, *grades]).fetchall()
        for mark in list_marks(db, camera)
    }
    by_id = {row["id"]: row for rows in found.values() for row in rows}
    if not by_id:
        raise ConflictError(f"no stretch marked good has valid readings of grade {grades[0]!r}")
    specs = stored_specs(db)
    latest = specs[by_id[max(by_id)]["spec"]]
    mismatches = {key: latest.mismatch(spec) for key, spec in specs.items()}
    used, ignored = [], []
    for mark, rows in found.items():
        unlike = [reason for row in rows if (reason := mismatches[row["spec"]])]
        if len(unlike) < len(rows):
            used.append(mark)
        if not rows:
            ignored.append(f"{mark} has no valid readings of this grade")
        elif unlike:
            ignored.append(f"{len(unlike)} s of {mark} do not match the latest: {unlike[0]}")
    rows = [row for _, row in sorted(by_id.items()) if not mismatches[row["spec"]]]
    table = [pad_samples(latest, np.frombuffer(row["sample"], SAMPLE_TYPE)) for row in rows]
    samples = Samples(latest, np.array(table), np.array([row["time"] for row in rows]))
    return MarkedSamples(samples, used, ignored, sum(bool(row["alarm"]) for row in rows))
