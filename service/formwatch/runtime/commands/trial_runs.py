"""Running a trial's settings, and entering the laboratory's results."""

import asyncio
from collections.abc import Callable
from sqlite3 import Connection
from typing import Any

from formwatch.runtime.commands.base import CommandGroup
from formwatch.runtime.pictures import encode_sample
from formwatch.storage import lab_values, trial_runs
from formwatch.storage.lab_values import LabComparison, LabValue
from formwatch.storage.trial_results import TrialResult, trial_result
from formwatch.storage.trial_runs import TrialRun

Pictures = dict[str, tuple[bytes, float | None]]
"""For each label, a JPEG and its width in millimetres."""


def _rendered(
    db: Connection,
    render: Callable[[TrialResult, Pictures], bytes],
    trial: str,
    camera: str,
    *more: Any,
) -> bytes:
    result = trial_result(db, trial, camera, *more)
    runs = (run for setting in result.settings for run in setting.runs)
    found = ((run.label, trial_runs.run_picture(db, run.id, camera)) for run in runs)
    return render(result, {label: picture for label, picture in found if picture})


class TrialRunCommands(CommandGroup):
    async def all(self, trial: str | None) -> list[TrialRun]:
        return await self._query(trial_runs.list_runs, trial)

    async def start(
        self, trial: str, label: str, value: float | None, settling_s: float | None, who: str
    ) -> TrialRun:
        settling_s = self._config.machine.settling_s if settling_s is None else settling_s
        run = await self._query(
            trial_runs.start_run, trial, label, value, settling_s, who, self._now_s
        )
        return await self._journalled(run, "setting started", who)

    async def stop(self, who: str) -> TrialRun:
        now_s, pictures = self._now_s, {}
        for name, view in self._monitor.snapshot.cameras.items():
            if view.frame and view.reading["quality"] != "bad":
                geometry = self._config.cameras[name].geometry
                pictures[self._record_name(name)] = await asyncio.to_thread(
                    encode_sample, view.frame, geometry
                )
        return await self._journalled(
            await self._query(trial_runs.stop_run, now_s, pictures), "setting stopped", who
        )

    async def delete(self, run_id: int, who: str) -> TrialRun:
        return await self._journalled(
            await self._query(trial_runs.delete_run, run_id), "run deleted", who
        )

    async def report(
        self, trial: str, camera: str, render: Callable[[TrialResult, Pictures], bytes]
    ) -> bytes:
        """`render` runs in another process, so it must be possible to pickle it."""
        key, wander = (
            self._record_name(camera),
            self._config.cameras[camera].chart.wander_percent / 100,
        )
        variables = list(self._config.process)
        return await self._long_query(_rendered, render, trial, key, wander, variables, self._now_s)

    async def _journalled(self, run: TrialRun, action: str, who: str) -> TrialRun:
        self._records.journal(who, "trial", action, f"{run.trial}, {run.label}")
        await self._stored()
        return run


class LabValueCommands(CommandGroup):
    async def all(self) -> list[LabValue]:
        return await self._query(lab_values.list_lab_values)

    async def add(self, reel: str, name: str, value: float, who: str) -> LabValue:
        winding = self._monitor.machine.reel
        serial = winding.serial if winding and str(winding.number) == reel else None
        added = await self._query(
            lab_values.add_lab_value, reel, serial, name, value, who, self._now_s
        )
        return await self._journalled(added, "lab value entered", who)

    async def delete(self, value_id: int, who: str) -> LabValue:
        return await self._journalled(
            await self._query(lab_values.delete_lab_value, value_id), "lab value deleted", who
        )

    async def compare(self, camera: str, name: str, signal: str) -> LabComparison:
        return await self._query(
            lab_values.compare_with_lab, camera, self._record_name(camera), name, signal
        )

    async def _journalled(self, value: LabValue, action: str, who: str) -> LabValue:
        self._records.journal(
            who, "trial", action, f"reel {value.reel}, {value.name}: {value.value:g}"
        )
        await self._stored()
        return value
