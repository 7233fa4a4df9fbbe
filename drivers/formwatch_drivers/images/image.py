"""An image from a file, with what is known and what was assumed about its values."""

from dataclasses import dataclass
from typing import Any

import cv2
import numpy as np
from numpy.typing import DTypeLike, NDArray

from formwatch_drivers.frame import Frame, Gamma, Pixels
from formwatch_drivers.images.gamma import Origin, light_table

_STRIP_ROWS = 128


@dataclass(frozen=True, slots=True)
class Image:
    """One page of a file, turned upright."""

    pixels: Pixels
    """As stored: rows by columns (grey) or rows by columns by 3 (RGB); uint8 or uint16."""
    full_scale: int
    """The stored value of a saturated pixel."""
    dpi: float | None = None
    """None if the file states no resolution that can be trusted; see `dpi_problem`."""
    lossy: bool = False
    gamma: Gamma = 1.0
    gamma_source: Origin = "assumed"
    opaque: NDArray[np.bool_] | None = None
    """False where the image is transparent. None if no part of it is."""
    page: int | None = None
    """From 1 in a stack; None if the file has one page."""
    dpi_problem: str | None = None
    """Why `dpi` is None, worded to follow the file's name."""
    bit_depth: int | None = None
    """The sensor's bits. None means as many as `full_scale` has."""
    bit_depth_source: Origin = "file"

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> NDArray[Any]:
        return np.array(self.pixels, dtype, copy=copy)

    @property
    def bits(self) -> int:
        """The sensor's bit depth."""
        return self.bit_depth or self.full_scale.bit_length()

    @property
    def pixel_size_mm(self) -> float | None:
        return 25.4 / self.dpi if self.dpi else None

    def light_table(self) -> NDArray[np.float32]:
        """Return the share of full light for every value that the pixel type can hold."""
        return light_table(self.gamma, self.full_scale, 256**self.pixels.itemsize)

    def assumptions(self) -> dict[str, Any]:
        """Return how the values were understood, for the record of a result."""
        return {
            "gamma": self.gamma,
            "gamma_source": self.gamma_source,
            "bit_depth": self.bits,
            "bit_depth_source": self.bit_depth_source,
        }

    def to_frame(self) -> Frame:
        """Convert to grey and to light: the sensor's own counts if linear, otherwise 16 bits."""
        full_scale = 2**self.bits - 1 if self.gamma == 1 else 65535
        if self.gamma == 1 and self.full_scale.bit_length() == self.bits:
            full_scale = self.full_scale
        dtype: Any = np.uint8 if full_scale <= 255 else np.uint16
        step, remainder = divmod(self.full_scale, full_scale)
        if self.gamma == 1 and not remainder:
            grey = _grey(self.pixels // step if step > 1 else self.pixels).astype(dtype, copy=False)
            return Frame(np.ascontiguousarray(grey), full_scale, lossy=self.lossy)
        table = np.rint(self.light_table() * full_scale).astype(dtype)
        grey = np.empty((len(self.pixels), self.pixels.shape[1]), dtype)
        for top in range(0, len(grey), _STRIP_ROWS):  # A strip stays in the processor's cache.
            rows = slice(top, top + _STRIP_ROWS)
            grey[rows] = _grey(cv2.LUT(self.pixels[rows], table))
        return Frame(grey, full_scale, lossy=self.lossy, gamma=self.gamma)


def _grey(pixels: NDArray[Any]) -> Pixels:
    return np.asarray(cv2.cvtColor(pixels, cv2.COLOR_RGB2GRAY)) if pixels.ndim == 3 else pixels
