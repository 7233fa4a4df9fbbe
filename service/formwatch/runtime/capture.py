"""Taking frames from a camera outside the service, where a camera error ends the command."""

import os
from collections import deque
from collections.abc import Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path

from formwatch.files import write_atomically
from formwatch_drivers.camera import Camera
from formwatch_drivers.frame import Frame
from formwatch_drivers.images import encode_frame

_BACKLOG_BYTES = 512 << 20


def live_frames(camera: Camera, interval_s: float = 0.0) -> Iterator[Frame]:
    """Yield an open camera's frames, at least `interval_s` apart, until it raises `CameraError`."""
    due_s = -float("inf")
    while True:
        frame = camera.read(0.2)
        if frame is not None and frame.time_s >= due_s:
            due_s = frame.time_s + interval_s
            yield frame


def record_frames(frames: Iterable[Frame], folder: Path) -> list[float]:
    """Write numbered PNG files and return the frames' times. A slow disk is buffered."""
    times_s: list[float] = []
    backlog: deque[Future[None]] = deque()
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        for frame in frames:
            times_s.append(frame.time_s)
            backlog.append(pool.submit(_write, folder / f"frame-{len(times_s):06}.png", frame))
            max_backlog = _BACKLOG_BYTES // frame.pixels.nbytes
            while backlog and (backlog[0].done() or len(backlog) > max_backlog):
                backlog.popleft().result()
    for writing in backlog:
        writing.result()
    return times_s


def _write(path: Path, frame: Frame) -> None:
    write_atomically(path, encode_frame(frame, path.suffix))
