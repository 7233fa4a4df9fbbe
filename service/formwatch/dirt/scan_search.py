"""Preparing each sheet of a scan for the search: its paper, its limits and what is not dirt."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property

import cv2
import numpy as np

from formwatch.dirt.background import DARKEST_PAPER, block_side, blocks_of_paper, paper_behind
from formwatch.dirt.blobs import UncountableError
from formwatch.dirt.contrast import OUTSIDE, Levels, Picture, Shares, extended
from formwatch.dirt.features import LUMA
from formwatch.dirt.geometry import Mask
from formwatch.dirt.scanner_lines import find_lines
from formwatch.dirt.segment import Search, cell_side, exclude
from formwatch.dirt.settings import CountSettings
from formwatch.dirt.threshold import Thresholds, kittler, safe_thresholds
from formwatch.dirt.wire_mark import HEADROOM, find_waves, wire_mark
from formwatch.texture.sheet_finder import Preview, Sheet, find_in_preview, preview_side
from formwatch.texture.sheet_finder.preview import grown
from formwatch.texture.sheet_finder.region import Region

NOTHING_LEFT = "the excluded or transparent regions leave nothing of the sheet to inspect"

_SAMPLES = 200_000
_SATURATED_LIGHT, _OVEREXPOSED_SHARE = 0.995, 0.25


@dataclass(frozen=True, eq=False)
class SheetSearch:
    """One sheet, ready to be searched once."""

    sheet: Sheet
    search: Search
    inspected_m2: float
    wire_mark_percent: float | None = None
    """The rms depth of the periodic mark that was divided out."""
    overexposed: bool = False
    may_be_lid: bool = False
    """No edge is in view, and the surface is as white and smooth as a scanner's lid."""


