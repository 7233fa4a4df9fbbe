"""Counting the dirt on a scanned sheet."""

import math
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

import cv2
import numpy as np

from formwatch.dirt.background import DARKEST_PAPER, block_side, blocks_of_paper, paper_behind
from formwatch.dirt.blobs import UncountableError
from formwatch.dirt.contrast import OUTSIDE, Levels, Picture, extended
from formwatch.dirt.features import LUMA
from formwatch.dirt.geometry import Mask
from formwatch.dirt.particle import MARGIN, Particle
from formwatch.dirt.segment import Search, cell_side, exclude, with_types
from formwatch.dirt.settings import CountSettings
from formwatch.dirt.sheet import PREVIEW_MM, find_sheet
from formwatch.dirt.tally import Tally
from formwatch.dirt.threshold import Thresholds, kittler, safe_thresholds
from formwatch_drivers.errors import ImageError
from formwatch_drivers.images import Image

if TYPE_CHECKING:
    from formwatch.dirt.model import DirtModel

MAX_PARTICLES = 20_000

_SHORTEST_SIDE = 16
_LARGEST_PREVIEW = 1_000_000
_SAMPLES = 200_000
_NOTHING_LEFT = "the excluded regions leave nothing of the sheet to inspect"


@dataclass(frozen=True, eq=False)
class SheetCount:
    """The dirt on one scan."""

    particles: tuple[Particle, ...]
    tally: Tally
    dpi: float
    min_contrast: float
    """The least contrast that was counted: the setting, or more on paper that is itself uneven."""
    inspected: Mask
    """A small map, to be stretched over the image, of where dirt was looked for."""
    grammage_g_m2: float | None

    def record(self) -> dict[str, Any]:
        """Give every figure and every particle, ready for JSON."""
        return self.tally.record(self.grammage_g_m2) | {
            "dpi": self.dpi,
            "min_contrast": self.min_contrast,
            "particles": [particle.record() for particle in self.particles],
        }


def count_sheet(
    image: Image, settings: CountSettings, model: "DirtModel | None" = None
) -> SheetCount:
    """Find, measure and, given a model, classify every particle."""
    dpi = settings.dpi or image.dpi
    if dpi is None:
        raise ImageError("the file does not state its resolution: give it with --dpi")
    if model is not None:
        model.check(dpi, image.pixels.ndim == 3)
    picture = Picture(image.pixels, image.full_scale, 25.4 / dpi)
    if min(image.pixels.shape[:2]) < _SHORTEST_SIDE:
        raise ImageError(f"the image is too small: each side needs {_SHORTEST_SIDE} pixels")
    prepare = _against_the_paper if settings.method == "default" else _as_published
    search, inspected = prepare(picture, settings)
    inspected_m2 = search.inspected_m2
    if not inspected_m2:
        raise UncountableError(_NOTHING_LEFT)
    marks = search.particles(MAX_PARTICLES)
    particles = with_types([mark for mark in marks if not _lines_border(mark, picture)], model)
    return SheetCount(
        tuple(particles),
        Tally.of(particles, inspected_m2, picture.pixel_size_mm, settings),
        dpi,
        search.thresholds.contrast,
        inspected,
        settings.grammage_g_m2,
    )


def _against_the_paper(picture: Picture, settings: CountSettings) -> tuple[Search, Mask]:
    """Find the sheet and its shading, and set the thresholds by the paper's own unevenness."""
    height, width = picture.pixels.shape[:2]
    side = _preview_side(picture)
    preview = picture.shrink(side)
    allowed = _allowed(picture, side, settings)
    sheet = find_sheet(preview, side * picture.pixel_size_mm, allowed)
    if not sheet.bare.any():
        raise UncountableError(_NOTHING_LEFT)
    block = max(block_side(picture), side)
    blocks = blocks_of_paper(preview, sheet.bare, (height // block, width // block))
    paper = paper_behind(extended(blocks, 2))[2:-2, 2:-2]
    if paper.max() <= DARKEST_PAPER:
        raise UncountableError("the image is too dark for dirt to show")
    cell = cell_side(picture, settings)
    levels = picture.contrast(paper, cell)
    _keep_inside(levels, sheet.inside)
    exclude(levels, cell, settings)
    thresholds = safe_thresholds(levels, settings.min_contrast, _SAMPLES)
    return Search(picture, settings, paper, cell, levels, thresholds), sheet.inside & allowed


def _as_published(picture: Picture, settings: CountSettings) -> tuple[Search, Mask]:
    """Take one threshold for the whole grey image, as in section 3.1 of Strokina et al."""
    grey = picture.pixels
    if picture.channels == 3:
        grey = np.asarray(cv2.cvtColor(grey, cv2.COLOR_RGB2GRAY), grey.dtype)
    side = _preview_side(picture)
    paper = np.maximum(np.median(picture.shrink(side), (0, 1), keepdims=True), DARKEST_PAPER)
    one_grey = (paper @ np.array(LUMA, np.float32))[..., None] if picture.channels == 3 else paper
    levels = replace(picture, pixels=grey).contrast(one_grey, 1)
    exclude(levels, 1, settings)
    histogram = cv2.calcHist([levels], [0], None, [256], [0, 256]).ravel().astype(np.int64)
    histogram[OUTSIDE] = 0
    level = max(kittler(histogram), OUTSIDE + 2)
    search = Search(picture, settings, paper, 1, levels, Thresholds(level, level, level))
    return search, _allowed(picture, side, settings)


def _lines_border(mark: Particle, picture: Picture) -> bool:
    """Tell whether a mark is a sliver of bed along the image's border, too thin for the preview."""
    shape, reach = picture.pixels.shape[:2], 2 * PREVIEW_MM / picture.pixel_size_mm
    return any(
        mark.mask.shape[1 - axis] > max(shape[1 - axis] / 3, 4 * mark.mask.shape[axis])
        and (start + mark.mask.shape[axis] - MARGIN < reach or start + MARGIN > shape[axis] - reach)
        for axis, start in enumerate((mark.top, mark.left))
    )


def _preview_side(picture: Picture) -> int:
    height, width = picture.pixels.shape[:2]
    side = min(round(PREVIEW_MM / picture.pixel_size_mm), block_side(picture))
    side = max(side, math.ceil(math.sqrt(height * width / _LARGEST_PREVIEW)))
    return min(side, height, width)


def _allowed(picture: Picture, side: int, settings: CountSettings) -> Mask:
    places = np.ones([length // side for length in picture.pixels.shape[:2]], np.uint8)
    exclude(places, side, settings)
    return np.not_equal(places, OUTSIDE)


def _keep_inside(levels: Levels, inside: Mask) -> None:
    """Stretch a small map over a large one, a band at a time so as to need no second large one."""
    columns = (2 * np.arange(levels.shape[1]) + 1) * inside.shape[1] // (2 * levels.shape[1])
    starts = np.linspace(0, len(levels), len(inside) + 1).round().astype(int)
    for row in np.flatnonzero(~inside.all(axis=1)):
        levels[starts[row] : starts[row + 1]] *= inside[row, columns].view(np.uint8)
