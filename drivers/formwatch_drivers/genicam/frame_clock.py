"""Frame times from the camera's own counters, on the computer's clock.

A frame arrives a varying time after its exposure, and never before it. So the line that lies under
all points of arrival time against timestamp has neither that jitter nor the drift between the two
clocks (the linear program of Moon, Skelly and Towsley 1999). It needs no tick frequency, and
works for frame ids too, while the frames come at a steady rate.
"""

from collections import deque
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

_MIN_FRAMES = 32
_MAX_FRAMES = 1024
_REFIT_FRAMES = 64
_MAX_LATE_FRAMES = 40  # More than the producer's buffers can hold, so not a passing delay.
_MAX_DELAY_S = 0.9  # Some timestamps wrap every second; a missed wrap must not pass as a delay.
_MIN_JITTER_S = 5e-5
_MIN_STEP_S = 1e-6


class FrameClock:
    """Chooses each frame's time: from its timestamp, else from its id, else its arrival."""

    def __init__(self) -> None:
        self._timestamps = _Counter(counts_frames=False)
        self._ids = _Counter(counts_frames=True)
        self._last_s = -np.inf

    def time_s(self, arrival_s: float, timestamp: int | None, frame_id: int | None) -> float:
        """Return the frame's time, which is always later than that of the frame before."""
        by_timestamp = self._timestamps.time_s(timestamp, arrival_s)
        by_id = self._ids.time_s(frame_id, arrival_s)
        # Timestamps in coarse ticks fit the arrivals less well than a steady frame rate does.
        coarse = by_id is not None and self._ids.fits_better_than(self._timestamps)
        best_s = by_id if by_timestamp is None or coarse else by_timestamp
        time_s = arrival_s if best_s is None else min(best_s, arrival_s)
        self._last_s = max(time_s, self._last_s + _MIN_STEP_S)
        return self._last_s


@dataclass(frozen=True, slots=True)
class _Line:
    count: int
    time_s: float
    tick_s: float


class _Counter:
    """Converts one of the camera's counters to the computer's time."""

    def __init__(self, *, counts_frames: bool) -> None:
        self._jitter_s = np.inf
        self._counts_frames = counts_frames
        self._points: deque[tuple[int, float]] = deque(maxlen=_MAX_FRAMES)
        self._line: _Line | None = None
        self._raw = self._count = self._late_frames = self._new_frames = 0

    def time_s(self, raw: int | None, arrival_s: float) -> float | None:
        """Return the time of a counter value, or None while the counter cannot be trusted."""
        if raw is None:
            return None
        step = raw - self._raw
        if step < 0:  # Taken for a wrap. After a reset, the frame then seems to arrive too early.
            step += min(1 << self._raw.bit_length(), 10 ** len(str(self._raw)))
        self._raw, self._count = raw, self._count + step
        if step <= 0:
            self._restart()
            return None

        time_s = None
        if line := self._line:
            time_s = line.time_s + line.tick_s * (self._count - line.count)
            # A trigger that was skipped takes no id, and looks like a delay of one period.
            max_delay_s = (
                min(line.tick_s / 2, 8 * self._jitter_s) if self._counts_frames else _MAX_DELAY_S
            )
            self._late_frames = self._late_frames + 1 if arrival_s - time_s > max_delay_s else 0
            if time_s - arrival_s > 2 * self._jitter_s or self._late_frames > _MAX_LATE_FRAMES:
                self._restart()
                return None
            if self._late_frames:
                return None
        self._points.append((self._count, arrival_s))
        self._new_frames += 1
        held = len(self._points)
        if held >= _MIN_FRAMES and self._new_frames >= min(held // 8, _REFIT_FRAMES):
            self._fit()
        return time_s

    def fits_better_than(self, other: "_Counter") -> bool:
        """Return whether this counter's jitter is clearly less, over enough frames to tell."""
        return len(self._points) >= 4 * _MIN_FRAMES and self._jitter_s < 0.7 * other._jitter_s

    def _restart(self) -> None:
        self._points.clear()
        self._line, self._late_frames = None, 0

    def _fit(self) -> None:
        self._new_frames = 0
        line = _lower_line(list(self._points))
        delays_s = np.array(
            [at_s - line.time_s - line.tick_s * (n - line.count) for n, at_s in self._points]
        )
        self._jitter_s = max(float(np.median(np.abs(np.diff(delays_s)))), _MIN_JITTER_S)
        # If the counter keeps time, some frames in every stretch arrive without extra delay.
        if max(part.min() for part in np.array_split(delays_s, 4)) <= self._jitter_s:
            self._line = line
        else:
            self._line = None
            for _ in range(len(self._points) // 2):
                self._points.popleft()


def _lower_line(points: list[tuple[int, float]]) -> _Line:
    """Return the closest line under all the points: their lower convex hull's middle edge."""
    hull: list[tuple[int, float]] = []
    for x, y in points:
        while len(hull) > 1:
            (x0, y0), (x1, y1) = hull[-2:]
            if (y1 - y0) * (x - x0) < (y - y0) * (x1 - x0):
                break
            hull.pop()
        hull.append((x, y))
    middle = sum(x for x, _ in points) // len(points)
    (x0, y0), (x1, y1) = next(edge for edge in pairwise(hull) if edge[1][0] > middle)
    return _Line(x0, y0, (y1 - y0) / (x1 - x0))
