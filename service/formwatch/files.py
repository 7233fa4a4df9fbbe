"""Writing files without losing what was there."""

import os
import secrets
from pathlib import Path

from formwatch.errors import FormwatchError, UsageError


def write_atomically(path: Path, content: bytes, mode: int = 0o666) -> None:
    """Replace `path`, so that a crash leaves the old content or the new, never a part."""
    draft = path.parent / f".{secrets.token_hex(8)}.part"
    try:
        with open(draft, "xb", opener=lambda name, flags: os.open(name, flags, mode)) as file:
            try:
                file.write(content)
                file.flush()
                os.fsync(file.fileno())
                file.close()
                draft.replace(path)
            finally:
                draft.unlink(missing_ok=True)
    except OSError as error:
        raise FormwatchError(f"cannot write {path}: {error.strerror}") from error


def require_empty(folder: Path) -> None:
    """Refuse a folder with anything in it, which new images could replace or be mixed with."""
    if folder.is_file() or any(folder.glob("*")):
        raise UsageError(f"{folder} is not empty: name a new folder")


def make_folder(folder: Path) -> None:
    """Make a folder and its parents, if they are not there yet."""
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise FormwatchError(f"cannot make the folder {folder}: {error.strerror}") from error
