"""Fibres laid down in flocs: a Neyman–Scott process of short, bent, MD-leaning strokes.

This gives a sheet its look. How strong each scale is, is left to `formation`.
"""

from functools import lru_cache

import numpy as np
from numba import njit
from numpy.typing import NDArray

from formwatch_drivers.simulated.view import Plane, frequencies

_SHAPES = 48
_FIBRE_LENGTH_MM = 2.6
_MD_PREFERENCE = 0.5
"""The von Mises concentration of the doubled angle."""
_FLOCS = ((0.0, 1.0, 0.08), (0.9, 4.0, 0.06), (2.2, 10.0, 0.04))
"""Radius (σ) in mm, mean fibres in each, and fibres per pixel that lie in such flocs."""


def lay_fibres(
    rows: int, columns: int, pixel_size_mm: float, rng: np.random.Generator
) -> NDArray[np.complex64]:
    """Give the `rfft2` of a fresh, periodic sheet, scaled to an expected power of 1 throughout."""
    shapes = _shapes(pixel_size_mm)
    mass = np.zeros((rows, columns), np.float32)
    for radius_mm, members, per_pixel in _FLOCS:
        flocs = rng.poisson(per_pixel * rows * columns / members)
        centres = rng.random((flocs, 2), np.float32) * np.array([rows, columns], np.float32)
        places = np.repeat(centres, rng.poisson(members, flocs), axis=0)
        places += rng.standard_normal(places.shape, np.float32) * (radius_mm / pixel_size_mm)
        corners = np.floor(places).astype(np.int64) % (rows, columns)
        _stamp(mass, corners, rng.integers(_SHAPES, size=len(corners)), *_taps(shapes))
    spectrum = np.fft.rfft2(mass, norm="ortho").astype(np.complex64, copy=False)
    spectrum *= _whitening(rows, columns, pixel_size_mm)
    return spectrum


@lru_cache(maxsize=4)
def _shapes(pixel_size_mm: float) -> Plane:
    """Draw the fibres, each in a square of its own."""
    rng = np.random.default_rng(0)
    length = float(np.clip(_FIBRE_LENGTH_MM / pixel_size_mm, 2, 18))
    size = int(1.5 * length) + 4
    along = np.linspace(-0.5, 0.5, 64) * length * rng.uniform(0.5, 1.5, (_SHAPES, 1))
    angle = rng.vonmises(0, _MD_PREFERENCE, (_SHAPES, 1)) / 2
    heading = angle + along / length * rng.normal(0, 0.5, (_SHAPES, 1))
    grid = np.arange(size)[:, None] - size / 2
    down = np.maximum(0, 1 - abs(grid - (along * np.cos(heading))[:, None]))
    across = np.maximum(0, 1 - abs(grid - (along * np.sin(heading))[:, None]))
    return np.asarray(down @ across.transpose(0, 2, 1), np.float32)


def _taps(shapes: Plane) -> tuple[NDArray[np.intp], NDArray[np.intp], Plane]:
    """List the pixels that the shapes cover, and where in that list each shape starts."""
    covered = np.argwhere(shapes)
    starts = np.searchsorted(covered[:, 0], np.arange(len(shapes) + 1))
    return starts, covered[:, 1:].copy(), shapes[shapes != 0]


@njit(cache=True, nogil=True)
def _stamp(
    mass: Plane,
    corners: NDArray[np.int64],
    kinds: NDArray[np.int64],
    starts: NDArray[np.intp],
    offsets: NDArray[np.intp],
    weights: Plane,
) -> None:
    for fibre in range(len(kinds)):
        top, left = corners[fibre, 0], corners[fibre, 1]
        for tap in range(starts[kinds[fibre]], starts[kinds[fibre] + 1]):
            # A negative index counts from the far edge, which wraps the sheet round.
            mass[top - offsets[tap, 0], left - offsets[tap, 1]] += weights[tap]


@lru_cache(maxsize=1)
def _whitening(rows: int, columns: int, pixel_size_mm: float) -> Plane:
    """One over the root of the process's expected spectrum."""
    shapes = _shapes(pixel_size_mm)
    md, cd = frequencies(rows, columns)
    size = 2 * shapes.shape[1]
    transforms = np.fft.fft2(shapes, (size, size))
    lags = np.fft.fftfreq(size, 1 / size).astype(np.float32)
    down, across = np.exp(-2j * np.pi * md * lags), np.exp(-2j * np.pi * lags[:, None] * cd)

    def on_sheet(power: Plane) -> Plane:
        return np.asarray((down @ np.fft.ifft2(power) @ across).real, np.float32)

    alone = on_sheet((abs(transforms) ** 2).mean(axis=0))
    in_pairs = on_sheet(abs(transforms.mean(axis=0)) ** 2)
    expected = np.zeros_like(alone)
    for radius_mm, members, per_pixel in _FLOCS:
        spread = 2 * np.pi * radius_mm / pixel_size_mm
        # Far below this the exponential turns denormal, which is slow.
        floc = np.exp(np.maximum(-(spread**2) * (md**2 + cd**2), -30))
        expected += per_pixel * (alone + members * floc * in_pairs)
    return np.asarray(expected**-0.5, np.float32)
