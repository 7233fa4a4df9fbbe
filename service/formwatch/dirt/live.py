"""Dirt on a running web, frame by frame.

The count is the same as for a scan. What differs is what else a camera sees: specks that stay on
its window, drops of water that run down it, and the wire's seam.
"""

from dataclasses import dataclass
from typing import TYPE_CHECKING, cast

import cv2
import numpy as np
from numpy.typing import DTypeLike

from formwatch.dirt.background import DARKEST_PAPER, block_side, paper_behind, without_blots
from formwatch.dirt.blobs import UncountableError
from formwatch.dirt.contrast import OUTSIDE, PAPER, Levels, Picture
from formwatch.dirt.geometry import Mask
from formwatch.dirt.particle import Particle
from formwatch.dirt.screening import may_hold_speck
from formwatch.dirt.segment import Search, cell_side, exclude, with_types
from formwatch.dirt.settings import CountSettings
from formwatch.dirt.tally import Tally
from formwatch.dirt.threshold import Thresholds, safe_thresholds
from formwatch.texture.sheet_finder.circles import fit_circle
from formwatch.texture.signature import Measurement, measure
from formwatch_drivers.frame import Frame
from formwatch_drivers.jit import kernel

if TYPE_CHECKING:
    from formwatch.dirt.model import DirtModel

_SAMPLES = 8000
_MAX_PARTICLES = 500
_MAX_PAPER_LIGHT = 0.97
# A place's score goes up by one in each frame that finds it dark, and otherwise down by one.
_FIXED_SCORE, _MAX_SCORE = 8, 24
_MIN_RING_PIXELS = 20
_BAND_SHARE = 0.35
_MAX_SCREENED = 30
_MAX_CHANGE = 0.08


@dataclass(slots=True)
class _FullCount:
    """What the last full count learnt about the paper."""

    measured: Measurement
    thresholds: Thresholds
    block_px: int
    clean: Tally
    """The tally of such a frame with no dirt."""
    n_screened: int = 0


