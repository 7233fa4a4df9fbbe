"""Telling the sheet from the scanner bed, whether the bed is darker, lighter or only outlined.

A small preview is cut into smooth regions at its sharp edges. A region that reaches round another
is the bed; the largest of the rest, and any like it, are sheets.
"""

from dataclasses import dataclass
from typing import Any, cast

import cv2
import numpy as np
from numpy.typing import NDArray

from formwatch.dirt.contrast import Shares
from formwatch.dirt.edges import faint_circle, sharp_edges
from formwatch.dirt.geometry import Mask

Labels = NDArray[np.int32]

PREVIEW_MM = 0.5

# A region smaller than both of these is a blot on a sheet, not a sheet on a bed. One far darker
# than its surroundings must reach the first.
_SHEET_MM2 = 1500.0
_SHEET_SHARE = 0.2
# One far lighter than its surroundings need only reach this.
_LIGHT_SHEET_MM2 = 100.0
_MAX_REGIONS = 24
_ALIKE = 0.1
_CORNERS = [0, 0, -1, -1], [0, -1, 0, -1]
# A speck near the rim cuts a notch in the smooth region. Notches this deep are mended.
_NOTCH_MM = 4.0


@dataclass(frozen=True, slots=True)
class Sheet:
    """Two maps the size of the preview."""

    inside: Mask
    bare: Mask
    """The part of the inside that is smooth, and so is not dirt, and is not excluded."""


def find_sheet(preview: Shares, size_mm: float, allowed: Mask) -> Sheet:
    """Find the sheets in a preview whose pixels are `size_mm` wide. With no bed, all is sheet."""
    edges = sharp_edges(preview, size_mm)
    least = _least_area(preview, size_mm)
    sheet = _within(edges, preview, size_mm, allowed)
    if sheet.inside.mean() > 0.9 and (circle := faint_circle(preview, size_mm, least)) is not None:
        return _within(edges | circle, preview, size_mm, allowed)
    return sheet


def _within(edges: Mask, preview: Shares, size_mm: float, allowed: Mask) -> Sheet:
    _, labels, stats, _ = cv2.connectedComponentsWithStats((~edges).view(np.uint8), connectivity=4)
    areas, least = stats[:, cv2.CC_STAT_AREA], _least_area(preview, size_mm)
    regions: list[_Region] = []
    for label in 1 + np.argsort(-areas[1:])[:_MAX_REGIONS]:
        if areas[label] < min(least, _LIGHT_SHEET_MM2 / size_mm**2):
            break
        mask = labels == label
        region = _Region(mask, areas[label], np.array(cv2.mean(preview, mask.view(np.uint8))))
        lightness = region.light / (regions[0].light + 1e-6) if regions else 1.0
        needed = _SHEET_MM2 / size_mm**2 if lightness < 0.4 else least if lightness < 2 else 0
        if region.area >= needed and allowed[mask].any():
            regions.append(region)
    bare = np.logical_or.reduce(_choose(regions)) if regions else np.ones_like(edges)
    return Sheet(_inside(bare, preview, size_mm), bare & allowed)


def _least_area(preview: Shares, size_mm: float) -> float:
    return min(_SHEET_MM2 / size_mm**2, _SHEET_SHARE * preview[..., 0].size)


@dataclass(frozen=True, eq=False)
class _Region:
    mask: Mask
    area: int
    colour: NDArray[np.float64]

    @property
    def light(self) -> float:
        return float(self.colour.sum())

    @property
    def is_island(self) -> bool:
        return not any(side.any() for side in _sides(self.mask))

    def reaches_round(self, regions: list["_Region"]) -> bool:
        others = [other for other in regions if other is not self]
        if self.is_island or not others:
            return False
        hull = _hulls(self.mask)
        return any(hull[other.mask].mean() > 0.5 for other in others)


def _choose(regions: list[_Region]) -> list[Mask]:
    """Pick the sheets among smooth regions, which come largest first."""
    inner = [region for region in regions if not region.reaches_round(regions)] or regions
    lightest = max(region.light for region in inner)
    main = next(region for region in inner if region.light >= lightest / 3)
    return [
        region.mask
        for region in inner
        if region.area >= main.area / 4
        and (region.is_island or np.allclose(region.colour, main.colour, rtol=_ALIKE))
    ]


def _inside(bare: Mask, preview: Shares, size_mm: float) -> Mask:
    """Take in the dirt: everything but what runs along the image's border or fills a corner."""
    count, labels = cast(tuple[int, Labels], cv2.connectedComponents((~bare).view(np.uint8)))
    along = np.max([np.bincount(side, minlength=count) for side in _sides(labels)], axis=0)
    is_bed = along >= max(min(bare.shape) / 3, _NOTCH_MM / size_mm)
    paper = cv2.mean(preview, bare.view(np.uint8))[: preview.shape[2]]
    unlike = ~np.isclose(preview[_CORNERS], paper, rtol=_ALIKE).all(axis=1)
    is_bed[labels[_CORNERS][unlike]] = True
    is_bed[0] = False
    inside = ~is_bed[labels]
    side = 2 * min(round(_NOTCH_MM / size_mm), 10) + 1
    near = cv2.dilate(inside.view(np.uint8), np.ones((side, side), np.uint8))
    return cast(Mask, np.logical_and(_hulls(inside), near))


def _hulls(mask: Mask) -> NDArray[np.uint8]:
    hulls = np.zeros(mask.shape, np.uint8)
    outlines, _ = cv2.findContours(mask.view(np.uint8), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
    for outline in outlines:
        cv2.fillConvexPoly(hulls, cv2.convexHull(outline), 1)
    return hulls


def _sides(plane: NDArray[Any]) -> list[NDArray[Any]]:
    return [plane[0], plane[-1], plane[:, 0], plane[:, -1]]
