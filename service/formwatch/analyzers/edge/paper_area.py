"""Finding the part of a picture that is running paper. In all arrays, rows follow MD.

Paper has flocs, and they change from frame to frame. Bare wire, a saturated or dark area and a
part of the machine have no such change, whatever their brightness.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.floating[Any]]
Mask = NDArray[np.bool_]

_CELL_MM = 3.0
_MIN_CELL_PX = 4
_QUIET_CELL_PX = 8
"""A cell of this side averages out the sensor's noise, also on paper of low contrast."""
_MIN_CELLS = 16
_NEIGHBOURHOOD = (3, 5)
"""The cells, along CD and MD, over which the flocs' change is averaged."""
_MARGIN = np.ones((9, 7), np.uint8)
"""Covers the half neighbourhood that the averaging hides, and one or two cells more."""
_PAPER_QUANTILES = (0.8, 0.95)
_MIN_PAPER_ACTIVITY = 0.003
_NOT_PAPER_SHARE = 0.3
_MAX_NOT_PAPER_ACTIVITY = 0.006
_MIN_OBJECT_CELLS = 8
_NEARLY_SATURATED = 0.85
_BORDER_CELLS = 5
_MIN_BORDER_STEP = 0.2
_MIN_EDGE_STEP = 0.1


@dataclass(frozen=True, slots=True)
class CellPicture:
    """A frame reduced to cells of about floc size. Light is a share of full scale."""

    cell_px: int
    shape: tuple[int, int]
    light: Floats
    column_light: Floats
    """For each column of pixels."""


@dataclass(frozen=True, slots=True)
class PaperArea:
    """A rectangle of pixels that holds only paper. It is empty if there is no room for one."""

    top: int
    left: int
    bottom: int
    right: int
    edges_px: tuple[float, ...] = ()
    """The columns at which the web ends, from none to two."""


