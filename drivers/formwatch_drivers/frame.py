"""One picture from a camera."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

Pixels = NDArray[np.unsignedinteger[Any]]


@dataclass(frozen=True, slots=True)
class Frame:
    """A grey picture. Nobody writes to its pixels again, so it may be kept without a copy."""

    pixels: Pixels
    """Rows by columns, uint8 or uint16."""
    full_scale: int
    """The value of a saturated pixel: 255, or 1023 for ten bits in a uint16."""
    time_s: float = 0.0
    """When it was exposed, on a clock that never steps back. Only differences have meaning."""
    lossy: bool = False
    """Whether it has been through JPEG compression, which removes fine texture."""
