"""Everything that a sample's numbers depend on, besides the paper."""

import math
from dataclasses import dataclass, field, replace
from typing import Literal, get_args

from formwatch.core.geometry import WIRE_MARK_BELOW_MM
from formwatch.core.geometry import MdAxis as MdAxis
from formwatch.formation.file_settings import FileSettings
from formwatch.texture.indices import (
    DEFAULT_LEVELS,
    DEFAULT_WIRE_LEVELS,
    count_levels,
    count_wire_levels,
    min_levels,
)
from formwatch_drivers.errors import ImageError
from formwatch_drivers.frame import Frame, Gamma

Method = Literal["default", "paper"]

DEFAULT_WAVELET = "db4"
MAX_LEVELS = 10
# A standard deviation needs a few coefficients: four by four in the coarsest bands.
_MIN_COEFFICIENTS = 4
# A side of a frame, as a multiple of the reference's. The largest clouds grow with the frame.
_SIDE_RATIOS = (0.5, 1.5)


@dataclass(frozen=True, slots=True)
class Optics:
    """How the camera sees the web."""

    pixel_size_mm: float | None = None
    md_axis: MdAxis = "vertical"
    black_level: float = 0
    """What a pixel reads in the dark, in the frame's own counts."""
    wire_mark_below_mm: float = WIRE_MARK_BELOW_MM
    """Shorter wavelengths are wire mark, not formation."""

    def __post_init__(self) -> None:
        if self.pixel_size_mm is not None and not 1e-6 <= self.pixel_size_mm <= 1e3:
            raise ValueError(f"a pixel size of {self.pixel_size_mm} mm is out of range")
        if self.md_axis not in get_args(MdAxis):
            raise ValueError(f"md_axis must be vertical or horizontal, not {self.md_axis!r}")
        if not 0 <= self.black_level < 65535:
            raise ValueError(f"a black level of {self.black_level} is out of range")
        if not 0 <= self.wire_mark_below_mm <= 4:
            raise ValueError(
                f"wire_mark_below_mm must be from 0 to 4, not {self.wire_mark_below_mm:g}: "
                "longer wavelengths are flocs"
            )


@dataclass(frozen=True, slots=True)
class FeatureSpec:
    """How frames of one kind are turned into samples.

    Models and history rows store it as JSON. The default of each field that format 1 did not have
    is what format 1 assumed.
    """

    width: int
    height: int
    full_scale: int = 255
    lossy: bool = False
    optics: Optics = field(default_factory=Optics)
    method: Method = "default"
    wavelet: str = DEFAULT_WAVELET
    levels: int = DEFAULT_LEVELS
    wire_levels: int = DEFAULT_WIRE_LEVELS
    """How many of the finest levels are wire mark. They raise no formation alarm."""
    gamma: Gamma = 1.0
    """The encoding that was undone to get the light. It is a record, and is never compared."""
    files: FileSettings | None = None
    """How the reference's image files were read. None for a camera, and in format 1."""

    def __post_init__(self) -> None:
        if not 1 <= self.levels <= MAX_LEVELS:
            raise ValueError(f"levels must be from 1 to {MAX_LEVELS}, not {self.levels}")
        if self.levels > max_levels(self.width, self.height):
            raise ValueError(
                f"a frame of {self.width}×{self.height} is too small for {self.levels} levels"
            )
        if not 0 <= self.wire_levels <= MAX_LEVELS:
            raise ValueError(f"wire_levels must be from 0 to {MAX_LEVELS}, not {self.wire_levels}")
        if self.gamma != "sRGB" and not 0.1 <= self.gamma <= 10:
            raise ValueError(f"a gamma of {self.gamma} is out of range")
        if not self.optics.black_level < self.full_scale <= 65535:
            raise ValueError(
                f"a black level of {self.optics.black_level:g} does not suit a full scale of "
                f"{self.full_scale}"
            )

    @property
    def n_bands(self) -> int:
        """The number of bands in a signature: three directions a level, and the approximation."""
        return 3 * self.levels + 1

    @property
    def black_share(self) -> float:
        """The black level as a share of full scale, which is the same in any bit depth."""
        return self.optics.black_level / self.full_scale

    def for_frame(self, frame: Frame, optics: Optics) -> "FeatureSpec":
        """Return the spec with which a reference of this spec measures the frame."""
        spec = spec_for(frame, optics, self.method, self.wavelet, self.levels)
        return replace(spec, wire_levels=self.wire_levels)

    def area_share(self, shape: tuple[int, ...]) -> float:
        """Return a picture's area as a share of this spec's, at most 1. Less area is more noise."""
        return min(shape[0] * shape[1] / (self.width * self.height), 1.0)

    def frame_mismatch(
        self, shape: tuple[int, ...], lossy: bool, pixel_size_mm: float | None = None
    ) -> str | None:
        """Return why a reference of this spec cannot judge such a picture, or None if it can.

        Another frame size is accepted only if the pixel size is known to be the same.
        """
        ours, (height, width) = self.optics.pixel_size_mm, shape
        if ours and pixel_size_mm and not math.isclose(ours, pixel_size_mm, rel_tol=0.01):
            return f"the pixel size is {pixel_size_mm:g} mm, but the reference's is {ours:g} mm"
        low, high = _SIDE_RATIOS if ours and pixel_size_mm else (1, 1)
        is_near = low <= width / self.width <= high and low <= height / self.height <= high
        if not is_near or max_levels(width, height) < self.levels:
            return (
                f"the frame size is {width}×{height}, but the reference's is "
                f"{self.width}×{self.height}"
            )
        if lossy and not self.lossy:
            return "JPEG compression removes fine texture, and the reference is lossless"
        return None

    def mismatch(self, other: "FeatureSpec") -> str | None:
        """Return why a reference of this spec cannot judge `other`'s samples, or None if it can."""
        shape = other.height, other.width
        if reason := self.frame_mismatch(shape, other.lossy, other.optics.pixel_size_mm):
            return reason
        if not math.isclose(self.black_share, other.black_share, abs_tol=0.002):
            return (
                f"the black level is {other.optics.black_level:g} of {other.full_scale}, but the "
                f"reference's is {self.optics.black_level:g} of {self.full_scale}"
            )
        if len({(s.method, s.wavelet, s.levels, s.wire_levels) for s in (self, other)}) > 1:
            return "the method, wavelet or levels differ from the reference's"
        return None


