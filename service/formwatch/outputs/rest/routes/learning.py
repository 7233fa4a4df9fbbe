"""Learning a reference, from the frames to come or from history marked good."""

import asyncio
from typing import Literal

from fastapi import APIRouter
from pydantic import Field

from formwatch.core.names import Name, Note
from formwatch.errors import ConflictError, NotFoundError
from formwatch.formation.sample import Samples
from formwatch.outputs.rest.access import Engineer, Operator
from formwatch.outputs.rest.context import DAY_S, Body, Camera, Id, Service, Time, span, stored
from formwatch.runtime.learning import TrainingJob
from formwatch.runtime.monitor import Monitor
from formwatch.storage import marks
from formwatch.storage.readings import marked_samples

router = APIRouter(prefix="/cameras/{camera}", tags=["learning"])


class LearnRequest(Body):
    source: Literal["live", "marks"] = "live"
    seconds: float = Field(default=60, ge=1, le=1800, description="Of live frames.")
    grade: Name | None = Field(default=None, description="By default, the grade being made.")
    extend: bool = Field(default=False, description="Add to the reference in force.")
    confirm: bool = Field(default=False, description="Learn in spite of an alarm.")


class MarkRequest(Body):
    start: Time
    end: Time
    note: Note = ""


@router.post("/learn", status_code=202)
async def learn(
    monitor: Service, station: Camera, user: Engineer, body: LearnRequest = LearnRequest()
) -> TrainingJob:
    """Start learning. GET tells how it goes; until it is done, the old model stays in force."""
    config = monitor.config
    grade = config.model_grade(body.grade or monitor.machine.grade)
    marked = None
    if body.source == "marks":
        marked = await asyncio.to_thread(_marked, monitor, station.name, grade, body.confirm)
    seconds = None if marked else body.seconds
    with monitor.changing():
        if not marked and grade != config.model_grade(monitor.machine.grade):
            raise ConflictError(f"the grade being made is {monitor.machine.grade!r}, not {grade!r}")
        lesson = TrainingJob(station.name, grade, user.name, seconds, body.extend, body.confirm)
        return station.jobs.learn(lesson, marked)


def _marked(monitor: Monitor, camera: str, grade: str, confirmed: bool) -> Samples:
    config = monitor.config
    grades = [grade, *(other for other in config.grades if config.model_grade(other) == grade)]
    found = monitor.records.history.run(marked_samples, config.record_name(camera), grades)
    if found is None:
        raise ConflictError(f"no stretch marked good has valid readings of grade {grade!r}")
    samples, in_alarm_s = found
    if in_alarm_s and not confirmed:
        raise ConflictError(
            f"{in_alarm_s} s of what is marked good were in alarm; to learn all the same, send "
            '"confirm": true'
        )
    return samples


@router.get("/learn")
async def get_learning(station: Camera) -> TrainingJob | None:
    """The latest learning since the service started, if any."""
    return station.jobs.learning.lesson if station.jobs.learning else None


@router.delete("/learn")
async def cancel_learning(monitor: Service, station: Camera, user: Engineer) -> TrainingJob:
    with monitor.changing():
        learning = station.jobs.learning
        if learning is None or not learning.lesson.running:
            raise ConflictError(f"{station.name} is not learning")
        learning.abort("cancelled", user.name)
        return learning.lesson


@router.get("/marks")
async def list_marks(monitor: Service, station: Camera) -> list[marks.Mark]:
    camera = monitor.config.record_name(station.name)
    return await asyncio.to_thread(monitor.records.history.run, marks.list_marks, camera)


@router.post("/marks", status_code=201)
async def mark_good(
    monitor: Service, station: Camera, body: MarkRequest, user: Operator
) -> marks.Mark:
    """Mark a stretch of history, of a day at most, as good paper."""
    if body.end > (monitor.records.clock.now() + 60).utc:
        raise ConflictError("the stretch ends in the future")
    camera, period = monitor.config.record_name(station.name), span(body.start, body.end, DAY_S)
    history = monitor.records.history
    mark = await asyncio.to_thread(
        history.run, marks.add_mark, camera, period, user.name, body.note
    )
    return await _noted(monitor, station.name, user.name, "marked good", mark)


@router.delete("/marks/{id}")
async def unmark(monitor: Service, station: Camera, id: Id, user: Operator) -> marks.Mark:
    camera = monitor.config.record_name(station.name)
    mark = await asyncio.to_thread(monitor.records.history.run, marks.remove_mark, camera, id)
    if mark is None:
        raise NotFoundError(f"camera {station.name} has no mark {id}")
    return await _noted(monitor, station.name, user.name, "unmarked", mark)


async def _noted(
    monitor: Monitor, camera: str, who: str, action: str, mark: marks.Mark
) -> marks.Mark:
    monitor.records.note(who, "model", action, f"{mark.start:%FT%TZ} to {mark.end:%FT%TZ}", camera)
    await stored(monitor)
    return mark
