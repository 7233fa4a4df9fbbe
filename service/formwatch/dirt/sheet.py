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
from formwatch.dirt.geometry import Mask

PREVIEW_MM = 0.5

# An edge is a step of this share of the light, and so many times the roughest paper's own steps.
_LEAST_STEP = 0.02
_ROUGHNESS = 3.0
_TILE_MM = 15.0
# Anything smaller than both of these is a blot on a sheet, not a sheet on a bed.
_SHEET_MM2 = 1500.0
_SHEET_SHARE = 0.2
# A speck on the rim cuts a notch in the smooth region. Notches up to this wide are mended.
_NOTCH_MM = 6.0
_RIM_MM = 0.5


@dataclass(frozen=True, slots=True)
class Sheet:
    """Two maps the size of the preview."""

    inside: Mask
    bare: Mask
    """The part of the inside that is smooth, and so is not dirt."""


def find_sheet(preview: Shares, size_mm: float) -> Sheet:
    """Find the sheets in a preview whose pixels are `size_mm` wide. With no bed, all is sheet."""
    smooth = _smooth(preview, size_mm)
    _, labels, stats, _ = cv2.connectedComponentsWithStats(smooth.view(np.uint8), connectivity=4)
    areas = stats[:, cv2.CC_STAT_AREA]
    least = min(_SHEET_MM2 / size_mm**2, _SHEET_SHARE * smooth.size)
    regions = [labels == label for label in np.argsort(-areas) if label and areas[label] >= least]
    sheets = _choose(regions, preview)
    bare = np.logical_or.reduce(sheets) if sheets else np.ones_like(smooth)
    return Sheet(_inside(bare, size_mm), bare)


def _smooth(preview: Shares, size_mm: float) -> Mask:
    steps = cv2.morphologyEx(preview, cv2.MORPH_GRADIENT, np.ones((3, 3), np.uint8))
    steps = np.maximum.reduce(cv2.split(steps))
    tile = min(max(round(_TILE_MM / size_mm), 8), *steps.shape)
    rows, columns = (length // tile for length in steps.shape)
    tiles = steps[: rows * tile, : columns * tile].reshape(rows, tile, columns, tile)
    roughest = np.quantile(np.median(tiles[:, ::2, :, ::2], axis=(1, 3)), 0.97, method="lower")
    light = np.quantile(preview[::4, ::4], 0.9)
    return cast(Mask, steps <= max(_LEAST_STEP * light, _ROUGHNESS * roughest))


def _choose(regions: list[Mask], preview: Shares) -> list[Mask]:
    """Pick the sheets among large smooth regions, which come largest first."""
    if len(regions) < 2:
        return regions
    inner = [region for region in regions if not _reaches_round(region, regions)] or regions
    colours = [np.array(cv2.mean(preview, region.view(np.uint8))) for region in inner]
    lightest = max(colour.sum() for colour in colours)
    main = next(i for i, colour in enumerate(colours) if colour.sum() >= lightest / 3)
    return [
        region
        for region, colour in zip(inner, colours, strict=True)
        if region.sum() >= inner[main].sum() / 4
        and (not _border(region).any() or np.allclose(colour, colours[main], rtol=0.1))
    ]


def _reaches_round(region: Mask, regions: list[Mask]) -> bool:
    if not _border(region).any():
        return False
    outlines, _ = cv2.findContours(
        region.view(np.uint8), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE
    )
    hull = np.zeros(region.shape, np.uint8)
    cv2.fillConvexPoly(hull, cv2.convexHull(np.concatenate(outlines)), 1)
    return any(hull[other].mean() > 0.5 for other in regions if other is not region)


def _inside(bare: Mask, size_mm: float) -> Mask:
    """Take in the dirt: everything but what runs along the image's border or fills a corner."""
    count, labels = cv2.connectedComponents((~bare).view(np.uint8))
    is_bed = np.bincount(_border(labels), minlength=count) >= min(bare.shape) / 3
    is_bed[labels[[0, 0, -1, -1], [0, -1, 0, -1]]] = True
    is_bed[0] = False
    inside = (~is_bed[labels]).view(np.uint8)
    inside = cv2.morphologyEx(inside, cv2.MORPH_CLOSE, _disc(_NOTCH_MM / 2 / size_mm))
    return cast(Mask, cv2.erode(inside, _disc(_RIM_MM / size_mm)) > 0)


def _border(plane: NDArray[Any]) -> NDArray[Any]:
    return np.concatenate([plane[0], plane[-1], plane[:, 0], plane[:, -1]])


def _disc(radius: float) -> NDArray[Any]:
    side = 2 * min(max(round(radius), 1), 8) + 1
    return cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (side, side))
