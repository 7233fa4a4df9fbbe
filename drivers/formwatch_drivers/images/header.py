"""What a file says about itself."""

from dataclasses import dataclass
from mmap import mmap

Content = bytes | mmap

CM_PER_INCH = 2.54


@dataclass(frozen=True, slots=True)
class PlainPixels:
    """Where a file holds its pixels just as an array would."""

    offset: int
    shape: tuple[int, ...]
    dtype: str
    size: int


@dataclass(frozen=True, slots=True)
class Header:
    width: int
    height: int
    dpi: tuple[float, float] | None = None
    """Across and down."""
    lossy: bool = False
    inverted: bool = False
    """Whether the decoder will hand over a negative."""
    sideways: bool = False
    """Whether a TIFF is stored with its rows and columns exchanged."""
    full_scale: int | None = None
    """The value of white, if the file states an unusual one."""
    plain: PlainPixels | None = None
    noisy_part: slice | None = None
    """Bytes that we have no use for, and that the decoder may complain of on standard error."""
