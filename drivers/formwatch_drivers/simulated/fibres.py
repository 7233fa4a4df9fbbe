"""Fibres laid down in flocs: a Neyman–Scott process of short, bent, MD-leaning strokes.

This gives a sheet its look. The module `formation` sets the strength of each scale.
"""

from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from formwatch_drivers.jit import kernel
from formwatch_drivers.simulated.view import NOMINAL_PIXEL_MM, Plane, frequencies

Indices = NDArray[np.uint32]

_SHAPES = 48
_FIBRE_LENGTH_MM = 2.6
_MD_PREFERENCE = 0.5
"""The von Mises concentration of the doubled angle."""
_FLOCS = ((0.0, 1.0, 0.08), (0.9, 4.0, 0.06), (2.2, 10.0, 0.04))
"""Radius (σ) in mm, mean fibres in each, and fibres per pixel that lie in such flocs.

The first are loose fibres.
"""


def lay_fibres(
    rows: int, columns: int, pixel_size_mm: float, rng: np.random.Generator, share: float = 1.0
) -> NDArray[np.complex64]:
    """Return the `rfft2` of a fresh, periodic sheet, scaled to an expected power of 1 throughout.

    With a smaller `share` of the usual number of fibres, each stands out more.
    """
    share *= max(1.0, pixel_size_mm / NOMINAL_PIXEL_MM)  # a larger pixel covers more fibres
    shapes = _shapes(pixel_size_mm)
    kinds, down, across = np.nonzero(shapes)
    starts = np.searchsorted(kinds, np.arange(_SHAPES + 1)).astype(np.uint32)
    offsets, weights = (down * columns + across).astype(np.uint32), shapes[kinds, down, across]
    # The sheet is one long line of pixels, whose overhang is folded back onto its start.
    size, overhang = rows * columns, int(offsets.max())
    mass = np.zeros(size + overhang, np.float32)
    for radius_mm, members, per_pixel in _FLOCS:
        centres = np.sort(rng.integers(size, size=rng.poisson(share * per_pixel * size / members)))
        if radius_mm:
            centres = np.repeat(centres, rng.poisson(members, len(centres)))
            scatter = rng.standard_normal((2, len(centres)), np.float32) * radius_mm / pixel_size_mm
            steps = np.rint(scatter).astype(np.int64)
            centres = (centres + steps[0] * columns + steps[1]) % size
        chosen = rng.integers(_SHAPES, size=len(centres), dtype=np.uint32)
        _stamp(mass, centres.astype(np.uint32), chosen, starts, offsets, weights)
    mass[:overhang] += mass[size:]
    mass *= share**-0.5
    spectrum = np.fft.rfft2(mass[:size].reshape(rows, columns), norm="ortho")
    spectrum *= _whitening(rows, columns, pixel_size_mm)
    return np.asarray(spectrum, np.complex64)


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


@kernel
def _stamp(
    mass: Plane, places: Indices, kinds: Indices, starts: Indices, offsets: Indices, weights: Plane
) -> None:
    for fibre in range(len(places)):
        place, kind = places[fibre], kinds[fibre]
        for tap in range(starts[kind], starts[kind + 1]):
            mass[place + offsets[tap]] += weights[tap]


@lru_cache(maxsize=1)
def _whitening(rows: int, columns: int, pixel_size_mm: float) -> Plane:
    """One over the root of the process's expected spectrum."""
    shapes = _shapes(pixel_size_mm)
    md, cd = frequencies(rows, columns)
    size = 2 * shapes.shape[1]
    transforms = np.fft.fft2(shapes, (size, size))
    lags = np.fft.fftfreq(size, 1 / size).astype(np.float32)
    down, across = 2 * np.pi * md * lags, 2 * np.pi * lags[:, None] * cd

    def on_sheet(power: Plane) -> Plane:
        """Carry a spectrum to the sheet's finer grid, by way of its short autocorrelation."""
        lagged = np.fft.ifft2(power).real.astype(np.float32)
        return np.cos(down) @ lagged @ np.cos(across) - np.sin(down) @ lagged @ np.sin(across)

    alone = on_sheet((abs(transforms) ** 2).mean(axis=0))
    in_pairs = on_sheet(abs(transforms.mean(axis=0)) ** 2)
    expected = np.zeros_like(alone)
    for radius_mm, members, per_pixel in _FLOCS:
        spread = 2 * np.pi * radius_mm / pixel_size_mm
        # Far below this the exponential turns denormal, which is slow.
        floc = np.exp(np.maximum(-(spread**2) * (md**2 + cd**2), -30))
        expected += per_pixel * (alone + members * floc * in_pairs if radius_mm else alone)
    return np.asarray(expected**-0.5, np.float32)
