"""Every version of every camera's models.

They have a file of their own, so that history can be thrown away without them.
"""

import time
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from typing import Literal

from pydantic import TypeAdapter

from formwatch.formation.model import FormationModel
from formwatch.formation.model_file import dump_model, parse_model
from formwatch.storage.database import prepare, transaction

Origin = Literal["learnt", "marked history", "extended", "imported", "configuration", "simulator"]

_SCHEMA = """
CREATE TABLE models (
    id INTEGER PRIMARY KEY, camera TEXT NOT NULL, grade TEXT NOT NULL, version INTEGER NOT NULL,
    in_force INTEGER NOT NULL, created REAL, who TEXT, origin TEXT, frames INTEGER,
    formation_index REAL, json BLOB NOT NULL, jpeg BLOB, UNIQUE (camera, grade, version)
);
CREATE UNIQUE INDEX one_in_force ON models (camera, grade) WHERE in_force;
"""
_DESCRIBE = """SELECT id, grade, version, in_force, created, who, origin, frames, formation_index,
    jpeg IS NOT NULL AS has_picture FROM models"""
_RETIRE = "UPDATE models SET in_force = 0 WHERE camera = ? AND grade = ?"


@dataclass(frozen=True, slots=True)
class ModelVersion:
    id: int
    grade: str
    version: int
    in_force: bool
    created: datetime
    who: str
    origin: Origin
    frames: int
    formation_index: float | None
    has_picture: bool


_VERSION = TypeAdapter(ModelVersion)


class ModelStore:
    """One camera's models. Every call waits for the disk, and happens whole or not at all."""

    def __init__(self, path: Path, camera: str) -> None:
        prepare(path, _SCHEMA)
        self._path = path
        self._camera = camera

    def versions(self) -> list[ModelVersion]:
        """List them all, the newest first."""
        with transaction(self._path) as db:
            rows = db.execute(f"{_DESCRIBE} WHERE camera = ? ORDER BY id DESC", [self._camera])
            return [_VERSION.validate_python(dict(row)) for row in rows]

    def add(
        self, model: FormationModel, grade: str, origin: Origin, who: str, jpeg: bytes | None
    ) -> ModelVersion:
        """Store the grade's next version, and put it in force."""
        facts = (time.time(), who, origin, len(model.samples), model.formation_index)
        content = dump_model(model)
        with transaction(self._path) as db:
            db.execute(_RETIRE, [self._camera, grade])
            added = db.execute(
                """INSERT INTO models SELECT NULL, ?, ?, coalesce(max(version), 0) + 1, 1,
                ?, ?, ?, ?, ?, ?, ? FROM models WHERE camera = ? AND grade = ?""",
                (self._camera, grade, *facts, content, jpeg, self._camera, grade),
            )
            row = db.execute(f"{_DESCRIBE} WHERE id = ?", [added.lastrowid]).fetchone()
            return _VERSION.validate_python(dict(row))

    def put_in_force(self, version: ModelVersion) -> None:
        with transaction(self._path) as db:
            db.execute(_RETIRE, [self._camera, version.grade])
            db.execute("UPDATE models SET in_force = 1 WHERE id = ?", [version.id])

    def load(self, version: ModelVersion) -> FormationModel:
        name = f"version {version.version} of grade {version.grade!r} in {self._path}"
        return parse_model(self.file(version), name)

    def file(self, version: ModelVersion) -> bytes:
        return self._blob("json", version) or b""

    def picture(self, version: ModelVersion) -> bytes | None:
        return self._blob("jpeg", version)

    def _blob(self, column: str, version: ModelVersion) -> bytes | None:
        with transaction(self._path) as db:
            row = db.execute(f"SELECT {column} FROM models WHERE id = ?", [version.id]).fetchone()
        blob: bytes | None = row[0]
        return blob
