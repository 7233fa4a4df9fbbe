"""The alarm list."""

from fastapi import APIRouter, Response
from pydantic import Field

from formwatch.core.names import Note
from formwatch.outputs.rest.access import Anyone, Operator
from formwatch.outputs.rest.context import DAY_S, JPEG, Body, Id, Running, jpeg_response
from formwatch.runtime.snapshot import AlarmView

router = APIRouter(prefix="/alarms", tags=["alarms"])


class Shelving(Body):
    duration_s: float = Field(default=3600, ge=1, le=DAY_S)
    note: Note = Field(default="", examples=["lamp on order"])


@router.get("")
async def list_alarms(service: Running) -> list[AlarmView]:
    """Every alarm that is not normal, the most urgent first. The journal has the rest."""
    return list(service.snapshot.alarms)


@router.post("/{id}/ack")
async def acknowledge(service: Running, id: Id, user: Anyone) -> AlarmView:
    return await service.alarms.acknowledge(id, user.name)


@router.post("/{id}/shelve")
async def shelve(
    service: Running, id: Id, user: Operator, body: Shelving = Shelving()
) -> AlarmView:
    return await service.alarms.shelve(id, body.duration_s, body.note, user.name)


@router.post("/{id}/unshelve")
async def unshelve(service: Running, id: Id, user: Operator) -> AlarmView:
    return await service.alarms.unshelve(id, user.name)


@router.get("/{id}/picture", response_class=Response, responses=JPEG)
async def get_alarm_picture(service: Running, id: Id) -> Response:
    """The frame that raised the alarm. It stays after the alarm has left the list."""
    return jpeg_response(await service.alarms.picture(id), f"alarm {id}")