def reduce_to_cells(
    pixels: NDArray[Any], full_scale: int, black_level: float, pixel_size_mm: float, turned: bool
) -> CellPicture:
    """Average a frame over cells. `turned` states that MD is horizontal in `pixels`."""
    cell = max(round(_CELL_MM / pixel_size_mm), _QUIET_CELL_PX)
    cell = max(_MIN_CELL_PX, min(cell, min(pixels.shape) // _MIN_CELLS))
    if turned:
        pixels = cv2.transpose(pixels)
    rows, columns = pixels.shape[0] // cell, pixels.shape[1] // cell
    total_type = np.min_scalar_type(cell * np.iinfo(pixels.dtype).max)
    strips = pixels[: rows * cell].reshape(rows, cell, -1).sum(axis=1, dtype=total_type)
    by_strip = (strips.astype(np.float32) / cell - black_level) / full_scale
    light = np.add.reduceat(by_strip[:, : columns * cell], np.arange(columns) * cell, axis=1) / cell
    return CellPicture(cell, (len(pixels), pixels.shape[1]), light, by_strip.mean(axis=0))


def find_paper(pictures: Sequence[CellPicture]) -> PaperArea | None:
    """Return the paper's area in consecutive frames, or None if they show no running paper."""
    light = np.array([picture.light for picture in pictures])
    if min(light.shape[1:]) < 2 * _BORDER_CELLS:
        return None
    activity, paper_activity = _floc_activity(light)
    if paper_activity is None:
        return None
    still = activity < min(_NOT_PAPER_SHARE * paper_activity, _MAX_NOT_PAPER_ACTIVITY)
    mean_light = light.mean(axis=0)
    not_paper = _objects_at_border(still, mean_light)

    cell, (height, width) = pictures[0].cell_px, pictures[0].shape
    profile = np.log(np.maximum(np.median([each.column_light for each in pictures], axis=0), 0.01))
    low = _edge_from_side(not_paper, mean_light, profile, cell)
    high = _edge_from_side(not_paper[:, ::-1], mean_light[:, ::-1], profile[::-1], cell)
    edges = () if low is None else (low,), () if high is None else (width - high,)
    top, left, bottom, right = (cell * index for index in _clear_rectangle(not_paper))
    # The pixels after the last whole cell belong to that cell.
    bottom = height if height - bottom < cell else bottom
    right = width if width - right < cell else right
    left = max([left, *(round(edge) + cell for edge in edges[0])])
    right = min([right, *(round(edge) - cell for edge in edges[1])])
    return PaperArea(top, left, bottom, right, (*edges[0], *edges[1]))


def _floc_activity(light: Floats) -> tuple[Floats, float | None]:
    """Return how much the flocs change around each cell, and how much they do on the paper."""
    # The diagonal Haar detail is blind to the lamp's profile, streaks, barring and wire strands.
    detail = np.diff(np.diff(light, axis=1), axis=2) / 2
    # In a dark area, noise relative to the local light would look like flocs.
    floor = 0.3 * light.mean(axis=1, keepdims=True).max(axis=2, keepdims=True)
    detail /= np.maximum(light[:, 1:, 1:], np.maximum(floor, 0.01))
    changes = np.array(
        [cv2.blur(change, _NEIGHBOURHOOD) for change in abs(np.diff(detail, axis=0))]
    )
    # A hole raises the change in one or two pairs of frames, but not the minimum of all pairs.
    ranked = np.sort(changes.min(axis=0), axis=None)
    levels = (float(ranked[int(share * len(ranked))]) for share in _PAPER_QUANTILES)
    activity = cv2.copyMakeBorder(changes.mean(axis=0), 0, 1, 0, 1, cv2.BORDER_REPLICATE)
    return activity, next((level for level in levels if level > _MIN_PAPER_ACTIVITY), None)


def _objects_at_border(still: Mask, light: Floats) -> Mask:
    """Return the areas without flocs that reach in from outside, with a margin around them."""
    objects = np.zeros_like(still)
    if still.sum() < _MIN_OBJECT_CELLS:
        return objects
    count, labels, boxes, _ = cv2.connectedComponentsWithStats(still.astype(np.uint8))
    for label in range(1, count):
        left, top, width, height, area = boxes[label]
        at_side = left == 0 or left + width == still.shape[1]
        # What is surrounded by paper is fouling. What has paper on both sides is a streak.
        at_one_end = (top == 0) != (top + height == still.shape[0])
        if area < _MIN_OBJECT_CELLS or not (at_side or at_one_end):
            continue
        inside = labels == label
        widened = cv2.dilate(inside.astype(np.uint8), _MARGIN)
        around = cv2.dilate(widened, np.ones((3, 3), np.uint8)) > widened
        # Overexposed paper has no flocs either, but the paper next to it is nearly saturated.
        if around.any() and np.median(light[around]) < _NEARLY_SATURATED:
            objects |= widened > 0
    return objects


def _edge_from_side(not_paper: Mask, light: Floats, log_light: Floats, cell: int) -> float | None:
    """Return the distance in pixels from the first column to the web's edge, if it is in view."""
    covered = np.asarray(not_paper.all(axis=0))
    cells = int(np.argmin(covered))
    border = min(_BORDER_CELLS, len(covered) // 6)
    if not cells and covered[: border + 1].any():
        return None
    start = max(0, cells - _BORDER_CELLS) * cell
    profile = log_light[start : max(cells + 1, border) * cell]
    reach = max(1, cell // 4)
    means = np.convolve(profile, np.full(reach, 1 / reach), "valid")
    steps = means[2 * reach :] - means[: -2 * reach]
    if not len(steps) or abs(steps).max() < (_MIN_EDGE_STEP if cells else _MIN_BORDER_STEP):
        return (cells - 1.5) * cell if cells else None
    first = int(abs(steps).argmax())
    outside, inside = means[first], means[first + 2 * reach]
    if not cells:
        # A strip that is too narrow to show its lack of flocs must differ in light from the rest
        # of the picture, right up to the border and all along MD. Otherwise this is the side
        # of a streak, or a smudge.
        usual = np.median(log_light)
        reaches_border = ((means[: first + 1] - inside) / (outside - inside)).min() > 0.5
        by_row = np.sign(outside - inside) * (
            light[:, 0] - light[:, (first + 3 * reach) // cell + 1]
        )
        is_even = np.quantile(by_row, 0.1) > 0.5 * np.median(by_row)
        if not (reaches_border and is_even) or abs(outside - usual) < abs(inside - usual):
            return None
    transition = np.exp(profile[first : first + 3 * reach] - inside) - 1
    return start + first + float((transition / np.expm1(outside - inside)).clip(0, 1).sum())


def _clear_rectangle(not_paper: Mask) -> tuple[int, int, int, int]:
    """Return the top, left, bottom and right that remain when the most covered sides are cut."""
    top, bottom = 0, len(not_paper)
    partly_clear = np.flatnonzero(~not_paper.all(axis=0))
    if not len(partly_clear):
        return 0, 0, 0, 0
    left, right = int(partly_clear[0]), int(partly_clear[-1]) + 1
    while (rest := not_paper[top:bottom, left:right]).any():
        side = np.argmax([line.mean() for line in (rest[0], rest[:, 0], rest[-1], rest[:, -1])])
        top, left = top + int(side == 0), left + int(side == 1)
        bottom, right = bottom - int(side == 2), right - int(side == 3)
    return top, left, bottom, right
