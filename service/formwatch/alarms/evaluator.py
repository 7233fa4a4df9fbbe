"""Applying alarm rules to conditions: delays, deadband and suppression."""

from collections.abc import Iterable, Mapping, Sequence

from formwatch.alarms.alarm_list import Alarm, AlarmList
from formwatch.core.alarm_rules import AlarmRule, Condition, NotJudged, Priority
from formwatch.core.clock import Instant
from formwatch.core.timers import advance_delay, is_over_limit


class RuleEvaluator:
    """The alarm rules of one camera, or of the service if `camera` is None.

    A condition that is not known changes nothing. Not knowing never clears an alarm.
    """

    def __init__(
        self,
        camera: str | None,
        rules: Iterable[AlarmRule],
        alarms: AlarmList,
        priorities: Mapping[str, Priority],
    ) -> None:
        self.rules = {rule.kind: rule for rule in rules}
        self._camera = camera
        self._alarms = alarms
        self._priorities = priorities
        self._suppressed = False
        self._pending_s: dict[str, dict[str, float]] = {kind: {} for kind in self.rules}
        """For each kind, the delay timer of every cause that is active or about to be."""
        for alarm in self.active():
            self._pending_s[alarm.kind][alarm.cause] = 0.0

    def active(self) -> list[Alarm]:
        """Return the alarms whose condition is present, including shelved and suppressed ones."""
        return [
            alarm
            for alarm in self._alarms
            if alarm.active and alarm.camera == self._camera and alarm.kind in self.rules
        ]

    def suppress(self, reason: str | None) -> None:
        """Stop judging the alarms on the paper, or start again if `reason` is None."""
        self._suppressed = reason is not None
        for alarm in self.active():
            if self.rules[alarm.kind].scope == "paper":
                self._alarms.suppress(alarm, reason)

    def evaluate(
        self, kind: str, found: Sequence[Condition] | NotJudged, duration_s: float, now: Instant
    ) -> None:
        """Advance one rule by `duration_s`, during which these conditions held."""
        rule, timers = self.rules[kind], self._pending_s[kind]
        if self._suppressed and rule.scope == "paper":
            timers.update(dict.fromkeys(timers, 0.0))
        elif isinstance(found, NotJudged):
            for cause in timers:
                self._alarms.deactivate((self._camera, kind, cause), found.reason)
            timers.clear()
        else:
            conditions = {cause: Condition(0.0, cause=cause) for cause in timers}
            conditions.update((condition.cause, condition) for condition in found)
            for condition in conditions.values():
                level = condition.level
                if level is not None and (level > 1 or condition.cause in timers):
                    self._advance(rule, condition, level, duration_s, now)

    def _advance(
        self, rule: AlarmRule, condition: Condition, level: float, duration_s: float, now: Instant
    ) -> None:
        key, timers = (self._camera, rule.kind, condition.cause), self._pending_s[rule.kind]
        was_active = self._alarms.is_active(key)
        over = is_over_limit(level, was_active, rule.deadband)
        pending_s = timers.pop(condition.cause, 0.0)
        active, pending_s = advance_delay(
            was_active, pending_s, over, duration_s, rule.on_delay_s, rule.off_delay_s
        )
        if active or pending_s:
            timers[condition.cause] = pending_s
        if not active:
            self._alarms.deactivate(key)
        elif over:
            priority = self._priorities.get(rule.kind, rule.priority)
            self._alarms.activate(key, priority, condition, now)
