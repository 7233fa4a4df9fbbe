"""Opening our SQLite files.

Fetch all of a long result before working on it. SQLite lets go of the GIL for an instant at each
row, and a thread that does so is never made to hand it over, which starves the cameras.
"""

import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from formwatch.errors import FormwatchError

FORMAT_VERSION = 1


class StorageError(FormwatchError):
    """The data folder cannot be read or written."""


@contextmanager
def explained(path: Path) -> Iterator[None]:
    """Turn SQLite's complaints into errors that name the file."""
    try:
        yield
    except sqlite3.Error as error:
        raise StorageError(f"cannot use {path.name}: {error}") from error


def connect(path: Path) -> sqlite3.Connection:
    connection = sqlite3.connect(path, check_same_thread=False)
    connection.row_factory = sqlite3.Row
    connection.execute("PRAGMA synchronous = FULL")
    connection.execute("PRAGMA journal_size_limit = 8000000")
    return connection


@contextmanager
def transaction(path: Path) -> Iterator[sqlite3.Connection]:
    """Work on a connection of one's own: everything is kept, or nothing."""
    with explained(path), closing(connect(path)) as connection, connection:
        yield connection


def prepare(path: Path, schema: str) -> None:
    """Create the file, or check that the one there is of our format."""
    try:
        with closing(connect(path)) as connection:
            (version,) = connection.execute("PRAGMA user_version").fetchone()
            if version == 0:
                connection.executescript(
                    "PRAGMA auto_vacuum = INCREMENTAL;"
                    f"BEGIN; {schema} PRAGMA user_version = {FORMAT_VERSION}; COMMIT;"
                )
            # At every start, since a restored backup comes without it.
            connection.execute("PRAGMA journal_mode = WAL")
    except sqlite3.Error as error:
        raise StorageError(f"cannot open {path}: {error}") from error
    if version > FORMAT_VERSION:
        raise StorageError(f"{path} is in format {version}, from a later formwatch: upgrade")
