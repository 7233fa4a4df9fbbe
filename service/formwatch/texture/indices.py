"""What a papermaker reads off a signature: formation index, octave bands, floc size, anisotropy.

Sizes are wavelengths: level j covers 2^j to 2^(j+1) pixels. Its coefficients are one in 4^j of the
pixels, so by Parseval a band with deviation s holds s²/4^j of the picture's variance.
"""

import math
from dataclasses import dataclass
from functools import lru_cache
from itertools import pairwise
from typing import Literal

import numpy as np
from numpy.typing import NDArray

MdAxis = Literal["vertical", "horizontal"]
Direction = Literal["md", "cd", "diagonal"]

FORMATION_RANGE_MM = (1.0, 8.0)
OCTAVE_EDGES_MM = (0.25, 0.5, 1.0, 2.0, 4.0, 8.0, 16.0)
WIRE_MARK_LEVELS = 2
_MOST_OCTAVES_OUT_OF_REACH = 0.5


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
    """Read a signature whose deviations are relative to the light, as `measure` gives them."""
    levels = len(deviations) // 3
    variances = band_variances(deviations)
    details = variances[:-1].reshape(levels, 3)
    by_level = details.sum(axis=1)

    def variation(from_mm: float, to_mm: float) -> float | None:
        weights = _weights(levels, pixel_size_mm, from_mm, to_mm)
        return None if weights is None else 100 * math.sqrt(weights @ by_level)

    index = variation(*FORMATION_RANGE_MM)
    flocs = _weights(levels, pixel_size_mm, *FORMATION_RANGE_MM)
    if flocs is None:  # A direction can be had without a size.
        flocs = (np.arange(levels) >= WIRE_MARK_LEVELS).astype(float)
    stretched = dict(zip(stretch_directions(md_axis), flocs @ details, strict=True))
    return Indices(
        formation_index=index,
        floc_size_mm=(
            _floc_size_mm(np.append(by_level, variances[-1]), pixel_size_mm)
            if index and pixel_size_mm
            else None
        ),
        anisotropy=math.sqrt(stretched["md"] / stretched["cd"]) if stretched["cd"] > 0 else None,
        octaves=tuple(Octave(*edges, variation(*edges)) for edges in pairwise(OCTAVE_EDGES_MM)),
    )


def band_variances(deviations: NDArray[np.float64]) -> NDArray[np.float64]:
    """Split the picture's variance among the bands of its signature, or of each row's."""
    bands = deviations.shape[-1]
    level = np.minimum(np.arange(bands) // 3 + 1, bands // 3)
    return np.asarray(deviations**2 / 4.0**level)


def level_range_mm(level: int, pixel_size_mm: float) -> tuple[float, float]:
    """Give the shortest and longest wavelength of a level, the finest being 1."""
    return 2**level * pixel_size_mm, 2 ** (level + 1) * pixel_size_mm


def stretch_directions(md_axis: MdAxis) -> tuple[Direction, Direction, Direction]:
    """Tell along what the features in cH, cV and cD lie. Horizontal streaks show in cH."""
    return ("cd", "md", "diagonal") if md_axis == "vertical" else ("md", "cd", "diagonal")


@lru_cache(maxsize=256)
def _weights(
    levels: int, pixel_size_mm: float | None, from_mm: float, to_mm: float
) -> NDArray[np.float64] | None:
    """Weigh each level by its overlap with a range, making up for a little that is out of reach."""
    if pixel_size_mm is None:
        return None
    low, high = math.log2(from_mm / pixel_size_mm), math.log2(to_mm / pixel_size_mm)
    overlaps = np.diff(np.clip(np.arange(1, levels + 2), low, high))
    if high - low - overlaps.sum() > _MOST_OCTAVES_OUT_OF_REACH:
        return None
    return np.asarray(overlaps * (high - low) / overlaps.sum())


def _floc_size_mm(by_level: NDArray[np.float64], pixel_size_mm: float) -> float:
    """Average the wavelengths. The approximation, where clouds show, counts as one more level."""
    smallest = math.log2(FORMATION_RANGE_MM[0] / pixel_size_mm)
    edges = np.maximum(np.arange(1, len(by_level) + 2), smallest)
    weights = np.diff(edges) * by_level
    return float(pixel_size_mm * 2 ** (weights @ (edges[:-1] + edges[1:]) / 2 / weights.sum()))
