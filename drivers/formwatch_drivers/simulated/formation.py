"""How uneven the sheet is at each scale, for each formation class.

A sheet's optical density is a weighted sum of seven layers cut from one fibre field: six bands
and the MD streaks. The bands are fixed in millimetres, so that every camera sees the same paper.
Good paper weights the bands by 1 and the streaks by 0.
"""

from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from formwatch_drivers.simulated.conditions import FormationClass
from formwatch_drivers.simulated.view import NOMINAL_PIXEL_MM, Plane
from formwatch_drivers.simulated.wander import BANDS

LAYERS = BANDS + 1

_OCTAVES = np.log2([0.07, 0.57, 1.13, 2.26, 4.5, 9.0, 18.0, 36.0, 144.0])
"""The wavelengths, in mm, at which the tables below are given."""
_GOOD_RMS = (0.002, 0.0145, 0.020, 0.022, 0.021, 0.017, 0.012, 0.007, 0.0)
"""Of the look-through, in an octave around each wavelength."""
_GAINS: dict[FormationClass, tuple[float, ...]] = {
    "good": (1, 1, 1, 1, 1, 1, 1, 1, 1),
    "poor": (1, 1, 1.03, 1.4, 1.55, 1.2, 1.05, 1, 1),
    "cloudy": (1, 1, 1, 0.95, 1.1, 1.55, 1.9, 1.9, 1.9),
    "bad": (1, 1, 1.03, 1.3, 1.7, 1.9, 1.7, 1.5, 1.5),
    "better": (1, 1, 0.97, 0.82, 0.75, 0.75, 0.8, 0.8, 0.8),
}
_BAD_STREAKS = 0.9
_STREAK_WAVELENGTH_MM = 7.0
_MD_STRETCH = 1.15
_BAND_CENTRES = np.arange(BANDS) + 1.5 + np.log2(NOMINAL_PIXEL_MM)
"""Band j covers wavelengths of 2^j to 2^(j+1) nominal pixels. This is log2 of its middle in mm."""


def class_weights(formation: FormationClass, degree: float) -> NDArray[np.float64]:
    """Return the weight of each layer."""
    gains = np.interp(_BAND_CENTRES, _OCTAVES, _GAINS[formation])
    return np.append(gains**degree, _BAD_STREAKS * degree * (formation == "bad"))


def layer_filters(md: Plane, cd: Plane, pixel_size_mm: float) -> Iterator[Plane]:
    """Return each layer's amplitude at these cycles per pixel, for a field of unit power."""
    squared = md**2 + cd**2 + 1e-12
    scale = pixel_size_mm / NOMINAL_PIXEL_MM
    octave = np.float32(np.log2(scale)) - 0.5 * np.log2(squared)
    good, octave_mm = _good_amplitude(md, cd, pixel_size_mm)

    # Detail finer than two pixels is aliased. It is added to the finest layer.
    shifts = (-1, 0), (1, 0), (0, -1), (-1, -1), (1, -1)
    aliases = (_good_amplitude(md + i, cd + j, pixel_size_mm)[0] for i, j in shifts)
    remainder = np.sqrt(good**2 + sum(alias**2 for alias in aliases))
    for edge in range(2, BANDS + 1):
        coarser = good * np.clip(2 * (octave - edge) + 0.5, 0, 1)
        yield remainder - coarser
        remainder = coarser
    yield remainder
    distance = octave_mm - np.float32(np.log2(_STREAK_WAVELENGTH_MM))
    yield good * np.maximum(0, 1 - distance**2 / 3) * np.square(np.square(cd**2 / squared))


def _good_amplitude(md: Plane, cd: Plane, pixel_size_mm: float) -> tuple[Plane, Plane]:
    """Return the amplitude of good paper as the camera sees it, and log2 of the wavelength."""
    stretched = md**2 * _MD_STRETCH + cd**2 / _MD_STRETCH + 1e-12
    octave_mm = np.float32(np.log2(pixel_size_mm)) - 0.5 * np.log2(stretched)
    rms = np.interp(octave_mm, _OCTAVES, _GOOD_RMS).astype(np.float32)
    for frequency in md, cd:
        # A pixel averages over its area. The table already includes that for the nominal pixel.
        nominal = abs(frequency) * (NOMINAL_PIXEL_MM / pixel_size_mm)
        rms *= abs(np.sinc(frequency)) / np.sinc(np.minimum(nominal, 0.5))
    # An octave's variance is spread over a ring of area 2π·f²·ln 2.
    return rms / np.sqrt(stretched * np.float32(2 * np.pi * np.log(2))), octave_mm