class LiveDirt:
    """Counts one camera's dirt. Use it from one thread, on valid frames, in their order."""

    def __init__(
        self,
        pixel_size_mm: float,
        black_level: float,
        settings: CountSettings,
        model: "DirtModel | None" = None,
    ) -> None:
        if model is not None:
            model.check(25.4 / pixel_size_mm, colour=False)
            model.classify(prepare(np.uint8))  # Compiles the features now, not at a speck.
        self._pixel_size_mm = pixel_size_mm
        self._black_level = black_level
        self._settings = settings
        self._model = model
        self._scores: Levels = np.zeros((0, 0), np.uint8)
        self._watched: list[tuple[int, int]] = []
        self._last: _FullCount | None = None

    def add(self, frame: Frame, measured: Measurement | None = None) -> Tally:
        """Count a frame. One that cannot be judged adds neither dirt nor inspected area.

        With the frame's `measured` cells, clean paper is recognised without a full count.
        """
        last = self._last
        if measured is not None and last is not None and self._is_clean(frame, measured, last):
            last.n_screened += 1
            return last.clean
        if last is not None and last.n_screened:  # Each of those frames was clean.
            self._scores = cast(
                Levels, cv2.subtract(self._scores, np.full(1, float(last.n_screened)))
            )
        self._last = None
        try:
            search = self._search(frame)
            inspected_m2 = search.inspected_m2
            dark = search.levels >= _dark_level(search.thresholds)
            marks = search.particles(_MAX_PARTICLES)
        except UncountableError:
            return Tally()
        self._watch(marks, search.cell)
        if measured is not None and not self._watched:
            clean = Tally.of([], inspected_m2, self._pixel_size_mm, self._settings)
            self._last = _FullCount(measured, search.thresholds, block_side(search.picture), clean)
        dirt = [each for each in marks if not (_in_band(each, dark, search.cell) or _is_ring(each))]
        particles = with_types(dirt, self._model)
        return Tally.of(particles, inspected_m2, self._pixel_size_mm, self._settings)

    def _is_clean(self, frame: Frame, measured: Measurement, last: _FullCount) -> bool:
        """Screen a frame with the last full count's thresholds, while those still suit it."""
        before = last.measured
        return (
            last.n_screened < _MAX_SCREENED
            and measured.cell_minima.shape == before.cell_minima.shape
            and abs(measured.mean - before.mean) < _MAX_CHANGE * before.mean
            and abs(measured.variation - before.variation) < _MAX_CHANGE * before.variation
            and not may_hold_speck(
                frame.pixels, measured, self._black_level, last.thresholds, last.block_px
            )
        )

    def _watch(self, marks: list[Particle], cell: int) -> None:
        """Keep the places of marks until they fade. A speck on the window needs every frame."""
        rows, columns = self._scores.shape
        for mark in marks:
            self._watched.append((round(mark.y) // cell, round(mark.x) // cell))
        self._watched = [
            (y, x)
            for y, x in self._watched[-_MAX_PARTICLES:]
            if y < rows and x < columns and self._scores[y, x] >= _FIXED_SCORE
        ]

    def _search(self, frame: Frame) -> Search:
        picture = Picture(frame.pixels, frame.full_scale, self._pixel_size_mm, self._black_level)
        paper = without_blots(paper_behind(picture.shrink(block_side(picture))))
        if not DARKEST_PAPER < paper.max() < _MAX_PAPER_LIGHT:
            raise UncountableError("the frame is dark, or its formation is clipped")
        cell = cell_side(picture, self._settings)
        levels = picture.contrast(paper, cell)
        exclude(levels, cell, self._settings)
        thresholds = safe_thresholds(levels, self._settings.min_contrast, _SAMPLES)
        if self._scores.shape != levels.shape:
            self._scores = np.zeros_like(levels)
        dark = _dark_level(thresholds)
        _mask_fixed(levels.ravel(), self._scores.ravel(), dark, thresholds.broad_seed)
        return Search(picture, self._settings, paper, cell, levels, thresholds)


def prepare(dtype: DTypeLike) -> list[Particle]:
    """Compile for frames of this type, before a camera starts, by finding a speck in one."""
    pixels = np.full((128, 128), 200, dtype)
    pixels[60:68, 60:68] = 20
    may_hold_speck(pixels, measure(pixels, 255), 0, Thresholds(60, 70, 80), 4)
    # Pixels this small go through every kernel that larger ones do, and one more.
    return LiveDirt(0.04, 0, CountSettings())._search(Frame(pixels, 255)).particles(1)


@kernel
def _mask_fixed(levels: Levels, scores: Levels, dark: int, seed: int) -> None:
    """Take out of the inspection what was dirt in the last frame, or is dark in most."""
    for i in range(len(levels)):
        level, score = levels[i], scores[i]
        if level >= np.uint8(min(dark, 255)):
            floor = np.uint8(_FIXED_SCORE if level >= np.uint8(min(seed, 255)) else 0)
            scores[i] = min(max(np.uint8(score + 1), floor), np.uint8(_MAX_SCORE))
        else:
            scores[i] = max(score, np.uint8(1)) - np.uint8(1)
        levels[i] = np.uint8(OUTSIDE) if score >= np.uint8(_FIXED_SCORE) else level


def _dark_level(thresholds: Thresholds) -> int:
    """Return a level that about a tenth of clean paper reaches."""
    return (PAPER + thresholds.edge) // 2


def _in_band(mark: Particle, dark: Mask, cell: int) -> bool:
    """Return whether a mark lies in a dark band across or along the web: a seam or a streak."""
    lines = (
        dark[min(int(mark.y) // cell, len(dark) - 1)],
        dark.T[min(int(mark.x) // cell, dark.shape[1] - 1)],
    )
    return any(np.count_nonzero(line) > _BAND_SHARE * len(line) for line in lines)


def _is_ring(mark: Particle) -> bool:
    """Return whether a mark follows half a circle or more, as the dark rim of a drop does."""
    if mark.area_mm2 < _MIN_RING_PIXELS * mark.pixel_size_mm**2:
        return False
    arc = fit_circle(mark.mask)
    return arc.spread < 0.2 and arc.degrees > 160
