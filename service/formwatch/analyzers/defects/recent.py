"""The defects of the last seconds, from which the values and the alarm's condition come."""

from collections import deque
from typing import NamedTuple

from formwatch.analyzers.defects.declarations import LARGEST_HOLE, RATES
from formwatch.analyzers.defects.totals import DefectTotals
from formwatch.core.alarm_rules import Condition
from formwatch.core.signals import Value


class _Entry(NamedTuple):
    end_s: float
    totals: DefectTotals
    largest_cd_mm: float


class RecentDefects:
    """A moving window over the time in which paper was inspected."""

    def __init__(self, window_s: float) -> None:
        self._window_s = window_s
        self._inspected_s = 0.0
        self._entries: deque[_Entry] = deque()

    def add(self, duration_s: float, totals: DefectTotals, largest_cd_mm: float) -> None:
        """Add one of the chain's windows, with the CD position of its largest hole."""
        self._inspected_s += duration_s
        if any(totals.counts):
            self._entries.append(_Entry(self._inspected_s, totals, largest_cd_mm))
        while self._entries and self._entries[0].end_s <= self._inspected_s - self._window_s:
            self._entries.popleft()

    def clear(self) -> None:
        self._inspected_s = 0.0
        self._entries.clear()

    def values(self) -> dict[str, Value]:
        minutes = min(self._inspected_s, self._window_s) / 60
        totals = [entry.totals for entry in self._entries]
        values: dict[str, Value] = {
            rate.name: sum(each.counts[kind] for each in totals) / minutes
            for kind, rate in enumerate(RATES)
        }
        values[LARGEST_HOLE.name] = max((each.largest_hole_mm2 for each in totals), default=0.0)
        return values

    def condition(self, limit_mm2: float) -> Condition:
        """Compare the largest hole with the alarm's limit."""
        worst = max(self._entries, key=lambda entry: entry.totals.largest_hole_mm2, default=None)
        if worst is None or not (area_mm2 := worst.totals.largest_hole_mm2):
            return Condition(0.0)
        return Condition(
            area_mm2 / limit_mm2,
            f"A hole of {area_mm2:.1f} mm² at CD {worst.largest_cd_mm:.0f} mm; "
            f"the limit is {limit_mm2:g} mm²",
        )
