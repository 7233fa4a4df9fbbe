"""A camera that plays image files."""

import time
from pathlib import Path

from formwatch_drivers.camera import Losses
from formwatch_drivers.errors import CameraError, ImageError
from formwatch_drivers.frame import Frame
from formwatch_drivers.images import list_images, read_frame
from formwatch_drivers.pacing import Pacer

KEPT_BYTES = 128 * 2**20
"""A loop keeps this much of its decoded frames; the rest are read again on every pass."""

_IDLE_S = 0.05


class ReplayCamera:
    """Plays a folder of images in natural order, or one image.

    At `fps = 0` the reader sets the pace, and frames are stamped 1/60 s apart. No file is ever
    skipped: a replay that falls behind carries on later.
    """

    simulated = True
    losses = Losses()

    def __init__(self, path: Path, fps: float = 60, loop: bool = True) -> None:
        self._path = path
        self._loop = loop
        self._pacer = Pacer(fps)
        self._files: list[Path] = []
        self._next = 0
        self._kept: dict[int, Frame] = {}
        self._kept_bytes = 0

    @property
    def paced(self) -> bool:
        return self._pacer.paced

    def open(self) -> None:
        try:
            self._files = [self._path] if self._path.is_file() else list_images(self._path)
        except (ImageError, OSError) as error:
            raise CameraError(str(error)) from error
        self._next = 0
        self._pacer.start()

    def read(self, timeout_s: float) -> Frame | None:
        """A file that cannot be read raises `CameraError` in its turn, and the next one follows."""
        if self._next == len(self._files):
            _idle(timeout_s)
            raise CameraError(f"the replay of {self._path} has ended")
        time_s = self._pacer.wait(timeout_s)
        if time_s is None:
            return None
        index = self._next
        self._next = (index + 1) % len(self._files) if self._loop else index + 1
        try:
            frame = self._kept.get(index) or self._decode(index)
        except ImageError as error:
            _idle(timeout_s)
            raise CameraError(str(error)) from error
        return Frame(frame.pixels, frame.full_scale, time_s, frame.lossy)

    def close(self) -> None:
        self._files, self._next = [], 0
        self._kept, self._kept_bytes = {}, 0

    def _decode(self, index: int) -> Frame:
        frame = read_frame(self._files[index])
        if self._loop and self._kept_bytes + frame.pixels.nbytes <= KEPT_BYTES:
            self._kept[index] = frame
            self._kept_bytes += frame.pixels.nbytes
        return frame


def _idle(timeout_s: float) -> None:
    """Keep a reader that tries again at once from taking a whole core."""
    time.sleep(min(timeout_s, _IDLE_S))
