"""The patch of web that the camera sees. Inside the simulator the paper always runs downwards."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

Plane = NDArray[np.floating[Any]]
"""Kept in float32, for speed."""

NOMINAL_PIXEL_MM = 0.2
"""The paper is defined by what a camera with pixels of this size sees of it."""


@dataclass(frozen=True, slots=True)
class View:
    rows: int
    """Along MD."""
    columns: int
    """Along CD."""
    pixel_size_mm: float

    @property
    def width_mm(self) -> float:
        return self.columns * self.pixel_size_mm

    @property
    def area_m2(self) -> float:
        return self.rows * self.columns * self.pixel_size_mm**2 / 1e6


def frequencies(rows: int, columns: int) -> tuple[Plane, Plane]:
    """Return the MD and CD frequencies of `rfft2`, in cycles per pixel, ready to broadcast."""
    md, cd = np.fft.fftfreq(rows)[:, None], np.fft.rfftfreq(columns)[None, :]
    return md.astype(np.float32), cd.astype(np.float32)
