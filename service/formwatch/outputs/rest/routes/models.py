"""The versions of each grade's model."""

from typing import Annotated

from fastapi import APIRouter, Query, Request, Response

from formwatch.core.names import Name
from formwatch.outputs.rest.access import Engineer
from formwatch.outputs.rest.context import JPEG, Body, CameraName, Id, Running, jpeg_response
from formwatch.storage.models import ModelVersion

router = APIRouter(prefix="/cameras/{camera}/models", tags=["models"])

_MODEL_FILE = {"content": {"application/json": {"schema": {"type": "object"}}}}


class RollBack(Body):
    grade: Name | None = None


@router.get("")
async def list_models(service: Running, camera: CameraName) -> list[ModelVersion]:
    return await service.references.versions(camera)


@router.post("", status_code=201, openapi_extra={"requestBody": {"required": True, **_MODEL_FILE}})
async def import_model(
    service: Running,
    camera: CameraName,
    request: Request,
    user: Engineer,
    grade: Annotated[Name | None, Query(description="By default, the model's own.")] = None,
) -> ModelVersion:
    """Put an exported model, or one from `formwatch fit`, in force as a new version."""
    return await service.references.import_file(camera, await request.body(), grade, user.name)


@router.post("/rollback")
async def roll_back(
    service: Running, camera: CameraName, user: Engineer, body: RollBack = RollBack()
) -> ModelVersion:
    """Go back to the version that was last in force; by default, for the grade being made."""
    return await service.references.roll_back(camera, body.grade, user.name)


@router.post("/{id:int}/restore")
async def restore_model(
    service: Running, camera: CameraName, id: Id, user: Engineer
) -> ModelVersion:
    """Put any stored version in force."""
    return await service.references.restore(camera, id, user.name)


@router.get("/{id:int}", response_class=Response, responses={200: _MODEL_FILE})
async def export_model(service: Running, camera: CameraName, id: Id) -> Response:
    content = await service.references.file(camera, id)
    disposition = f'attachment; filename="{camera}-model-{id}.json"'
    return Response(content, 200, {"Content-Disposition": disposition}, "application/json")


@router.get("/{id:int}/picture", response_class=Response, responses=JPEG)
async def get_reference_picture(service: Running, camera: CameraName, id: Id) -> Response:
    """A frame of the reference, if it was learnt from live frames."""
    return jpeg_response(await service.references.picture(camera, id), f"model {id}")
