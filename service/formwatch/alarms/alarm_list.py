"""The alarm list, with the states of ISA-18.2."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import Literal

from formwatch.core.alarm_rules import Condition, Priority
from formwatch.core.clock import Instant
from formwatch.core.names import SERVICE
from formwatch.errors import ConflictError, NotFoundError

AlarmState = Literal[
    "unacknowledged", "acknowledged", "returned_unacknowledged", "shelved", "suppressed", "normal"
]
AlarmKey = tuple[str | None, str, str]
"""The camera, the kind and the cause."""


@dataclass(frozen=True, slots=True)
class Alarm:
    id: int
    """Each raising has its own, and so its own picture."""
    camera: str | None
    kind: str
    priority: Priority
    message: str
    """The condition at its worst."""
    since: Instant
    cause: str = ""
    first_message: str | None = None
    """The condition when it was raised."""
    worst_level: float = 0.0
    active: bool = True
    suppressed: bool = False
    acknowledged_by: str | None = None
    shelved_by: str | None = None
    shelved_until: Instant | None = None
    shelved_note: str | None = None
    shelved_id: int | None = None
    """The id that it had when it was shelved, by which it can still be unshelved."""

    @property
    def key(self) -> AlarmKey:
        return self.camera, self.kind, self.cause

    @property
    def state(self) -> AlarmState:
        if self.shelved_until:
            return "shelved"
        if not self.active:
            return "normal" if self.acknowledged_by else "returned_unacknowledged"
        if self.suppressed:
            return "suppressed"
        return "acknowledged" if self.acknowledged_by else "unacknowledged"


@dataclass(frozen=True, slots=True)
class SavedAlarms:
    last_id: int = 0
    alarms: tuple[Alarm, ...] = ()


AlarmListener = Callable[[Alarm, str, str, str], None]
"""Receives the changed alarm, the action, who did it, and a detail."""


class AlarmList:
    """At most one alarm for each camera, kind and cause. It is listed until it is normal again."""

    def __init__(self, saved: SavedAlarms, listener: AlarmListener) -> None:
        self._listener = listener
        self._last_id = saved.last_id
        self._alarms = {alarm.key: alarm for alarm in saved.alarms}

    def __iter__(self) -> Iterator[Alarm]:
        return iter(tuple(self._alarms.values()))

    @property
    def saved(self) -> SavedAlarms:
        return SavedAlarms(self._last_id, tuple(self))

    def is_active(self, key: AlarmKey) -> bool:
        return key in self._alarms and self._alarms[key].active

    def activate(self, key: AlarmKey, priority: Priority, seen: Condition, now: Instant) -> None:
        """Raise an alarm. If it is active already, keep the worst of its conditions."""
        old, level = self._alarms.get(key), seen.level or 0.0
        if old and old.active:
            if level >= old.worst_level:
                self._alarms[key] = replace(old, message=seen.message, worst_level=level)
            return
        self._last_id += 1
        camera, kind, cause = key
        alarm = Alarm(
            self._last_id, camera, kind, priority, seen.message, now, cause, seen.message, level
        )
        if old:
            shelf = {name: getattr(old, name) for name in _SHELF}
            alarm = replace(alarm, **shelf)
        self._change(alarm, "raised", seen.message)

    def deactivate(self, key: AlarmKey, closed_because: str | None = None) -> None:
        """End an alarm: its condition has returned to normal, or can no longer be judged."""
        if self.is_active(key):
            alarm = replace(self._alarms[key], active=False, suppressed=False)
            if closed_because:
                message = f"{alarm.message} (closed, not judged: {closed_because})"
                self._change(replace(alarm, message=message), "closed", closed_because)
            else:
                self._change(alarm, "returned", f"at its worst: {alarm.message}")

    def suppress(self, alarm: Alarm, reason: str | None) -> None:
        """Suppress an active alarm by design, or end its suppression if `reason` is None."""
        if alarm.active and alarm.suppressed != (reason is not None):
            action = "suppressed" if reason else "unsuppressed"
            self._change(replace(alarm, suppressed=bool(reason)), action, reason or "")

    def acknowledge(self, alarm_id: int, who: str) -> Alarm:
        alarm = self._find(alarm_id)
        if alarm.acknowledged_by:
            return alarm
        return self._change(replace(alarm, acknowledged_by=who), "acknowledged", who=who)

    def shelve(self, alarm_id: int, duration_s: float, note: str, who: str, now: Instant) -> Alarm:
        alarm = replace(
            self._find(alarm_id),
            shelved_by=who,
            shelved_until=now + duration_s,
            shelved_note=note,
            shelved_id=alarm_id,
        )
        return self._change(
            alarm, "shelved", f"for {duration_s:g} s: {note}".removesuffix(": "), who
        )

    def unshelve(self, alarm_id: int, who: str) -> Alarm:
        """End shelving. If the condition is still present, the alarm must be acknowledged again."""
        alarm = next((a for a in self if a.shelved_id == alarm_id), None) or self._find(alarm_id)
        if not alarm.shelved_until:
            raise ConflictError(f"alarm {alarm_id} is not shelved")
        alarm = replace(alarm, acknowledged_by=None if alarm.active else alarm.shelved_by)
        alarm = replace(
            alarm, shelved_by=None, shelved_until=None, shelved_note=None, shelved_id=None
        )
        return self._change(alarm, "unshelved", who=who)

    def expire_shelves(self, now: Instant) -> None:
        for alarm in self:
            if alarm.shelved_until and now - alarm.shelved_until >= 0:
                self.unshelve(alarm.id, SERVICE)

    def _find(self, alarm_id: int) -> Alarm:
        for alarm in self:
            if alarm.id == alarm_id:
                return alarm
        raise NotFoundError(f"alarm {alarm_id} is not in the alarm list")

    def _change(self, alarm: Alarm, action: str, detail: str = "", who: str = SERVICE) -> Alarm:
        self._alarms[alarm.key] = alarm
        if alarm.state == "normal":
            del self._alarms[alarm.key]
        self._listener(alarm, action, who, detail)
        return alarm


_SHELF = ("shelved_by", "shelved_until", "shelved_note", "shelved_id")
