"""What the DCS tells us."""

from fastapi import APIRouter

from formwatch.outputs.rest.access import Dcs, Engineer
from formwatch.outputs.rest.context import Service, stored
from formwatch.runtime.machine import MachineUpdate
from formwatch.runtime.snapshot import MachineView

router = APIRouter(prefix="/machine", tags=["machine"])


@router.get("")
async def get_machine(monitor: Service) -> MachineView:
    return monitor.snapshot.machine


@router.put("")
async def tell_machine(monitor: Service, update: MachineUpdate, user: Dcs) -> MachineView:
    """Any write, even `{}`, shows that the DCS is alive."""
    monitor.tell(update, user.name)
    await stored(monitor)
    return monitor.snapshot.machine


@router.delete("/link")
async def unlink_dcs(monitor: Service, user: Engineer) -> MachineView:
    """Expect no DCS until it next writes. This ends a link alarm; the grade and the reel stay."""
    monitor.unlink(user.name)
    await stored(monitor)
    return monitor.snapshot.machine
