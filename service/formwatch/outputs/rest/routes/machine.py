"""What the DCS tells us."""

from fastapi import APIRouter

from formwatch.outputs.rest.access import Dcs, Engineer
from formwatch.outputs.rest.context import Running
from formwatch.runtime.machine import MachineUpdate
from formwatch.runtime.snapshot import MachineView

router = APIRouter(prefix="/machine", tags=["machine"])


@router.get("")
async def get_machine(service: Running) -> MachineView:
    return service.snapshot.machine


@router.put("")
async def update_machine(service: Running, update: MachineUpdate, user: Dcs) -> MachineView:
    """Write the speed and the sheet break cyclically: each is forgotten when it is too old."""
    await service.machine.update(update, user.name)
    return service.snapshot.machine


@router.delete("/link")
async def unlink_dcs(service: Running, user: Engineer) -> MachineView:
    """Expect no DCS until it next writes. This ends a link alarm; the grade and the reel stay."""
    await service.machine.unlink(user.name)
    return service.snapshot.machine
