"""Changing the state of the machine: the real one as the DCS reports it, or the simulated one."""

from typing import Any

from formwatch.errors import ConflictError, UsageError
from formwatch.runtime.commands.base import CommandGroup
from formwatch.runtime.machine import MachineUpdate
from formwatch_drivers.simulated import Conditions, SimulatedCamera


class MachineCommands(CommandGroup):
    async def update(self, update: MachineUpdate, who: str) -> None:
        monitor = self._monitor
        with monitor.changing() as now:
            monitor.process.update(update.process, now)
            monitor.set_machine(
                monitor.machine.updated(update, self._config.machine, now), who, now
            )
        await self._stored()

    async def unlink(self, who: str) -> None:
        with self._monitor.changing() as now:
            self._monitor.set_machine(self._monitor.machine.unlinked(), who, now)
            self._records.journal(who, "machine", "DCS no longer expected")
        await self._stored()

    def simulated_conditions(self, camera: str) -> Conditions:
        return self._simulator(camera).conditions

    def simulate(self, camera: str, changes: dict[str, Any], who: str) -> Conditions:
        simulator = self._simulator(camera)
        try:
            simulator.conditions = simulator.conditions.updated(changes)
        except ValueError as error:
            raise UsageError(str(error)) from error
        detail = ", ".join(f"{name} {value}" for name, value in changes.items())
        self._records.journal(who, "simulator", "set", detail, camera)
        return simulator.conditions

    def _simulator(self, camera: str) -> SimulatedCamera:
        driver = self._monitor.channel(camera).pipeline.camera
        if not isinstance(driver, SimulatedCamera):
            raise ConflictError(f"camera {camera} is not the simulator")
        return driver
