"""The wavelet signature of a picture: raw, or corrected for its illumination."""

from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
import pywt
from numpy.typing import ArrayLike, DTypeLike, NDArray

from formwatch.errors import UsageError

WAVELETS = ("haar", "db2", "db3", "db4", "db5", "db6", "sym4", "sym8", "coif1", "bior4.4")
Correction = Literal["divide", "subtract"]


@dataclass(frozen=True, slots=True, eq=False)
class Measurement:
    deviations: NDArray[np.float64]
    mean: float
    saturated_share: float
    lamp: NDArray[np.float64]
    fingerprint: int
    thumbnails: dict[int, NDArray[np.float32]]


def check_transform(wavelet: str, levels: int) -> None:
    if wavelet not in WAVELETS:
        raise UsageError(f"unknown wavelet {wavelet!r}")


def prepare(wavelet: str, dtype: DTypeLike) -> None:
    """Compile now what `measure` needs."""


def _transform(image: Any, wavelet: str, levels: int) -> Any:
    deviations, approximations = [], {}
    for level in range(1, levels + 1):
        image, details = pywt.dwt2(image, wavelet, "periodization")
        deviations += [band.std(ddof=1) for band in details]
        approximations[level] = image / 2**level
    return np.array([*deviations, image.std(ddof=1)], np.float64), approximations


def signature(image: ArrayLike, wavelet: str = "db4", levels: int = 5) -> NDArray[np.float64]:
    return np.asarray(_transform(np.asarray(image, float), wavelet, levels)[0])


def measure(
    pixels: NDArray[Any],
    full_scale: int,
    black_level: float = 0,
    wavelet: str = "db4",
    levels: int = 5,
    correction: Correction = "divide",
) -> Measurement:
    light = pixels.astype(np.float32) - np.float32(black_level)
    y, x = ((2 * np.arange(n) + 1) / n - 1 for n in pixels.shape)
    ys, xs = (np.array([t**0, t, t * t - (t * t).mean()], np.float32) for t in (y, x))
    fit = ys @ light @ xs.T / np.outer((ys**2).sum(1), (xs**2).sum(1))
    fit[2, 1] = fit[1, 2] = fit[2, 2] = 0
    mean, lamp = float(fit[0, 0]), ys.T @ fit @ xs
    flat = light - lamp
    if correction == "divide":
        flat /= np.maximum(lamp, max(0.1 * mean, 1e-3))
    deviations, approximations = _transform(flat, wavelet, levels)
    return Measurement(
        deviations,
        mean,
        float((pixels >= full_scale).mean()),
        fit[[0, 1, 0, 1, 2], [1, 0, 2, 1, 0]].astype(float) / max(mean, 1e-3),
        hash((mean, *deviations)),
        approximations,
    )
