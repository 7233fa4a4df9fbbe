"""Fitting circles, and completing the faint outline of a round sheet."""

from dataclasses import dataclass
from typing import cast

import cv2
import numpy as np

from formwatch.texture.sheet_finder.preview import Light, Mask, Preview

# A faint edge is a step of this share of the light, and this many times the usual step.
_FAINT_SHARE, _FAINT_TIMES = 0.008, 2.2
_MAX_SPREAD = 0.03
_MIN_ARC_DEGREES = 110


@dataclass(frozen=True, slots=True)
class Arc:
    """A circle fitted to the pixels of a mask."""

    x: float
    y: float
    radius: float
    spread: float
    """The standard deviation of the pixels' distances from the centre, over the radius."""
    degrees: float
    """How much of the circle has pixels on it."""


def fit_circle(mask: Mask) -> Arc:
    """Fit a circle by least squares (Kåsa 1976), about the centroid."""
    points = cv2.findNonZero(mask.view(np.uint8)).reshape(-1, 2).astype(np.float64)
    centroid = points.mean(axis=0)
    points -= centroid
    # The ridge keeps a straight line solvable.
    centre = np.linalg.solve(points.T @ points + np.eye(2), points.T @ (points**2).sum(axis=1) / 2)
    across, down = (points - centre).T
    radii = np.hypot(across, down)
    sectors = np.bincount((np.degrees(np.arctan2(down, across)) // 10 + 18).astype(int))
    radius = max(float(radii.mean()), 1.0)
    x, y = (centroid + centre).tolist()
    return Arc(x, y, radius, float(radii.std()) / radius, 10.0 * int(np.count_nonzero(sectors)))


def faint_circle(preview: Preview, min_area_mm2: float) -> Mask | None:
    """Return the outline of a round sheet on a bed of much the same colour, if there is one.

    It may show as an arc of shadow, or only as a disc that is rougher than the bed.
    """
    light = cast(Light, cv2.pyrDown(preview.grey))
    half = Preview(light[..., None], 2 * preview.pixel_size_mm, np.ones(light.shape, np.bool_))
    usual = half.tile_medians(half.steps, half.allowed)
    # The outline of a rough disc lies outside the sheet. That of a shadow lies on its rim.
    for step, outward in (np.quantile(usual, 0.97), 0.0), (usual.min(), 1.5):
        marked = half.steps > max(_FAINT_SHARE * preview.lightest, _FAINT_TIMES * step)
        outline = _widest_outline(marked)
        if not outline.any():
            continue
        arc = fit_circle(outline)
        radius = 2 * (arc.radius - outward)
        is_round = arc.spread < _MAX_SPREAD and arc.degrees >= _MIN_ARC_DEGREES
        if is_round and np.pi * (radius * preview.pixel_size_mm) ** 2 >= min_area_mm2:
            rows, columns = np.ogrid[: len(preview.light), : preview.light.shape[1]]
            return abs(np.hypot(columns - 2 * arc.x, rows - 2 * arc.y) - radius) < 1.5
    return None


def _widest_outline(marked: Mask) -> Mask:
    """Draw the outer outline of the widest patch, except where the picture's border cuts it."""
    outlines, _ = cv2.findContours(marked.view(np.uint8), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_NONE)
    drawn = np.zeros(marked.shape, np.uint8)
    if outlines:
        widest = max(outlines, key=lambda each: sum(cv2.boundingRect(each)[2:]))
        cv2.drawContours(drawn, [widest], 0, 1)
    drawn[[0, -1]] = drawn[:, [0, -1]] = 0
    return drawn > 0
