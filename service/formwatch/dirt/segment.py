"""From a contrast map to particles: the part that scans and live frames share."""

import math
from collections.abc import Iterator
from dataclasses import replace
from typing import TYPE_CHECKING

import cv2
import numpy as np

from formwatch.dirt.blobs import UncountableError, find_blobs, outline
from formwatch.dirt.contrast import OUTSIDE, PAPER, STEPS, Levels, Picture, Shares
from formwatch.dirt.features import LUMA
from formwatch.dirt.particle import MARGIN, Particle
from formwatch.dirt.settings import CountSettings
from formwatch.dirt.threshold import Thresholds

if TYPE_CHECKING:
    from formwatch.dirt.model import DirtModel

MOST_PARTICLES = 50_000
_MOST_CROPPED_PIXELS = 50_000_000
_CELLS_ACROSS_SMALLEST = 2.4


def cell_side(picture: Picture, settings: CountSettings) -> int:
    """Give the side of the squares that are searched: a few of them fill the smallest particle.

    Their means hide the grain of a fine scan, and are far fewer than its pixels.
    """
    across = math.sqrt(settings.min_area_mm2) / picture.pixel_size_mm
    # A larger minimum must not hide the thin shives that reach it by their length.
    across = min(across, math.sqrt(CountSettings().min_area_mm2) / picture.pixel_size_mm)
    return min(max(round(across / _CELLS_ACROSS_SMALLEST), 1), *picture.pixels.shape[:2])


def exclude(levels: Levels, cell: int, settings: CountSettings) -> None:
    """Take the excluded regions out of a map whose places are `cell` pixels wide."""
    for left, top, width, height in settings.exclude:
        bottom, right = -(-(top + height) // cell), -(-(left + width) // cell)
        levels[top // cell : bottom, left // cell : right] = OUTSIDE


def inspected_m2(picture: Picture, levels: Levels) -> float:
    """Give the area of the places that are not outside."""
    pixels = picture.pixels.shape[0] * picture.pixels.shape[1]
    return cv2.countNonZero(levels) / levels.size * pixels * picture.pixel_size_mm**2 / 1e6


def find_particles(
    picture: Picture,
    paper: Shares,
    levels: Levels,
    thresholds: Thresholds,
    settings: CountSettings,
) -> Iterator[Particle]:
    """Find each particle in a map of cells, and outline it pixel by pixel. This wipes `levels`."""
    height, width = picture.pixels.shape[:2]
    cell = (
        height // len(levels)
        if len(levels) < levels.shape[1] and False
        else width // levels.shape[1]
    )
    smallest = settings.smallest_mm2(picture.pixel_size_mm) / picture.pixel_size_mm**2
    smallest = math.ceil(smallest - 1e-6)
    # Blur spreads a speck's edge evenly about its true place, where half the contrast is left.
    share = 0.5 if settings.method == "default" else 0.0
    found = cropped = 0
    for top, left, cells in find_blobs(
        levels,
        thresholds,
        max(smallest // cell**2 // 2, 2),
        MARGIN if cell == 1 else 1 + -(-MARGIN // cell),
    ):
        cropped += cells.size * cell**2
        if found > MOST_PARTICLES or cropped > _MOST_CROPPED_PIXELS:
            raise UncountableError("too much dirt to count: is it a sheet of pulp?")
        colour = paper[
            (2 * top + len(cells)) * len(paper) // (2 * len(levels)),
            (2 * left + cells.shape[1]) * paper.shape[1] // (2 * levels.shape[1]),
        ]
        top, left = top * cell, left * cell
        if cell == 1:
            patches = [(0, 0, cells)]
        else:
            close_up = picture.close_up(colour, cells, top, left, cell)
            patches = find_blobs(close_up, thresholds, smallest // 2, MARGIN)
        for down, along, patch in patches:
            particle = _cut_out(
                picture,
                colour.tolist(),
                top + down,
                left + along,
                patch,
                thresholds.seed,
                share,
                smallest,
            )
            if particle:
                found += 1
                yield particle


def _cut_out(picture, paper, top, left, patch, seed, share, smallest):
    mask = np.empty(patch.shape, np.bool_)
    area, x, y, level = outline(patch, seed, share, mask)
    if area < smallest:
        return None
    crop = picture.pixels[top : top + len(mask), left : left + mask.shape[1]].copy()
    weights = LUMA if len(paper) == 3 else (1.0,)
    mean = sum(map(float.__mul__, weights, cv2.mean(crop, mask.view(np.uint8))))
    light = (mean - picture.black_level) / (picture.full_scale - picture.black_level)
    darkness = max(1 - light / sum(map(float.__mul__, weights, paper)), 0.0)
    area_mm2 = area * picture.pixel_size_mm**2
    return Particle(
        left,
        top,
        mask,
        crop,
        picture.full_scale,
        picture.pixel_size_mm,
        tuple(paper),
        left + x,
        top + y,
        area_mm2,
        (level - PAPER) / STEPS,
        area_mm2 * darkness,
    )


def with_types(particles: list[Particle], model: "DirtModel | None") -> list[Particle]:
    """Name each particle's type, if there is a model to tell."""
    if model is None or not particles:
        return particles
    types = model.classify(particles)
    return [replace(particle, type=name) for particle, name in zip(particles, types, strict=True)]
