"""Trials: recording labelled frames, and comparing two periods."""

from typing import Annotated

from fastapi import APIRouter, Query
from pydantic import Field

from formwatch.core.names import Name
from formwatch.outputs.rest.access import Engineer, Operator
from formwatch.outputs.rest.context import DAY_S, Body, CameraName, Parameters, Running, Time, span
from formwatch.runtime.recording import RecordingJob
from formwatch.storage.comparison import Difference
from formwatch.storage.trials import Trial

router = APIRouter(tags=["trials"])

_LONGEST_COMPARED_S = 7 * DAY_S


class RecordRequest(Body):
    trial: Name = Field(examples=["blades"])
    label: Name = Field(examples=["2 degrees"])
    frames: int = Field(default=24, ge=1, le=10_000)
    interval_s: float = Field(default=0.25, ge=0.25, le=3600)


class Periods(Parameters):
    a_start: Time
    a_end: Time
    b_start: Time
    b_end: Time
    wander_percent: float | None = Field(
        None, ge=0, le=50, description="The allowance for normal wander; by default the chart's."
    )


@router.post("/cameras/{camera}/recording", status_code=202)
async def record(
    service: Running, camera: CameraName, body: RecordRequest, user: Operator
) -> RecordingJob:
    """Start saving frames under the trial's folder, in a subfolder for the label."""
    return await service.trials.record(RecordingJob(camera, who=user.name, **body.model_dump()))


@router.get("/cameras/{camera}/recording")
async def get_recording(service: Running, camera: CameraName) -> RecordingJob | None:
    """The latest recording since the service started, if any."""
    return service.trials.recording(camera)


@router.delete("/cameras/{camera}/recording", status_code=204)
async def cancel_recording(service: Running, camera: CameraName, user: Operator) -> None:
    """Stop, keeping the frames saved so far."""
    service.trials.cancel_recording(camera, user.name)


@router.get("/trials")
async def list_trials(service: Running) -> list[Trial]:
    return await service.trials.all()


@router.delete("/trials")
async def delete_trial(service: Running, trial: Annotated[Name, Query()], user: Engineer) -> Trial:
    return await service.trials.delete(trial, user.name)


@router.get("/cameras/{camera}/comparison")
async def compare_periods(
    service: Running, camera: CameraName, query: Annotated[Periods, Query()]
) -> list[Difference]:
    a = span(query.a_start, query.a_end, _LONGEST_COMPARED_S)
    b = span(query.b_start, query.b_end, _LONGEST_COMPARED_S)
    percent = query.wander_percent
    if percent is None:
        percent = service.config.cameras[camera].chart.wander_percent
    return await service.history.compare(camera, a, b, percent / 100)
