"""What each camera sees now."""

import asyncio
from dataclasses import dataclass
from typing import Annotated, Any

import numpy as np
from fastapi import APIRouter, HTTPException, Path, Response
from fastapi.responses import PlainTextResponse

from formwatch.errors import NotFoundError
from formwatch.formation.assessment import Band, Contribution, SensorFault
from formwatch.outputs.rest.context import JPEG, Camera, Service
from formwatch.runtime.pictures import look_through
from formwatch.runtime.snapshot import NUMBERS, Reading
from formwatch.storage.models import ModelVersion

router = APIRouter(prefix="/cameras", tags=["readings"])


@dataclass(frozen=True, slots=True)
class Detail:
    """A reading, with all that does not fit in flat JSON."""

    reading: Reading
    bands: tuple[Band, ...]
    contributions: tuple[Contribution, ...]
    sensor: tuple[SensorFault, ...]
    dirt: dict[str, Any] | None
    model: ModelVersion | None
    counts_dirt: bool
    controllable: bool
    """Whether this is the simulator, which takes orders."""


@router.get("")
async def list_readings(monitor: Service) -> list[Reading]:
    return [view.reading for view in monitor.snapshot.cameras.values()]


@router.get("/{camera}")
async def get_reading(monitor: Service, station: Camera) -> Reading:
    return monitor.snapshot.cameras[station.name].reading


@router.get(
    "/{camera}/values/{name}",
    response_class=Response,
    responses={200: {"content": {"text/plain": {}}}},
)
async def get_value(
    monitor: Service,
    station: Camera,
    name: Annotated[str, Path(json_schema_extra={"enum": [*NUMBERS]})],
) -> Response:
    """One number as plain text, with true as 1 and false as 0."""
    if name not in NUMBERS:
        raise NotFoundError(f"no value {name!r}; there is {', '.join(NUMBERS)}")
    reading = monitor.snapshot.cameras[station.name].reading
    value = getattr(reading, name)
    if value is None:
        raise HTTPException(503, f"{name} is not known: {reading.reason or 'it is not measured'}")
    if isinstance(value, int):
        return PlainTextResponse(f"{value:d}")
    # Not every DCS can parse an exponent.
    return PlainTextResponse(np.format_float_positional(value, 6, fractional=False, trim="0"))


@router.get("/{camera}/detail")
async def get_detail(monitor: Service, station: Camera) -> Detail:
    view, config = monitor.snapshot.cameras[station.name], monitor.config.cameras[station.name]
    return Detail(
        view.reading,
        view.assessment.bands,
        view.assessment.contributions,
        view.assessment.sensor,
        view.dirt.record() if view.dirt else None,
        view.model,
        counts_dirt=config.dirt is not None,
        controllable=config.source == "simulated",
    )


@router.get("/{camera}/picture", response_class=Response, responses=JPEG)
async def get_picture(monitor: Service, station: Camera) -> Response:
    """The live look-through. Nothing is encoded until it is asked for."""
    view = monitor.snapshot.cameras[station.name]
    if view.frame is None:
        raise HTTPException(503, f"there is no picture: {view.reading.reason}")
    jpeg = await asyncio.to_thread(look_through, view.frame)
    return Response(jpeg, media_type="image/jpeg", headers={"Cache-Control": "no-store"})
