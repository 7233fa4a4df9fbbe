"""One page of a file as a decoder returns it, with the tags that affect a measurement."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from formwatch_drivers.errors import ImageError
from formwatch_drivers.frame import Gamma, Pixels

MAX_PIXELS = 320_000_000
"""A3 at 1250 dpi, or A4 at 1800."""
CM_PER_INCH = 2.54

Dpi = tuple[float, float]
"""A resolution across and down."""


@dataclass(frozen=True, slots=True)
class Page:
    pixels: Pixels
    """Grey or RGB, with or without an alpha channel; not yet turned upright."""
    number: int | None = None
    """From 1 in a stack; None if the file has one page."""
    resolutions: Mapping[str, Dpi | None] = field(default_factory=dict)
    """Each resolution in the file, by the name of the place that holds it."""
    calibration_dpi: Dpi | None = None
    """The scale that a user set in ImageJ or an OME program."""
    exif: Mapping[str, Any] = field(default_factory=dict)
    """By tag name."""
    icc_profile: bytes | None = None
    gamma: Gamma | None = None
    full_scale: int | None = None
    """The value of white, if the file states one below the range of its pixel type."""
    bit_depth: int | None = None
    """The sensor's bits, if the file states them."""
    lossy: bool = False


def check_size(width: int, height: int) -> None:
    """Refuse an image from its header, before any pixel is decoded."""
    if width * height > MAX_PIXELS:
        raise ImageError(
            f"has {width}×{height} pixels; the limit is {MAX_PIXELS // 10**6} megapixels"
        )
    if min(width, height) < 1:
        raise ValueError("no pixels")


def tagged_dpi(across: float | None, down: float | None, unit: int | None) -> Dpi | None:
    """Convert the resolution tags of TIFF and Exif, whose unit is 2 (inch) or 3 (centimetre)."""
    factor = {None: 1, 2: 1, 3: CM_PER_INCH}.get(unit)
    if not factor or not across:
        return None
    return factor * float(across), factor * float(down or across)
