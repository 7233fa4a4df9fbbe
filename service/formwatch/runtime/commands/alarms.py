"""What an operator does with an alarm."""

from collections.abc import Callable

from formwatch.alarms.alarm_list import Alarm, AlarmList
from formwatch.core.clock import Instant
from formwatch.runtime.commands.base import CommandGroup
from formwatch.runtime.snapshot import AlarmView
from formwatch.storage import journal


class AlarmCommands(CommandGroup):
    async def acknowledge(self, alarm_id: int, who: str) -> AlarmView:
        return await self._change(lambda alarms, _: alarms.acknowledge(alarm_id, who))

    async def shelve(self, alarm_id: int, duration_s: float, note: str, who: str) -> AlarmView:
        return await self._change(
            lambda alarms, now: alarms.shelve(alarm_id, duration_s, note, who, now)
        )

    async def unshelve(self, alarm_id: int, who: str) -> AlarmView:
        return await self._change(lambda alarms, _: alarms.unshelve(alarm_id, who))

    async def picture(self, alarm_id: int) -> bytes | None:
        return await self._query(journal.picture, alarm_id)

    async def _change(self, change: Callable[[AlarmList, Instant], Alarm]) -> AlarmView:
        with self._monitor.changing() as now:
            alarm = change(self._monitor.alarms, now)
        await self._stored()
        return self._monitor.describe(alarm, now)
