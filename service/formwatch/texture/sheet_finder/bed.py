"""Finding the bed: the scanner's lid, a black mask or a light table.

A bed is a smooth region at the border of the picture. It either reaches round a sheet, or lies
beside paper with a sharp edge between them. The gradual changes of cloudy paper do neither.
"""

from collections.abc import Iterator

import cv2
import numpy as np

from formwatch.texture.sheet_finder.circles import faint_circle
from formwatch.texture.sheet_finder.preview import (
    Mask,
    Preview,
    grown,
    hull,
    regions,
    share,
    shrunk,
)
from formwatch.texture.sheet_finder.region import BLACK_SHARE, PAPER_TEXTURE, WHITE_LID, Region

# An edge is a step of this share of the light, and this many times the usual step.
_EDGE_SHARE, EDGE_TIMES = 0.012, 3.0
# A patch of this area can be a sheet whatever its shape. A smaller one must be a rectangle.
SHEET_MM2 = 600.0

_SMALLEST_SHEET_MM2 = 90.0
_LARGEST_BLOT_MM2 = 1500.0
_LARGEST_LABEL_MM2 = 3000.0
# In a small picture, a patch of this share is a sheet whatever its area.
_SHEET_SHARE = 0.2
# Scanners often show their own dark frame around the lid.
_FRAME_MM, _FRAME_SHARE = 6.0, 0.2
_LINE_MM = 4.0


def find_bed(preview: Preview) -> Mask:
    """Return the smooth part of the bed, which is empty if the picture is all paper."""
    best = np.zeros_like(preview.allowed)
    for smooth in _smooth_places(preview):
        bed, surrounds = _bed_among(preview, _across_lines(preview, smooth) & preview.allowed)
        if surrounds:
            return bed
        best = max(best, bed, key=np.count_nonzero)
    return best


def can_be_sheet(preview: Preview, piece: Mask) -> bool:
    """Return whether something on the bed is not a crumb, a sliver or the scanner's dark frame."""
    if not shrunk(np.pad(piece, 1), preview.pixels(2.5)).any():
        return False
    region = Region(preview, piece)
    is_frame = piece[[0, -1]].any() or piece[:, [0, -1]].any()
    return not region.is_black or (region.area_mm2 > _LARGEST_BLOT_MM2 and not is_frame)


def _smooth_places(preview: Preview) -> Iterator[Mask]:
    """Yield the places that are not on an edge, by one definition of an edge after another."""
    usual = preview.tile_medians(preview.steps, preview.allowed)
    roughest = float(np.quantile(usual, 0.97))
    # In a dim picture of eight bits, one grey level is not an edge.
    least = max(_EDGE_SHARE * preview.lightest, min(1.3 / 255, 0.05 * preview.lightest))
    limit, highest = (max(least, EDGE_TIMES * step) for step in (float(usual.min()), roughest))
    while limit < highest / 1.3:
        yield preview.steps <= limit
        limit = max(2 * limit, highest / 16)
    smooth = preview.steps <= highest
    yield smooth
    # A sheet with the shade of the bed may show only by its texture, or by an arc of shadow.
    if (circle := faint_circle(preview, SHEET_MM2)) is not None:
        yield smooth & ~circle
    if roughest > 2 * usual.min() and roughest > least / 4:
        rough = cv2.blur(np.minimum(preview.steps, roughest), (5, 5)) > (usual.min() + roughest) / 2
        yield ~shrunk(grown(rough, 2), 3)


def _across_lines(preview: Preview, smooth: Mask) -> Mask:
    """Join the smooth places that only a scanner's line parts, along a whole column or row."""
    joined = smooth.copy()
    for plane, grey in (joined, preview.grey), (joined.T, preview.grey.T):
        is_edge = np.count_nonzero(plane[::4], axis=0) < 0.1 * len(plane[::4])
        for first, last in np.flatnonzero(np.diff(np.pad(is_edge, 1))).reshape(-1, 2).tolist():
            if first > 1 and last < len(is_edge) - 1 and last - first <= preview.pixels(_LINE_MM):
                alike = np.isclose(grey[:, first - 2], grey[:, last + 1], rtol=0.04)
                alike &= plane[:, first - 2] & plane[:, last + 1]
                plane[alike, first - 1 : last + 1] = True
    return joined


def _bed_among(preview: Preview, smooth: Mask) -> tuple[Mask, bool]:
    """Return the smooth regions that are bed, and whether it is whole and reaches round a sheet."""
    border = ~shrunk(np.pad(hull(preview.allowed), 1), preview.pixels(_FRAME_MM))[1:-1, 1:-1]
    outer = [Region(preview, mask) for mask in regions(smooth, 6) if (mask & border).any()]
    # Where the limit is too low for the bed's noise, its smooth places form a lace.
    lace = [each for each in outer if share(shrunk(grown(each.mask, 1), 1), each.mask) < 0.9]
    outer = [each for each in outer if each not in lace]
    outer.sort(key=lambda region: -int(np.count_nonzero(region.mask & border)))
    bed, on_bed = np.zeros_like(smooth), np.zeros_like(smooth)
    for region in outer:
        is_sheet = share(region.mask, on_bed) > 0.3
        if is_sheet and not (bed.mean() < _FRAME_SHARE and region.is_white_lid):
            continue
        for sheet in _sheets_within(region):
            bed |= region.mask
            # Beyond the hull, the patch may go on into more bed. Only its colour could tell.
            enclosed = Region(preview, sheet.mask & hull(region.mask))
            on_bed |= sheet.mask if enclosed.has_colour(region.colour) else enclosed.mask
    lid = preview.colour(bed) if on_bed.any() else None
    others = [each for each in outer if max(share(each.mask, m) for m in (bed, on_bed)) < 0.1]
    for region in others:
        alike = [other.mask for other in others if other.has_colour(region.colour)]
        is_lid = lid is not None and region.has_colour(lid)
        if is_lid or _lies_beside_paper(region, [bed, *alike]):
            bed |= region.mask
    lace = [each for each in lace if each.area_mm2 > _SMALLEST_SHEET_MM2]
    missed = [each for each in lace if share(each.mask, on_bed) < 0.1]
    return bed, lid is not None and not any(each.has_colour(lid) for each in missed)


