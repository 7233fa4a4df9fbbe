"""Counting the dirt on a scanned sheet."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import cv2
import numpy as np

from formwatch.dirt.background import block_side, blocks_of_paper, paper_behind
from formwatch.dirt.blobs import UncountableError
from formwatch.dirt.contrast import Picture
from formwatch.dirt.geometry import Mask
from formwatch.dirt.particle import Particle
from formwatch.dirt.segment import cell_side, exclude, find_particles, inspected_m2, with_types
from formwatch.dirt.settings import CountSettings
from formwatch.dirt.sheet import PREVIEW_MM, find_sheet
from formwatch.dirt.tally import Tally
from formwatch.dirt.threshold import safe_thresholds, sample_levels
from formwatch_drivers.errors import ImageError
from formwatch_drivers.images import Image

if TYPE_CHECKING:
    from formwatch.dirt.model import DirtModel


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
    block = block_side(picture)
    side = max(min(round(PREVIEW_MM / picture.pixel_size_mm), block), 1)
    preview = picture.shrink(side)
    allowed = np.ones(preview.shape[:2], np.uint8)
    exclude(allowed, side, settings)
    sheet = find_sheet(preview, side * picture.pixel_size_mm, allowed == 0)
    if not sheet.bare.any():
        raise UncountableError("nothing is left to inspect")
    height, width = image.pixels.shape[:2]
    paper = paper_behind(blocks_of_paper(preview, sheet.bare, (height // block, width // block)))
    cell = cell_side(picture, settings)
    levels = picture.contrast(paper, cell)
    if not sheet.inside.all():
        levels *= cv2.resize(
            sheet.inside.view(np.uint8), levels.shape[::-1], interpolation=cv2.INTER_NEAREST_EXACT
        )
    exclude(levels, cell, settings)
    area_m2 = inspected_m2(picture, levels)
    thresholds = safe_thresholds(sample_levels(levels, 200_000), settings.min_contrast)
    particles = with_types(
        list(find_particles(picture, paper, levels, thresholds, settings)), model
    )
    tally = Tally.of(particles, area_m2, picture.pixel_size_mm, settings)
    return SheetCount(
        tuple(particles),
        tally,
        dpi,
        thresholds.contrast,
        sheet.inside & (allowed > 0),
        settings.grammage_g_m2,
    )
