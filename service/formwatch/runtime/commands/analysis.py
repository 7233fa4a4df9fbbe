"""Questions about stored history that take some computing. They run in another process."""

from dataclasses import replace
from typing import Any

from formwatch.errors import ConflictError, NotFoundError, UsageError
from formwatch.runtime.commands.base import CommandGroup
from formwatch.runtime.commands.history import Period
from formwatch.storage import journal
from formwatch.storage.backtests import BacktestResult, backtest_history
from formwatch.storage.causes import CauseRanking, rank_stored_causes

# Enough before an alarm to know each variable's usual changes, and enough after to see its step.
_BEFORE_ALARM_S = 3600
_AFTER_ALARM_S = 300


class AnalysisQueries(CommandGroup):
    async def causes(self, camera: str, value: str, period: Period) -> CauseRanking:
        key, units = self._record_name(camera), {n: v.unit for n, v in self._config.process.items()}
        if not units:
            raise ConflictError("no process variable is declared: add [process.NAME] tables")
        return await self._long_query(rank_stored_causes, key, value, period, units)

    async def causes_of_alarm(self, alarm_id: int, value: str) -> CauseRanking:
        raised = await self._query(journal.raising_of, alarm_id)
        if raised is None or raised.camera is None:
            raise NotFoundError(f"the journal has no alarm {alarm_id} of a camera")
        raised_s = raised.time.timestamp()
        end_s = min(raised_s + _AFTER_ALARM_S, max(self._now_s, raised_s))
        return await self.causes(raised.camera, value, (raised_s - _BEFORE_ALARM_S, end_s))

    async def backtest(
        self, camera: str, period: Period, grade: str | None, changes: dict[str, Any]
    ) -> BacktestResult:
        """Judge stored history by the grade's reference in force, with some settings changed."""
        config = self._config
        owner = config.model_grade(grade or self._monitor.machine.grade)
        reference = self._monitor.channel(camera).references.in_force.get(owner)
        if reference is None:
            raise ConflictError(f"grade {owner!r} has no reference on camera {camera}")
        try:
            settings = replace(config.cameras[camera].chart, **changes)
        except ValueError as error:
            raise UsageError(str(error)) from error
        key, grades = self._record_name(camera), [owner, *config.grades_sharing(owner)]
        return await self._long_query(
            backtest_history, key, period, grades, reference.model, settings
        )