def spec_for(
    frame: Frame,
    optics: Optics,
    method: Method = "default",
    wavelet: str = DEFAULT_WAVELET,
    levels: int | None = None,
) -> FeatureSpec:
    """Return the spec for a frame. By default, the levels follow from the pixel size.

    A frame that is too small for them gets fewer levels.
    """
    height, width = frame.pixels.shape
    wanted = levels or count_levels(optics.pixel_size_mm)
    levels = max(min(wanted, max_levels(width, height), MAX_LEVELS), 1)
    wire_levels = count_wire_levels(optics.pixel_size_mm, optics.wire_mark_below_mm)
    transform = method, wavelet, levels, min(wire_levels, levels), frame.gamma
    try:
        return FeatureSpec(width, height, frame.full_scale, frame.lossy, optics, *transform)
    except ValueError as error:
        raise ImageError(str(error)) from error


def spec_for_signature(
    n_bands: int, pixel_size_mm: float | None, wire_mark_below_mm: float = WIRE_MARK_BELOW_MM
) -> FeatureSpec:
    """Return a spec for signatures whose frames are not at hand. Its frame size is nominal."""
    levels, remainder = divmod(n_bands - 1, 3)
    if remainder or not 1 <= levels <= MAX_LEVELS:
        raise ValueError(f"a signature has 3·levels + 1 values, such as 16, not {n_bands}")
    optics = Optics(pixel_size_mm, wire_mark_below_mm=wire_mark_below_mm)
    if pixel_size_mm and levels < (needed := min_levels(pixel_size_mm, wire_mark_below_mm)):
        raise ValueError(
            f"{levels} levels of {pixel_size_mm:g} mm pixels do not reach flocs of 8 mm: a "
            f"signature needs at least {3 * needed + 1} values; check pixel_size_mm"
        )
    wire_levels = min(count_wire_levels(pixel_size_mm, wire_mark_below_mm), levels)
    return FeatureSpec(
        24 << levels, 18 << levels, optics=optics, levels=levels, wire_levels=wire_levels
    )


def max_levels(width: int, height: int) -> int:
    """Return the deepest transform that a frame of this size can support."""
    return (max(min(width, height) - 1, 0) // (_MIN_COEFFICIENTS - 1)).bit_length() - 1
