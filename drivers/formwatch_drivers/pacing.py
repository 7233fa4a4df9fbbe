"""The frame timer of the simulated and replay cameras."""

import time

_UNPACED_FPS = 60.0
_BUFFERED_S = 0.5
"""How far the reader may fall behind before frames are lost, as with a grabber's buffers."""


class Pacer:
    """Ticks `fps` times a second. At 0 it never waits, and its ticks are stamped 1/60 s apart."""

    def __init__(self, fps: float) -> None:
        if not 0 <= fps < float("inf"):
            raise ValueError(f"fps must be 0 or more, not {fps}")
        self.paced = fps > 0
        self.missed = 0
        self._period_s = 1 / (fps or _UNPACED_FPS)
        self._due_s = 0.0

    def start(self) -> None:
        """Make the next tick due now, unless that would turn the clock back."""
        self._due_s = max(self._due_s, time.monotonic())

    def wait(self, timeout_s: float) -> float | None:
        """Return the time of the next tick once it has come, or None after `timeout_s`."""
        if self.paced:
            early_s = self._due_s - time.monotonic()
            if early_s > 0:
                time.sleep(min(early_s, timeout_s))
                if early_s > timeout_s:
                    return None
            elif -early_s > _BUFFERED_S:
                lost = int(-early_s / self._period_s)
                self.missed += lost
                self._due_s += lost * self._period_s
        tick_s = self._due_s
        self._due_s += self._period_s
        return tick_s
