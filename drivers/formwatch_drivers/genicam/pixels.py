"""Turning a buffer's bytes into pixels.

harvesters' own decoding leaves row padding in, truncates Mono10Packed and misreads Mono14p.
"""

import math
from dataclasses import dataclass
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from formwatch_drivers.errors import CameraError
from formwatch_drivers.frame import Pixels


@dataclass(frozen=True, slots=True)
class PixelFormat:
    bits: int
    stored_bits: int
    packing: Literal["none", "lsb", "gige"] = "none"
    """As "lsb", pixels are a stream of bits, lowest first; as "gige", two share three bytes."""

    @property
    def full_scale(self) -> int:
        return (1 << self.bits) - 1

    @property
    def group(self) -> int:
        """The fewest pixels that fill whole bytes."""
        return 8 // math.gcd(8, self.stored_bits)


FORMATS = {
    "Mono8": PixelFormat(8, 8),
    "Mono10": PixelFormat(10, 16),
    "Mono12": PixelFormat(12, 16),
    "Mono14": PixelFormat(14, 16),
    "Mono16": PixelFormat(16, 16),
    "Mono10p": PixelFormat(10, 10, "lsb"),
    "Mono12p": PixelFormat(12, 12, "lsb"),
    "Mono14p": PixelFormat(14, 14, "lsb"),
    "Mono10Packed": PixelFormat(10, 12, "gige"),
    "Mono12Packed": PixelFormat(12, 12, "gige"),
}


@dataclass(frozen=True, slots=True)
class Layout:
    """Where the pixels lie in a buffer."""

    format_name: str
    width: int
    height: int
    padding_bytes: int = 0
    offset_bytes: int = 0
    big_endian: bool = False

    def __post_init__(self) -> None:
        if self.format_name not in FORMATS:
            raise CameraError(
                f"the camera sends {self.format_name}, which formwatch does not read; "
                f"set pixel_format to one of {', '.join(FORMATS)}"
            )
        if self.width % self.format.group:
            # Producers disagree on whether such a row starts on a fresh byte.
            raise CameraError(
                f"{self.format_name} needs a width that is a multiple of {self.format.group}, "
                f"not {self.width}"
            )

    @property
    def format(self) -> PixelFormat:
        return FORMATS[self.format_name]

    @property
    def row_bytes(self) -> int:
        return self.width * self.format.stored_bits // 8

    @property
    def end_bytes(self) -> int:
        """How long a buffer must be. The last row need not be padded."""
        rows_bytes = self.height * (self.row_bytes + self.padding_bytes) - self.padding_bytes
        return self.offset_bytes + rows_bytes


def decode(raw: bytes, layout: Layout) -> Pixels:
    """Return the picture in a buffer. Where that takes no work, it is a view of the buffer."""
    form = layout.format
    strides = (layout.row_bytes + layout.padding_bytes, 1)
    rows: NDArray[np.uint8] = np.ndarray(
        (layout.height, layout.row_bytes), np.uint8, raw, layout.offset_bytes, strides
    )
    if form.stored_bits == 8:
        return rows
    if form.packing != "none":
        return _unpack(rows, layout)
    pixels = rows.view(">u2" if layout.big_endian else "<u2").astype(np.uint16, copy=False)
    if form.bits < 16 and pixels.max() > form.full_scale:
        raise CameraError(
            f"{layout.format_name} pixels are above {form.full_scale}: set the frame grabber to "
            "align them to the lowest bit, or set pixel_format to Mono16"
        )
    return pixels


def _unpack(rows: NDArray[np.uint8], layout: Layout) -> NDArray[np.uint16]:
    form = layout.format
    group_bytes = form.group * form.stored_bits // 8
    # One contiguous plane for each byte of a group, which NumPy can vectorise.
    planes = [rows[:, byte::group_bytes].astype(np.uint16) for byte in range(group_bytes)]
    pixels = np.empty((layout.height, layout.width), np.uint16)
    for place in range(form.group):
        if form.packing == "gige":
            low_bits = form.bits - 8
            low = (planes[1] >> 4 * place) & ((1 << low_bits) - 1)
            value = planes[2 * place] << low_bits | low
        else:
            first, shift = divmod(place * form.bits, 8)
            value = planes[first] >> shift
            for byte in range(1, (shift + form.bits + 7) // 8):
                value |= planes[first + byte] << (8 * byte - shift)
            value &= form.full_scale
        pixels[:, place :: form.group] = value
    return pixels
