"""The history file as a whole: one writer, and any number of readers."""

import logging
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from sqlite3 import Connection, DatabaseError
from typing import Concatenate, ParamSpec, TypeVar

from formwatch.errors import StorageError
from formwatch.storage.database import (
    DamagedFileError,
    explained,
    open_database,
    reading_alone,
    replace_damaged,
    transaction,
)
from formwatch.storage.folder import DataFolder
from formwatch.storage.folder_check import REPORT_DELETION_FOR_S, FolderCheck
from formwatch.storage.migrations import HISTORY_FORMAT
from formwatch.storage.reels import add_old_readings
from formwatch.storage.retention import trim
from formwatch.storage.series import add_missing_columns
from formwatch.storage.writer import Write, Writer

P = ParamSpec("P")
T = TypeVar("T")

log = logging.getLogger(__name__)


class History:
    """It starts even if the file cannot be opened. The writer then reports why, and retries."""

    def __init__(self, path: Path, max_bytes: float, folder: DataFolder | None = None) -> None:
        self.path = path
        self.saved_state: dict[str, str] = {}
        """The JSON that `save_state` had stored before this start, by name."""
        self.folder = FolderCheck(folder)
        self._max_bytes = max_bytes
        self._connection: Connection | None = None
        self._file_ids: list[int | None] = []
        self._lost_at_s: float | None = None
        query = "SELECT name, json FROM state"
        try:
            self.saved_state.update(self._open().execute(query).fetchall())
        except (StorageError, DatabaseError):
            self._close()
            with suppress(StorageError), reading_alone(path) as db:
                self.saved_state.update(db.execute(query).fetchall())
        self.writer = Writer(self._write, self._finish)

    @property
    def loss(self) -> str | None:
        """Return a message for a minute after the file was deleted or replaced while in use."""
        if self._lost_at_s is None or time.monotonic() - self._lost_at_s > REPORT_DELETION_FOR_S:
            return None
        return (
            f"{self.path} was deleted or replaced while in use, and the history in it is lost: "
            "to get it back, stop the service and restore a backup"
        )

    def run(
        self, query: Callable[Concatenate[Connection, P], T], *args: P.args, **kwargs: P.kwargs
    ) -> T:
        """Run a query in the caller's thread, which waits for the disk."""
        return run_query(self.path, query, *args, **kwargs)

    def save_state(self, name: str, encode: Callable[[], bytes]) -> None:
        """Queue JSON to be kept over a restart. The writer's thread calls `encode`."""
        statement = "INSERT OR REPLACE INTO state VALUES (?, ?)"
        self.writer.keep_latest(name, lambda db: db.execute(statement, [name, encode().decode()]))

    def _write(self, writes: list[Write]) -> None:
        self.folder.run()
        if self._connection and (file_ids := self._find_file_ids()) != self._file_ids:
            self._close()
            if file_ids[0] != self._file_ids[0]:
                self._lost_at_s = time.monotonic()
                log.error("%s", self.loss)
        db = self._connection or self._open()
        try:
            with explained(self.path), db:
                for write in (add_old_readings, *writes):
                    write(db)
                trim(db, self._max_bytes)
        except DamagedFileError:
            self._close()
            replace_damaged(self.path, HISTORY_FORMAT).close()
            raise

    def _open(self) -> Connection:
        with explained(self.path):
            self.path.parent.mkdir(parents=True, exist_ok=True)
            db = open_database(self.path, HISTORY_FORMAT)
            try:
                add_missing_columns(db)
            except BaseException:
                db.close()
                raise
        self._connection, self._file_ids = db, self._find_file_ids()
        return db

    def _close(self) -> None:
        if self._connection:
            self._connection.close()
            self._connection = None

    def _finish(self) -> None:
        self._close()
        self.folder.close()

    def _find_file_ids(self) -> list[int | None]:
        """Identify the file and its log. SQLite would go on writing to them after a deletion."""
        paths = self.path, Path(f"{self.path}-wal")
        with explained(self.path):
            return [path.stat().st_ino if path.exists() else None for path in paths]


def run_query(
    path: Path, query: Callable[Concatenate[Connection, P], T], *args: P.args, **kwargs: P.kwargs
) -> T:
    """Run a query on a history file. A worker process can call this too."""
    with transaction(path) as db:
        return query(db, *args, **kwargs)
