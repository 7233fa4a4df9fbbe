"""Learning a reference, from the frames to come or from history marked good."""

from typing import Literal

from fastapi import APIRouter
from pydantic import ConfigDict, Field

from formwatch.core.names import Name, Note
from formwatch.outputs.rest.access import Engineer, Operator
from formwatch.outputs.rest.context import DAY_S, Body, CameraName, Id, Running, Time, span
from formwatch.runtime.learning import TrainingJob
from formwatch.storage.marks import Mark

router = APIRouter(prefix="/cameras/{camera}", tags=["learning"])


class LearnRequest(Body):
    model_config = ConfigDict(json_schema_extra={"examples": [{"seconds": 60}]})

    source: Literal["live", "marks"] = "live"
    seconds: float = Field(default=60, ge=1, le=1800, description="Of live frames.")
    grade: Name | None = Field(default=None, description="By default, the grade being made.")
    extend: bool = Field(default=False, description="Add to the reference in force.")
    confirm: bool = Field(default=False, description="Learn in spite of an alarm.")


class MarkRequest(Body):
    start: Time = Field(examples=["2027-01-31T06:00:00Z"])
    end: Time = Field(examples=["2027-01-31T06:20:00Z"])
    note: Note = ""


@router.post("/learn", status_code=202)
async def learn(
    service: Running, camera: CameraName, user: Engineer, body: LearnRequest = LearnRequest()
) -> TrainingJob:
    """Start learning. GET shows its progress; until it is done, the old model stays in force."""
    seconds = body.seconds if body.source == "live" else None
    options = body.grade, seconds, body.extend, body.confirm
    return await service.references.learn(camera, *options, user.name)


@router.get("/learn")
async def get_learning(service: Running, camera: CameraName) -> TrainingJob | None:
    """The latest learning, if any."""
    return service.references.learning(camera)


@router.delete("/learn")
async def cancel_learning(service: Running, camera: CameraName, user: Engineer) -> TrainingJob:
    return service.references.cancel_learning(camera, user.name)


@router.get("/marks")
async def list_marks(service: Running, camera: CameraName) -> list[Mark]:
    return await service.references.marks(camera)


@router.post("/marks", status_code=201)
async def mark_good(
    service: Running, camera: CameraName, body: MarkRequest, user: Operator
) -> Mark:
    """Mark a stretch of history, of a day at most, as good paper."""
    span(body.start, body.end, DAY_S)
    return await service.references.mark(camera, body.start, body.end, body.note, user.name)


@router.delete("/marks/{id}")
async def unmark(service: Running, camera: CameraName, id: Id, user: Operator) -> Mark:
    return await service.references.unmark(camera, id, user.name)
