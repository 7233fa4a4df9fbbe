"""The short queue between a camera and its worker."""

import threading
from collections import deque

from formwatch_drivers.frame import Frame

_MAX_FRAMES = 32
_MAX_BYTES = 128e6


class FrameQueue:
    """When full, it drops its oldest frame and counts it, unless the camera can wait."""

    def __init__(self, *, drops: bool) -> None:
        self.dropped = 0
        self._drops = drops
        self._frames: deque[tuple[Frame, float]] = deque()
        self._capacity = _MAX_FRAMES
        self._closed = False
        lock = threading.Lock()
        self._filled = threading.Condition(lock)
        self._drained = threading.Condition(lock)

    def put(self, frame: Frame, received_s: float) -> None:
        with self._filled:
            self._capacity = max(2, min(_MAX_FRAMES, int(_MAX_BYTES / frame.pixels.nbytes)))
            while len(self._frames) >= self._capacity:
                if self._drops or self._closed:
                    self._frames.popleft()
                    self.dropped += 1
                else:
                    self._drained.wait()
            self._frames.append((frame, received_s))
            self._filled.notify()

    def get(self, timeout_s: float) -> tuple[Frame, float] | None:
        """Return the oldest frame and when it was received."""
        with self._filled:
            if not self._frames:
                self._filled.wait(timeout_s)
            # Waking the camera for a run of frames, not for each, saves most thread switches.
            if len(self._frames) <= self._capacity // 4 + 1:
                self._drained.notify()
            return self._frames.popleft() if self._frames else None

    def close(self) -> None:
        with self._filled:
            self._closed = True
            self._filled.notify_all()
            self._drained.notify_all()
