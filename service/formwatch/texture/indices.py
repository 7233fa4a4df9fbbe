"""The formation index, octave bands, floc size and anisotropy of a signature.

Sizes are wavelengths: level j covers 2^j to 2^(j+1) pixels. Its coefficients are one in 4^j of the
pixels, so by Parseval a band with deviation s holds s²/4^j of the picture's variance.
"""

import math
from dataclasses import dataclass
from functools import lru_cache
from itertools import pairwise
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from formwatch.core.geometry import WIRE_MARK_BELOW_MM, MdAxis

Direction = Literal["md", "cd", "diagonal"]

FORMATION_RANGE_MM = (1.0, 8.0)
OCTAVE_EDGES_MM = (0.25, 0.5, 1.0, 2.0, 4.0, 8.0, 16.0)
DEFAULT_LEVELS, DEFAULT_WIRE_LEVELS = 5, 2
"""For pictures with no pixel size. They are those of Reis and Bauer, and right for 0.2 mm."""
# For the variance of the three finest levels, from binning a sheet with equal octaves.
_APERTURE_GAINS = (1.26, 1.12, 1.03)
_LONGEST_DETAIL_MM = 12.8
# A level counts as formation if at most this much of it, in octaves, is wire mark.
_MAX_WIRE_MARK_OVERLAP = 0.3
_MAX_OCTAVES_OUT_OF_REACH = 0.5


@dataclass(frozen=True, slots=True)
class Octave:
    """The coefficient of variation, in per cent, between two wavelengths."""

    from_mm: float
    to_mm: float
    value: float | None


@dataclass(frozen=True, slots=True)
class Indices:
    """A sheet's formation. What the camera cannot resolve is None."""

    formation_index: float | None
    """The look-through's coefficient of variation over 1–8 mm, in per cent."""
    floc_size_mm: float | None
    """The geometric mean of the wavelengths from 1 mm up, weighted by their variance."""
    anisotropy: float | None
    """Variation along CD over variation along MD: above 1, flocs are stretched along MD."""
    octaves: tuple[Octave, ...]


