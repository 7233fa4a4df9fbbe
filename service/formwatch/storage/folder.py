"""The data folder: where each thing is kept, and who may use it."""

import logging
import secrets
import shutil
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from filelock import FileLock, Timeout

from formwatch.errors import FormwatchError, UsageError
from formwatch.files import write_atomically

log = logging.getLogger(__name__)

# Records of simulated or replayed paper stay apart from the mill's.
_RECORDS = {"camera": "mill", "replay": "replay", "simulated": "demonstration", "lab": "lab"}


@dataclass(frozen=True, slots=True)
class DataFolder:
    root: Path
    records: Path

    @property
    def history(self) -> Path:
        return self.records / "history.sqlite"

    @property
    def models(self) -> Path:
        return self.records / "models.sqlite"

    @property
    def trials(self) -> Path:
        return self.records / "trials"

    @property
    def lab(self) -> Path:
        return self.root / "lab"

    @property
    def uploads(self) -> Path:
        return self.root / "uploads"

    def token_file(self, name: str | None = None) -> Path:
        return self.root / (f"token-{name}" if name else "token")

    def token(self, name: str | None = None) -> str:
        """Read a token. If there is none, or its file is damaged, make a new one."""
        path, token = self.token_file(name), secrets.token_urlsafe(32)
        try:
            if path.exists():
                stored = path.read_text("utf-8-sig", errors="replace").strip()
                if stored and "\0" not in stored:
                    return stored
                path.rename(damaged_name(path))
            write_atomically(path, f"{token}\n".encode(), mode=0o600)
        except (FormwatchError, OSError) as error:  # Watching needs no token.
            log.error("%s; this token cannot be used until the next start", error)
        return token


def damaged_name(path: Path) -> Path:
    """Return the name under which a damaged file is kept. The `storage` alarm reports it."""
    return path.with_name(f"{path.name}.damaged-{time.strftime('%Y%m%dT%H%M%SZ', time.gmtime())}")


@contextmanager
def claim(root: Path, source: str) -> Iterator[DataFolder]:
    """Take the folder for this process alone."""
    folder = DataFolder(root, root / _RECORDS[source])
    lock = FileLock(root / "lock", timeout=0)
    try:
        root.mkdir(mode=0o700, parents=True, exist_ok=True)
        lock.acquire()
        shutil.rmtree(folder.uploads, ignore_errors=True)
        with suppress(OSError):  # On a full disk the service starts, and raises the storage alarm.
            folder.records.mkdir(exist_ok=True)
            folder.uploads.mkdir()
    except Timeout as error:
        raise UsageError(f"another formwatch is using {root}: choose another --data-dir") from error
    except OSError as error:
        raise UsageError(f"cannot use the data folder {root}: {error.strerror}") from error
    try:
        yield folder
    finally:
        lock.release()
