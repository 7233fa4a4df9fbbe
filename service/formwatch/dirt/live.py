"""Dirt on a running web, frame by frame.

The count is the same as for a scan. What differs is what else a camera sees: specks that stay on
its window, drops of water that run down it, and the wire's seam.
"""

from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import DTypeLike

from formwatch.dirt.background import DARKEST_PAPER, block_side, paper_behind, without_blots
from formwatch.dirt.blobs import UncountableError
from formwatch.dirt.contrast import OUTSIDE, PAPER, Levels, Picture
from formwatch.dirt.geometry import Mask
from formwatch.dirt.particle import Particle
from formwatch.dirt.segment import Search, cell_side, exclude, with_types
from formwatch.dirt.settings import CountSettings
from formwatch.dirt.tally import Tally
from formwatch.dirt.threshold import Thresholds, safe_thresholds
from formwatch.texture.sheet_finder.circles import fit_circle
from formwatch_drivers.frame import Frame
from formwatch_drivers.jit import kernel

if TYPE_CHECKING:
    from formwatch.dirt.model import DirtModel

_SAMPLES = 8000
_MAX_PARTICLES = 500
_LIGHTEST_PAPER = 0.97
# A place's score goes up by one in each frame that finds it darkish, and otherwise down by one.
_STANDING, _HIGHEST_SCORE = 8, 24
_SMALLEST_RING_PIXELS = 20
_BAND_SHARE = 0.35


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

    def add(self, frame: Frame) -> Tally:
        """Count a frame. One that cannot be judged adds neither dirt nor inspected area."""
        try:
            search = self._search(frame)
            inspected_m2, darkish = (
                search.inspected_m2,
                search.levels >= _darkish(search.thresholds),
            )
            marks = search.particles(_MAX_PARTICLES)
        except UncountableError:
            return Tally()
        dirt = [
            each for each in marks if not (_in_band(each, darkish, search.cell) or _is_ring(each))
        ]
        particles = with_types(dirt, self._model)
        return Tally.of(particles, inspected_m2, self._pixel_size_mm, self._settings)

    def _search(self, frame: Frame) -> Search:
        picture = Picture(frame.pixels, frame.full_scale, self._pixel_size_mm, self._black_level)
        paper = without_blots(paper_behind(picture.shrink(block_side(picture))))
        if not DARKEST_PAPER < paper.max() < _LIGHTEST_PAPER:
            raise UncountableError("the frame is dark, or its formation is clipped")
        cell = cell_side(picture, self._settings)
        levels = picture.contrast(paper, cell)
        exclude(levels, cell, self._settings)
        thresholds = safe_thresholds(levels, self._settings.min_contrast, _SAMPLES)
        if self._scores.shape != levels.shape:
            self._scores = np.zeros_like(levels)
        darkish = _darkish(thresholds)
        _mask_standing(levels.ravel(), self._scores.ravel(), darkish, thresholds.broad_seed)
        return Search(picture, self._settings, paper, cell, levels, thresholds)


def prepare(dtype: DTypeLike) -> list[Particle]:
    """Compile for frames of this type, before a camera starts, by finding a speck in one."""
    pixels = np.full((128, 128), 200, dtype)
    pixels[60:68, 60:68] = 20
    # Pixels this small go through every kernel that larger ones do, and one more.
    return LiveDirt(0.04, 0, CountSettings())._search(Frame(pixels, 255)).particles(1)


@kernel
def _mask_standing(levels: Levels, scores: Levels, darkish: int, seed: int) -> None:
    """Take out of the inspection what was dirt in the last frame, or is darkish in most."""
    for i in range(len(levels)):
        level, score = levels[i], scores[i]
        if level >= np.uint8(min(darkish, 255)):
            floor = np.uint8(_STANDING if level >= np.uint8(min(seed, 255)) else 0)
            scores[i] = min(max(np.uint8(score + 1), floor), np.uint8(_HIGHEST_SCORE))
        else:
            scores[i] = max(score, np.uint8(1)) - np.uint8(1)
        levels[i] = np.uint8(OUTSIDE) if score >= np.uint8(_STANDING) else level


def _darkish(thresholds: Thresholds) -> int:
    """Give a level that about a tenth of clean paper reaches."""
    return (PAPER + thresholds.edge) // 2


def _in_band(mark: Particle, darkish: Mask, cell: int) -> bool:
    """Tell whether a mark lies in a dark band across or along the web: a seam or a streak."""
    lines = (
        darkish[min(int(mark.y) // cell, len(darkish) - 1)],
        darkish.T[min(int(mark.x) // cell, darkish.shape[1] - 1)],
    )
    return any(np.count_nonzero(line) > _BAND_SHARE * len(line) for line in lines)


def _is_ring(mark: Particle) -> bool:
    """Tell whether a mark follows half a circle or more, as the dark rim of a drop does."""
    if mark.area_mm2 < _SMALLEST_RING_PIXELS * mark.pixel_size_mm**2:
        return False
    arc = fit_circle(mark.mask)
    return arc.spread < 0.2 and arc.degrees > 160
