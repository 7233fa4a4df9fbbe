"""The wavelet signature of a picture: raw, or corrected for its illumination."""

import math
from dataclasses import dataclass
from functools import cache
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray

from formwatch.errors import UsageError
from formwatch.texture import precompile
from formwatch.texture.illumination import survey
from formwatch.texture.indices import band_variances
from formwatch.texture.lanes import LANES
from formwatch.texture.lifting import WAVELETS as WAVELETS
from formwatch.texture.lifting import Precision, factor
from formwatch.texture.transform import THUMBNAIL_LEVEL, FlatField, decompose
from formwatch_drivers.errors import ImageError
from formwatch_drivers.jit import read_only

Floats = NDArray[np.float64]
Correction = Literal["divide", "subtract"]

MAX_LEVELS = 16

# Dark patches can bend the fitted light towards zero, and dividing by that would swamp the rest.
_MIN_LIGHT_SHARE = 0.5
_MIN_LIGHT_COUNTS = 1e-3
_ABOVE_ANY_LIGHT = 2.0**20
_CAMERA_TYPES = frozenset(map(np.dtype, (np.uint8, np.uint16)))


class TransformError(UsageError, ValueError):
    """There is no such wavelet, or no such number of levels."""


class PictureError(ImageError, ValueError):
    """The array is not a picture that has a signature."""


@dataclass(frozen=True, slots=True, eq=False)
class Measurement:
    """All that is learnt from a frame's pixels."""

    deviations: Floats
    """The signature of the corrected picture."""
    mean: float
    """In counts above black."""
    saturated_share: float
    variation: float
    """The standard deviation of the corrected picture, over all its bands."""
    fit: Floats
    """The light's terms in 1, x, y, x², xy and y², in counts. See `illumination.Survey`."""
    lamp: Floats
    """The light's terms in x, y, x², xy and y², as shares of the mean; x and y run from −1 to 1."""
    fingerprint: int
    """Equal for equal pixels, and all but certainly unequal otherwise."""
    thumbnail: NDArray[np.float32]
    """The corrected picture without its two finest levels, at a quarter of its size."""
    row_means: Floats
    """The mean of each row of pixels, in counts above black."""
    column_means: Floats
    row_light: Floats
    """The mean of the fitted light in each row. `row_means / row_light - 1` is corrected."""
    column_light: Floats
    cell_minima: NDArray[Any]
    """The darkest pixel of each cell, as the camera gave it. A cell is 8 rows of one column."""
    cell_maxima: NDArray[Any]
    covered_pixels: NDArray[Any] | None = None
    """The pixels that were measured in place of the camera's, if defects were covered."""


def signature(image: ArrayLike, wavelet: str = "db4", levels: int = 5) -> Floats:
    """Return the standard deviation (ddof=1) of each band of a grey picture's wavelet transform.

    There are 3·levels + 1: cH, cV and cD of each level, the finest first, then the approximation.
    They are those of `pywt.wavedec2(image, wavelet, "periodization", levels)` within a relative
    1e-4. Raise `ValueError` for an unknown wavelet, or a picture that is too small or not finite.
    """
    picture = np.asarray(image)
    _check(picture, wavelet, levels)
    if picture.dtype not in _CAMERA_TYPES:
        is_short = np.can_cast(picture.dtype, np.float32)
        picture = picture.astype(np.float32 if is_short else np.float64, copy=False)
    offset = _typical_value(picture)
    deviations, _, precise = _decompose(picture, wavelet, levels, offset)
    if precise:
        return deviations
    if not np.isfinite(picture).all():
        raise PictureError("the picture holds NaN or infinity")
    if picture.min() == picture.max():
        return np.zeros_like(deviations)
    picture = picture.astype(np.float64, copy=False)
    deviations, _, _ = _decompose(picture, wavelet, levels, offset, precision=np.float64)
    if not np.isfinite(deviations).all():
        raise PictureError("the picture's values are too large to square: scale them down")
    return deviations


