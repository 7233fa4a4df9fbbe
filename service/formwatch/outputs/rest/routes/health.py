"""For supervisors and for Prometheus."""

from dataclasses import dataclass
from typing import Literal

from fastapi import APIRouter, HTTPException, Response
from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4

from formwatch.outputs.prometheus import exposition
from formwatch.outputs.rest.context import Service
from formwatch.runtime.snapshot import STALLED

router = APIRouter(tags=["health"])


@dataclass(frozen=True, slots=True)
class Health:
    status: Literal["ok"] = "ok"


@router.get("/healthz")
async def is_alive(monitor: Service) -> Health:
    """Whether the service's own threads are working. A lost camera does not change this."""
    if not monitor.snapshot.alive:
        raise HTTPException(503, STALLED)
    return Health()


@router.get("/readyz")
async def is_ready(monitor: Service) -> Health:
    """Whether every camera is delivering frames."""
    views = monitor.snapshot.cameras.items()
    if waiting := [f"{name}: {view.reading.reason}" for name, view in views if not view.delivering]:
        raise HTTPException(503, "; ".join(waiting))
    return Health()


@router.get("/metrics", response_class=Response, responses={200: {"content": {"text/plain": {}}}})
async def get_metrics(monitor: Service) -> Response:
    return Response(exposition(monitor), media_type=CONTENT_TYPE_PLAIN_0_0_4)
