"""What each camera sees now."""

import asyncio
from typing import Any

from fastapi import APIRouter, Response
from pydantic import Field, create_model
from pydantic_core import to_json

from formwatch.catalog import DETAILS
from formwatch.core.signals import Detail
from formwatch.errors import UnavailableError
from formwatch.formation.settings import ChartSettings
from formwatch.outputs.rest.context import JPEG, CameraName, Running, jpeg_response
from formwatch.outputs.rest.schemas import ReadingSchema
from formwatch.runtime.pictures import encode_jpeg
from formwatch.storage.models import ModelVersion

router = APIRouter(prefix="/cameras", tags=["readings"])

# Large details, which keep a history, are served only at their own routes.
_SUMMARY_DETAILS: dict[str, Any] = {
    name: detail.type for name, detail in DETAILS.items() if not detail.history_interval_s
}
_EMPTY: dict[str, Any] = {
    n: [] if getattr(t, "__origin__", None) is tuple else None for n, t in _SUMMARY_DETAILS.items()
}
_DETAIL_SCHEMA: Any = create_model(
    "CameraDetail",
    reading=ReadingSchema,
    model=ModelVersion | None,
    analyzers=(list[str], Field(description="Those that run on this camera.")),
    counts_dirt=bool,
    frame_size=(tuple[int, int] | None, Field(description="Width and height, in pixels.")),
    pixel_size_mm=(float | None, Field(description="As configured.")),
    controllable=(bool, Field(description="Whether this is the simulator.")),
    **{name: kind | None for name, kind in _SUMMARY_DETAILS.items()},
)


def _json(content: object) -> Response:
    return Response(to_json(content, inf_nan_mode="null"), media_type="application/json")


@router.get("", response_model=list[ReadingSchema])
async def list_readings(service: Running) -> Response:
    return _json([view.reading for view in service.snapshot.cameras.values()])


@router.get("/{camera}", response_model=ReadingSchema)
async def get_reading(service: Running, camera: CameraName) -> Response:
    return _json(service.snapshot.camera(camera).reading)


@router.get("/{camera}/detail", response_model=_DETAIL_SCHEMA)
async def get_detail(service: Running, camera: CameraName) -> Response:
    """A reading, with the results that do not fit in flat JSON."""
    view, config = service.snapshot.camera(camera), service.config.cameras[camera]
    analyzers = [analyzer.name for analyzer in service.config.analyzers(camera)]
    return _json(
        {name: view.details.get(name, empty) for name, empty in _EMPTY.items()}
        | {"reading": view.reading, "model": view.model, "analyzers": analyzers}
        | {"counts_dirt": "dirt" in analyzers, "controllable": config.source == "simulated"}
        | {"frame_size": view.frame.pixels.shape[::-1] if view.frame else None}
        | {"pixel_size_mm": config.pixel_size_mm}
    )


@router.get("/{camera}/chart-settings")
async def get_chart_settings(service: Running, camera: CameraName) -> ChartSettings:
    """The configured settings of the formation chart, from which a backtest starts."""
    return service.config.cameras[camera].chart


@router.get("/{camera}/picture", response_class=Response, responses=JPEG)
async def get_picture(service: Running, camera: CameraName) -> Response:
    """The live look-through. Nothing is encoded until it is asked for."""
    view = service.snapshot.camera(camera)
    if view.frame is None:
        raise UnavailableError(f"there is no picture: {view.reading['reason']}")
    response = jpeg_response(await asyncio.to_thread(encode_jpeg, view.frame), camera)
    response.headers["Cache-Control"] = "no-store"
    return response


def _add_detail_route(detail: Detail) -> None:
    async def get(service: Running, camera: CameraName) -> Response:
        view = service.snapshot.camera(camera)
        if (value := view.details.get(detail.name)) is None:
            reason = view.reading["reason"] or "it is not measured on this camera"
            raise UnavailableError(f"{detail.name} is not known: {reason}")
        return _json(value)

    route = {"name": f"get_{detail.name}", "description": detail.description}
    router.add_api_route(f"/{{camera}}/{detail.name}", get, response_model=detail.type, **route)  # type: ignore[arg-type]


for _detail in DETAILS.values():
    _add_detail_route(_detail)
