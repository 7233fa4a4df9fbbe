"""The operator's page: static files, which need no other host."""

import mimetypes
from pathlib import Path

from fastapi import FastAPI, Request, Response
from fastapi.staticfiles import StaticFiles
from starlette.types import Scope

_HEADERS = {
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
        response.headers.update(_HEADERS)
        return response


def add_page(app: FastAPI) -> None:
    files = PageFiles(directory=Path(__file__).with_name("static"))
    app.mount("/page", files)

    async def index(request: Request) -> Response:
        return await files.get_response("index.html", request.scope)

    app.add_route("/", index, include_in_schema=False)
