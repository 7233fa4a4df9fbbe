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
MISSING_FRAMES = 3
"""After this many frame periods without a frame, the camera is taken to have stopped."""
_SLOWEST_FPS = 0.15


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
    Gamma and automatic gain and exposure are turned off, unless `features` names them.
    """

    producer: Path | None = None
    """The GenTL producer's `.cti` file. By default, all those in GENICAM_GENTL64_PATH."""
    serial_number: str | None = None
    index: int | None = None
    """The device's place in `formwatch camera list`. With neither, the first is taken."""
    xml_file: Path | None = None
    """A GenICam description (XML or ZIP), for a camera that has none of its own."""

    pixel_format: str | None = None
    width: int | None = None
    height: int | None = None
    exposure_us: float | None = None
    gain: float | None = None
    """In the camera's own unit, usually decibels."""
    trigger: str | None = None
    """What starts a frame: an input such as "Line1", "Software" (sent at `fps`) or "Off"."""
    trigger_selector: str | None = None
    """Which of the camera's triggers that is. By default "FrameStart", or else "ExposureStart"."""
    external_trigger: bool | None = None
    """Whether the machine triggers the frames. By default, this is read from the device."""
    fps: float | None = None
    strobe_line: str | None = None
    """The output, such as "Line2", that is to be active during the exposure."""
    features: tuple[Feature, ...] = ()

    serial_port: str | None = None
    """The Camera Link serial port of a JAI camera, such as "COM3" or "/dev/ttyS4"."""
    serial_library: Path | None = None
    """Instead of `serial_port`: the grabber's Camera Link library, such as `libclseremc.so`."""
    serial_index: int = 0
    """Which of that library's ports to use."""
    serial_baud: int = 9600
    serial_commands: tuple[str, ...] = ()
    """JAI settings, such as "TR=1"."""

    silence_s: float | None = None
    """How long to wait for a frame. By default three frame periods, and at least a second."""

    @property
    def frame_timeout_s(self) -> float:
        """The longest that the driver waits for a frame before it reports that none comes."""
        return self.silence_s or max(MISSING_FRAMES / (self.fps or _SLOWEST_FPS), 1.0)

    @property
    def uses_serial(self) -> bool:
        return bool(self.serial_port or self.serial_library)

    def __post_init__(self) -> None:
        for name in ("width", "height", "exposure_us", "fps", "serial_baud", "silence_s"):
            value = getattr(self, name)
            if value is not None and not 0 < value < math.inf:
                raise ValueError(f"{name} must be above zero, not {value}")
        if self.gain is not None and not math.isfinite(self.gain):
            raise ValueError(f"gain must be a number, not {self.gain}")
        for name in ("index", "serial_index"):
            if not 0 <= (index := getattr(self, name) or 0) < 2**31:
                raise ValueError(f"{name} counts from 0, so it cannot be {index}")
        if self.index is not None and self.serial_number is not None:
            raise ValueError("choose the device by serial_number or by index, not both")
        if self.trigger == SOFTWARE_TRIGGER and self.fps is None:
            raise ValueError('trigger = "Software" needs fps, the rate at which to send it')
        if self.trigger_selector is not None and self.trigger is None:
            raise ValueError("trigger_selector needs a trigger")
        if self.external_trigger and self.trigger == SOFTWARE_TRIGGER:
            raise ValueError('trigger = "Software" is not an external trigger')
        if self.fps is not None and self.fps * self.frame_timeout_s < 2:
            raise ValueError(f"at fps = {self.fps:g}, silence_s must be {2 / self.fps:g} or more")
        if self.serial_port and self.serial_library:
            raise ValueError("give serial_port or serial_library, not both")
        if self.serial_commands and not self.uses_serial:
            raise ValueError("serial_commands need a serial_port or a serial_library")
        for command in self.serial_commands:
            if not re.fullmatch(r"[A-Za-z0-9]+=[ -~]+", command):
                raise ValueError(f'a serial command looks like "TR=1", not {command!r}')
