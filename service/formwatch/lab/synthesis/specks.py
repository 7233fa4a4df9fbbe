"""Simulated particles of bark, shive, sand and plastic.

Each type has a range of shapes and colours, and the ranges overlap: some bark is a splinter, some
sand is brown, some plastic is a grey chip. Every particle lies under a veil of fibres.
"""

from collections.abc import Callable
from dataclasses import dataclass

import cv2
import numpy as np
from numpy.typing import NDArray

from formwatch.lab.synthesis.pulp import Plane, smooth_noise

Outline = NDArray[np.complex128]
Colour = tuple[int, int, int]

_SUPERSAMPLING = 4
_SMALLEST_MM2, _LARGEST_MM2 = 0.07, 3.0
_MARGIN_MM = 0.3


@dataclass(frozen=True)
class Speck:
    cover: Plane
    """How much of each pixel the particle covers."""
    opacity: Plane
    colour: Plane


@dataclass(frozen=True)
class _Material:
    outline: Callable[[np.random.Generator], Outline]
    median_area_mm2: float
    palettes: tuple[tuple[Colour, Colour], ...]
    """A particle's colour lies between the two ends of one of these."""
    grain: float
    """How much the brightness varies inside a particle."""


def _lump(rng: np.random.Generator, aspect: float, roughness: float, decay: float) -> Outline:
    """A closed curve whose harmonics fall off as the power `decay`."""
    angles = np.linspace(0, 2 * np.pi, 96, endpoint=False)
    orders = np.arange(2, 20)[:, None]
    waves = np.cos(orders * angles + rng.uniform(0, 2 * np.pi, orders.shape))
    radii = np.exp(roughness * (rng.normal(size=orders.shape) * waves / orders**decay).sum(axis=0))
    return np.asarray(radii * (aspect * np.cos(angles) + 1j * np.sin(angles)))


def _strip(rng: np.random.Generator, aspect: float, bend: float, fraying: float) -> Outline:
    """A ribbon that tapers to its ends, and turns by about `bend` radians."""
    along = np.linspace(-1, 1, 24)
    turn = bend * (rng.normal() * along + rng.normal(0, 0.5) * along**2) / 2
    heading = np.exp(1j * turn)
    spine = heading.cumsum() * aspect / len(along)
    half_widths = 0.6 * (1.02 - along**2) ** 0.3 * rng.lognormal(0, fraying, (2, len(along)))
    left, right = 1j * heading * half_widths
    return np.concatenate([spine + left, (spine - right)[::-1]])


def _bark(rng: np.random.Generator) -> Outline:
    if rng.random() < 0.12:
        return _strip(rng, rng.uniform(2.5, 5), bend=0.4, fraying=0.25)
    return _lump(rng, rng.uniform(1, 2), roughness=0.26, decay=rng.uniform(0.9, 1.5))


def _shive(rng: np.random.Generator) -> Outline:
    return _strip(rng, rng.uniform(3, 16), bend=0.45, fraying=0.14)


def _sand(rng: np.random.Generator) -> Outline:
    return _lump(rng, rng.uniform(1, 1.5), roughness=0.3, decay=rng.uniform(1.25, 1.9))


def _plastic(rng: np.random.Generator) -> Outline:
    if rng.random() < 0.3:
        return _strip(rng, rng.uniform(3, 9), bend=1.8, fraying=0.08)
    corners = rng.integers(3, 7)
    angles = 2 * np.pi * (np.arange(corners) + rng.uniform(-0.3, 0.3, corners)) / corners
    radii = rng.uniform(0.7, 1.2, corners)
    return np.asarray(radii * (rng.uniform(1, 2.2) * np.cos(angles) + 1j * np.sin(angles)))


MATERIALS = {
    "bark": _Material(_bark, 0.22, (((45, 30, 22), (112, 68, 42)),), grain=0.2),
    "plastic": _Material(
        _plastic,
        0.2,
        (((30, 62, 135), (80, 120, 170)), ((40, 43, 50), (96, 102, 114))),
        grain=0.04,
    ),
    "sand": _Material(
        _sand,
        0.28,
        (((58, 56, 54), (128, 122, 112)), ((92, 78, 66), (142, 116, 98))),
        grain=0.16,
    ),
    "shive": _Material(_shive, 0.4, (((104, 72, 40), (158, 120, 70)),), grain=0.08),
}


def draw_speck(dirt_type: str, px_per_mm: float, rng: np.random.Generator) -> Speck:
    """Draw one particle, in a box with a clear margin."""
    material = MATERIALS[dirt_type]
    area_mm2 = np.clip(
        material.median_area_mm2 * rng.lognormal(0, 0.6), _SMALLEST_MM2, _LARGEST_MM2
    )
    outline = material.outline(rng) * np.exp(1j * rng.uniform(0, 2 * np.pi))
    cover = _cover(outline, area_mm2 * px_per_mm**2, _MARGIN_MM * px_per_mm)

    dark, light = np.array(material.palettes[rng.integers(len(material.palettes))])
    colour = (dark + rng.random() * (light - dark)) * rng.normal(1, 0.035, 3)
    grain = np.exp(material.grain * smooth_noise(cover.shape, 0.1 * px_per_mm, rng))
    veil = rng.uniform(0.02, 0.25) * np.exp(0.25 * smooth_noise(cover.shape, 0.2 * px_per_mm, rng))
    # Light scatters in the sheet, which softens every edge.
    opacity = cv2.GaussianBlur(cover, (0, 0), 0.022 * px_per_mm) * (1 - veil)
    return Speck(cover, opacity.astype(np.float32), (grain[..., None] * colour).astype(np.float32))


def _cover(outline: Outline, area_px: float, margin_px: float) -> Plane:
    points = np.column_stack([outline.real, outline.imag]).astype(np.float32)
    points *= np.sqrt(area_px / cv2.contourArea(points))
    points += margin_px - points.min(axis=0)
    width, height = np.ceil(points.max(axis=0) + margin_px).astype(int).tolist()
    fine = np.zeros((height * _SUPERSAMPLING, width * _SUPERSAMPLING), np.float32)
    cv2.fillPoly(fine, [np.rint(points * _SUPERSAMPLING).astype(np.int32)], [1.0])
    return np.asarray(cv2.resize(fine, (width, height), interpolation=cv2.INTER_AREA), np.float32)
