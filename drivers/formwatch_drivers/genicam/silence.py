"""Measuring how long a camera or a process has sent nothing, and how long is too long."""

from collections import deque

from formwatch_drivers.genicam.settings import MISSING_FRAMES, GenicamSettings

_MAX_CHECK_INTERVAL_S = 0.2
_UNKNOWN_RATE_TIMEOUT_S = 8.0  # Longer than one period at the slowest rate, 0.16 frames a second.
_INTERVALS = 4


class SilenceTimer:
    """The time since anything was received, for a caller that checks several times a second.

    Time in which the caller itself was held up does not count: what was sent meanwhile may be
    waiting unread, and a busy computer is no reason to give up a working camera.
    """

    def __init__(self, now_s: float) -> None:
        self._checked_s = now_s
        self._length_s = 0.0

    def measure(self, now_s: float, *, received: bool) -> float:
        """Return the length of the silence, in seconds."""
        since_s = min(now_s - self._checked_s, _MAX_CHECK_INTERVAL_S)
        self._checked_s = now_s
        self._length_s = 0.0 if received else self._length_s + since_s
        return self._length_s


class FrameTimeout:
    """How long to wait for a frame: as configured, or else from the rate at which frames come."""

    def __init__(self, settings: GenicamSettings) -> None:
        self._settings = settings
        self._arrivals_s: deque[float] = deque(maxlen=_INTERVALS + 1)

    def add_frame(self, arrival_s: float) -> None:
        self._arrivals_s.append(arrival_s)

    @property
    def seconds(self) -> float:
        settings, arrivals_s = self._settings, self._arrivals_s
        if settings.silence_s or settings.fps:
            return settings.frame_timeout_s
        if len(arrivals_s) <= _INTERVALS:
            return _UNKNOWN_RATE_TIMEOUT_S
        period_s = (arrivals_s[-1] - arrivals_s[0]) / _INTERVALS
        return min(max(MISSING_FRAMES * period_s, 1.0), settings.frame_timeout_s)
