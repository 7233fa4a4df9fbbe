"""Writing files so that a crash leaves the old content or the new, never a part."""

import os
import secrets
from pathlib import Path

from formwatch.errors import FormwatchError


def write_atomically(path: Path, content: bytes, mode: int = 0o666) -> None:
    """Replace `path` with `content`."""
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