def measure(
    pixels: NDArray[np.unsignedinteger[Any]],
    full_scale: int,
    black_level: float = 0,
    wavelet: str = "db4",
    levels: int = 5,
    correction: Correction = "divide",
) -> Measurement:
    """Take off the black level and the frame's own quadratic of light, then find the signature.

    "divide" gives deviations as shares of the light, whatever the gain and bit depth. "subtract"
    leaves them in counts, as Reis and Bauer do.
    """
    _check(pixels, wavelet, levels)
    if pixels.dtype not in _CAMERA_TYPES:
        raise PictureError(f"a frame's pixels must be uint8 or uint16, not {pixels.dtype}")
    pixels = read_only(pixels)
    found, saturated = survey(pixels, black_level, full_scale)
    fit = found.fit.tolist()
    mean = fit[0]
    if correction == "divide":
        floor, unit = max(_MIN_LIGHT_SHARE * mean, _MIN_LIGHT_COUNTS), 1.0
    else:  # The kernel always divides, so have it divide by a constant that can be undone.
        floor = unit = _ABOVE_ANY_LIGHT
    flat_field = found.by_row, found.by_column, np.float32(floor)
    deviations, thumbnail, _ = _decompose(pixels, wavelet, levels, black_level, flat_field)
    if correction == "subtract":
        deviations, thumbnail = deviations * unit, thumbnail * unit
    return Measurement(
        deviations=deviations,
        mean=mean,
        saturated_share=saturated / pixels.size,
        variation=math.sqrt(_variance_weights(levels).dot(deviations * deviations)),
        fit=found.fit,
        lamp=found.fit[1:] / max(mean, _MIN_LIGHT_COUNTS),
        fingerprint=hash((*fit, *deviations.tolist())),
        thumbnail=thumbnail,
        row_means=found.row_means,
        column_means=found.column_means,
        row_light=found.row_light,
        column_light=found.column_light,
        cell_minima=found.cell_minima,
        cell_maxima=found.cell_maxima,
    )


def difference_deviations(first: Measurement, second: Measurement, wavelet: str) -> Floats:
    """Return the signature of two corrected frames' difference, from the third level up.

    What stays put cancels; the variance of what moves doubles.
    """
    levels = len(first.deviations) // 3 - THUMBNAIL_LEVEL
    difference = first.thumbnail - second.thumbnail
    _check(difference, wavelet, levels)
    return _decompose(difference, wavelet, levels, 0)[0] * 2.0**THUMBNAIL_LEVEL


def prepare(wavelet: str, dtype: DTypeLike) -> None:
    """Compile, or load, all that measuring and comparing such frames will need."""
    precompile.wait()
    blank = measure(np.zeros((16, 16), dtype), 1, wavelet=wavelet, levels=THUMBNAIL_LEVEL + 1)
    difference_deviations(blank, blank, wavelet)


def check_transform(wavelet: str, levels: int) -> None:
    """Raise `TransformError` for an unknown wavelet or number of levels."""
    if wavelet not in WAVELETS:
        raise TransformError(f"wavelet {wavelet!r} is not one of {', '.join(WAVELETS)}")
    if not (isinstance(levels, int | np.integer) and 1 <= levels <= MAX_LEVELS):
        raise TransformError(f"levels must be a whole number from 1 to {MAX_LEVELS}, not {levels}")


@cache
def _variance_weights(levels: int) -> Floats:
    return band_variances(np.ones(3 * levels + 1))


def _check(picture: NDArray[Any], wavelet: str, levels: int) -> None:
    check_transform(wavelet, levels)
    if picture.ndim != 2:
        raise PictureError(f"a grey picture has rows and columns, not the shape {picture.shape}")
    if picture.dtype.kind not in "buif":
        raise PictureError(f"a picture holds real numbers, not {picture.dtype}")
    height, width = picture.shape
    # A deviation takes two coefficients.
    if not picture.size or max(height, width) <= 2 ** int(levels):
        raise PictureError(f"{width}×{height} pixels are too few for {levels} levels: use fewer")


def _decompose(
    picture: NDArray[Any],
    wavelet: str,
    levels: int,
    offset: float,
    flat_field: FlatField | None = None,
    precision: Precision = np.float32,
) -> tuple[Floats, NDArray[Any], bool]:
    """Call the kernel with as few mixes of types as can be, since each is compiled apart."""
    lifting = factor(wavelet, precision)
    width = picture.shape[1]
    if width < LANES:
        picture = np.pad(picture, ((0, 0), (0, LANES - width)))
    # Floats are given the type of the kernel's own approximations, which are writable.
    picture = (
        read_only(picture) if picture.dtype.kind == "u" else np.require(picture, None, ["C", "W"])
    )
    level = np.float64(offset) if picture.itemsize == 8 else np.float32(offset)
    moments = np.zeros((3 * levels + 1, 2))
    thumbnail, precise = decompose(
        lifting.steps, lifting.scales, picture, width, level, flat_field, moments
    )
    return np.sqrt(moments[:, 1]), thumbnail, precise


def _typical_value(picture: NDArray[Any]) -> float:
    """Find a level to take off first, or a bright picture of low contrast would lose its digits."""
    height, width = picture.shape
    return float(sorted([picture.item(height * i // 4, width * i // 4) for i in (1, 2, 3)])[1])
