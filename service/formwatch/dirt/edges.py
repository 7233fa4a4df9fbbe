"""Edges in a small preview of a scan, judged against the paper's own roughness."""

from dataclasses import dataclass
from typing import Any, cast

import cv2
import numpy as np
from numpy.typing import NDArray

from formwatch.dirt.contrast import Shares
from formwatch.dirt.geometry import Mask, fit_circle

_TILE_MM = 15.0
# An edge is a step of this share of the light, and so many times the roughest paper's own steps.
_SHARP_SHARE, _SHARP_TIMES = 0.02, 3.0
_FAINT_SHARE, _FAINT_TIMES = 0.008, 2.2
_ROUNDNESS = 0.03
_MIN_ARC_DEGREES = 110


@dataclass(frozen=True, slots=True)
class _Steps:
    """The range of light around each place, and what is typical of the extreme tiles."""

    heights: NDArray[np.float32]
    calmest: float
    roughest: float
    lightest: float


def sharp_edges(preview: Shares, size_mm: float) -> Mask:
    """Mark the outlines of sheets and of dirt in a preview whose pixels are `size_mm` wide."""
    steps = _steps(preview, size_mm)
    return steps.heights > max(_SHARP_SHARE * steps.lightest, _SHARP_TIMES * steps.roughest)


def faint_circle(preview: Shares, size_mm: float, least_area: float) -> Mask | None:
    """Complete the outline of a round sheet on a bed of much the same colour.

    It may show as an arc of shadow, or only as a disc that is rougher than the bed.
    """
    steps = _steps(cast(Shares, cv2.pyrDown(preview)), 2 * size_mm)
    # The outline of a disc lies outside the sheet by the reach of a step; that of an arc, about it.
    for usual, outward in (steps.roughest, 0.0), (steps.calmest, 1.5):
        marked = steps.heights > max(_FAINT_SHARE * steps.lightest, _FAINT_TIMES * usual)
        outline = _longest_outline(marked)
        if not outline.any():
            continue
        arc = fit_circle(outline)
        radius = 2 * (arc.radius - outward)
        is_round = arc.spread < _ROUNDNESS and arc.degrees >= _MIN_ARC_DEGREES
        if is_round and np.pi * radius**2 >= least_area:
            rows, columns = np.ogrid[: len(preview), : preview.shape[1]]
            return abs(np.hypot(columns - 2 * arc.x, rows - 2 * arc.y) - radius) < 1.5
    return None


def _steps(preview: Shares, size_mm: float) -> _Steps:
    ranges = cv2.morphologyEx(preview, cv2.MORPH_GRADIENT, np.ones((3, 3), np.uint8))
    heights = np.maximum.reduce(cv2.split(ranges))
    tile = min(max(round(_TILE_MM / size_mm), 8), *heights.shape)
    rows, columns = (length // tile for length in heights.shape)

    def by_tile(plane: NDArray[Any]) -> NDArray[Any]:
        tiles = plane[: rows * tile, : columns * tile].reshape(rows, tile, columns, tile)
        return np.asarray(np.median(tiles[:, ::2, :, ::2], axis=(1, 3))).ravel()

    rough, light = by_tile(heights), by_tile(np.atleast_3d(preview)[..., 0])
    # The lightest tile speaks for a sheet too small to reach the quantile.
    roughest = max(np.quantile(rough, 0.97, method="lower"), rough[light.argmax()])
    return _Steps(heights, rough.min(), roughest, light.max())


def _longest_outline(marked: Mask) -> Mask:
    """Draw the outer outline of the widest patch, except where the image's border cuts it."""
    outlines, _ = cv2.findContours(marked.view(np.uint8), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_NONE)
    drawn = np.zeros(marked.shape, np.uint8)
    if outlines:
        cv2.drawContours(
            drawn, [max(outlines, key=lambda each: sum(cv2.boundingRect(each)[2:]))], 0, 1
        )
    drawn[[0, -1]] = drawn[:, [0, -1]] = 0
    return drawn > 0
