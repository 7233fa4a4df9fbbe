"""What every camera driver provides."""

from dataclasses import dataclass
from typing import Protocol

from formwatch_drivers.frame import Frame


@dataclass(frozen=True, slots=True)
class Losses:
    """Lost frames and reconnections, counted since the driver was created."""

    missed: int = 0
    incomplete: int = 0
    reconnects: int = 0


class Camera(Protocol):
    """A source of frames, used from one thread at a time."""

    @property
    def simulated(self) -> bool:
        """Whether the frames are simulated or replayed, not live pictures of real paper."""

    @property
    def paced(self) -> bool:
        """Whether frames come at the camera's own rate. If not, the reader sets the rate."""

    @property
    def losses(self) -> Losses:
        """The frames lost so far. Safe from any thread."""

    def open(self) -> None:
        """Start acquiring. Raise `CameraError` only if trying again cannot help."""

    def read(self, timeout_s: float) -> Frame | None:
        """Return the next frame, or None if none came in time.

        Raise `CameraError`, with the reason, while the camera is known to be down. The driver
        recovers by itself, so keep reading. While a camera answers but the machine sends it no
        trigger, the error is a `WaitingForTriggerError`.
        """

    def close(self) -> None:
        """Stop within a second and release everything. Closing twice is harmless."""