@dataclass(frozen=True, eq=False)
class Scan:
    """A scanned picture, and the settings that it is counted with."""

    picture: Picture
    opaque: Mask | None
    settings: CountSettings

    def searches(self) -> Iterator[SheetSearch]:
        """Yield a search for each sheet, largest first."""
        if self.settings.method == "paper":
            yield self._as_published()
            return
        layout = find_in_preview(self._preview, self.picture.pixels.shape)
        for sheet in layout.sheets:
            search, paper = self._against_the_paper(sheet), Region(self._preview, sheet.bare)
            # Any one saturated channel still leaves the contrast in the others.
            light = self._preview.light[::4, ::4][sheet.bare[::4, ::4]]
            saturated = np.count_nonzero(light.min(axis=1) > _SATURATED_LIGHT)
            yield replace(
                search,
                overexposed=bool(saturated > _OVEREXPOSED_SHARE * len(light)),
                may_be_lid=layout.background is None and paper.is_white_lid,
            )

    @cached_property
    def _side(self) -> int:
        return preview_side(self.picture.pixels.shape, self.picture.pixel_size_mm)

    @cached_property
    def _visible(self) -> Mask:
        """The preview pixels in which nothing is transparent."""
        rows, columns = (length // self._side for length in self.picture.pixels.shape[:2])
        if self.opaque is None:
            return np.ones((rows, columns), np.bool_)
        bands = self.opaque[: rows * self._side].reshape(rows, self._side, -1).all(axis=1)
        return np.logical_and.reduceat(bands, np.arange(columns) * self._side, axis=1)

    @cached_property
    def _preview(self) -> Preview:
        allowed = self._visible.astype(np.uint8)
        exclude(allowed, self._side, self.settings)
        size_mm = self._side * self.picture.pixel_size_mm
        return Preview(self.picture.shrink(self._side), size_mm, allowed.view(np.bool_))

    def _against_the_paper(self, sheet: Sheet) -> SheetSearch:
        """Map the sheet's shading, take out its wire mark and lines, and set its thresholds."""
        picture, settings = self.picture, self.settings
        paper, cell = self._paper(sheet), cell_side(picture, settings)
        left, top, width, height = sheet.box
        box = np.s_[top // cell : (top + height) // cell, left // cell : (left + width) // cell]
        # The preview covers an excluded region too widely. The cells follow it more closely.
        inside = sheet.inside | (grown(sheet.inside, 1) & self._visible & ~self._preview.allowed)

        def contrast(picture: Picture, paper: Shares) -> Levels:
            levels = picture.contrast(paper, cell, range(box[0].start, box[0].stop))
            self._leave_out(levels, inside, cell)
            return levels

        levels, depth = contrast(picture, paper), None
        if len(waves := find_waves(levels[box])):
            mark = np.ones(levels.shape, np.float32)
            mark[box] = wire_mark(contrast(picture, HEADROOM * paper)[box], waves)
            picture = replace(picture, wire_mark=mark)
            depth = 100 * float(cv2.meanStdDev(mark, mask=levels)[1].item())
            levels = contrast(picture, paper)
        lines = find_lines(levels, box, cell, picture.pixel_size_mm, settings.min_contrast)
        cells = np.count_nonzero(levels[box[0]])
        for line in lines:
            line.bridge(levels, cell=cell)
            plane = levels if line.vertical else levels.T
            cells -= np.count_nonzero(plane[:, line.start // cell : line.stop // cell])
        if cells <= 0:
            raise UncountableError(NOTHING_LEFT)
        thresholds = safe_thresholds(
            np.ascontiguousarray(levels[box]), settings.min_contrast, _SAMPLES
        )
        search = Search(picture, settings, paper, cell, levels, thresholds, tuple(lines))
        return SheetSearch(sheet, search, int(cells) / levels.size * self._area_m2, depth)

    def _paper(self, sheet: Sheet) -> Shares:
        """Return the light of the sheet's bare paper, block by block."""
        if not sheet.bare.any():
            raise UncountableError(NOTHING_LEFT)
        block = max(block_side(self.picture), self._side)
        height, width = self.picture.pixels.shape[:2]
        blocks = blocks_of_paper(self._preview.light, sheet.bare, (height // block, width // block))
        paper = paper_behind(extended(blocks, 2))[2:-2, 2:-2]
        if paper.max() <= DARKEST_PAPER:
            raise UncountableError("the image is too dark for dirt to show")
        return paper

    def _as_published(self) -> SheetSearch:
        """Take one threshold for the whole grey image, as in section 3.1 of Strokina et al."""
        picture, grey, allowed = self.picture, self.picture.pixels, self._preview.allowed
        if picture.channels == 3:
            grey = np.asarray(cv2.cvtColor(grey, cv2.COLOR_RGB2GRAY), grey.dtype)
        paper = np.maximum(np.median(self._preview.light, (0, 1), keepdims=True), DARKEST_PAPER)
        one_grey = (
            (paper @ np.array(LUMA, np.float32))[..., None] if picture.channels == 3 else paper
        )
        levels = replace(picture, pixels=grey).contrast(one_grey, 1)
        self._leave_out(levels, self._visible, 1)
        histogram = cv2.calcHist([levels], [0], None, [256], [0, 256]).ravel().astype(np.int64)
        histogram[OUTSIDE] = 0
        level = max(kittler(histogram), OUTSIDE + 2)
        search = Search(picture, self.settings, paper, 1, levels, Thresholds(level, level, level))
        corners = np.array([(0, 0), (0, 1), (1, 1), (1, 0)], float) * grey.shape[::-1]
        area_m2 = search.inspected_m2
        whole = Sheet(allowed, allowed, corners, (), 1e6 * area_m2, self._preview.pixel_size_mm)
        return SheetSearch(whole, search, area_m2)

    def _leave_out(self, levels: Levels, inside: Mask, cell: int) -> None:
        """Mark as `OUTSIDE` what is excluded, or not `inside`, which is a map like the preview."""
        rows, columns = (
            np.minimum((np.arange(cells) * cell + cell // 2) // self._side, places - 1)
            for cells, places in zip(levels.shape, inside.shape, strict=True)
        )
        starts = np.searchsorted(rows, np.arange(len(inside) + 1))
        # A band at a time needs no second large map.
        for row in np.flatnonzero(~inside.all(axis=1)):
            levels[starts[row] : starts[row + 1]] *= inside[row].view(np.uint8).take(columns)
        exclude(levels, cell, self.settings)

    @property
    def _area_m2(self) -> float:
        height, width = self.picture.pixels.shape[:2]
        return float(height * width * self.picture.pixel_size_mm**2 / 1e6)
