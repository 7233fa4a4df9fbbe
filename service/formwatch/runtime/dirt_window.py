"""Live dirt, added up by the second, over a moving window, and since the start."""

from collections import deque

from formwatch.dirt.tally import Tally


class DirtWindow:
    def __init__(self, window_s: int) -> None:
        self.recent: Tally | None = None
        self.total = Tally()
        self._second = Tally()
        self._seconds: deque[Tally] = deque(maxlen=window_s)

    @property
    def whole(self) -> Tally | None:
        """Give the window once it is full: in less paper, one speck could pass any limit."""
        return self.recent if len(self._seconds) == self._seconds.maxlen else None

    def add(self, tally: Tally) -> None:
        self._second += tally

    def close_second(self) -> Tally | None:
        second, self._second = self._second, Tally()
        self.total += second
        self._seconds.append(second)
        recent = sum(self._seconds, Tally())
        self.recent = recent if recent.inspected_m2 else None
        return second if second.inspected_m2 else None

    def forget(self) -> None:
        self._seconds.clear()
        self.recent = None
