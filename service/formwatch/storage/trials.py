"""Labelled frames of a trial, in the folders that `formwatch study` reads."""

import re
import shutil
import threading
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import unquote

from formwatch.errors import StorageError, UsageError
from formwatch.files import write_atomically

# What a file system would refuse or act on. The per cent sign is here so that escaping reverses.
_UNSAFE = re.compile(r'[%/\\:*?"<>|]|^[._@$]|\.$')
_MAX_NAME_BYTES = 255


@dataclass(frozen=True, slots=True)
class Trial:
    trial: str
    folder: str
    frames: dict[str, int]
    """The number under each label."""
    size_bytes: int


def folder_name(name: str) -> str:
    """Escape a trial's name or label. Raise `UsageError` if no file system would accept it."""
    escaped = _UNSAFE.sub(lambda unsafe: f"%{ord(unsafe[0]):02X}", name)
    if (size := len(escaped.encode())) > _MAX_NAME_BYTES:
        raise UsageError(
            f"{name!r} is too long for a folder's name: {size} bytes, of at most {_MAX_NAME_BYTES}"
        )
    return escaped


class TrialStore:
    def __init__(self, root: Path, quota_bytes: float) -> None:
        self._root = root
        self._quota_bytes = quota_bytes
        self._lock = threading.Lock()
        self._used_bytes = 0

    def trials(self) -> list[Trial]:
        found = []
        with self._lock:
            for folder in sorted(self._root.glob("*/")):
                labels = {label: list(label.glob("*.png")) for label in sorted(folder.glob("*/"))}
                frames = {unquote(label.name): len(files) for label, files in labels.items()}
                size = sum(file.stat().st_size for files in labels.values() for file in files)
                found.append(Trial(unquote(folder.name), str(folder), frames, size))
            self._used_bytes = sum(trial.size_bytes for trial in found)
        return found

    def has_room(self) -> bool:
        """Measure afresh, since people also delete trials by hand."""
        self.trials()
        return self._used_bytes < self._quota_bytes

    def add(self, trial: str, label: str, file_name: str, png: bytes) -> None:
        folder = self._root / folder_name(trial) / folder_name(label)
        with self._lock:
            if self._used_bytes + len(png) > self._quota_bytes:
                raise StorageError(
                    "the quota for trials is used up: delete one, or raise trials_gb"
                )
            try:
                folder.mkdir(parents=True, exist_ok=True)
            except OSError as error:
                raise StorageError(f"cannot make {folder}: {error.strerror}") from error
            write_atomically(folder / file_name, png)
            self._used_bytes += len(png)

    def remove(self, trial: Trial) -> None:
        with self._lock:
            try:
                shutil.rmtree(trial.folder)
            except OSError as error:
                raise StorageError(f"cannot delete {trial.folder}: {error.strerror}") from error
            self._used_bytes -= trial.size_bytes
