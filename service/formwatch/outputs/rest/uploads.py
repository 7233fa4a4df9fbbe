"""Receiving a file that is sent as a request's body."""

import asyncio
import tempfile
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from pathlib import Path

from fastapi import HTTPException, Request

from formwatch.errors import StorageError

_BINARY = {"application/octet-stream": {"schema": {"type": "string", "format": "binary"}}}
FILE_BODY = {"requestBody": {"required": True, "content": _BINARY}}
"""The OpenAPI description of such a body."""


@asynccontextmanager
async def received_file(request: Request, uploads: Path) -> AsyncIterator[Path]:
    """Write the body to a temporary file. A scan can outweigh the rest of the service."""
    if request.headers.get("content-type", "").startswith("multipart/"):
        raise HTTPException(415, "send the file itself as the body, as curl --data-binary does")
    try:
        with tempfile.TemporaryDirectory(dir=uploads) as folder:
            path = Path(folder) / "scan"
            with path.open("wb") as file:
                async for chunk in request.stream():
                    await asyncio.to_thread(file.write, chunk)
            if not path.stat().st_size:
                raise HTTPException(422, "the body is empty: send the image file as the body")
            yield path
    except OSError as error:
        raise StorageError(f"cannot hold the scan on disk: {error.strerror}") from error
