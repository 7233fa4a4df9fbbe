"""Simulated pulp sheets, clean, as a flatbed scanner sees them."""

from dataclasses import dataclass

import cv2
import numpy as np
from numpy.typing import NDArray

Plane = NDArray[np.float32]

_FIBRE_MM_PER_MM2 = 9


@dataclass(frozen=True)
class Pulp:
    colour: tuple[int, int, int]
    fibre_length_mm: float
    floc_size_mm: float
    mottle: float
    """The standard deviation of the flocs, and of the fibres, as a share of the brightness."""


# The paper's three: two fully bleached, and softwood after the second chlorine dioxide stage.
PULPS = {
    "hardwood": Pulp((240, 239, 233), fibre_length_mm=0.9, floc_size_mm=1.5, mottle=0.006),
    "softwood": Pulp((236, 233, 223), fibre_length_mm=2.3, floc_size_mm=3.0, mottle=0.009),
    "softwood_d1": Pulp((222, 209, 180), fibre_length_mm=2.3, floc_size_mm=3.0, mottle=0.014),
}


def smooth_noise(shape: tuple[int, ...], grain_px: float, rng: np.random.Generator) -> Plane:
    """Blotches about `grain_px` across, with a standard deviation near 1."""
    grain_px = max(grain_px, 1.0)
    coarse = rng.standard_normal([int(side / grain_px) + 2 for side in shape], np.float32)
    fine = cv2.resize(coarse, None, fx=grain_px, fy=grain_px, interpolation=cv2.INTER_CUBIC)
    return np.asarray(fine[: shape[0], : shape[1]], np.float32)


def clean_sheet(pulp: Pulp, side_px: int, px_per_mm: float, rng: np.random.Generator) -> Plane:
    """Return a square of RGB, from 0 to 255, before the scanner's noise."""
    shape = side_px, side_px
    texture = _fibres(pulp, side_px, px_per_mm, rng)
    texture += 0.7 * smooth_noise(shape, pulp.floc_size_mm * px_per_mm, rng)
    texture += 0.7 * smooth_noise(shape, pulp.floc_size_mm * px_per_mm / 3.7, rng)
    light = 1 + pulp.mottle * texture + 0.008 * smooth_noise(shape, 40 * px_per_mm, rng)
    # No two sheets of a pulp are quite the same shade.
    colour = rng.normal(1, 0.008) * rng.normal(1, 0.003, 3) * pulp.colour
    return np.asarray(cv2.merge([light * float(level) for level in colour]), np.float32)


def _fibres(pulp: Pulp, side_px: int, px_per_mm: float, rng: np.random.Generator) -> Plane:
    """The surface fibres, each brighter or darker than the sheet."""
    count = round(_FIBRE_MM_PER_MM2 * (side_px / px_per_mm) ** 2 / pulp.fibre_length_mm)
    headings = rng.uniform(0, 2 * np.pi, (count, 1)) + rng.normal(0, 0.3, (count, 6)).cumsum(axis=1)
    step_px = rng.gamma(6, pulp.fibre_length_mm / 36, (count, 1)) * px_per_mm
    steps = np.stack([np.cos(headings) * step_px, np.sin(headings) * step_px], axis=2)
    starts = rng.uniform(-0.03, 1.03, (count, 1, 2)) * side_px
    paths = (starts + steps.cumsum(axis=1)).astype(np.int32)
    drawing = np.full((side_px, side_px), 128, np.uint8)
    for layer in np.array_split(paths, 40):
        shade, width_px = rng.uniform(40, 215), max(1, round(0.035 * px_per_mm))
        cv2.polylines(drawing, list(layer), False, [shade], width_px, cv2.LINE_AA)
    plane = cv2.GaussianBlur(drawing.astype(np.float32), (0, 0), 0.02 * px_per_mm)
    return np.asarray((plane - plane.mean()) / plane.std(), np.float32)
