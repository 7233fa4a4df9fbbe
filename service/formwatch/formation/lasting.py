"""Telling what lasts from what passes."""

from collections.abc import Iterable

from formwatch.formation.assessment import FaultKind, SensorFault

_LASTING_S = 2.0


class Debounced:
    """A condition that counts once it has mostly held for a while, and until it has mostly not."""

    def __init__(self) -> None:
        self._held_s = 0.0
        self.counts = False

    def update(self, holds: bool, duration_s: float) -> bool:
        held_s = self._held_s + (duration_s if holds else -duration_s)
        self._held_s = min(max(held_s, 0), _LASTING_S)
        self.counts = held_s > 0 if self.counts else held_s >= _LASTING_S
        return self.counts


class LastingFaults:
    """A camera's sensor faults. They outlive a change of model."""

    def __init__(self) -> None:
        self._faults: dict[FaultKind, tuple[SensorFault, Debounced]] = {}

    def update(self, seen: Iterable[SensorFault], duration_s: float) -> tuple[SensorFault, ...]:
        """Take the faults that a window shows, the first of a kind prevailing."""
        kinds = set()
        for fault in seen:
            if fault.kind not in kinds:
                kinds.add(fault.kind)
                earlier = self._faults.get(fault.kind)
                self._faults[fault.kind] = fault, earlier[1] if earlier else Debounced()
        return tuple(
            fault
            for fault, lasting in self._faults.values()
            if lasting.update(fault.kind in kinds, duration_s)
        )
