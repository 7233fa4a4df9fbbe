"""From a contrast map to particles: the part that scans and live frames share."""

import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from operator import mul, truediv
from typing import TYPE_CHECKING

import cv2
import numpy as np

from formwatch.dirt.background import block_side
from formwatch.dirt.blobs import Blob, UncountableError, find_blobs, outline, separate
from formwatch.dirt.contrast import OUTSIDE, PAPER, STEPS, Levels, Picture, Shares
from formwatch.dirt.features import LUMA
from formwatch.dirt.geometry import Mask
from formwatch.dirt.particle import MARGIN, Particle, encoded
from formwatch.dirt.scanner_lines import Line
from formwatch.dirt.settings import CountSettings
from formwatch.dirt.threshold import Thresholds

if TYPE_CHECKING:
    from formwatch.dirt.model import DirtModel

# A few cells fill a particle of the usual minimum. Larger ones would wash out thin shives.
_CELLS_ACROSS_SMALLEST = 2.4
_USUAL_MIN_AREA_MM2 = CountSettings().min_area_mm2
_MAX_CROPPED_PIXELS = 80_000_000
_HIGHEST_LIMIT = 0.9
_MIN_SEED_SHARE = 0.25
_RIM = np.ones((2 * MARGIN - 1,) * 2, np.uint8)


def cell_side(picture: Picture, settings: CountSettings) -> int:
    """Return the side, in pixels, of the squares that are searched.

    Their means hide the grain of a fine scan, and they are far fewer than its pixels.
    """
    across = math.sqrt(min(settings.min_area_mm2, _USUAL_MIN_AREA_MM2)) / picture.pixel_size_mm
    return max(min(round(across / _CELLS_ACROSS_SMALLEST), block_side(picture)), 1)


