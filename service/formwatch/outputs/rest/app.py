"""The HTTP application."""

import asyncio
import base64
import hashlib
import re
from functools import cache
from importlib.metadata import version
from pathlib import Path
from typing import Any

from fastapi import APIRouter, FastAPI, Request, Response
from fastapi_offline import FastAPIOffline
from starlette.routing import Route

from formwatch.dirt.model import load_dirt_model
from formwatch.formation.model_file import MAX_BYTES
from formwatch.outputs.page import add_page
from formwatch.outputs.rest.access import Anyone, Tokens, User
from formwatch.outputs.rest.guard import Guard
from formwatch.outputs.rest.problems import RESPONSES, explain_errors
from formwatch.outputs.rest.routes import (
    alarms,
    analysis,
    cameras,
    declarations,
    health,
    history,
    learning,
    machine,
    models,
    plain_text,
    scans,
    simulator,
    trial_runs,
    trials,
    web,
)
from formwatch.runtime.commands import Service

_SUBJECTS = (
    cameras,
    plain_text,
    alarms,
    machine,
    declarations,
    learning,
    models,
    history,
    analysis,
    web,
    trial_runs,
    trials,
    scans,
    simulator,
)


def make_app(service: Service, tokens: Tokens, uploads: Path) -> FastAPI:
    app = FastAPIOffline(
        title="formwatch",
        version=version("formwatch"),
        summary="Reads are open. Every write needs a bearer token. Times are UTC.",
        responses=RESPONSES,
        swagger_ui_parameters={"validatorUrl": None, "tryItOutEnabled": True},
        redoc_url=None,
        generate_unique_id_function=lambda route: route.name,
    )
    config = service.config.scans
    app.state.service = service
    app.state.uploads = uploads
    app.state.scan_model = load_dirt_model(config.model) if config.model else None
    app.state.scan_turns = asyncio.Semaphore(scans.MAX_AT_ONCE)

    api = APIRouter(prefix="/api/v1")
    for subject in _SUBJECTS:
        api.include_router(subject.router)
    api.post("/whoami", tags=["access"])(whoami)
    app.include_router(api)
    app.include_router(health.router)
    add_page(app)
    _describe_roles(app)
    _add_policy_to_docs(app)
    explain_errors(app)
    larger = {"/dirt/count": config.max_mb * 1e6, "/models": MAX_BYTES}
    app.add_middleware(Guard, tokens=tokens, larger=larger)
    return app


def _describe_roles(app: FastAPI) -> None:
    """State in each write's description which roles may use it. Swagger UI shows no scopes."""
    generate = app.openapi

    @cache
    def described() -> dict[str, Any]:
        schema = generate()
        for operation in (
            each for methods in schema["paths"].values() for each in methods.values()
        ):
            for requirement in operation.get("security", ()):
                roles = f"Roles: {', '.join(requirement['HTTPBearer'])}."
                operation["description"] = f"{operation.get('description', '')}\n\n{roles}".strip()
        return schema

    app.openapi = described  # type: ignore[method-assign]


def _add_policy_to_docs(app: FastAPI) -> None:
    """Let Swagger UI run only its own files and its one inline script: users give it tokens."""
    plain = next(each for each in app.routes if isinstance(each, Route) and each.path == "/docs")

    async def docs(request: Request) -> Response:
        response: Response = await plain.endpoint(request)
        (script,) = re.findall(rb"<script>(.*?)</script>", response.body, re.DOTALL)
        digest = base64.b64encode(hashlib.sha256(script).digest()).decode()
        response.headers["Content-Security-Policy"] = (
            f"default-src 'self'; script-src 'self' 'sha256-{digest}'; img-src 'self' data:; "
            "style-src 'self' 'unsafe-inline'; base-uri 'none'; frame-ancestors 'none'"
        )
        return response

    app.router.routes.insert(0, Route("/docs", docs, include_in_schema=False))


async def whoami(user: Anyone) -> User:
    """Try a token."""
    return user
