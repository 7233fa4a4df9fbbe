"""The HTTP application."""

import asyncio
from importlib.metadata import version
from pathlib import Path

from fastapi import APIRouter, FastAPI

from formwatch.dirt.model import load_dirt_model
from formwatch.formation.model_file import MAX_BYTES
from formwatch.outputs.page import page_router
from formwatch.outputs.rest.access import Anyone, Tokens, User
from formwatch.outputs.rest.guard import Guard
from formwatch.outputs.rest.problems import RESPONSES, explain_errors
from formwatch.outputs.rest.routes import (
    alarms,
    cameras,
    health,
    history,
    learning,
    machine,
    models,
    scans,
    simulator,
    trials,
)
from formwatch.runtime.monitor import Monitor


def make_app(monitor: Monitor, tokens: Tokens, uploads: Path) -> FastAPI:
    app = FastAPI(
        title="formwatch",
        version=version("formwatch"),
        summary="Reads are open. Every write needs a bearer token. Times are UTC.",
        responses=RESPONSES,
        docs_url=None,
        redoc_url=None,
        generate_unique_id_function=lambda route: route.name,
    )
    config = monitor.config.scans
    app.state.monitor = monitor
    app.state.uploads = uploads
    app.state.scan_model = load_dirt_model(config.model) if config.model else None
    app.state.scan_turns = asyncio.Semaphore(scans.MAX_AT_ONCE)

    api = APIRouter(prefix="/api/v1")
    for subject in (cameras, alarms, machine, learning, models, history, trials, scans, simulator):
        api.include_router(subject.router)
    api.post("/whoami", tags=["access"])(whoami)
    app.include_router(api)
    app.include_router(health.router)
    app.include_router(page_router())
    explain_errors(app)
    larger = {"/dirt/count": config.max_mb * 1e6, "/models": MAX_BYTES}
    app.add_middleware(Guard, tokens=tokens, larger=larger)
    return app


async def whoami(user: Anyone) -> User:
    """Try a token."""
    return user
