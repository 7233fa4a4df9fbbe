"""All cameras together, as one web."""

from datetime import datetime
from typing import Annotated, Any

from fastapi import APIRouter, Query, Response
from pydantic import Field, create_model
from pydantic_core import to_json

from formwatch.catalog import SIGNALS
from formwatch.outputs.rest.access import Engineer
from formwatch.outputs.rest.context import Period, Running
from formwatch.outputs.rest.listings import MEDIA_TYPES, Format, encoder
from formwatch.outputs.rest.routes.learning import LearnRequest
from formwatch.outputs.rest.schemas import fields_of
from formwatch.runtime.commands.references import GradeReferences, LearningOutcome

router = APIRouter(tags=["web"])

_PROPERTIES = [name for name, signal in SIGNALS.items() if signal.paper_property]
_SHOWN = ["simulated", "status", "state", "quality", "alarm", "reference_index", *_PROPERTIES]
_POSITION: Any = create_model(
    "WebPosition",
    camera=str,
    cd_position_mm=(float, Field(description="Of the picture's first pixel.")),
    cd_width_mm=(float | None, Field(description="Of the picture, if frames are coming.")),
    **fields_of(SIGNALS[name] for name in _SHOWN),
)
_POINT: Any = create_model(
    "WebPoint",
    time=datetime,
    step_s=int,
    camera=str,
    cd_position_mm=float,
    simulated=bool,
    **fields_of(SIGNALS[name] for name in _PROPERTIES),
)


class ProfileQuery(Period):
    points: int = Field(default=200, ge=1, le=2000)
    format: Format = "json"


@router.get("/profile", response_model=list[_POSITION])
async def get_profile(service: Running) -> Response:
    """The cameras in order across the web, with their indices and verdicts."""
    snapshot, rows = service.snapshot, []
    for name in service.config.cameras_across_web():
        view, camera = snapshot.cameras[name], service.config.cameras[name]
        pixels = view.frame.pixels.shape[camera.md_axis == "vertical"] if view.frame else None
        width_mm = pixels * camera.pixel_size_mm if pixels and camera.pixel_size_mm else None
        place = {"camera": name, "cd_position_mm": camera.cd_position_mm, "cd_width_mm": width_mm}
        rows.append(place | {key: view.reading[key] for key in _SHOWN})
    return Response(to_json(rows), media_type=MEDIA_TYPES["json"])


@router.get(
    "/profile/history",
    responses={
        200: {"model": list[_POINT], "content": {kind: {} for kind in MEDIA_TYPES.values()}}
    },
)
async def get_profile_history(
    service: Running, query: Annotated[ProfileQuery, Query()]
) -> Response:
    """A point for each step and camera, in order of time and then across the web."""
    encode = encoder(query.format, _POINT.model_fields)
    content = await service.history.profile(query.span(3600), query.points, _PROPERTIES, encode)
    return Response(content, media_type=MEDIA_TYPES[query.format])


@router.post("/learn", status_code=202)
async def learn_on_all_cameras(
    service: Running, user: Engineer, body: LearnRequest = LearnRequest()
) -> list[LearningOutcome]:
    """Start learning on every camera that can. If none can, the answer is 409."""
    seconds = body.seconds if body.source == "live" else None
    return await service.references.learn_all(
        body.grade, seconds, body.extend, body.confirm, user.name
    )


@router.get("/references")
async def list_references(service: Running) -> list[GradeReferences]:
    """For each known grade, the version of the reference in force on each camera."""
    return service.references.by_grade()
