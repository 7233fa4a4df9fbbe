"""Time that survives both a step of the wall clock and a restart."""

import time
from dataclasses import dataclass
from datetime import UTC, datetime


@dataclass(frozen=True, slots=True)
class Instant:
    """A moment. Delays are measured in `steady_s`; `unix_s` is only ever shown."""

    steady_s: float
    unix_s: float

    def __sub__(self, earlier: "Instant") -> float:
        return self.steady_s - earlier.steady_s

    def __add__(self, seconds: float) -> "Instant":
        return Instant(self.steady_s + seconds, self.unix_s + seconds)

    @property
    def utc(self) -> datetime:
        return datetime.fromtimestamp(self.unix_s, UTC)


class Clock:
    """A monotonic clock that continues from the last run, and includes the time in between."""

    def __init__(self, last: Instant | None = None) -> None:
        resumed_s = last.steady_s + max(0.0, time.time() - last.unix_s) if last else 0.0
        self._offset_s = resumed_s - time.monotonic()

    def now(self) -> Instant:
        return Instant(time.monotonic() + self._offset_s, time.time())
