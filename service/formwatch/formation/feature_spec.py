"""Everything that a sample's numbers depend on, besides the paper."""

import math
from dataclasses import dataclass, field
from typing import Literal, get_args

from formwatch_drivers.errors import ImageError
from formwatch_drivers.frame import Frame

Method = Literal["default", "paper"]
MdAxis = Literal["vertical", "horizontal"]

DEFAULT_WAVELET = "db4"
DEFAULT_LEVELS = 5
MAX_LEVELS = 10
# A standard deviation needs a few coefficients: four by four in the coarsest bands.
_MIN_COEFFICIENTS = 4


@dataclass(frozen=True, slots=True)
class Optics:
    """How the camera sees the web."""

    pixel_size_mm: float | None = None
    md_axis: MdAxis = "vertical"
    black_level: float = 0
    """What a pixel reads in the dark, in the frame's own counts."""

    def __post_init__(self) -> None:
        if self.pixel_size_mm is not None and not 1e-6 <= self.pixel_size_mm <= 1e3:
            raise ValueError(f"a pixel size of {self.pixel_size_mm} mm is out of range")
        if self.md_axis not in get_args(MdAxis):
            raise ValueError(f"md_axis must be vertical or horizontal, not {self.md_axis!r}")
        if not 0 <= self.black_level < 65535:
            raise ValueError(f"a black level of {self.black_level} is out of range")


@dataclass(frozen=True, slots=True)
class FeatureSpec:
    """How frames of one kind are turned into samples."""

    width: int
    height: int
    full_scale: int = 255
    lossy: bool = False
    optics: Optics = field(default_factory=Optics)
    method: Method = "default"
    wavelet: str = DEFAULT_WAVELET
    levels: int = DEFAULT_LEVELS

    def __post_init__(self) -> None:
        if not 1 <= self.levels <= MAX_LEVELS:
            raise ValueError(f"levels must be from 1 to {MAX_LEVELS}, not {self.levels}")
        if self.levels > max_levels(self.width, self.height):
            raise ValueError(
                f"a frame of {self.width}×{self.height} is too small for {self.levels} levels"
            )
        if not self.optics.black_level < self.full_scale <= 65535:
            raise ValueError(
                f"a black level of {self.optics.black_level:g} does not suit a full scale of "
                f"{self.full_scale}"
            )

    @property
    def n_bands(self) -> int:
        """Count the bands of a signature: three directions a level, and the approximation."""
        return 3 * self.levels + 1

    @property
    def black_share(self) -> float:
        """Give the black level as a share of full scale, which is the same in any bit depth."""
        return self.optics.black_level / self.full_scale

    def frame_mismatch(self, shape: tuple[int, ...], lossy: bool) -> str | None:
        """Say why a reference made by this spec cannot judge such a picture, if so."""
        if shape != (self.height, self.width):
            return (
                f"the frame size is {shape[1]}×{shape[0]}, but the reference's is "
                f"{self.width}×{self.height}"
            )
        if lossy and not self.lossy:
            return "JPEG compression removes fine texture, and the reference is lossless"
        return None

    def mismatch(self, other: "FeatureSpec") -> str | None:
        """Say why a reference made by this spec cannot judge the `other`'s samples, if so."""
        ours, theirs = self.optics.pixel_size_mm, other.optics.pixel_size_mm
        if reason := self.frame_mismatch((other.height, other.width), other.lossy):
            return reason
        if ours is not None and theirs is not None and not math.isclose(ours, theirs, rel_tol=0.01):
            return f"the pixel size is {theirs:g} mm, but the reference's is {ours:g} mm"
        if not math.isclose(self.black_share, other.black_share, abs_tol=0.002):
            return (
                f"the black level is {other.optics.black_level:g} of {other.full_scale}, but the "
                f"reference's is {self.optics.black_level:g} of {self.full_scale}"
            )
        if (other.method, other.wavelet, other.levels) != (self.method, self.wavelet, self.levels):
            return "the method, wavelet or levels differ from the reference's"
        return None


def spec_for(
    frame: Frame,
    optics: Optics,
    method: Method = "default",
    wavelet: str = DEFAULT_WAVELET,
    levels: int = DEFAULT_LEVELS,
) -> FeatureSpec:
    """Describe a frame, with fewer levels if it is too small for them."""
    height, width = frame.pixels.shape
    levels = max(min(levels, max_levels(width, height)), 1)
    try:
        return FeatureSpec(
            width, height, frame.full_scale, frame.lossy, optics, method, wavelet, levels
        )
    except ValueError as error:
        raise ImageError(str(error)) from error


def max_levels(width: int, height: int) -> int:
    """Give the deepest transform that a frame of this size can support."""
    return (max(min(width, height) - 1, 0) // (_MIN_COEFFICIENTS - 1)).bit_length() - 1
