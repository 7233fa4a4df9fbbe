"""For supervisors and for Prometheus."""

from dataclasses import dataclass
from typing import Literal

from fastapi import APIRouter, HTTPException, Response
from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4

from formwatch.outputs.prometheus import exposition
from formwatch.outputs.rest.context import Running
from formwatch.runtime.snapshot import STALLED

router = APIRouter(tags=["health"])


@dataclass(frozen=True, slots=True)
class Health:
    status: Literal["ok"] = "ok"


@router.get("/healthz")
async def is_alive(service: Running) -> Health:
    """Whether the service's own threads are working. A lost camera does not change this."""
    if not service.snapshot.alive:
        raise HTTPException(503, STALLED)
    return Health()


@router.get("/readyz")
async def is_ready(service: Running) -> Health:
    """Whether every camera is delivering frames."""
    views = service.snapshot.cameras.items()
    if waiting := [
        f"{name}: {view.reading['reason']}" for name, view in views if not view.delivering
    ]:
        raise HTTPException(503, "; ".join(waiting))
    return Health()


@router.get("/metrics", response_class=Response, responses={200: {"content": {"text/plain": {}}}})
async def get_metrics(service: Running) -> Response:
    return Response(exposition(service.snapshot), media_type=CONTENT_TYPE_PLAIN_0_0_4)
