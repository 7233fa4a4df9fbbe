"""What passes between the service and an acquisition process, over that process's pipes."""

import pickle
from dataclasses import dataclass
from pathlib import Path
from typing import IO

from formwatch_drivers.camera import Losses
from formwatch_drivers.errors import CameraError
from formwatch_drivers.genicam.settings import GenicamSettings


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
class Streaming:
    """The first frame has been handed over."""


News = Streaming | Losses | list[Device]
"""`Losses` are those since the last. They come several times a second, as a pulse."""
Message = News | CameraError
"""An error is a process's last word."""


def send(pipe: IO[bytes], message: object) -> None:
    pipe.write(pickle.dumps(message))
    pipe.flush()
