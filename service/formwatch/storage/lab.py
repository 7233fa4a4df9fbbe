"""The lab's batches: `lab.sqlite`, and beside it a folder for each uploaded file.

Several processes may use one `LabStore`, since every call opens its own connection.
"""

import json
import secrets
import shutil
import sqlite3
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from formwatch.errors import ConflictError, NotFoundError
from formwatch.storage.database import DatabaseFormat, explained, open_database, transaction

Row = dict[str, Any]

# Ids are never used twice, because they are printed on certificates and browsers cache tiles.
_VERSION_1 = """
CREATE TABLE batch (
    id INTEGER PRIMARY KEY AUTOINCREMENT, time REAL NOT NULL, user TEXT NOT NULL,
    method TEXT NOT NULL, details TEXT NOT NULL, model INTEGER, revision INTEGER NOT NULL DEFAULT 0
);
CREATE TABLE file (
    id INTEGER PRIMARY KEY AUTOINCREMENT, batch INTEGER NOT NULL, name TEXT NOT NULL,
    folder TEXT NOT NULL, options TEXT NOT NULL, bytes INTEGER NOT NULL,
    state TEXT NOT NULL DEFAULT 'waiting', error TEXT
);
CREATE INDEX file_by_batch ON file (batch);
CREATE TABLE page (
    id INTEGER PRIMARY KEY AUTOINCREMENT, batch INTEGER NOT NULL, file INTEGER NOT NULL,
    number INTEGER NOT NULL, error TEXT, record TEXT
);
CREATE INDEX page_by_batch ON page (batch);
CREATE TABLE change (
    id INTEGER PRIMARY KEY AUTOINCREMENT, batch INTEGER NOT NULL, page INTEGER, time REAL NOT NULL,
    user TEXT NOT NULL, operator TEXT NOT NULL, text TEXT NOT NULL, edit TEXT, undone INTEGER
);
CREATE INDEX change_by_batch ON change (batch);
CREATE TABLE example (
    id INTEGER PRIMARY KEY AUTOINCREMENT, page INTEGER NOT NULL, type TEXT NOT NULL,
    dpi INTEGER NOT NULL, crop TEXT NOT NULL
);
CREATE INDEX example_by_page ON example (page);
CREATE TABLE model (
    id INTEGER PRIMARY KEY AUTOINCREMENT, time REAL NOT NULL, user TEXT NOT NULL,
    summary TEXT NOT NULL, content BLOB NOT NULL
)
"""
_FORMAT = DatabaseFormat([_VERSION_1], ("batch", "file", "page", "change", "example", "model"))
_JSON_COLUMNS = frozenset({"method", "details", "options", "record", "edit", "crop", "summary"})
_LOCK_TIMEOUT_MS = 60_000


class Tables:
    """The tables within one transaction. Table and column names never come from a user."""

    def __init__(self, db: sqlite3.Connection) -> None:
        self._db = db

    def query(self, sql: str, *values: object) -> list[Row]:
        return [
            {
                name: json.loads(value) if name in _JSON_COLUMNS and value else value
                for name, value in dict(row).items()
            }
            for row in self._db.execute(sql, values).fetchall()
        ]

    def where(self, table: str, column: str, value: int) -> list[Row]:
        return self.query(f"SELECT * FROM {table} WHERE {column} = ? ORDER BY id", value)

    def get(self, table: str, id: int, columns: str = "*") -> Row:
        for row in self.query(f"SELECT {columns} FROM {table} WHERE id = ?", id):
            return row
        raise NotFoundError(f"there is no {table} {id}")

    def insert(self, table: str, **values: Any) -> int:
        names, marks = ", ".join(values), ", ".join("?" * len(values))
        sql = f"INSERT INTO {table} ({names}) VALUES ({marks})"
        return self._db.execute(sql, _encoded(values)).lastrowid or 0

    def update(self, table: str, id: int, /, **values: Any) -> None:
        names = ", ".join(f"{name} = ?" for name in values)
        self._db.execute(f"UPDATE {table} SET {names} WHERE id = ?", [*_encoded(values), id])

    def delete(self, table: str, column: str, value: int) -> None:
        self._db.execute(f"DELETE FROM {table} WHERE {column} = ?", [value])

    def revise(self, batch: int) -> None:
        """Count a change to a batch, so that open pages load it again."""
        self._db.execute("UPDATE batch SET revision = revision + 1 WHERE id = ?", [batch])

    def log(self, batch: int, user: str, text: str, **more: Any) -> int:
        """Record who changed what: the token's name, and the batch's operator at that time."""
        operator = self.get("batch", batch)["details"]["operator"]
        self.revise(batch)
        who = {"time": time.time(), "user": user, "operator": operator}
        return self.insert("change", batch=batch, text=text, **who, **more)


