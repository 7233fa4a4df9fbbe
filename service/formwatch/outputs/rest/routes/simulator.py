"""Controlling a simulated camera."""

from typing import TYPE_CHECKING, Annotated, get_type_hints

from fastapi import APIRouter, params
from pydantic import Field, create_model

from formwatch.outputs.rest.access import Operator
from formwatch.outputs.rest.context import Body, CameraName, Running
from formwatch_drivers.simulated import CONTROLS, Conditions
from formwatch_drivers.simulated.controls import Control

router = APIRouter(prefix="/cameras/{camera}/simulator", tags=["simulator"])
_EXAMPLE = params.Body(examples=[{"formation": "poor"}])

if TYPE_CHECKING:
    SimulatorChange = Body
else:
    SimulatorChange = create_model(
        "SimulatorChange",
        __base__=Body,
        __doc__="Any of the conditions. The others stay as they are.",
        **{
            name: (kind | None, Field(None, description=CONTROLS[name].description))
            for name, kind in get_type_hints(Conditions).items()
        },
    )


@router.get("/controls")
async def list_controls(camera: CameraName) -> dict[str, Control]:
    """The label, unit, range and choices of each condition."""
    return dict(CONTROLS)


@router.get("")
async def get_conditions(service: Running, camera: CameraName) -> Conditions:
    return service.machine.simulated_conditions(camera)


@router.put("")
async def set_conditions(
    service: Running,
    camera: CameraName,
    change: Annotated[SimulatorChange, _EXAMPLE],
    user: Operator,
) -> Conditions:
    return service.machine.simulate(camera, change.model_dump(exclude_none=True), user.name)