def _sheets_within(bed: Region) -> list[Region]:
    """Return the sheets that a region reaches round, wholly or in part."""
    preview = bed.preview
    whole_mm2 = preview.area_mm2(preview.allowed)
    min_pixels = min(_SMALLEST_SHEET_MM2, _SHEET_SHARE * whole_mm2) / preview.pixel_size_mm**2
    if np.count_nonzero(bed.mask) < min_pixels:
        return []
    rest = grown(shrunk(~bed.mask & preview.allowed, 3), 2)
    enclosed = rest & hull(bed.mask)
    if np.count_nonzero(enclosed) < min_pixels / 2:
        return []

    def is_sheet(patch: Region) -> bool:
        is_large = patch.area_mm2 > _SHEET_SHARE * whole_mm2
        if np.count_nonzero(patch.mask & enclosed) < max(min_pixels / 2, patch.mask.sum() / 20):
            return False
        if bed.has_flocs:  # The region may be paper itself, with a label, a blot or a hole.
            is_paper = not patch.is_black and (patch.has_flocs or patch.light < WHITE_LID)
            is_large = (
                is_large or patch.area_mm2 > _LARGEST_LABEL_MM2 or bed.light < patch.light / 3
            )
            return is_paper and is_large and _has_sharp_edge(bed, patch)
        # The sheet may have the bed's shade, or its edge may be out of focus.
        is_outlined = bed.area_mm2 > max(SHEET_MM2, whole_mm2 / 10) and patch.is_convex
        is_outlined = is_outlined and (patch.area_mm2 > SHEET_MM2 or is_large)
        if not (is_outlined or _has_sharp_edge(bed, patch)):
            return False
        if is_large or patch.area_mm2 > _LARGEST_BLOT_MM2 or patch.light > 2 * bed.light:
            return True
        is_paper = patch.light > BLACK_SHARE * bed.light or patch.texture > 3 * PAPER_TEXTURE
        return is_paper and (patch.area_mm2 > SHEET_MM2 or patch.is_rectangle)

    return list(filter(is_sheet, (Region(preview, mask) for mask in regions(rest, min_pixels))))


def _lies_beside_paper(region: Region, not_paper: list[Mask]) -> bool:
    """Return whether a region is a strip or a corner of bed."""
    preview, mask = region.preview, region.mask
    contacts = [np.count_nonzero(side) for side in (mask[0], mask[-1], mask[:, 0], mask[:, -1])]
    long_contact = max(min(mask.shape) / 3, 4 / preview.pixel_size_mm)
    if np.count_nonzero(contacts) < 2 and max(contacts) < long_contact:
        return False
    rest = ~np.logical_or.reduce(not_paper) & preview.allowed
    min_mm2 = min(SHEET_MM2, _SHEET_SHARE * preview.area_mm2(preview.allowed))
    pieces = regions(grown(shrunk(rest, 3), 2), min_mm2 / preview.pixel_size_mm**2)
    return any(_is_bed_of(region, Region(preview, piece)) for piece in pieces)


def _is_bed_of(region: Region, paper: Region) -> bool:
    """Return whether a region looks like bed, compared with the paper beside it."""
    if paper.is_black or region.has_flocs:
        return False
    is_smoother = paper.has_flocs and paper.texture > 3 * region.texture
    if is_smoother and region.area_mm2 > SHEET_MM2 and region.is_rectangle and paper.is_convex:
        return True
    is_lid = region.is_black or (region.is_white_lid and region.light > paper.light)
    return (is_lid or is_smoother) and _has_sharp_edge(region, paper)


def _has_sharp_edge(bed: Region, paper: Region) -> bool:
    """Return whether the light changes in one step between two regions, and not along a slope."""
    preview = bed.preview
    rim = paper.mask & grown(bed.mask, 2)
    if not rim.any():
        return False
    step = np.quantile(cv2.dilate(preview.steps, np.ones((5, 5), np.uint8))[rim], 0.25)
    difference = abs(paper.colour - bed.colour).max()
    # Beside a slope, the steps are as high as on it.
    beside = paper.mask & grown(bed.mask, 9) & ~grown(bed.mask, 5)
    usual = np.median(preview.steps[beside if beside.any() else paper.mask])
    is_distinct = difference > 0.02 * max(bed.light, paper.light)
    return bool(is_distinct and step > max(0.5 * difference, EDGE_TIMES * usual))
