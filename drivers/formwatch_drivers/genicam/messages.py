"""What passes between the service and an acquisition process, over that process's pipes."""

import pickle
from dataclasses import dataclass
from enum import Enum, auto
from pathlib import Path
from typing import IO

from formwatch_drivers.camera import Losses
from formwatch_drivers.errors import CameraError
from formwatch_drivers.genicam.settings import GenicamSettings, Value


@dataclass(frozen=True, slots=True)
class Request:
    """Stream from the camera that `settings` describe or, without settings, list the devices."""

    producers: tuple[Path, ...]
    settings: GenicamSettings | None = None


@dataclass(frozen=True, slots=True)
class Device:
    """A camera, or a frame grabber's port, as its producer describes it."""

    index: int
    serial_number: str | None
    vendor: str | None
    model: str | None
    transport: str | None
    access: str | None
    producer: str

    def __str__(self) -> str:
        return f"{self.model or 'device'} (serial number {self.serial_number or 'unknown'})"


@dataclass(frozen=True, slots=True)
class ImageControls:
    """The camera's features that change how pixels follow the light. None if it has no such one."""

    gamma: Value | None = None
    gain_auto: Value | None = None
    exposure_auto: Value | None = None
    lookup_table: Value | None = None
    turned_off: tuple[str, ...] = ()
    """The features that were found on at this connection, and were turned off."""


class StreamState(Enum):
    STREAMING = auto()
    """Frames are arriving."""
    CHECKING = auto()
    """The camera is being asked whether it is there. The next message may take some seconds."""
    WAITING_FOR_TRIGGER = auto()


Update = StreamState | Losses | ImageControls | list[Device]
"""`Losses` are those since the last. They come several times a second, as a heartbeat."""
Message = Update | CameraError
"""After an error, the process sends nothing more."""


def send(pipe: IO[bytes], message: object) -> None:
    pipe.write(pickle.dumps(message))
    pipe.flush()
