"""Orders for a simulated camera."""

from dataclasses import fields, replace
from typing import TYPE_CHECKING, Any, get_type_hints

from fastapi import APIRouter
from pydantic import create_model

from formwatch.errors import ConflictError, UsageError
from formwatch.outputs.rest.access import Operator
from formwatch.outputs.rest.context import Body, Camera, Service
from formwatch.runtime.station import Station
from formwatch_drivers.simulated import SimulatedCamera
from formwatch_drivers.simulated.conditions import Conditions

router = APIRouter(prefix="/cameras/{camera}/simulator", tags=["simulator"])

if TYPE_CHECKING:
    SimulatorChange = Body
else:
    SimulatorChange = create_model(
        "SimulatorChange",
        __base__=Body,
        __doc__="Any of the conditions. The others stay as they are.",
        **{name: (kind | None, None) for name, kind in get_type_hints(Conditions).items()},
    )

# A size belongs to its fault, and a degree to its class: a new one starts at its typical value.
_GOES_WITH = {"severity": "fault", "degree": "formation"}


def _simulator(station: Station) -> SimulatedCamera:
    if not isinstance(station.pipeline.camera, SimulatedCamera):
        raise ConflictError(f"camera {station.name} is not the simulator")
    return station.pipeline.camera


@router.get("")
async def get_conditions(station: Camera) -> Conditions:
    return _simulator(station).conditions


@router.put("")
async def set_conditions(
    monitor: Service, station: Camera, change: SimulatorChange, user: Operator
) -> Conditions:
    camera = _simulator(station)
    asked = change.model_dump(exclude_none=True)
    typical: dict[str, Any] = {
        key.name: key.default for key in fields(Conditions) if _GOES_WITH.get(key.name) in asked
    }
    try:
        camera.conditions = replace(camera.conditions, **typical | asked)
    except ValueError as error:
        raise UsageError(str(error)) from error
    detail = ", ".join(f"{name} {value}" for name, value in asked.items())
    monitor.records.note(user.name, "simulator", "set", detail, station.name)
    return camera.conditions
