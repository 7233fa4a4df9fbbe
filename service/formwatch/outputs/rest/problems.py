"""Every refusal is `{"detail": "one line that names the cause"}`."""

import json
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from pydantic import TypeAdapter
from starlette.requests import ClientDisconnect
from starlette.routing import compile_path

from formwatch.errors import (
    ConflictError,
    FormwatchError,
    NotFoundError,
    StorageError,
    UnavailableError,
)

_STATUS: dict[type[Exception], int] = {
    NotFoundError: 404,
    ConflictError: 409,
    UnavailableError: 503,
    StorageError: 507,
}


@dataclass(frozen=True, slots=True)
class Problem:
    detail: str


# A `model` here would be described in each route's own media type, but a refusal is always JSON.
_AS_JSON = {"application/json": {"schema": TypeAdapter(Problem).json_schema()}}
RESPONSES: dict[int | str, dict[str, Any]] = {
    "4XX": {"content": _AS_JSON, "description": "Refused, with the cause. Nothing has changed."},
    503: {"content": _AS_JSON, "description": "Not known, or not possible, just now."},
    507: {"content": _AS_JSON, "description": "The disk is full or failing."},
}


def problem(status: int, detail: str, headers: Mapping[str, str] | None = None) -> Response:
    return Response(json.dumps({"detail": detail}), status, headers, "application/json")


def explain_errors(app: FastAPI) -> None:
    @app.exception_handler(FormwatchError)
    async def refused(_: Request, error: FormwatchError) -> Response:
        codes = (code for kind, code in _STATUS.items() if isinstance(error, kind))
        return problem(next(codes, 422), str(error))

    @app.exception_handler(RequestValidationError)
    async def invalid(_: Request, error: RequestValidationError) -> Response:
        first = error.errors()[0]
        if isinstance(first.get("input"), bytes):
            return problem(415, "send JSON, with Content-Type: application/json")
        # Beyond the field's name, the place only tells which branch of a union was tried.
        place = first["loc"][:1] if first["type"] == "json_invalid" else first["loc"][:2]
        return problem(422, f"{place[-1]}: {first['msg'].removeprefix('Value error, ')}")

    @app.exception_handler(405)
    async def wrong_method(request: Request, _: Exception) -> Response:
        # Starlette would name the methods of only the first route with this path.
        paths, asked = app.openapi()["paths"].items(), request.url.path
        found = next(
            (methods for path, methods in paths if compile_path(path)[0].match(asked)), ["get"]
        )
        allowed = ", ".join(found).upper()
        return problem(405, f"this path takes {allowed}", {"Allow": allowed})

    @app.exception_handler(ClientDisconnect)
    async def abandoned(_: Request, __: ClientDisconnect) -> Response:
        return problem(400, "the request ended before its body did")
