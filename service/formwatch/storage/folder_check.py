"""Finding damaged files in the data folder, and putting the models back after a deletion."""

import os
import time
from pathlib import Path
from typing import BinaryIO

from formwatch.errors import FormwatchError
from formwatch.files import write_atomically
from formwatch.storage.database import explained
from formwatch.storage.folder import DataFolder

REPORT_DELETION_FOR_S = 60.0


class FolderCheck:
    """The history thread runs it before each write. Any thread may read `problems`."""

    def __init__(self, folder: DataFolder | None) -> None:
        self.problems: dict[str, str] = {}
        """What is wrong, by file name."""
        self._folder = folder
        self._models: BinaryIO | None = None
        """An open file can still be read after it has been deleted."""
        self._report_until_s = 0.0

    def run(self) -> None:
        if folder := self._folder:
            with explained(folder.records):
                kept = [*folder.root.glob("*.damaged-*Z"), *folder.records.glob("*.damaged-*Z")]
                problems = {path.name: _describe_damaged(path) for path in kept}
                if problem := self._keep_models(folder.models):
                    problems[folder.models.name] = problem
            self.problems = problems

    def close(self) -> None:
        if self._models:
            self._models.close()
            self._models = None

    def _keep_models(self, path: Path) -> str | None:
        if self._models and not path.exists():
            try:
                path.parent.mkdir(parents=True, exist_ok=True)
                self._models.seek(0)
                write_atomically(path, self._models.read())
            except (FormwatchError, OSError) as error:
                return f"{path} was deleted while in use, and cannot be put back yet: {error}"
            self._report_until_s = time.monotonic() + REPORT_DELETION_FOR_S
        # Closing a file ends this process's locks on it, so only one that was replaced is closed.
        if path.exists() and not (
            self._models and os.path.samestat(os.fstat(self._models.fileno()), path.stat())
        ):
            self.close()
            self._models = path.open("rb", buffering=0)
        if time.monotonic() < self._report_until_s:
            return f"{path} was deleted while in use, and has been put back: find what deleted it"
        return None


def _describe_damaged(path: Path) -> str:
    remedy = (
        "restore a backup, or recover it with sqlite3"
        if path.stem.endswith(".sqlite")
        else "give the new one to the clients that use it, or restore a backup and restart"
    )
    return (
        f"{path.stem} was damaged, so a new one was started, and the old is kept as {path}: "
        f"{remedy}; then move that file away"
    )