def formation_indices(
    deviations: NDArray[np.float64], pixel_size_mm: float | None, md_axis: MdAxis = "vertical"
) -> Indices:
    """Return the indices of a signature whose deviations are relative to the light."""
    weights = _weights(len(deviations) // 3, pixel_size_mm, md_axis)
    formation, md, cd, flocs, log_size, *octaves = (weights @ (deviations * deviations)).tolist()
    return Indices(
        formation_index=_per_cent(formation),
        floc_size_mm=2 ** (log_size / flocs) if formation > 0 else None,
        anisotropy=math.sqrt(md / cd) if cd > 0 else None,
        octaves=tuple(map(Octave, OCTAVE_EDGES_MM, OCTAVE_EDGES_MM[1:], map(_per_cent, octaves))),
    )


def count_levels(pixel_size_mm: float | None) -> int:
    """Return the number of levels at which the details end nearest to 12.8 mm, and at least 3."""
    if pixel_size_mm is None:
        return DEFAULT_LEVELS
    return max(round(math.log2(_LONGEST_DETAIL_MM / pixel_size_mm)) - 1, 3)


def count_wire_levels(pixel_size_mm: float | None, below_mm: float = WIRE_MARK_BELOW_MM) -> int:
    """Return how many of the finest levels are wire mark. All coarser bands are formation."""
    if pixel_size_mm is None:
        return DEFAULT_WIRE_LEVELS
    octaves = math.log2(max(below_mm / pixel_size_mm, 1))
    return max(math.ceil(octaves - _MAX_WIRE_MARK_OVERLAP) - 1, 0)


def min_levels(pixel_size_mm: float | None, below_mm: float = WIRE_MARK_BELOW_MM) -> int:
    """Return the fewest levels that reach the index's largest flocs, and go beyond wire mark."""
    longest_px = FORMATION_RANGE_MM[1] / (pixel_size_mm or math.inf)
    reaching = math.ceil(math.log2(max(longest_px, 1)) - _MAX_OCTAVES_OUT_OF_REACH) - 1
    return max(reaching, count_wire_levels(pixel_size_mm, below_mm) + 1)


def resolves_index(pixel_size_mm: float | None, levels: int | None = None) -> bool:
    """Return whether such a signature covers enough of 1–8 mm to give a formation index."""
    weights = _weights(levels or count_levels(pixel_size_mm), pixel_size_mm, "vertical")
    return not math.isnan(weights[0, 0])


def band_variances(deviations: NDArray[np.float64]) -> NDArray[np.float64]:
    """Split the picture's variance among the bands of its signature, or of each row's."""
    bands = deviations.shape[-1]
    level = np.minimum(np.arange(bands) // 3 + 1, bands // 3)
    return np.asarray(deviations**2 / 4.0**level)


def as_on_paper(variances: NDArray[np.float64], shape: tuple[int, int]) -> NDArray[np.float64]:
    """Correct a signature's squares for the picture's sides and for the area of its pixels.

    The transform is periodic, so it sees a step between opposite sides. The step's mean square is
    twice the variance V of all coarser bands. By its Fourier series, it adds V·λ/(2π²·n) to the
    octave below the wavelength λ, in a picture of n pixels. This matters in a small view.

    A pixel averages the light over its area, which lowers the finest levels. This matters if the
    pixels are so coarse that those levels are in the index.
    """
    return np.asarray(np.maximum(_correction_matrix(len(variances), shape) @ variances, 0))


def sharpness(deviations: NDArray[np.float64]) -> float:
    """Return the contrast at 4 to 8 pixels, in per cent of the contrast at longer wavelengths.

    Blur leaves the sensor's noise, which would pass for detail. White noise puts a quarter as much
    variance in each level as in the one before, so that much is taken off.
    """
    finest, fine, *coarse = band_variances(deviations)[:-1].reshape(-1, 3).sum(axis=1)
    return 100 * math.sqrt(max(fine - finest / 4, 0) / sum(coarse)) if any(coarse) else 0.0


def level_range_mm(level: int, pixel_size_mm: float) -> tuple[float, float]:
    """Return the shortest and longest wavelength of a level, the finest being 1."""
    return 2**level * pixel_size_mm, 2 ** (level + 1) * pixel_size_mm


def stretch_directions(md_axis: MdAxis) -> tuple[Direction, Direction, Direction]:
    """Return the direction of the features in cH, cV and cD. Horizontal streaks show in cH."""
    return ("cd", "md", "diagonal") if md_axis == "vertical" else ("md", "cd", "diagonal")


def _per_cent(variance: float) -> float | None:
    return None if math.isnan(variance) else 100 * math.sqrt(variance)


@lru_cache(maxsize=64)
def _correction_matrix(n_bands: int, shape: tuple[int, int]) -> NDArray[np.float64]:
    shares = band_variances(np.ones(n_bands))
    matrix = np.eye(n_bands)
    for first in range(0, n_bands - 1, 3):
        wavelength = 2.0 ** (first // 3 + 2)
        for band, side in enumerate(shape, first):
            added = wavelength / (2 * math.pi**2 * side) / shares[band]
            matrix[band, first + 3 :] = -added * shares[first + 3 :]
    gains = np.repeat(_APERTURE_GAINS, 3)[: n_bands - 1]
    matrix[: len(gains)] *= gains[:, None]
    return matrix


@lru_cache(maxsize=64)
def _weights(levels: int, pixel_size_mm: float | None, md_axis: MdAxis) -> NDArray[np.float64]:
    """Return the weights of the squared deviations, a row for each sum. NaN is not resolved."""
    # The logarithms of the levels' limits. The approximation counts as one more level.
    edges = np.arange(1, levels + 3) + math.log2(pixel_size_mm or math.nan)
    formation = _overlaps(edges, *FORMATION_RANGE_MM)
    # The anisotropy needs no pixel size.
    directed = np.arange(levels) >= DEFAULT_WIRE_LEVELS if np.isnan(formation[0]) else formation
    stretch = np.array(stretch_directions(md_axis))
    floc_edges = np.maximum(edges, math.log2(FORMATION_RANGE_MM[0]))
    flocs, log_sizes = np.diff(floc_edges), (floc_edges[:-1] + floc_edges[1:]) / 2

    def details(by_level: NDArray[Any], directions: Any = (1, 1, 1)) -> NDArray[np.float64]:
        return np.append(np.outer(by_level, directions), 0.0)

    rows = [
        details(formation),
        details(directed, stretch == "md"),
        details(directed, stretch == "cd"),
        np.repeat(flocs, 3)[:-2],
        np.repeat(flocs * log_sizes, 3)[:-2],
        *(details(_overlaps(edges, *octave)) for octave in pairwise(OCTAVE_EDGES_MM)),
    ]
    return np.asarray(np.array(rows) * band_variances(np.ones(3 * levels + 1)))


def _overlaps(edges: NDArray[Any], from_mm: float, to_mm: float) -> NDArray[np.float64]:
    """Weight each level by its overlap with a range. Scale up for a small unresolved part."""
    low, high = math.log2(from_mm), math.log2(to_mm)
    overlaps = np.diff(np.clip(edges[:-1], low, high))
    reached = overlaps.sum()
    in_reach = high - low - reached <= _MAX_OCTAVES_OUT_OF_REACH
    return np.asarray(overlaps * ((high - low) / reached if in_reach else math.nan))
