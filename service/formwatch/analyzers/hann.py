"""The Hann window, and the frequency and amplitude of a sine between two bins of its spectrum."""

import math

import numpy as np
from numpy.typing import NDArray


def hann_window(length: int) -> NDArray[np.float32]:
    """Return the periodic Hann window, scaled to a sum of 1."""
    return np.asarray((1 - np.cos(2 * np.pi * np.arange(length) / length)) / length, np.float32)


def interpolate_peak(before: float, peak: float, after: float) -> tuple[float, float]:
    """Return a sine's offset from the highest bin, and its amplitude, from the power in three bins.

    This is the three-point interpolated DFT, which is exact for one sine under a Hann window.
    """
    left, middle, right = (math.sqrt(max(power, 0.0)) for power in (before, peak, after))
    offset = min(max(2 * (right - left) / (left + 2 * middle + right), -0.5), 0.5)
    return offset, middle * (1 - offset**2) / float(np.sinc(offset))
