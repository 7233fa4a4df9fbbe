"""The sheets in a picture, with their outlines and their punch holes."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from formwatch.texture.sheet_finder.bed import EDGE_TIMES, SHEET_MM2, can_be_sheet, find_bed
from formwatch.texture.sheet_finder.preview import (
    PREVIEW_MM,
    Colour,
    Mask,
    Preview,
    contours,
    grown,
    hull,
    regions,
    resized,
    share,
    shrunk,
)

_MAX_PREVIEW_PIXELS = 1_000_000
_MIN_PREVIEW_SIDE = 12
_SMALLEST_PIECE_MM2 = 60.0
# Dirt makes a step of this share of the paper's light, or more.
_DIRT_STEP = 0.02
_SAME_SHADE = 0.1
_CORNERS = [0, 0, -1, -1], [0, -1, 0, -1]
_CROSS = cv2.getStructuringElement(cv2.MORPH_CROSS, (3, 3))
_PUNCH_DIAMETERS_MM = 3.5, 10.0
# With no bed in view, a dark disc is a hole only if it keeps less than this share of the light.
_BLACK_HOLE = 0.06


@dataclass(frozen=True, slots=True)
class Hole:
    """An opening through which the bed shows. Its centre is in the picture's pixels."""

    x: float
    y: float
    diameter_mm: float


@dataclass(frozen=True, eq=False)
class Sheet:
    """One sheet. Its maps are small, and are stretched over the whole picture."""

    inside: Mask
    """The paper and its dirt, without the holes."""
    bare: Mask
    """The part of the inside that is smooth paper."""
    outline: NDArray[np.float64]
    """A polygon: x and y in the picture's pixels, from its top left corner."""
    holes: tuple[Hole, ...]
    area_mm2: float
    map_pixel_mm: float

    @property
    def box(self) -> tuple[int, int, int, int]:
        """Left, top, width and height, in the picture's pixels."""
        first, last = self.outline.min(axis=0).round(), self.outline.max(axis=0).round()
        return int(first[0]), int(first[1]), int(last[0] - first[0]), int(last[1] - first[1])

    def mask(self, shape: tuple[int, ...], margin_mm: float = 0.0) -> Mask:
        """Return the inside as a map of the whole picture, with a margin to the bed and holes."""
        return resized(shrunk(self.inside, math.ceil(margin_mm / self.map_pixel_mm)), shape)


@dataclass(frozen=True, slots=True)
class SheetLayout:
    """The sheets of a picture, largest first."""

    sheets: tuple[Sheet, ...]
    background: tuple[float, ...] | None
    """The bed's light in each channel. None if the picture is all paper."""


