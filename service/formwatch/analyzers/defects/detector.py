"""Deciding which marks are defects of the paper.

The paper moves, so a defect is at its place in one frame only. A mark that the frame before or
after also shows there is on the window, or is a streak or the edge of the web.
"""

import math
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from formwatch.analyzers.base import MeasuredFrame
from formwatch.analyzers.defects import marks as m
from formwatch.analyzers.defects.background import BackgroundEstimator, median
from formwatch.analyzers.defects.marks import Marks, Workspace, find_marks
from formwatch.analyzers.defects.settings import MIN_PIXELS, DefectSettings
from formwatch_drivers.frame import Frame
from formwatch_drivers.jit import read_only

Flags = NDArray[np.bool_]

# In standard deviations of the paper. Flocs reach further to the dark side than to the light, and
# further still with large pixels, which hide the fine part of the deviation.
# Light falls exponentially with grammage, so the light limit is taken in optical density.
_LIGHT_DEVIATIONS = 5.2, 6.5
_PIXEL_SIZES_MM, _DARK_DEVIATIONS = (0.2, 0.5), (7.0, 9.5)
_MAX_DARK_LIMIT = 0.85
_AREA_TOLERANCE = 0.75  # A defect of exactly the smallest size may measure a little less.
# From one frame to the next, a defect's pixels change by these shares of its own contrast, and of
# the least contrast that is looked for.
_MIN_CHANGE_SHARE, _MIN_CHANGE = 0.65, 0.55
_MAX_RING_COMPACTNESS = 0.55
_DROPLET_MEMORY_S = 1.0
_MAX_DROPLETS = 32
_MAX_DROPLET_CONTRAST = 0.7
_MAX_ELONGATION = 5.0
_CLIPPED = 0.97
_TRAVEL_TOLERANCE = 0.15
_MAX_PAIRS = 250_000
_EDGE_ROUGHNESS_MM = 1.5
_EDGE_GAIN_RANGE = 1.3
_NO_MARKS, _NO_FLAGS = np.empty((0, m.N_COLUMNS)), np.empty(0, np.bool_)


