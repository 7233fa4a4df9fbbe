"""The alarm list, with the states of ISA-18.2."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, replace
from typing import Literal

from formwatch.core.clock import Instant
from formwatch.core.names import PRIORITIES, AlarmKind, Priority
from formwatch.errors import ConflictError, NotFoundError

AlarmState = Literal[
    "unacknowledged", "acknowledged", "returned_unacknowledged", "shelved", "suppressed", "normal"
]
SERVICE = "formwatch"
"""Who the journal says did what no person did."""


@dataclass(frozen=True, slots=True)
class Alarm:
    id: int
    camera: str | None
    kind: AlarmKind
    priority: Priority
    message: str
    since: Instant
    active: bool = True
    suppressed: bool = False
    acknowledged_by: str | None = None
    shelved_by: str | None = None
    shelved_until: Instant | None = None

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


Listener = Callable[[Alarm, str, str, str], None]
"""Hears the alarm as it now is, what happened, who did it, and any detail."""


class AlarmList:
    """At most one alarm per camera and kind. It is listed until it is normal again."""

    def __init__(
        self, saved: SavedAlarms, priorities: Mapping[AlarmKind, Priority], listener: Listener
    ) -> None:
        self._priorities = {**PRIORITIES, **priorities}
        self._listener = listener
        self._last_id = saved.last_id
        self._alarms = {(alarm.camera, alarm.kind): alarm for alarm in saved.alarms}

    @property
    def saved(self) -> SavedAlarms:
        return SavedAlarms(self._last_id, tuple(self._alarms.values()))

    def active(self, camera: str | None, *kinds: AlarmKind) -> Alarm | None:
        """Find the first of these kinds whose condition is present."""
        alarms = (self._alarms.get((camera, kind)) for kind in kinds)
        return next((alarm for alarm in alarms if alarm and alarm.active), None)

    def judge(self, camera: str | None, kind: AlarmKind, fault: str | None, now: Instant) -> None:
        """State a condition: what is wrong, or None if all is well. If unknown, do not call."""
        alarm = self._alarms.get((camera, kind))
        if fault is None:
            if alarm and alarm.active:
                self._change(replace(alarm, active=False, suppressed=False), "returned")
        elif alarm is None:
            self._last_id += 1
            alarm = Alarm(self._last_id, camera, kind, self._priorities[kind], fault, now)
            self._change(alarm, "raised", detail=fault)
        elif not alarm.active:
            alarm = replace(alarm, message=fault, since=now, active=True, acknowledged_by=None)
            self._change(alarm, "raised", detail=fault)
        elif alarm.message != fault:
            self._alarms[camera, kind] = replace(alarm, message=fault)

    def suppress(self, camera: str, kinds: Iterable[AlarmKind], reason: str | None) -> None:
        """Suppress standing alarms by design for a reason, or with None bring them back."""
        for kind in kinds:
            alarm = self.active(camera, kind)
            if alarm and alarm.suppressed != (reason is not None):
                action = "suppressed" if reason else "unsuppressed"
                self._change(replace(alarm, suppressed=bool(reason)), action, reason or "")

    def acknowledge(self, alarm_id: int, who: str) -> Alarm:
        alarm = self._find(alarm_id)
        if alarm.acknowledged_by:
            return alarm
        return self._change(replace(alarm, acknowledged_by=who), "acknowledged", who=who)

    def shelve(self, alarm_id: int, duration_s: float, note: str, who: str, now: Instant) -> Alarm:
        alarm = replace(self._find(alarm_id), shelved_by=who, shelved_until=now + duration_s)
        detail = f"for {duration_s:g} s: {note}".removesuffix(": ")
        return self._change(alarm, "shelved", detail, who)

    def unshelve(self, alarm_id: int, who: str) -> Alarm:
        """Bring an alarm back: it announces itself again if its condition is still present."""
        alarm = self._find(alarm_id)
        if not alarm.shelved_until:
            raise ConflictError(f"alarm {alarm_id} is not shelved")
        seen_by = None if alarm.active else alarm.shelved_by
        alarm = replace(alarm, shelved_by=None, shelved_until=None, acknowledged_by=seen_by)
        return self._change(alarm, "unshelved", who=who)

    def expire_shelves(self, now: Instant) -> None:
        for alarm in self.saved.alarms:
            if alarm.shelved_until and now - alarm.shelved_until >= 0:
                self.unshelve(alarm.id, SERVICE)

    def _find(self, alarm_id: int) -> Alarm:
        for alarm in self._alarms.values():
            if alarm.id == alarm_id:
                return alarm
        raise NotFoundError(f"alarm {alarm_id} is not in the alarm list")

    def _change(self, alarm: Alarm, action: str, detail: str = "", who: str = SERVICE) -> Alarm:
        self._alarms[alarm.camera, alarm.kind] = alarm
        if alarm.state == "normal":
            del self._alarms[alarm.camera, alarm.kind]
        self._listener(alarm, action, who, detail)
        return alarm
