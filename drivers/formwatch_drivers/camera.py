"""What every camera driver provides."""

from dataclasses import dataclass
from typing import Protocol

from formwatch_drivers.frame import Frame


@dataclass(frozen=True, slots=True)
class Losses:
    """What went missing before a frame reached us, counted since the camera was made."""

    missed: int = 0
    incomplete: int = 0
    reconnects: int = 0


class Camera(Protocol):
    """A source of frames, used from one thread at a time."""

    @property
    def simulated(self) -> bool:
        """Tell whether the frames are anything but live pictures of real paper."""

    @property
    def paced(self) -> bool:
        """Tell whether frames come in their own time. If not, the reader sets the pace."""

    @property
    def losses(self) -> Losses:
        """Count the frames lost on the way. Safe from any thread."""

    def open(self) -> None:
        """Start acquiring. Raise `CameraError` only for what waiting cannot cure."""

    def read(self, timeout_s: float) -> Frame | None:
        """Return the next frame, or None if none came in time.

        Raise `CameraError`, with the reason, while the camera is known to be down. The driver
        recovers by itself, so keep reading.
        """

    def close(self) -> None:
        """Stop within a second and release everything. Closing twice is harmless."""
