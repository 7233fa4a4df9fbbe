"""Trials: recording labelled frames, and comparing two periods."""

import asyncio
from typing import Annotated

from fastapi import APIRouter, Query
from pydantic import Field

from formwatch.core.names import Name
from formwatch.errors import ConflictError, NotFoundError
from formwatch.outputs.rest.access import Engineer, Operator
from formwatch.outputs.rest.context import (
    DAY_S,
    Body,
    Camera,
    Parameters,
    Service,
    Time,
    span,
    stored,
)
from formwatch.runtime.recording import RecordingJob
from formwatch.storage.comparison import Difference, compare
from formwatch.storage.trials import Trial

router = APIRouter(tags=["trials"])

_LONGEST_COMPARED_S = 7 * DAY_S


class RecordRequest(Body):
    trial: Name
    label: Name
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
    monitor: Service, station: Camera, body: RecordRequest, user: Operator
) -> RecordingJob:
    """Start saving frames under the trial's folder, in a subfolder for the label."""
    if not await asyncio.to_thread(monitor.trials.has_room):
        raise ConflictError("the quota for trials is used up: delete one, or raise trials_gb")
    take = RecordingJob(station.name, who=user.name, **body.model_dump())
    with monitor.changing():
        return station.jobs.record(take, monitor.trials)


@router.get("/cameras/{camera}/recording")
async def get_recording(station: Camera) -> RecordingJob | None:
    """The latest recording since the service started, if any."""
    return station.jobs.recording.take if station.jobs.recording else None


@router.delete("/cameras/{camera}/recording", status_code=204)
async def cancel_recording(station: Camera, user: Operator) -> None:
    """Stop, keeping the frames saved so far."""
    recording = station.jobs.recording
    if recording is None or not recording.running:
        raise ConflictError(f"{station.name} is not recording")
    recording.abort(f"cancelled by {user.name}")


@router.get("/trials")
async def list_trials(monitor: Service) -> list[Trial]:
    return await asyncio.to_thread(monitor.trials.trials)


@router.delete("/trials")
async def delete_trial(monitor: Service, trial: Annotated[Name, Query()], user: Engineer) -> Trial:
    found = next((each for each in await list_trials(monitor) if each.trial == trial), None)
    if found is None:
        raise NotFoundError(f"there is no trial {trial!r}")
    await asyncio.to_thread(monitor.trials.remove, found)
    monitor.records.note(user.name, "trial", "deleted", trial)
    await stored(monitor)
    return found


@router.get("/cameras/{camera}/comparison")
async def compare_periods(
    monitor: Service, station: Camera, query: Annotated[Periods, Query()]
) -> list[Difference]:
    a = span(query.a_start, query.a_end, _LONGEST_COMPARED_S)
    b = span(query.b_start, query.b_end, _LONGEST_COMPARED_S)
    percent = query.wander_percent
    if percent is None:
        percent = monitor.config.cameras[station.name].chart.wander_percent
    camera = monitor.config.record_name(station.name)
    return await asyncio.to_thread(
        monitor.records.history.run, compare, camera, a, b, percent / 100
    )
