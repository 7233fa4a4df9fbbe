"""Every version of every camera's models.

They have a file of their own, so that history can be thrown away without them.
"""

import time
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from sqlite3 import Connection
from typing import Literal

from pydantic import TypeAdapter

from formwatch.errors import StorageError
from formwatch.formation.model import FormationModel
from formwatch.formation.model_file import dump_model, parse_model
from formwatch.storage.database import open_database, reading_alone, transaction
from formwatch.storage.migrations import MODELS_FORMAT

Origin = Literal["learnt", "marked history", "extended", "imported", "configuration", "simulator"]

_DESCRIBE = """SELECT id, grade, version, in_force, created, who, origin, frames, formation_index,
    jpeg IS NOT NULL AS has_picture, replaced_version FROM models"""
_DESCRIBE_FORMAT_1 = _DESCRIBE.replace("replaced_version", "NULL AS replaced_version")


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
    replaced_version: int | None = None
    """The version that was in force before this one, to which a roll back returns."""


_VERSION = TypeAdapter(ModelVersion)


def _version_with_id(db: Connection, model_id: int | None) -> ModelVersion:
    row = db.execute(f"{_DESCRIBE} WHERE id = ?", [model_id]).fetchone()
    return _VERSION.validate_python(dict(row))


class ModelStore:
    """One camera's models. Every call waits for the disk, and happens whole or not at all."""

    def __init__(self, path: Path, camera: str) -> None:
        self.path = path
        self._camera = camera
        self._reading = (
            reading_alone  # Until the file has been opened normally: the disk may be full.
        )
        with suppress(StorageError):
            self._migrate()

    def versions(self) -> list[ModelVersion]:
        """List them all, the newest first."""
        with self._reading(self.path) as db:
            # On a full disk the file may not have been migrated.
            describe = _DESCRIBE if self._reading is transaction else _DESCRIBE_FORMAT_1
            rows = db.execute(f"{describe} WHERE camera = ? ORDER BY id DESC", [self._camera])
            return [_VERSION.validate_python(dict(row)) for row in rows]

    def add(
        self, model: FormationModel, grade: str, origin: Origin, who: str, jpeg: bytes | None
    ) -> ModelVersion:
        """Store the grade's next version, and put it in force."""
        facts = (time.time(), who, origin, len(model.samples), model.formation_index)
        content = dump_model(model)
        self._migrate()
        with transaction(self.path) as db:
            replaced = self._retire(db, grade)
            added = db.execute(
                """INSERT INTO models SELECT NULL, ?, ?, coalesce(max(version), 0) + 1, 1,
                ?, ?, ?, ?, ?, ?, ?, ? FROM models WHERE camera = ? AND grade = ?""",
                (self._camera, grade, *facts, content, jpeg, replaced, self._camera, grade),
            )
            return _version_with_id(db, added.lastrowid)

    def put_in_force(self, version: ModelVersion, *, rolling_back: bool) -> ModelVersion:
        """Unless it is rolling back, record which version this one replaces."""
        self._migrate()
        with transaction(self.path) as db:
            replaced = self._retire(db, version.grade)
            db.execute(
                """UPDATE models SET in_force = 1, replaced_version = coalesce(?, replaced_version)
                WHERE id = ?""",
                [None if rolling_back or replaced == version.version else replaced, version.id],
            )
            return _version_with_id(db, version.id)

    def last_in_force(self, grade: str) -> ModelVersion | None:
        """Return the version that was in force before the present one."""
        self._migrate()
        with transaction(self.path) as db:
            row = db.execute(
                f"""{_DESCRIBE} WHERE (camera, grade, version) = (
                    SELECT camera, grade, replaced_version FROM models
                    WHERE camera = ? AND grade = ? AND in_force
                )""",
                [self._camera, grade],
            ).fetchone()
        return _VERSION.validate_python(dict(row)) if row else None

    def load(self, version: ModelVersion) -> FormationModel:
        name = f"version {version.version} of grade {version.grade!r} in {self.path}"
        return parse_model(self.file(version), name)

    def file(self, version: ModelVersion) -> bytes:
        return self._blob("json", version) or b""

    def picture(self, version: ModelVersion) -> bytes | None:
        return self._blob("jpeg", version)

    def _blob(self, column: str, version: ModelVersion) -> bytes | None:
        with self._reading(self.path) as db:
            row = db.execute(f"SELECT {column} FROM models WHERE id = ?", [version.id]).fetchone()
        blob: bytes | None = row[0] if row else None
        return blob

    def _retire(self, db: Connection, grade: str) -> int | None:
        rows = db.execute(
            """UPDATE models SET in_force = 0 WHERE camera = ? AND grade = ? AND in_force
            RETURNING version""",
            [self._camera, grade],
        ).fetchall()
        return int(rows[0][0]) if rows else None

    def _migrate(self) -> None:
        if self._reading is transaction and not self.path.exists():
            # An empty file in its place would keep `FolderCheck` from putting it back.
            raise StorageError(f"{self.path.name} was deleted, and is being put back: try again")
        open_database(self.path, MODELS_FORMAT).close()
        self._reading = transaction
