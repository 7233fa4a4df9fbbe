"""The operator's and the lab's pages: static files, which need no other host."""

import mimetypes
from collections.abc import Mapping
from pathlib import Path

from fastapi import FastAPI, Request, Response
from fastapi.staticfiles import StaticFiles
from starlette.types import Scope

HEADERS = {
    # The browser holds a write token, so nothing runs here but these files.
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; "
        "connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'; "
        "require-trusted-types-for 'script'"
    ),
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "no-referrer",
    # Cached, but checked at each load, so that an upgrade never mixes old modules with new.
    "Cache-Control": "no-cache",
}

# A browser runs no module of another type, and some systems are configured with one.
mimetypes.add_type("text/javascript", ".js")


class PageFiles(StaticFiles):
    async def get_response(self, path: str, scope: Scope) -> Response:
        response = await super().get_response(path, scope)
        response.headers.update(HEADERS)
        return response


def add_page(app: FastAPI, pages: Mapping[str, str]) -> None:
    """Serve the static files. `pages` gives the HTML file for each path."""
    files = PageFiles(directory=Path(__file__).with_name("static"))
    app.mount("/page", files)

    async def page(request: Request) -> Response:
        return await files.get_response(pages[request.scope["path"]], request.scope)

    for path in pages:
        app.add_route(path, page, include_in_schema=False)
