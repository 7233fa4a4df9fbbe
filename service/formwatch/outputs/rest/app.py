"""The HTTP application."""

import asyncio
import base64
import hashlib
import re
from collections.abc import Sequence
from functools import cache
from importlib.metadata import version
from types import ModuleType
from typing import Any

from fastapi import APIRouter, FastAPI, Request, Response
from fastapi.responses import RedirectResponse
from fastapi_offline import FastAPIOffline
from starlette.routing import Route

from formwatch.config.service import ScanConfig
from formwatch.dirt.model import load_dirt_model
from formwatch.formation.model_file import MAX_BYTES
from formwatch.outputs.lab import batches, corrections
from formwatch.outputs.lab.workers import Lab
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


def make_app(service: Service, lab: Lab, tokens: Tokens) -> FastAPI:
    """Return the service's application, which includes the lab."""
    config = service.config.scans
    app = _make_app(_SUBJECTS, lab, tokens, config)
    app.state.service = service
    app.state.uploads = lab.uploads
    app.state.scan_model = load_dirt_model(config.model) if config.model else None
    app.state.scan_turns = asyncio.Semaphore(scans.MAX_AT_ONCE)
    app.include_router(health.router)
    add_page(app, {"/": "index.html", "/lab": "lab.html"})
    return app


def make_lab_app(lab: Lab, tokens: Tokens, config: ScanConfig) -> FastAPI:
    """Return the application of `formwatch lab`, which has no cameras."""
    app = _make_app((), lab, tokens, config)
    app.add_route("/", lambda _: RedirectResponse("lab"), include_in_schema=False)
    add_page(app, {"/lab": "lab.html"})
    return app


def _make_app(
    subjects: Sequence[ModuleType], lab: Lab, tokens: Tokens, config: ScanConfig
) -> FastAPI:
    app = FastAPIOffline(
        title="formwatch",
        version=version("formwatch"),
        summary="Reads are open. Every write needs a bearer token. Times are UTC.",
        responses=RESPONSES,
        swagger_ui_parameters={"validatorUrl": None, "tryItOutEnabled": True},
        redoc_url=None,
        generate_unique_id_function=lambda route: route.name,
    )
    app.state.lab = lab
    api = APIRouter(prefix="/api/v1")
    for subject in (*subjects, batches, corrections):
        api.include_router(subject.router)
    api.post("/whoami", tags=["access"])(whoami)
    app.include_router(api)
    _describe_roles(app)
    _add_policy_to_docs(app)
    explain_errors(app)
    scan_bytes = config.max_mb * 1e6
    larger = {"/dirt/count": scan_bytes, "/files": scan_bytes, "/models": MAX_BYTES, "/edits": 2e5}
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
