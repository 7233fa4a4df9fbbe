"""One picture from a camera."""

from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

Pixels = NDArray[np.unsignedinteger[Any]]
Gamma = float | Literal["sRGB"]
"""How a file encodes light: a power law (1 is linear), or the sRGB curve of IEC 61966-2-1."""


@dataclass(frozen=True, slots=True)
class Frame:
    """A grey picture, linear in light. Its pixels never change, so it may be kept uncopied."""

    pixels: Pixels
    """Rows by columns, uint8 or uint16."""
    full_scale: int
    """The value of a saturated pixel: 255, or 1023 for ten bits in a uint16."""
    time_s: float = 0.0
    """When it was exposed, on a clock that never steps back. Only differences have meaning."""
    lossy: bool = False
    """Whether it has been through JPEG compression, which removes fine texture."""
    gamma: Gamma = 1.0
    """The encoding that was undone when the frame was read from a file."""
