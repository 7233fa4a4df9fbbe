"""One speck of dirt."""

from collections.abc import Sequence
from copy import copy
from dataclasses import dataclass, replace
from functools import cache, cached_property
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from formwatch.dirt.features import particle_features
from formwatch.dirt.geometry import Mask
from formwatch_drivers.frame import Gamma, Pixels
from formwatch_drivers.images.gamma import light_table

MARGIN = 4
"""Pixels of paper that a particle's crop keeps on each side, where the image has them."""

_STORED = np.linspace(0, 1, 1024)


@dataclass(frozen=True, eq=False)
class Particle:
    """A particle with its own copy of the pixels around it, so that it outlives the image."""

    left: int
    top: int
    """Where the crop begins in the image."""
    mask: Mask
    pixels: Pixels
    """The crop, grey or RGB and as stored, as high and wide as the mask."""
    full_scale: int
    pixel_size_mm: float
    paper: tuple[float, ...]
    """The paper that it was judged against: each channel as stored, over full scale."""
    x: float
    y: float
    """Its centroid in the image, in pixels from the centre of the top left one."""
    area_mm2: float
    contrast: float
    """How far it typically differs from the paper: 0 is not at all, 1 is black."""
    black_area_mm2: float
    """The area of black that would take away as much light."""
    type: str | None = None
    gamma: Gamma = 1.0
    """How `pixels` and `paper` encode light."""

    @cached_property
    def features(self) -> dict[str, float | None]:
        """The 19 features, by the names in `FEATURE_NAMES`."""
        return particle_features(self.mask, self.pixels, self.full_scale, self.pixel_size_mm)

    def named(self, name: str) -> "Particle":
        """Return a copy with this type, which need not measure its features again."""
        twin = copy(self)
        object.__setattr__(twin, "type", name)
        return twin

    def with_gamma(self, gamma: Gamma) -> "Particle":
        """Return the particle as a scanner with another encoding would have stored it."""
        if gamma == self.gamma:
            return self
        light = light_table(self.gamma, self.full_scale, 65536)
        stored = np.interp(light[self.pixels], _curve(gamma), _STORED)
        paper = encoded(np.interp(self.paper, _STORED, _curve(self.gamma)).tolist(), gamma)
        pixels = np.rint(65535 * stored).astype(np.uint16)
        return replace(self, pixels=pixels, full_scale=65535, paper=paper, gamma=gamma)

    def place(self) -> dict[str, list[Any]]:
        """Return the `box` (left, top, width, height), and the `outline` through its rim pixels."""
        mask, corner = self.mask.view(np.uint8), (self.left, self.top)
        left, top, width, height = cv2.boundingRect(mask)
        rings, _ = cv2.findContours(mask, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE, offset=corner)
        outline = cv2.approxPolyDP(max(rings, key=len), min(width, height) / 16, closed=True)
        return {
            "box": [self.left + left, self.top + top, width, height],
            "outline": outline.reshape(-1, 2).tolist(),
        }

    def record(self) -> dict[str, Any]:
        """Return every figure, ready for JSON."""
        return {
            "x": self.x,
            "y": self.y,
            "area_mm2": self.area_mm2,
            "type": self.type,
            "contrast": self.contrast,
            "black_area_mm2": self.black_area_mm2,
        } | self.features


def encoded(light: Sequence[float], gamma: Gamma) -> tuple[float, ...]:
    """Return the stored values, over full scale, that stand for these shares of full light."""
    return tuple(np.interp(light, _curve(gamma), _STORED).tolist())


@cache
def _curve(gamma: Gamma) -> NDArray[np.float64]:
    return light_table(gamma, len(_STORED) - 1, len(_STORED)).astype(np.float64)
