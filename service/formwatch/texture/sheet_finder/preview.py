"""A small copy of a picture, in light, with the measures that tell paper from its background."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, cast

import cv2
import numpy as np
from numpy.typing import NDArray

Mask = NDArray[np.bool_]
Light = NDArray[np.float32]
Colour = NDArray[np.float64]

PREVIEW_MM = 0.5

_TILE_MM = 15.0
_MAX_REGIONS = 64


@dataclass(frozen=True, eq=False)
class Preview:
    """Light from 0 to 1, as rows by columns by channels, and the places that may be looked at."""

    light: Light
    pixel_size_mm: float
    allowed: Mask

    @cached_property
    def steps(self) -> Light:
        """The morphological gradient: the range of light in each 3×3 square, in any channel."""
        ranges = cv2.morphologyEx(self.light, cv2.MORPH_GRADIENT, np.ones((3, 3), np.uint8))
        return cast(Light, np.maximum.reduce(cv2.split(ranges)))

    @cached_property
    def grey(self) -> Light:
        channels = self.light.shape[2]
        return cast(Light, cv2.transform(self.light, np.full((1, channels), 1 / channels)))

    @cached_property
    def lightest(self) -> float:
        return float(self.tile_medians(self.grey, self.allowed).max())

    @cached_property
    def _flocs(self) -> Light:
        """Variation over 1 to 4 mm, where paper has formation and pixel noise has averaged out."""
        fine = cv2.blur(self.grey, (3, 3))
        return cast(Light, cv2.absdiff(fine, cv2.blur(fine, (7, 7))))

    def pixels(self, length_mm: float) -> int:
        """Convert a length to preview pixels. The pixels of a tiny picture count as 0.25 mm."""
        return max(round(length_mm / max(self.pixel_size_mm, PREVIEW_MM / 2)), 1)

    def area_mm2(self, mask: Mask) -> float:
        return int(np.count_nonzero(mask)) * self.pixel_size_mm**2

    def colour(self, mask: Mask) -> Colour:
        """Return the median light of each channel under a mask that is not empty."""
        return np.median(self.light.reshape(mask.size, -1)[_sample(mask)], axis=0).astype(float)

    def texture(self, mask: Mask) -> float:
        """Return the coefficient of variation of the flocs under a mask, away from its rim."""
        core = shrunk(mask, 4)
        if not core.any():
            return 0.0
        places = _sample(core)
        spread, level = (np.median(plane.ravel()[places]) for plane in (self._flocs, self.grey))
        return float(1.48 * spread / (level + 1e-6))

    def tile_medians(self, plane: Light, mask: Mask) -> Light:
        """Return the median under a mask, then that of each 15 mm tile that lies under it."""
        tile = min(max(round(_TILE_MM / self.pixel_size_mm), 8), *mask.shape)
        rows, columns = (length // tile for length in mask.shape)
        step = max(tile // 8, 1)

        def by_tile(values: NDArray[Any]) -> NDArray[Any]:
            tiles = values[: rows * tile, : columns * tile].reshape(rows, tile, columns, tile)
            return tiles[:, ::step, :, ::step].swapaxes(1, 2).reshape(rows * columns, -1)

        tiles = np.sort(by_tile(plane)[by_tile(mask).all(axis=1)])
        return np.append(np.median(plane.ravel()[_sample(mask)]), tiles[:, tiles.shape[1] // 2])


def regions(mask: Mask, min_pixels: float) -> list[Mask]:
    """Return the connected regions of a mask that are large enough, largest first."""
    count, labels = cv2.connectedComponents(mask.view(np.uint8), connectivity=4)
    areas = cv2.calcHist([labels.astype(np.float32)], [0], None, [count], [0, count]).ravel()[1:]
    largest = np.argsort(-areas)[:_MAX_REGIONS].tolist()
    return [labels == label + 1 for label in largest if areas[label] >= min_pixels]


def contours(mask: Mask) -> list[NDArray[Any]]:
    """Return the outer contour of each region of a mask."""
    return list(
        cv2.findContours(mask.view(np.uint8), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0]
    )


def hull(mask: Mask) -> Mask:
    """Return the filled convex hull of a mask that is not empty."""
    filled = np.zeros(mask.shape, np.uint8)
    cv2.fillConvexPoly(filled, cv2.convexHull(np.concatenate(contours(mask))), 1)
    return filled.view(np.bool_)


def grown(mask: Mask, pixels: int) -> Mask:
    square = np.ones((2 * pixels + 1,) * 2, np.uint8)
    return cv2.dilate(mask.view(np.uint8), square).view(np.bool_)


def shrunk(mask: Mask, pixels: int) -> Mask:
    """Erode a mask, except from the border of the picture."""
    square = np.ones((2 * pixels + 1,) * 2, np.uint8)
    return cv2.erode(mask.view(np.uint8), square).view(np.bool_)


def resized(mask: Mask, shape: tuple[int, ...]) -> Mask:
    """Stretch a mask to another shape, by the nearest neighbour."""
    size = shape[1], shape[0]
    stretched = cv2.resize(mask.astype(np.uint8), size, interpolation=cv2.INTER_NEAREST_EXACT)
    return stretched.view(np.bool_)


def share(mask: Mask, within: Mask) -> float:
    """Return the share of a mask that lies within another."""
    return int(np.count_nonzero(mask & within)) / max(int(np.count_nonzero(mask)), 1)


def _sample(mask: Mask) -> NDArray[np.intp]:
    """Return the flat indices of a few thousand places under a mask."""
    step = int(np.count_nonzero(mask)) // 2000 | 1
    places = np.flatnonzero(mask.ravel()[::step]) * step
    return places if len(places) else np.flatnonzero(mask)
