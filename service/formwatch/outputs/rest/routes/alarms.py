"""The alarm list."""

import asyncio

from fastapi import APIRouter, Response
from pydantic import Field

from formwatch.core.names import Note
from formwatch.errors import NotFoundError
from formwatch.outputs.rest.access import Anyone, Operator
from formwatch.outputs.rest.context import DAY_S, JPEG, Body, Id, Service, stored
from formwatch.runtime.snapshot import AlarmView
from formwatch.storage import journal

router = APIRouter(prefix="/alarms", tags=["alarms"])


class Shelving(Body):
    duration_s: float = Field(default=3600, ge=1, le=DAY_S)
    note: Note = ""


@router.get("")
async def list_alarms(monitor: Service) -> list[AlarmView]:
    """Every alarm that is not normal, the most urgent first. The journal has the rest."""
    return list(monitor.snapshot.alarms)


@router.post("/{id}/ack")
async def acknowledge(monitor: Service, id: Id, user: Anyone) -> AlarmView:
    with monitor.changing() as now:
        alarm = monitor.alarms.acknowledge(id, user.name)
    await stored(monitor)
    return monitor.describe(alarm, now)


@router.post("/{id}/shelve")
async def shelve(
    monitor: Service, id: Id, user: Operator, body: Shelving = Shelving()
) -> AlarmView:
    with monitor.changing() as now:
        alarm = monitor.alarms.shelve(id, body.duration_s, body.note, user.name, now)
    await stored(monitor)
    return monitor.describe(alarm, now)


@router.post("/{id}/unshelve")
async def unshelve(monitor: Service, id: Id, user: Operator) -> AlarmView:
    with monitor.changing() as now:
        alarm = monitor.alarms.unshelve(id, user.name)
    await stored(monitor)
    return monitor.describe(alarm, now)


@router.get("/{id}/picture", response_class=Response, responses=JPEG)
async def get_alarm_picture(monitor: Service, id: Id) -> Response:
    """The frame that raised the alarm. It stays after the alarm has left the list."""
    jpeg = await asyncio.to_thread(monitor.records.history.run, journal.picture, id)
    if jpeg is None:
        raise NotFoundError(f"alarm {id} has no picture")
    return Response(jpeg, media_type="image/jpeg")
