"""One speck of dirt."""

from copy import copy
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from formwatch.dirt.features import particle_features
from formwatch.dirt.geometry import Mask
from formwatch_drivers.frame import Pixels

MARGIN = 4
"""Pixels of paper that a particle's crop keeps on each side, where the image has them."""


@dataclass(frozen=True, eq=False)
class Particle:
    """A particle with its own copy of the pixels around it, so that it outlives the image."""

    left: int
    top: int
    """Where the crop begins in the image."""
    mask: Mask
    pixels: Pixels
    """The crop, grey or RGB, as high and wide as the mask."""
    full_scale: int
    pixel_size_mm: float
    paper: tuple[float, ...]
    """The paper that it was judged against: a share of full scale for each channel."""
    x: float
    y: float
    """Its centroid in the image, in pixels from the centre of the top left one."""
    area_mm2: float
    contrast: float
    """How far it typically differs from the paper: 0 is not at all, 1 is black."""
    black_area_mm2: float
    """The area of black that would take away as much light."""
    type: str | None = None

    @cached_property
    def features(self) -> dict[str, float | None]:
        """The 19 features, by the names in `FEATURE_NAMES`."""
        return particle_features(self.mask, self.pixels, self.full_scale, self.pixel_size_mm)

    def named(self, name: str) -> "Particle":
        """Give a copy with this type, which need not measure its features again."""
        twin = copy(self)
        object.__setattr__(twin, "type", name)
        return twin

    def record(self) -> dict[str, Any]:
        """Give every figure, ready for JSON."""
        return {
            "x": self.x,
            "y": self.y,
            "area_mm2": self.area_mm2,
            "type": self.type,
            "contrast": self.contrast,
            "black_area_mm2": self.black_area_mm2,
        } | self.features
