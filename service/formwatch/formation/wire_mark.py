"""The wire mark's part in each band of a signature, so that the index can leave it out.

Wire mark and fine formation have the same wavelengths. But the mark is periodic, so it is the
narrow peaks of the power spectrum, and formation is the smooth background under them.
"""

from functools import lru_cache

import cv2
import numpy as np
import pywt
from numpy.typing import NDArray

from formwatch.formation.feature_spec import FeatureSpec
from formwatch.mspc.pca import Floats
from formwatch_drivers.frame import Frame

Plane = NDArray[np.float32]

_PATCH_MM = 32.0
_PATCH_PX = (128, 512)
_BACKGROUND_BINS = (15, 15)
# The power in one bin is exponentially distributed. Its mean is 1.78 times its geometric mean, and
# it exceeds twelve times that mean in one bin of 160,000.
_GEOMETRIC_TO_MEAN = float(np.exp(np.euler_gamma))
_PEAK_RATIO = 12.0
_MAIN_LOBE = np.ones((3, 3), np.uint8)
# A mesh that is too fine for the pixels shows as moiré. Longer moiré than this is faint.
_MOIRE_PX = 5
_MIN_POWER = 1e-6


def wire_mark_deviations(frame: Frame, spec: FeatureSpec, levels: int) -> Floats:
    """Return the signature of the wire mark alone for the finest levels, as shares of the light."""
    pixel_size_mm = spec.optics.pixel_size_mm
    if pixel_size_mm is None:
        return np.zeros(3 * levels)
    height, width = frame.pixels.shape
    wanted = int(np.clip(_PATCH_MM / pixel_size_mm, *_PATCH_PX))
    side = min(cv2.getOptimalDFTSize(wanted), height, width)
    top, left = (height - side) // 2, (width - side) // 2
    patch = frame.pixels[top : top + side, left : left + side].astype(np.float32)
    mean = float(patch.mean())
    window, is_fine = _patch_tables(side, pixel_size_mm, spec.optics.wire_mark_below_mm)

    spectrum = cv2.dft((patch - mean) * window, flags=cv2.DFT_COMPLEX_OUTPUT)
    power = spectrum[..., 0] ** 2 + spectrum[..., 1] ** 2 + _MIN_POWER
    background = _GEOMETRIC_TO_MEAN * np.exp(cv2.blur(np.log(power), _BACKGROUND_BINS))
    peaks = (power > _PEAK_RATIO * background) & is_fine
    excess = (power - background) * cv2.dilate(peaks.view(np.uint8), _MAIN_LOBE)

    low, high = _responses(spec.wavelet, side, levels)
    down_low, down_high = low @ excess, high @ excess
    bands = [down_high * low, down_low * high, down_high * high]
    variances = np.sum(bands, axis=-1, dtype=float).T.ravel()
    light = max(mean - spec.black_share * frame.full_scale, 1.0)
    return np.asarray(np.sqrt(np.maximum(variances, 0)) / (side * side * light))


@lru_cache(maxsize=8)
def _patch_tables(
    side: int, pixel_size_mm: float, below_mm: float
) -> tuple[Plane, NDArray[np.bool_]]:
    """Return a Hann window of unit power, and which bins are short enough to be wire mark."""
    window = np.outer(*[np.hanning(side + 2)[1:-1]] * 2)
    per_mm = np.fft.fftfreq(side, pixel_size_mm)
    is_fine = np.hypot(per_mm, per_mm[:, None]) * max(below_mm, _MOIRE_PX * pixel_size_mm) > 1
    return (window / np.sqrt(np.mean(window**2))).astype(np.float32), is_fine


@lru_cache(maxsize=8)
def _responses(wavelet: str, side: int, levels: int) -> tuple[Plane, Plane]:
    """Return the power gain at each frequency of one axis, for each level's two filters."""
    bank = pywt.Wavelet(wavelet)
    frequencies = np.outer(2 ** np.arange(levels), np.fft.fftfreq(side))
    delays = np.exp(-2j * np.pi * frequencies[..., None] * np.arange(bank.dec_len))
    low, high = (np.abs(delays @ taps) ** 2 for taps in (bank.dec_lo, bank.dec_hi))
    passed = np.cumprod([np.ones(side), *low[:-1]], axis=0)
    return (passed * low).astype(np.float32), (passed * high).astype(np.float32)
