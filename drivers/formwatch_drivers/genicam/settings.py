"""The keys of a `[cameras.X]` table that belong to `driver = "genicam"`."""

import math
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

Module = Literal["remote", "device", "interface", "stream"]
Value = bool | int | float | str

SOFTWARE_TRIGGER = "Software"
NO_TRIGGER = "Off"


@dataclass(frozen=True, slots=True)
class Feature:
    """A GenICam feature to set or, with no value, a command to execute."""

    name: str
    value: Value | None = None
    module: Module = "remote"
    """Whose feature it is: "remote" is the camera, the others belong to the frame grabber."""


@dataclass(frozen=True, slots=True)
class GenicamSettings:
    """Which camera to open and how to set it up. What is left at None stays as the camera has it.

    Serial commands are sent first, then `features` in their order, then the named settings.
    """

    producer: Path | None = None
    """The GenTL producer's `.cti` file. By default, all those in GENICAM_GENTL64_PATH."""
    serial_number: str | None = None
    index: int | None = None
    """The device's place in `formwatch camera list`. With neither, the first is taken."""

    pixel_format: str | None = None
    width: int | None = None
    height: int | None = None
    exposure_us: float | None = None
    gain: float | None = None
    """In the camera's own unit, usually decibels."""
    trigger: str | None = None
    """What starts a frame: an input such as "Line1", "Software" (sent at `fps`) or "Off"."""
    fps: float | None = None
    strobe_line: str | None = None
    """The output, such as "Line2", that is to be active during the exposure."""
    features: tuple[Feature, ...] = ()

    serial_port: str | None = None
    """The Camera Link serial port of a JAI camera, such as "COM3" or "/dev/ttyS4"."""
    serial_baud: int = 9600
    serial_commands: tuple[str, ...] = ()
    """JAI settings, such as "TR=1"."""

    silence_s: float = 1.0
    """How long without a frame means that the camera is down."""

    def __post_init__(self) -> None:
        for name in ("width", "height", "exposure_us", "fps", "serial_baud", "silence_s"):
            value = getattr(self, name)
            if value is not None and not 0 < value < math.inf:
                raise ValueError(f"{name} must be above zero, not {value}")
        if self.gain is not None and not math.isfinite(self.gain):
            raise ValueError(f"gain must be a number, not {self.gain}")
        if self.index is not None and self.index < 0:
            raise ValueError(f"index counts from 0, so it cannot be {self.index}")
        if self.index is not None and self.serial_number is not None:
            raise ValueError("choose the device by serial_number or by index, not both")
        if self.trigger == SOFTWARE_TRIGGER and self.fps is None:
            raise ValueError('trigger = "Software" needs fps, the rate at which to send it')
        if self.fps is not None and self.fps * self.silence_s < 2:
            raise ValueError(f"at fps = {self.fps:g}, silence_s must be {2 / self.fps:g} or more")
        if self.serial_commands and self.serial_port is None:
            raise ValueError("serial_commands need a serial_port")
        for command in self.serial_commands:
            if not re.fullmatch(r"[A-Za-z0-9]+=[ -~]+", command):
                raise ValueError(f'a serial command looks like "TR=1", not {command!r}')
