"""Controlling a simulated camera."""

from typing import TYPE_CHECKING, get_type_hints

from fastapi import APIRouter
from pydantic import create_model

from formwatch.outputs.rest.access import Operator
from formwatch.outputs.rest.context import Body, CameraName, Running
from formwatch_drivers.simulated import Conditions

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


@router.get("")
async def get_conditions(service: Running, camera: CameraName) -> Conditions:
    return service.machine.simulated_conditions(camera)


@router.put("")
async def set_conditions(
    service: Running, camera: CameraName, change: SimulatorChange, user: Operator
) -> Conditions:
    return service.machine.simulate(camera, change.model_dump(exclude_none=True), user.name)