@dataclass(frozen=True, slots=True)
class LabStore:
    root: Path

    @property
    def database(self) -> Path:
        return self.root / "lab.sqlite"

    def open(self) -> None:
        """Create or migrate the store. Files that were being counted wait to be counted again."""
        with explained(self.root):
            (self.root / "files").mkdir(parents=True, exist_ok=True)
        open_database(self.database, _FORMAT).close()
        with self.writing() as tables:
            tables.query("UPDATE file SET state = 'waiting' WHERE state = 'counting'")

    @contextmanager
    def reading(self) -> Iterator[Tables]:
        with transaction(self.database) as db:
            db.execute("BEGIN")
            yield Tables(db)

    @contextmanager
    def writing(self) -> Iterator[Tables]:
        with transaction(self.database) as db:
            db.execute(f"PRAGMA busy_timeout = {_LOCK_TIMEOUT_MS}")
            db.execute("BEGIN IMMEDIATE")
            yield Tables(db)

    def folder(self, file: Row) -> Path:
        """Return the folder with a file's `original`, and a subfolder for each of its pages."""
        return self.root / "files" / str(file["folder"])

    def page_folder(self, tables: Tables, page: int) -> Path:
        place = tables.get("page", page, "file, number")
        return self.folder(tables.get("file", place["file"])) / str(place["number"])

    def used_bytes(self) -> int:
        with self.reading() as tables:
            (row,) = tables.query("SELECT total(bytes) AS bytes FROM file")
        return int(row["bytes"]) + self.database.stat().st_size

    def add_file(self, batch: int, name: str, options: Mapping[str, Any], upload: Path) -> int:
        """Move an upload into the store, where it waits to be counted."""
        file = {"folder": secrets.token_hex(8), "bytes": upload.stat().st_size}
        with self.writing() as tables:
            tables.get("batch", batch)
            tables.revise(batch)
            self.folder(file).mkdir()
            shutil.move(upload, self.folder(file) / "original")
            return tables.insert("file", batch=batch, name=name, options=options, **file)

    def take_waiting_file(self) -> Row | None:
        """Mark the file that has waited longest as being counted, and return it."""
        with self.writing() as tables:
            for file in tables.query("SELECT * FROM file WHERE state = 'waiting' LIMIT 1"):
                tables.update("file", file["id"], state="counting")
                tables.revise(file["batch"])
                return file
        return None

    def fail_file(self, file: Row, error: str) -> None:
        with self.writing() as tables:
            tables.update("file", file["id"], state="failed", error=error)
            tables.revise(file["batch"])

    def delete_batch(self, batch: int) -> None:
        """Delete a batch and its scans. The training examples that came from it stay."""
        with self.writing() as tables:
            tables.get("batch", batch)
            files = tables.where("file", "batch", batch)
            for file in files:
                require_idle(file)
            for table in "file", "page", "change":
                tables.delete(table, "batch", batch)
            tables.delete("batch", "id", batch)
        for file in files:
            shutil.rmtree(self.folder(file), ignore_errors=True)


def require_idle(file: Row) -> None:
    if file["state"] == "counting":
        raise ConflictError(f"{file['name']} is being measured: wait until it is done")


def _encoded(values: Mapping[str, Any]) -> list[Any]:
    return [
        json.dumps(value) if name in _JSON_COLUMNS and value is not None else value
        for name, value in values.items()
    ]