def exclude(levels: Levels, cell: int, settings: CountSettings) -> None:
    """Take the excluded regions out of a map whose places are `cell` pixels wide."""
    for left, top, width, height in settings.exclude:
        bottom, right = -(-(top + height) // cell), -(-(left + width) // cell)
        levels[top // cell : bottom, left // cell : right] = OUTSIDE


@dataclass(frozen=True)
class Search:
    """A contrast map with its thresholds. Finding the particles wipes the map, so it works once."""

    picture: Picture
    settings: CountSettings
    paper: Shares
    cell: int
    levels: Levels
    thresholds: Thresholds
    lines: tuple[Line, ...] = ()
    """The scanner's lines, which are already bridged in `levels`."""

    @property
    def inspected_m2(self) -> float:
        height, width = self.picture.pixels.shape[:2]
        share = int(np.count_nonzero(self.levels)) / self.levels.size
        return float(share * height * width * self.picture.pixel_size_mm**2 / 1e6)

    def particles(self, max_count: int, down_to_mm2: float | None = None) -> list[Particle]:
        """Find the particles cell by cell, and outline each pixel by pixel.

        `down_to_mm2` adds the particles from that area up to the minimum. It changes no other.
        """
        if self.thresholds.contrast > _HIGHEST_LIMIT:
            raise UncountableError("the image is too uneven for dirt to show: is it of pulp?")
        finer = self
        if down_to_mm2 and down_to_mm2 < self.settings.min_area_mm2:
            finer = replace(self, settings=replace(self.settings, min_area_mm2=down_to_mm2))
        found: list[Particle] = []
        cropped = 0
        for blob in finer._cell_blobs(self.levels):
            cropped += blob[2].size * self.cell**2
            if cropped > _MAX_CROPPED_PIXELS:
                raise UncountableError("marks span much of the image: exclude any lines or writing")
            within = self._particles_in(blob) if finer is self or self._has_seeds(blob[2]) else []
            if finer is not self and not within:
                smaller = finer._particles_in(blob)
                within = [each for each in smaller if each.mask.sum() < self._smallest]
            found += within
            if len(found) > max_count:
                raise UncountableError(
                    f"there are over {max_count} particles: is the image of pulp?"
                )
        return found

    @cached_property
    def _smallest(self) -> int:
        """The minimum area in pixels."""
        size_mm = self.picture.pixel_size_mm
        return math.ceil(self.settings.smallest_mm2(size_mm) / size_mm**2 - 1e-6)

    @property
    def _guarded(self) -> bool:
        return self.settings.method == "default"

    @cached_property
    def _min_seeds(self) -> int:
        # A cell that a particle only partly covers may fall short of the seed level.
        return self._smallest if self.cell == 1 else max(self._smallest // self.cell**2 // 2, 2)

    def _cell_blobs(self, levels: Levels) -> Iterator[Blob]:
        margin = MARGIN if self.cell == 1 else 1 + math.ceil(MARGIN / self.cell)
        return find_blobs(levels, self.thresholds, self._min_seeds, margin)

    def _has_seeds(self, cells: Levels) -> bool:
        """Return whether a blob that a finer search found would have been found by this one."""
        is_clear = np.count_nonzero(cells >= self.thresholds.fine_seed) >= self._min_seeds
        return bool(is_clear) or any(self._cell_blobs(np.maximum(cells, 1)))

    def _particles_in(self, blob: Blob) -> list[Particle]:
        """Outline the particles in a blob of cells."""
        (row, column, cells), cell, (rows, columns) = blob, self.cell, self.levels.shape
        paper = self.paper[
            (row + len(cells) // 2) * len(self.paper) // rows,
            (column + cells.shape[1] // 2) * self.paper.shape[1] // columns,
        ]
        top, left = row * cell, column * cell
        patches: Iterable[Blob] = [(0, 0, cells)]
        if cell > 1:
            pixels = self.picture.close_up(paper, cells, top, left, cell)
            for line in self.lines:
                line.bridge(pixels, top, left)
            patches = find_blobs(pixels, self._confirmed, self._smallest, MARGIN)
        outlined = (
            self._cut_out((top + down + below, left + along + beside, piece), paper)
            for down, along, patch in patches
            for below, beside, piece in self._pieces(patch)
        )
        return [particle for particle in outlined if particle]

    @cached_property
    def _confirmed(self) -> Thresholds:
        """The thresholds for single pixels, where the cells have shown more than grain."""
        return replace(self.thresholds, fine_seed=self.thresholds.broad_seed)

    def _pieces(self, blob: Levels) -> list[Blob]:
        """Cut a blob where it has neither the minimum contrast nor half of its own."""
        level = min(
            round(PAPER + STEPS * self.settings.min_contrast), (PAPER + int(blob.max())) // 2
        )
        if not self._guarded or level <= self.thresholds.edge:
            return [(0, 0, blob)]
        return separate(blob, level, self.thresholds.broad_seed, self._smallest, MARGIN)

    def _cut_out(self, blob: Blob, paper: Shares) -> Particle | None:
        top, left, patch = blob
        picture, mask = self.picture, np.empty(patch.shape, np.bool_)
        area, x, y, level = outline(patch, self.thresholds.broad_seed, self._guarded, mask)
        if area < self._smallest:
            return None
        height, width = patch.shape
        crop = picture.pixels[top : top + height, left : left + width].copy()
        colour, contrast = tuple(paper.tolist()), (level - PAPER) / STEPS
        if self._guarded and self._is_haze(blob, mask, colour, contrast):
            return None
        weights = LUMA if len(paper) == 3 else (1.0,)
        # Blur moves some of the missing light into a rim around the outline.
        with_rim = np.logical_and(cv2.dilate(mask.view(np.uint8), _RIM), patch)
        light = sum(map(mul, weights, picture.mean_light(top, left, with_rim)))
        missing = np.count_nonzero(with_rim) * (1 - light / sum(map(mul, weights, colour)))
        darkness = min(max(float(missing) / area, 0.0), 1.0)
        area_mm2 = area * picture.pixel_size_mm**2
        return Particle(
            left=left,
            top=top,
            mask=mask,
            pixels=crop,
            full_scale=picture.full_scale,
            pixel_size_mm=picture.pixel_size_mm,
            paper=colour if picture.gamma == 1 else encoded(colour, picture.gamma),
            x=left + x,
            y=top + y,
            area_mm2=area_mm2,
            contrast=contrast,
            black_area_mm2=area_mm2 * darkness,
            gamma=picture.gamma,
        )

    def _is_haze(self, blob: Blob, mask: Mask, paper: tuple[float, ...], contrast: float) -> bool:
        """Return whether a faint mark is only the darkest part of something wider and fainter."""
        limit = self.thresholds.contrast
        if contrast >= 2 * limit:
            return False
        top, left, patch = blob
        around = 1 - min(map(truediv, self.picture.mean_light(top, left, ~mask), paper))
        seeds = np.count_nonzero(patch >= self.thresholds.broad_seed)
        if contrast - around < limit or seeds < _MIN_SEED_SHARE * np.count_nonzero(mask):
            return True
        # Grain that rises out of a haze leaves crumbs, none of them a particle's size.
        _, pieces = cv2.connectedComponents(mask.view(np.uint8))
        return bool(np.bincount(pieces[mask]).max() < self._smallest)


def with_types(particles: list[Particle], model: "DirtModel | None") -> list[Particle]:
    """Classify each particle, if there is a model."""
    if model is None or not particles:
        return particles
    types = model.classify(particles)
    return [particle.named(name) for particle, name in zip(particles, types, strict=True)]
