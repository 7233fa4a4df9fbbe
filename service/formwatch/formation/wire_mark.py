"""The parts of a signature that are wire mark and sensor noise, so that the index can omit them.

Wire mark and fine formation have the same wavelengths. But the mark is periodic, so it is the
narrow peaks of the power spectrum, and formation is the smooth background under them. Noise is
white, while formation falls towards the corners of the spectrum.
"""

from functools import lru_cache

import cv2
import numpy as np
import pywt
from numpy.typing import NDArray

from formwatch.formation.feature_spec import FeatureSpec
from formwatch.mspc.pca import Floats
from formwatch_drivers.frame import Frame, Pixels

Plane = NDArray[np.float32]

MAX_SENSOR_NOISE = 0.03
"""As a share of the light. Anything stronger is texture."""

_PATCH_MM = 32.0
_MAX_PATCH_PX = 512
# With coarse pixels all of the noise lies within the index, so it needs a larger patch.
_COARSE_MM, _COARSE_PATCH_PX = 0.25, 256
_BACKGROUND_BINS = (15, 15)
# The power in one bin is exponentially distributed. Its mean is 1.78 times its geometric mean, and
# it exceeds twelve times that mean in one bin of 160,000.
_GEOMETRIC_TO_MEAN = float(np.exp(np.euler_gamma))
_PEAK_RATIO = 12.0
_MAIN_LOBE = np.ones((3, 3), np.uint8)
# A mesh that is too fine for the pixels shows as moiré. Longer moiré than this is faint.
_MOIRE_PX = 5
# Paper has about the same variance in every octave. Its power is then this much lower in the
# corners of the spectrum than at the sides.
_CORNER_TO_SIDES = 0.45
_MIN_POWER = 1e-6


def mark_and_noise(frame: Frame, spec: FeatureSpec, levels: int) -> Floats:
    """Return the wire mark's deviation in each band of the finest levels, then the noise's.

    They are shares of the light, and zero if the pixel size is not known.
    """
    pixel_size_mm = spec.optics.pixel_size_mm
    if pixel_size_mm is None:
        return np.zeros(3 * levels + 1)
    height, width = frame.pixels.shape
    is_coarse = pixel_size_mm > _COARSE_MM
    wanted = _COARSE_PATCH_PX if is_coarse else int(min(_PATCH_MM / pixel_size_mm, _MAX_PATCH_PX))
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
    smooth, outer, inner = power - excess, slice(side // 4, -side // 4), slice(side // 4)
    corner = smooth[outer, outer].mean()
    sides = (smooth[outer, inner].mean() + smooth[inner, outer].mean()) / 2
    noise = min(corner, (corner - _CORNER_TO_SIDES * sides) / (1 - _CORNER_TO_SIDES))

    low, high = _responses(spec.wavelet, side, levels)
    down_low, down_high = low @ excess, high @ excess
    bands = [down_high * low, down_low * high, down_high * high]
    variances = np.sum(bands, axis=-1, dtype=float).T.ravel() / side**4
    variances += _in_step_correction(frame.pixels, spec.wavelet, levels).clip(None, variances)
    light = max(mean - spec.black_share * frame.full_scale, 1.0)
    deviations = np.sqrt(np.append(variances, noise / side**2).clip(0)) / light
    deviations[-1] = min(deviations[-1], MAX_SENSOR_NOISE)
    return np.asarray(deviations)


def _in_step_correction(pixels: Pixels, wavelet: str, levels: int) -> Floats:
    """Return what a power spectrum misjudges of the lines that run along an axis.

    Lines with a pitch of nearly 2, 4, 8, ... pixels are in step with the transform. Their phase
    decides which band they fall in, and part of them becomes a band's mean, which a deviation
    leaves out. The means of the rows and of the columns hold such lines, and are quick to
    transform.
    """
    correction = np.zeros((levels, 3))
    for band, axis in enumerate((1, 0)):
        means = cv2.reduce(pixels, axis, cv2.REDUCE_AVG, dtype=cv2.CV_64F).reshape(1, -1)
        lines = (means - cv2.GaussianBlur(means, (0, 1), 2**levels / 2)).ravel()
        window = np.hanning(len(lines) + 2)[1:-1]
        power = np.abs(np.fft.fft(lines * window)) ** 2 / (len(lines) * window @ window)
        on_average = _responses(wavelet, len(lines), levels)[1] @ power
        for level in range(levels):
            lines, detail = pywt.dwt(lines, wavelet, "periodization")
            # The other axis's low-pass filter doubles the variance at each level.
            correction[level, band] = 2 ** (level + 1) * (detail.var() - on_average[level])
    return correction.ravel()


@lru_cache(maxsize=8)
def _patch_tables(
    side: int, pixel_size_mm: float, below_mm: float
) -> tuple[Plane, NDArray[np.bool_]]:
    """Return a Hann window of unit power, and which bins are short enough to be wire mark."""
    window = np.outer(*[np.hanning(side + 2)[1:-1]] * 2)
    per_mm = np.fft.fftfreq(side, pixel_size_mm)
    is_fine = np.hypot(per_mm, per_mm[:, None]) * max(below_mm, _MOIRE_PX * pixel_size_mm) > 1
    return (window / np.sqrt(np.mean(window**2))).astype(np.float32), is_fine


@lru_cache(maxsize=32)
def _responses(wavelet: str, side: int, levels: int) -> tuple[Plane, Plane]:
    """Return the power gain at each frequency of one axis, for each level's two filters."""
    bank = pywt.Wavelet(wavelet)
    frequencies = np.outer(2 ** np.arange(levels), np.fft.fftfreq(side))
    delays = np.exp(-2j * np.pi * frequencies[..., None] * np.arange(bank.dec_len))
    low, high = (np.abs(delays @ taps) ** 2 for taps in (bank.dec_lo, bank.dec_hi))
    passed = np.cumprod([np.ones(side), *low[:-1]], axis=0)
    return (passed * low).astype(np.float32), (passed * high).astype(np.float32)