def preview_side(shape: tuple[int, ...], pixel_size_mm: float) -> int:
    """Return how many of a picture's pixels make the side of one preview pixel."""
    side = min(round(PREVIEW_MM / pixel_size_mm), min(shape[:2]) // _MIN_PREVIEW_SIDE)
    side = max(side, math.ceil(math.sqrt(shape[0] * shape[1] / _MAX_PREVIEW_PIXELS)))
    return min(side, *shape[:2])


def find_sheets(
    pixels: NDArray[Any],
    pixel_size_mm: float,
    to_light: NDArray[Any] | None = None,
    allowed: Mask | None = None,
) -> SheetLayout:
    """Find every sheet in a grey or RGB picture. With no bed in view, the picture is one sheet.

    `to_light` is a table from pixel value to light, from 0 to 1. Without it, floats are light and
    integers are linear over their type's range. `allowed` is a map of any size, False where the
    picture is not to be looked at. No sheet is returned only if it allows nothing.
    """
    side = preview_side(pixels.shape, pixel_size_mm)
    rows, columns = (length // side for length in pixels.shape[:2])
    # A whole factor lets OpenCV average quickly. Less than one preview pixel is cut off.
    small: NDArray[Any] = cv2.resize(
        pixels[: rows * side, : columns * side], (columns, rows), interpolation=cv2.INTER_AREA
    )
    if to_light is not None:
        small = to_light.take(small, mode="clip")
    elif small.dtype.kind != "f":
        small = small / np.iinfo(small.dtype).max
    light = small.astype(np.float32).reshape(rows, columns, -1)
    allowed = resized(np.ones((1, 1), np.bool_) if allowed is None else allowed, light.shape)
    return find_in_preview(Preview(light, side * pixel_size_mm, allowed), pixels.shape)


def find_in_preview(preview: Preview, shape: tuple[int, ...]) -> SheetLayout:
    """Find every sheet in the preview of a picture of this shape."""
    if not preview.allowed.any():
        return SheetLayout((), None)
    bed = find_bed(preview)
    # Next to the smooth bed lie one pixel of bed and one that is only partly paper.
    paper = shrunk(~bed, 2)
    pieces = regions(grown(shrunk(paper, 2), 2), _SMALLEST_PIECE_MM2 / preview.pixel_size_mm**2)
    pieces = [piece for piece in pieces if (piece & preview.allowed).any()]
    pieces = [piece for piece in pieces if can_be_sheet(preview, piece)] or pieces[:1]
    lid = preview.colour(bed) if bed.any() and pieces else None
    sheets = [
        _sheet(preview, inside, bare, lid, shape)
        for piece in ([np.ones_like(bed)] if lid is None else pieces)
        for inside, bare in _split_by_shade(preview, piece)
    ]
    sheets.sort(key=lambda sheet: -sheet.area_mm2)
    return SheetLayout(tuple(sheets), None if lid is None else tuple(lid.tolist()))


def _split_by_shade(preview: Preview, piece: Mask) -> Iterator[tuple[Mask, Mask]]:
    """Yield the inside and the bare paper of each sheet in a piece, where sheets may touch."""
    visible = piece & preview.allowed
    roughest = np.quantile(preview.tile_medians(preview.steps, visible), 0.97)
    limit = max(_DIRT_STEP * preview.colour(visible).max(), EDGE_TIMES * roughest)
    smooth = regions(visible & (preview.steps <= limit), 9) or [visible]
    groups: list[tuple[Colour, Mask]] = []
    for region in smooth:
        colour = preview.colour(region)
        alike = [bare for shade, bare in groups if np.allclose(colour, shade, rtol=_SAME_SHADE)]
        if alike and shrunk(region, 1).any():
            alike[0] |= region
        elif not groups or (
            preview.area_mm2(region) > SHEET_MM2
            and all(share(region, hull(bare)) < 0.9 for _, bare in groups)
        ):
            groups.append((colour, region))
    taken = np.zeros_like(piece)
    for shade, bare in reversed(groups):
        # The hull takes in dirt at the rim. An excluded region may hide a corner of the sheet.
        hidden = piece & ~preview.allowed & grown(bare, 2)
        at_corners = np.isclose(preview.light[_CORNERS], shade, rtol=_SAME_SHADE).all(axis=1)
        hidden[_CORNERS] |= at_corners & (piece & grown(bare, preview.pixels(5)))[_CORNERS]
        inside = (
            cv2.dilate(hull(bare | hidden).view(np.uint8), _CROSS).view(np.bool_) & piece & ~taken
        )
        for _, other in groups:
            if other is not bare:
                inside &= ~grown(other, 2)
        taken |= inside
        if (bare & inside).any():
            yield inside, bare & inside


def _sheet(
    preview: Preview, inside: Mask, bare: Mask, lid: Colour | None, shape: tuple[int, ...]
) -> Sheet:
    # Doubling the map puts its contour on the edges of its pixels, not through their centres.
    doubled = resized(inside, (2 * len(inside), 2 * inside.shape[1]))
    contour = (max(contours(doubled), key=cv2.contourArea) + 1) // 2
    corners = cv2.approxPolyDP(contour, 0.9, closed=True).reshape(-1, 2)
    side = min(shape[0] // len(inside), shape[1] // inside.shape[1])
    outline = np.where(corners == inside.shape[::-1], shape[1::-1], corners * float(side))
    holes = []
    for opening, diameter_mm in _holes(preview, inside, bare, lid):
        x, y = (np.argwhere(opening).mean(axis=0)[::-1] + 0.5) * side
        holes.append(Hole(float(x), float(y), diameter_mm))
        inside = inside & ~opening
    inside = inside & preview.allowed
    area_mm2 = preview.area_mm2(inside)
    return Sheet(inside, bare & inside, outline, tuple(holes), area_mm2, preview.pixel_size_mm)


def _holes(
    preview: Preview, inside: Mask, bare: Mask, lid: Colour | None
) -> Iterator[tuple[Mask, float]]:
    """Yield each punch hole, and each larger opening with the bed's colour, with its diameter."""
    size_mm, (smallest, largest) = preview.pixel_size_mm, _PUNCH_DIAMETERS_MM
    marks = np.zeros(inside.shape, np.uint8)
    for contour in contours(shrunk(inside, 2) & ~bare & preview.allowed):
        if len(contour) > 4 and cv2.contourArea(contour) * size_mm**2 > smallest**2 / 2:
            cv2.drawContours(marks, [contour], 0, 1, cv2.FILLED)
    if not marks.any():
        return
    # An opening removes lines and specks that touch a hole.
    disc = cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (preview.pixels(smallest) | 1,) * 2)
    paper = preview.colour(bare)
    for mark in regions(cv2.morphologyEx(marks, cv2.MORPH_OPEN, disc).view(np.bool_), 9):
        core = shrunk(mark, 2)
        if not core.any():
            continue
        # The mark includes the edge, which reaches about 1.5 pixels beyond the hole.
        across = 2 * math.sqrt(np.count_nonzero(mark) / math.pi)
        diameter_mm, colour = (across - 3) * size_mm, preview.colour(core)
        _, radius = cv2.minEnclosingCircle(contours(mark)[0])
        is_punched = smallest <= diameter_mm <= largest and across > 0.88 * (2 * radius + 1)
        if lid is None:
            is_black = colour.max() < min(_BLACK_HOLE * paper.min(), 1.3 * colour.min() + 0.003)
            is_hole = is_punched and (is_black or (colour > paper).all())
        else:
            is_lid = abs(colour - lid).max() < 0.05 * max(lid.max(), paper.max())
            is_lighter = (np.minimum(colour, lid) > paper).all()  # The rim shades a white lid.
            is_distinct = not np.allclose(lid, paper, rtol=_SAME_SHADE)
            is_hole = (is_punched and (is_lid or is_lighter)) or (
                is_lid and is_distinct and diameter_mm > largest
            )
        if is_hole:
            yield mark, diameter_mm
