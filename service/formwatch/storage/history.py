"""The history file as a whole: one writer, and any number of readers."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from sqlite3 import Connection
from typing import Concatenate, ParamSpec, TypeVar

from pydantic import TypeAdapter, ValidationError

from formwatch.storage.database import StorageError, prepare, transaction
from formwatch.storage.retention import trim
from formwatch.storage.schema import SCHEMA
from formwatch.storage.writer import Writer

P = ParamSpec("P")
T = TypeVar("T")


class History:
    def __init__(self, path: Path, max_bytes: float) -> None:
        prepare(path, SCHEMA)
        self.path = path
        self.writer = Writer(path, partial(trim, max_bytes=max_bytes))

    def run(
        self, query: Callable[Concatenate[Connection, P], T], *args: P.args, **kwargs: P.kwargs
    ) -> T:
        """Run a query in the caller's thread, which waits for the disk."""
        with transaction(self.path) as db:
            return query(db, *args, **kwargs)

    def remember(self, name: str, adapter: TypeAdapter[T], value: T) -> None:
        """Queue a frozen value to be kept over a restart."""
        statement = "INSERT OR REPLACE INTO state VALUES (?, ?)"
        self.writer.keep_latest(
            name, lambda db: db.execute(statement, [name, adapter.dump_json(value).decode()])
        )

    def recall(self, name: str, adapter: TypeAdapter[T]) -> T | None:
        with transaction(self.path) as db:
            row = db.execute("SELECT json FROM state WHERE name = ?", [name]).fetchone()
        try:
            return adapter.validate_json(row[0]) if row else None
        except ValidationError as error:
            raise StorageError(f"{self.path} is damaged: cannot read its {name}") from error
