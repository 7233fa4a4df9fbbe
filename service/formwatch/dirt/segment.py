"""From a contrast map to particles: the part that scans and live frames share."""

import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from operator import mul, truediv
from typing import TYPE_CHECKING

import numpy as np

from formwatch.dirt.background import block_side
from formwatch.dirt.blobs import Blob, UncountableError, find_blobs, outline, separate
from formwatch.dirt.contrast import OUTSIDE, PAPER, STEPS, Levels, Picture, Shares
from formwatch.dirt.features import LUMA
from formwatch.dirt.particle import MARGIN, Particle
from formwatch.dirt.settings import CountSettings
from formwatch.dirt.threshold import Thresholds

if TYPE_CHECKING:
    from formwatch.dirt.model import DirtModel

# A few cells fill a particle of the usual minimum. Larger ones would wash out thin shives.
_CELLS_ACROSS_SMALLEST = 2.4
_USUAL_MIN_AREA_MM2 = CountSettings().min_area_mm2
_MOST_CROPPED_PIXELS = 50_000_000


def cell_side(picture: Picture, settings: CountSettings) -> int:
    """Give the side, in pixels, of the squares that are searched.

    Their means hide the grain of a fine scan, and they are far fewer than its pixels.
    """
    across = math.sqrt(min(settings.min_area_mm2, _USUAL_MIN_AREA_MM2)) / picture.pixel_size_mm
    return max(min(round(across / _CELLS_ACROSS_SMALLEST), block_side(picture)), 1)


def exclude(levels: Levels, cell: int, settings: CountSettings) -> None:
    """Take the excluded regions out of a map whose places are `cell` pixels wide."""
    for left, top, width, height in settings.exclude:
        bottom, right = -(-(top + height) // cell), -(-(left + width) // cell)
        levels[top // cell : bottom, left // cell : right] = OUTSIDE


@dataclass(frozen=True, slots=True)
class Search:
    """A picture that is ready to have its particles taken, once."""

    picture: Picture
    settings: CountSettings
    paper: Shares
    cell: int
    levels: Levels
    thresholds: Thresholds

    @property
    def inspected_m2(self) -> float:
        height, width = self.picture.pixels.shape[:2]
        share = int(np.count_nonzero(self.levels)) / self.levels.size
        return share * height * width * self.picture.pixel_size_mm**2 / 1e6

    def particles(self, most: int) -> list[Particle]:
        """Find the particles cell by cell, and outline each pixel by pixel."""
        if self.thresholds.contrast > 0.9:
            raise UncountableError(
                "the image is too uneven for dirt to show: is it a sheet of pulp?"
            )
        size_mm = self.picture.pixel_size_mm
        smallest = math.ceil(self.settings.smallest_mm2(size_mm) / size_mm**2 - 1e-6)
        found: list[Particle] = []
        for top, left, patch, paper in self._patches(smallest):
            if particle := self._cut_out(top, left, patch, paper, smallest):
                found.append(particle)
            if len(found) > most:
                raise UncountableError(f"over {most} particles: is it a sheet of pulp?")
        return found

    def _patches(self, smallest: int) -> Iterator[tuple[int, int, Levels, Shares]]:
        """Give the top, left, pixel levels and surrounding paper of each blob."""
        cell, (rows, columns) = self.cell, self.levels.shape
        # A cell that a particle only partly covers may fall short of the seed level.
        fewest = smallest if cell == 1 else max(smallest // cell**2 // 2, 2)
        seed = self.thresholds.broad_seed
        least = round(PAPER + STEPS * self.settings.min_contrast)
        confirmed = replace(self.thresholds, fine_seed=seed)
        margin = MARGIN if cell == 1 else 1 + math.ceil(MARGIN / cell)
        cropped = 0
        for row, column, cells in find_blobs(self.levels, self.thresholds, fewest, margin):
            cropped += cells.size * cell**2
            if cropped > _MOST_CROPPED_PIXELS:
                raise UncountableError(
                    "marks spread over much of the image: is it a sheet of pulp?"
                )
            paper = self.paper[
                (row + len(cells) // 2) * len(self.paper) // rows,
                (column + cells.shape[1] // 2) * self.paper.shape[1] // columns,
            ]
            top, left = row * cell, column * cell
            blobs: Iterable[Blob] = [(0, 0, cells)]
            if cell > 1:
                pixels = self.picture.close_up(paper, cells, top, left, cell)
                blobs = find_blobs(pixels, confirmed, smallest, MARGIN)
            for down, along, blob in blobs:
                level = max(min((PAPER + int(blob.max())) // 2, least), self.thresholds.edge)
                for y, x, patch in separate(blob, level, seed, smallest, MARGIN):
                    yield top + down + y, left + along + x, patch, paper

    def _cut_out(
        self, top: int, left: int, patch: Levels, paper: Shares, smallest: int
    ) -> Particle | None:
        picture, mask = self.picture, np.empty(patch.shape, np.bool_)
        trim = self.settings.method == "default"
        area, x, y, level = outline(patch, self.thresholds.broad_seed, trim, mask)
        if area < smallest:
            return None
        crop = picture.pixels[top : top + len(mask), left : left + mask.shape[1]].copy()
        colour, contrast = tuple(paper.tolist()), (level - PAPER) / STEPS
        # The darkest part of a wide haze is not a speck: it must stand out from what it lies in.
        least = self.thresholds.contrast
        if trim and contrast < 2 * least:
            around = picture.mean_light(crop, ~mask)
            if contrast - (1 - min(map(truediv, around, colour))) < least:
                return None
        weights = LUMA if len(paper) == 3 else (1.0,)
        light = sum(map(mul, weights, picture.mean_light(crop, mask)))
        darkness = min(max(1 - light / sum(map(mul, weights, colour)), 0.0), 1.0)
        area_mm2 = area * picture.pixel_size_mm**2
        return Particle(
            left=left,
            top=top,
            mask=mask,
            pixels=crop,
            full_scale=picture.full_scale,
            pixel_size_mm=picture.pixel_size_mm,
            paper=colour,
            x=left + x,
            y=top + y,
            area_mm2=area_mm2,
            contrast=contrast,
            black_area_mm2=area_mm2 * darkness,
        )


def with_types(particles: list[Particle], model: "DirtModel | None") -> list[Particle]:
    """Name each particle's type, if there is a model to tell."""
    if model is None or not particles:
        return particles
    types = model.classify(particles)
    return [particle.named(name) for particle, name in zip(particles, types, strict=True)]
