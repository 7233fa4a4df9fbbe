"""How a camera sees the web, and which parts of the machine can mark it."""

from dataclasses import dataclass
from typing import Literal

MdAxis = Literal["vertical", "horizontal"]
Region = tuple[int, int, int, int]
"""x, y, width and height, in pixels."""

WIRE_MARK_BELOW_MM = 1.6


@dataclass(frozen=True, slots=True)
class CameraGeometry:
    pixel_size_mm: float | None = None
    md_axis: MdAxis = "vertical"
    """The direction in the picture along which the paper runs."""
    black_level: float = 0
    """What a pixel reads in the dark, in the frame's own counts."""
    cd_position_mm: float = 0
    """The position across the web of the picture's first pixel."""
    region: Region | None = None
    """The part of the picture that is judged. By default, all of it."""
    wire_mark_below_mm: float = WIRE_MARK_BELOW_MM
    """Shorter wavelengths are wire mark, not formation."""


@dataclass(frozen=True, slots=True)
class MachineElement:
    """A roll, given by its diameter, or a pump or screen, given by its frequency."""

    diameter_m: float | None = None
    frequency_hz: float | None = None

    def __post_init__(self) -> None:
        given = [size for size in (self.diameter_m, self.frequency_hz) if size is not None]
        if len(given) != 1 or given[0] <= 0:
            raise ValueError("give either diameter_m or frequency_hz, above 0")
