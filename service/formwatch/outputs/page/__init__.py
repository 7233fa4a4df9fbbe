"""The operator's page and the API's description: static files, which need no other host."""

import hashlib
from pathlib import Path

from fastapi import APIRouter, Request, Response

from formwatch.errors import NotFoundError

_STATIC = Path(__file__).with_name("static")
_PAGES = {"index.html": "/", "docs.html": "/docs"}
# Not `mimetypes`, which asks the system, and a browser runs no module of the wrong type.
_TYPES = {
    ".html": "text/html",
    ".css": "text/css",
    ".js": "text/javascript",
    ".svg": "image/svg+xml",
}
_HEADERS = {
    # The browser holds a write token, so nothing runs here but these files.
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; "
        "connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'; "
        "require-trusted-types-for 'script'"
    ),
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "no-referrer",
    # Kept, but checked at each load, so that an upgrade never mixes old modules with new.
    "Cache-Control": "no-cache",
}


def page_router() -> APIRouter:
    """Read every file now, so that no request waits for the disk or names a path on it."""
    files = {
        path.relative_to(_STATIC).as_posix(): _File(path)
        for path in _STATIC.rglob("*")
        if path.suffix in _TYPES
    }
    router = APIRouter(include_in_schema=False)
    for name, address in _PAGES.items():
        router.add_route(address, files.pop(name).answer, include_in_schema=False)

    @router.get("/page/{name:path}")
    async def get_file(request: Request, name: str) -> Response:
        if name not in files:
            raise NotFoundError(f"the page has no file {name!r}")
        return await files[name].answer(request)

    return router


class _File:
    def __init__(self, path: Path) -> None:
        self._content = path.read_bytes()
        self._type = _TYPES[path.suffix]
        self._tag = f'"{hashlib.sha256(self._content).hexdigest()[:16]}"'

    async def answer(self, request: Request) -> Response:
        headers = _HEADERS | {"ETag": self._tag}
        if self._tag in request.headers.get("if-none-match", ""):
            return Response(None, 304, headers)
        return Response(self._content, 200, headers, self._type)
