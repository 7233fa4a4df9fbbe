"""A camera that plays image files."""

import logging
import time
from collections.abc import Generator
from itertools import cycle
from pathlib import Path

from formwatch_drivers.camera import Losses
from formwatch_drivers.errors import CameraError, ImageError
from formwatch_drivers.frame import Frame, Gamma
from formwatch_drivers.images import common_bit_depth, list_folder, list_images, read_pages
from formwatch_drivers.pacing import Pacer

KEPT_BYTES = 128 * 2**20
"""A loop keeps this much of its decoded frames; the rest are read again on every pass."""

_IDLE_S = 0.05
_FILES_FOR_DEPTH = 64

log = logging.getLogger(__name__)


class ReplayCamera:
    """Plays a folder of images in natural order, or one file, with every page of a stack.

    At `fps = 0` the reader sets the pace, and frames are stamped 1/60 s apart. No file is ever
    skipped: a replay that falls behind carries on later. `gamma` and `bit_depth` override what
    the files state.
    """

    simulated = True
    losses = Losses()

    def __init__(
        self,
        path: Path,
        fps: float = 60,
        loop: bool = True,
        gamma: Gamma | None = None,
        bit_depth: int | None = None,
    ) -> None:
        self._path = path
        self._loop = loop
        self._gamma = gamma
        self._bit_depth = bit_depth
        self._pacer = Pacer(fps)
        self._frames: Generator[Frame | ImageError, None, None] | None = None
        self._pending: Frame | ImageError | None = None

    @property
    def paced(self) -> bool:
        return self._pacer.paced

    def open(self) -> None:
        self.close()
        try:
            files = [self._path] if self._path.is_file() else list_images(self._path)
            others = [] if self._path.is_file() else list_folder(self._path)[1]
        except (ImageError, OSError) as error:
            raise CameraError(str(error)) from error
        for other in others:
            log.warning("%s is not replayed: it is not an image file", other)
        spread = files[:: 1 + len(files) // _FILES_FOR_DEPTH]
        self._frames = self._play(files, self._bit_depth or common_bit_depth(spread))
        self._pacer.start()

    def read(self, timeout_s: float) -> Frame | None:
        """A file that cannot be read raises `CameraError` in its turn, and the next one follows."""
        if self._pending is None and self._frames is not None:
            self._pending = next(self._frames, None)
        if self._pending is None:
            _idle(timeout_s)
            raise CameraError(f"the replay of {self._path} has ended")
        time_s = self._pacer.wait(timeout_s)
        if time_s is None:
            return None
        frame, self._pending = self._pending, None
        if isinstance(frame, ImageError):
            _idle(timeout_s)
            raise CameraError(str(frame)) from frame
        return Frame(frame.pixels, frame.full_scale, time_s, frame.lossy, frame.gamma)

    def close(self) -> None:
        if self._frames is not None:
            self._frames.close()
        self._frames = self._pending = None

    def _play(
        self, files: list[Path], bit_depth: int | None
    ) -> Generator[Frame | ImageError, None, None]:
        kept: dict[Path, list[Frame]] = {}
        room = KEPT_BYTES if self._loop else 0
        for path in cycle(files) if self._loop else files:
            if path in kept:
                yield from kept[path]
                continue
            frames: list[Frame] = []
            try:
                for image in read_pages(path, self._gamma, self._bit_depth, bit_depth):
                    frame = image.to_frame()
                    room -= frame.pixels.nbytes
                    frames = [*frames, frame] if room >= 0 else []
                    yield frame
            except ImageError as error:
                yield error
            else:
                if frames:
                    kept[path] = frames


def _idle(timeout_s: float) -> None:
    """Keep a reader that tries again at once from taking a whole core."""
    time.sleep(min(timeout_s, _IDLE_S))
