"""The versions of each grade's model."""

import asyncio
from collections.abc import Callable
from typing import Annotated

from fastapi import APIRouter, Query, Request, Response

from formwatch.core.names import Name
from formwatch.errors import ModelError, NotFoundError
from formwatch.formation.feature_spec import spec_for
from formwatch.formation.model_file import parse_model
from formwatch.outputs.rest.access import Engineer
from formwatch.outputs.rest.context import JPEG, Body, Camera, Id, Service, stored
from formwatch.runtime.monitor import Monitor
from formwatch.storage.models import ModelVersion

router = APIRouter(prefix="/cameras/{camera}/models", tags=["models"])

_MODEL_FILE = {"content": {"application/json": {"schema": {"type": "object"}}}}


class RollBack(Body):
    grade: Name | None = None


async def _change(monitor: Monitor, change: Callable[[], ModelVersion]) -> ModelVersion:
    version = await asyncio.to_thread(change)
    monitor.refresh()
    await stored(monitor)
    return version


@router.get("")
async def list_models(station: Camera) -> list[ModelVersion]:
    return await asyncio.to_thread(station.references.store.versions)


@router.post("", status_code=201, openapi_extra={"requestBody": {"required": True, **_MODEL_FILE}})
async def import_model(
    monitor: Service,
    station: Camera,
    request: Request,
    user: Engineer,
    grade: Annotated[Name | None, Query(description="By default, the model's own.")] = None,
) -> ModelVersion:
    """Put an exported model, or one from `formwatch fit`, in force as a new version."""
    content, camera = await request.body(), monitor.config.cameras[station.name]

    def examine_and_add() -> ModelVersion:
        model = parse_model(content, "the uploaded model")
        if frame := station.frame:
            like = model.spec
            spec = spec_for(frame, camera.optics, like.method, like.wavelet, like.levels)
            if mismatch := like.mismatch(spec):
                raise ModelError(f"the model does not fit camera {station.name}: {mismatch}")
        owner = monitor.config.model_grade(grade or model.grade)
        return station.references.add(model, owner, "imported", user.name)

    return await _change(monitor, examine_and_add)


@router.post("/rollback")
async def roll_back(
    monitor: Service, station: Camera, user: Engineer, body: RollBack = RollBack()
) -> ModelVersion:
    """Go back to the version before the one in force; by default, for the grade being made."""
    grade = monitor.config.model_grade(body.grade or monitor.machine.grade)
    return await _change(monitor, lambda: station.references.roll_back(grade, user.name))


@router.post("/{id:int}/restore")
async def restore_model(monitor: Service, station: Camera, id: Id, user: Engineer) -> ModelVersion:
    """Put any stored version in force."""
    references = station.references
    return await _change(monitor, lambda: references.restore(references.find(id), user.name))


@router.get("/{id:int}", response_class=Response, responses={200: _MODEL_FILE})
async def export_model(station: Camera, id: Id) -> Response:
    references = station.references
    content = await asyncio.to_thread(lambda: references.store.file(references.find(id)))
    disposition = f'attachment; filename="{station.name}-model-{id}.json"'
    return Response(content, 200, {"Content-Disposition": disposition}, "application/json")


@router.get("/{id:int}/picture", response_class=Response, responses=JPEG)
async def get_reference_picture(station: Camera, id: Id) -> Response:
    """A frame of the reference, if it was learnt from live frames."""
    references = station.references
    jpeg = await asyncio.to_thread(lambda: references.store.picture(references.find(id)))
    if jpeg is None:
        raise NotFoundError(f"model {id} has no picture")
    return Response(jpeg, media_type="image/jpeg")
