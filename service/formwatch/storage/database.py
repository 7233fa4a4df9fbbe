"""Opening, migrating and rescuing our SQLite files.

Fetch all of a long result before working on it. SQLite releases the GIL for an instant at each
row, and a thread that does so is never made to hand it over, which starves the cameras.
"""

import shutil
import sqlite3
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from formwatch.errors import StorageError, UsageError
from formwatch.storage.folder import damaged_name

_DAMAGE_CODES = (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB)
_COMPANIONS = ("", "-wal", "-shm")
_FULL_BELOW_BYTES = 100_000


class DamagedFileError(StorageError):
    """SQLite reports that the file is corrupt, or is not a database."""


@dataclass(frozen=True, slots=True)
class DatabaseFormat:
    migrations: Sequence[str]
    """SQL scripts. Script n takes a file from version n to n + 1. A new file has version 0."""
    rescued_tables: Sequence[str]
    """The small tables that are copied out of a damaged file, as far as they can be read."""


@contextmanager
def explained(path: Path) -> Iterator[None]:
    """Convert SQLite's and the system's errors into errors that name the file."""
    try:
        yield
    except (sqlite3.Error, OSError) as error:
        damaged = getattr(error, "sqlite_errorcode", 0) & 0xFF in _DAMAGE_CODES
        kind = DamagedFileError if damaged else StorageError
        cause = getattr(error, "strerror", error)
        with suppress(OSError):  # SQLite often reports a full disk as an I/O error.
            if not damaged and shutil.disk_usage(path.parent).free < _FULL_BELOW_BYTES:
                cause = "the disk is full"
        raise kind(f"cannot use {path.name}: {cause}") from error


def connect(path: Path, mode: str = "rw") -> sqlite3.Connection:
    """Open a file. Only the mode `rwc` creates one that is missing."""
    uri = f"{path.absolute().as_uri()}?mode={mode}"
    connection = sqlite3.connect(uri, check_same_thread=False, uri=True)
    connection.row_factory = sqlite3.Row
    return connection


@contextmanager
def transaction(path: Path) -> Iterator[sqlite3.Connection]:
    """Work on a new connection. Either every change is kept, or none."""
    with explained(path), closing(connect(path)) as connection, connection:
        yield connection


@contextmanager
def reading_alone(path: Path) -> Iterator[sqlite3.Connection]:
    """Read under an exclusive lock. This works on a full disk, and on a truncated file."""
    with explained(path), closing(connect(path)) as connection:
        # An exclusive lock needs no shared-memory file, and a writable schema no size check.
        connection.executescript("PRAGMA writable_schema = ON; PRAGMA locking_mode = EXCLUSIVE")
        yield connection


def select_newest(
    db: sqlite3.Connection,
    source: str,
    period: tuple[float, float],
    filters: Mapping[str, object],
    limit: int,
) -> list[sqlite3.Row]:
    """Select a period's rows, the newest first. A filter whose parameter is None is not applied."""
    applied = {clause: value for clause, value in filters.items() if value is not None}
    where = " AND ".join(["time BETWEEN ? AND ?", *applied])
    query = f"SELECT {source} WHERE {where} ORDER BY time DESC, id DESC LIMIT ?"
    return db.execute(query, [*period, *applied.values(), limit]).fetchall()


def open_database(path: Path, form: DatabaseFormat) -> sqlite3.Connection:
    """Create or migrate the file. A damaged one is kept under another name, and replaced."""
    try:
        return _open_migrated(path, form)
    except DamagedFileError:
        return replace_damaged(path, form)


def replace_damaged(path: Path, form: DatabaseFormat) -> sqlite3.Connection:
    """Rename a damaged file, and start a new one with what can be rescued."""
    kept = damaged_name(path)
    with explained(path):
        for ending in _COMPANIONS:
            with suppress(FileNotFoundError):
                Path(f"{path}{ending}").rename(f"{kept}{ending}")
    connection = _open_migrated(path, form)
    for table in form.rescued_tables:
        with connection, suppress(StorageError), reading_alone(kept) as damaged:
            for row in damaged.execute(f"SELECT * FROM {table}"):
                columns, marks = ", ".join(row.keys()), ", ".join("?" * len(row))
                connection.execute(f"INSERT INTO {table} ({columns}) VALUES ({marks})", row)
    return connection


def _open_migrated(path: Path, form: DatabaseFormat) -> sqlite3.Connection:
    with explained(path):
        connection = connect(path, "rwc")
        try:
            (version,) = connection.execute("PRAGMA user_version").fetchone()
            if version > len(form.migrations):
                raise UsageError(f"{path} is in format {version}, from a later formwatch: upgrade")
            if version == 0:
                connection.execute("PRAGMA auto_vacuum = INCREMENTAL")
            # WAL is set at every start, since a restored backup comes without it.
            connection.executescript(
                "PRAGMA synchronous = FULL; PRAGMA journal_size_limit = 8000000;"
                "PRAGMA journal_mode = WAL; SELECT count(*) FROM sqlite_schema"
            )
            # A step and its version number are one transaction, so a kill loses nothing.
            for reached, step in enumerate(form.migrations[version:], version + 1):
                connection.executescript(f"BEGIN; {step}; PRAGMA user_version = {reached}; COMMIT")
        except BaseException:
            connection.close()
            raise
    return connection
