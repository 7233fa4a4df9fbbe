"""Marks in the picture: specks, defects, lines, a droplet and the wire's seam."""

import math

import cv2
import numpy as np

from formwatch_drivers.simulated.conditions import Defect
from formwatch_drivers.simulated.view import Plane, View

_SPECK_OPACITY = 0.7
_HOLE_LIGHT = 3.0
_SPOT_CONTRASTS = {"light_spot": 0.5, "dark_spot": -0.6}
_SEAM_WIDTH_MM = 4.0
_SEAM_LOOP_MM = 1.06


def draw_speck(
    scene: Plane, area_mm2: float, pixel_size_mm: float, rng: np.random.Generator
) -> None:
    """Draw a dark ellipse at a random place."""
    radius = math.sqrt(area_mm2 / math.pi) / pixel_size_mm
    stretch, angle = rng.uniform(1, 1.4), rng.uniform(0, math.pi)
    patch, down, across = _around(scene, rng.random(), rng.random(), radius * stretch + 1)
    along = (down * math.cos(angle) + across * math.sin(angle)) / stretch
    sideways = (across * math.cos(angle) - down * math.sin(angle)) * stretch
    covered = np.clip(radius + 0.5 - np.hypot(along, sideways), 0, min(1, math.pi * radius**2))
    patch *= 1 - _SPECK_OPACITY * covered


def draw_defect(scene: Plane, kind: Defect, md: float, cd: float, diameter_px: float) -> None:
    """Draw a round hole or spot at these shares of the frame."""
    radius = diameter_px / 2
    patch, down, across = _around(scene, md, cd, radius + 1)
    covered = np.clip(radius + 0.5 - np.hypot(down, across), 0, min(1, math.pi * radius**2))
    patch += covered * (_HOLE_LIGHT - patch if kind == "hole" else _SPOT_CONTRASTS[kind] * patch)


def line_profile(view: View, centre_mm: float, width_mm: float) -> Plane:
    """Return, for each column, the height of a line along MD: 1 at its centre, 0.5 at its sides."""
    samples_mm = (np.arange(4 * view.columns) + 0.5) * view.pixel_size_mm / 4
    distance = np.minimum(abs(samples_mm - centre_mm) / (width_mm / 2), 2.5)
    return np.asarray((0.5 ** (distance**4)).reshape(-1, 4).mean(axis=1), np.float32)


def draw_droplet(scene: Plane, md: float, cd: float, diameter_px: float) -> None:
    """Draw a lens of water, bright within and dark at the rim, at these shares of the frame."""
    radius = diameter_px / 2
    patch, down, across = _around(scene, md, cd, 1.4 * radius + 1)
    distance = np.hypot(down, across) / radius
    inside = np.clip(5 * (1 - distance), 0, 1)
    patch += inside * (cv2.GaussianBlur(patch, (0, 0), min(radius / 6, 8)) - patch)
    patch *= 1 + 0.25 * np.exp(-5 * distance**2) - 0.5 * np.exp(-(((distance - 0.9) / 0.15) ** 2))


def draw_seam(scene: Plane, md: float, darkness: float, pixel_size_mm: float) -> None:
    """Draw a row of loops right across the web, at this share of the frame's length."""
    rows, columns = scene.shape
    from_seam_mm = (np.arange(rows) - md * rows) * pixel_size_mm
    near = abs(from_seam_mm) < _SEAM_WIDTH_MM
    profile = np.exp(-((2 * from_seam_mm[near] / _SEAM_WIDTH_MM) ** 4))
    loops = 0.8 + 0.2 * np.cos(2 * np.pi * np.arange(columns) * pixel_size_mm / _SEAM_LOOP_MM)
    scene[near] *= 1 - darkness * np.outer(profile, loops)


def _around(scene: Plane, md: float, cd: float, reach_px: float) -> tuple[Plane, Plane, Plane]:
    """Return a view of the pixels near a point, and their distances from it down and across."""
    row, column = md * scene.shape[0], cd * scene.shape[1]
    top, left = max(0, int(row - reach_px)), max(0, int(column - reach_px))
    patch = scene[top : int(row + reach_px) + 1, left : int(column + reach_px) + 1]
    down = np.arange(patch.shape[0], dtype=np.float32)[:, None] + np.float32(top - row)
    across = np.arange(patch.shape[1], dtype=np.float32) + np.float32(left - column)
    return patch, down, across