@dataclass(slots=True)
class Inspection:
    """One frame, and the defects that it shows."""

    frame: Frame
    origin: tuple[int, int]
    black: float
    min_contrast: float
    """The least contrast at which a light mark was looked for."""
    marks: Marks = field(default_factory=lambda: _NO_MARKS)
    is_hole: Flags = field(default_factory=lambda: _NO_FLAGS)
    is_repeat: Flags = field(default_factory=lambda: _NO_FLAGS)
    """Whether the defect was already counted in the frame before, which overlaps this one."""
    all_marks: Marks = field(default_factory=lambda: _NO_MARKS)
    """Including the ignored ones."""
    n_ignored: int = 0
    """How many other marks were taken for the window, a droplet, a streak, the seam or the edge."""

    def keep(self, wanted: Flags) -> None:
        self.marks, self.is_hole = self.marks[wanted], self.is_hole[wanted]
        self.is_repeat = self.is_repeat[wanted]

    def ignore(self, unwanted: Flags) -> None:
        if count := int(np.count_nonzero(unwanted)):
            self.n_ignored += count
            self.keep(~unwanted)

    def ignore_fixed(self, other: "Inspection") -> None:
        """Leave out the marks that another frame shows at the same place."""
        places, contrast = self.marks[:, m.SAMPLES].astype(np.intp), self.marks[:, m.CONTRAST]
        gain = self.typical_light() / other.typical_light()
        change = (self.light_at(places) - gain * other.light_at(places)) / self.marks[:, m.LIGHT]
        needed = np.maximum(_MIN_CHANGE_SHARE * abs(contrast), _MIN_CHANGE * self.min_contrast)
        self.ignore(change * np.sign(contrast) < needed)

    def light_at(self, places: NDArray[np.intp]) -> NDArray[Any]:
        """Return the mean of the pixels at each row of flat indices, in counts above black."""
        return np.asarray(self.frame.pixels.take(places).sum(axis=1) / places.shape[1] - self.black)

    def typical_light(self) -> float:
        """Return the median of a grid of pixels, in counts above black."""
        pixels = self.frame.pixels
        grid = pixels[:: len(pixels) // 16 + 1, :: pixels.shape[1] // 32 + 1]
        return max(median(grid.ravel()) - self.black, 1.0)


class DefectDetector:
    """Finds the defects in one camera's valid frames of one size."""

    def __init__(
        self,
        shape: tuple[int, ...],
        pixel_size_mm: float,
        md_vertical: bool,
        settings: DefectSettings,
    ) -> None:
        self._extent = shape[::-1]
        self._settings = settings
        self._md, self._cd = (1, 0) if md_vertical else (0, 1)  # 0 is x and 1 is y.
        self._estimator = BackgroundEstimator(*shape)
        self._work = Workspace.for_shape(*shape)
        self._min_light_px, self._min_dark_px = (
            _AREA_TOLERANCE * max(area_mm2 / pixel_size_mm**2, MIN_PIXELS)
            for area_mm2 in (settings.min_area_mm2, settings.min_dark_area_mm2)
        )
        self._light_deviations = float(np.interp(pixel_size_mm, _PIXEL_SIZES_MM, _LIGHT_DEVIATIONS))
        self._dark_deviations = float(np.interp(pixel_size_mm, _PIXEL_SIZES_MM, _DARK_DEVIATIONS))
        self._roughness_px = _EDGE_ROUGHNESS_MM / pixel_size_mm + 1
        self._droplets, self._droplets_s = _NO_MARKS, 0.0

    def inspect(self, measured: MeasuredFrame, before: Inspection | None) -> Inspection | None:
        """Find a frame's defects. Return None if it is too bright for a hole to show."""
        frame, cells = measured.frame, measured.measurement
        pixels = read_only(frame.pixels)
        black = measured.spec.black_share * frame.full_scale
        paper, deviation = self._estimator.estimate(pixels, cells, black)
        light_limit = max(
            math.expm1(self._light_deviations * min(deviation, 1)), self._settings.min_contrast
        )
        dark_limit = min(
            max(self._dark_deviations * deviation, self._settings.min_contrast), _MAX_DARK_LIMIT
        )
        if black + cells.mean * (1 + light_limit) > frame.full_scale:
            return None
        searches = (
            (cells.cell_maxima, light_limit, self._min_light_px),
            (cells.cell_minima, -dark_limit, self._min_dark_px),
        )
        count = find_marks(pixels, paper, searches, *self._work)
        found = Inspection(frame, measured.origin, black, light_limit)
        if not count:
            return found
        found.marks = found.all_marks = self._work.marks[:count].copy()
        found.is_hole = found.is_repeat = np.zeros(count, np.bool_)
        self._ignore_droplets(found)
        if before is not None:
            n_long = self._count_long(found)
            found.ignore_fixed(before)
            if self._count_long(found) < n_long:
                self._estimator.adopt_profile(cells, self._cd)
        if len(found.marks):
            found.is_hole = self._are_holes(found)
            found.ignore(self._are_bands(found))
        return found

    def merge_repeats(self, before: Inspection, after: Inspection, travel_px: float) -> None:
        """Count a defect once where two frames overlap, in the frame that shows it whole."""
        length = self._extent[self._md]
        old, new = before.marks, after.marks
        if travel_px >= length or not 0 < len(old) * len(new) <= _MAX_PAIRS:
            return
        apart = abs(old[:, None, m.X : m.Y + 1] - new[None, :, m.X : m.Y + 1])
        slack = 2 + np.maximum(_sizes(old)[:, None], _sizes(new)[None]) / 2
        same = (
            (old[:, None, m.CONTRAST] * new[None, :, m.CONTRAST] > 0)
            & (apart[..., self._cd] <= slack[..., self._cd])
            & (
                abs(apart[..., self._md] - travel_px)
                <= slack[..., self._md] + _TRAVEL_TOLERANCE * travel_px
            )
        )
        is_cut = (old[:, m.LEFT + self._md] == 0) | (old[:, m.RIGHT + self._md] == length)
        replaced = same.any(axis=1) & is_cut & ~before.is_repeat
        after.is_repeat = same[~replaced].any(axis=0)
        before.is_repeat = before.is_repeat | replaced

    def _count_long(self, found: Inspection) -> int:
        """Count the marks that run along half of the picture's MD or more."""
        return int(np.count_nonzero(2 * _sizes(found.marks)[:, self._md] >= self._extent[self._md]))

    def _are_holes(self, found: Inspection) -> Flags:
        """A hole is much lighter than the paper, or so light that the sensor clips it."""
        contrast = found.marks[:, m.CONTRAST]
        counts = found.black + found.marks[:, m.LIGHT] * (1 + contrast)
        clipped = (counts >= _CLIPPED * found.frame.full_scale) & (contrast > 0)
        return np.asarray((contrast >= self._settings.hole_contrast) | clipped)

    def _are_bands(self, found: Inspection) -> Flags:
        """Find the seam, bars and streaks, which cross the picture, and the edge at its side."""
        marks, extent = found.marks, np.array(self._extent)
        sizes = _sizes(marks)
        md, cd = sizes[:, self._md], sizes[:, self._cd]
        at_side = (marks[:, m.LEFT + self._cd] == 0) | (
            marks[:, m.RIGHT + self._cd] == extent[self._cd]
        )
        is_edge = at_side & ((md > _MAX_ELONGATION * cd) | (md == extent[self._md]))
        # A ragged edge leaves narrow marks where the background steps.
        nearby = marks[:, m.X + self._cd, None] + self._roughness_px * np.array([-1, 0, 1])
        steps = self._estimator.gain_range(self._cd, nearby.astype(np.intp)) > _EDGE_GAIN_RANGE
        is_edge |= steps & (cd < 2 * self._roughness_px)
        is_long = (sizes == extent).any(axis=1) | (cd > _MAX_ELONGATION * md)
        return np.asarray(is_edge | (is_long & ~found.is_hole))

    def _ignore_droplets(self, found: Inspection) -> None:
        """A droplet is a dark ring with a light centre. It moves slowly out of the picture."""
        marks, time_s = found.marks, found.frame.time_s
        is_dark = marks[:, m.CONTRAST] < 0
        rings = marks[is_dark & (marks[:, m.COMPACTNESS] < _MAX_RING_COMPACTNESS)]
        if len(rings):
            self._droplets, self._droplets_s = rings[:_MAX_DROPLETS], time_s
        elif not (len(self._droplets) and 0 <= time_s - self._droplets_s <= _DROPLET_MEMORY_S):
            return
        droplets = self._droplets
        centres = (droplets[:, m.LEFT : m.TOP + 1] + droplets[:, m.RIGHT : m.BOTTOM + 1]) / 2
        distance = abs(marks[:, None, m.X : m.Y + 1] - centres).max(axis=2)
        diameters = (distance / _sizes(droplets).max(axis=1)).min(axis=1)
        is_faint = marks[:, m.CONTRAST] < _MAX_DROPLET_CONTRAST
        found.ignore(np.where(is_dark, diameters < 2, is_faint & (diameters < 0.5)))


def _sizes(marks: Marks) -> NDArray[Any]:
    return marks[:, m.RIGHT : m.BOTTOM + 1] - marks[:, m.LEFT : m.TOP + 1]
