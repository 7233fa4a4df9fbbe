import numpy as np
import pytest
import pywt

from formwatch.texture.lifting import WAVELETS, factor


def lift(signal, wavelet, precision):
    """The steps as `lifting.py` states them, on a whole periodic signal at once."""
    lifting = factor(wavelet, precision)
    first, *stages, last = lifting.steps
    older, newer = np.roll(signal.astype(precision), -len(stages) // 2).reshape(-1, 2).T
    low, high = older + first * newer, newer
    for before, now in zip(stages[::2], stages[1::2], strict=True):
        low, high = np.roll(high + before * low, 1) + now * low, low
    return np.array([low, high + last * low]) * np.array(lifting.scales)[:, None]


@pytest.mark.parametrize("wavelet", WAVELETS)
@pytest.mark.parametrize(("precision", "rms_error"), [(np.float64, 1e-10), (np.float32, 1e-6)])
def test_the_steps_give_pywavelets_coefficients(wavelet, precision, rms_error):
    signal = np.random.default_rng(0).standard_normal(2000)
    error = lift(signal, wavelet, precision) - pywt.dwt(signal, wavelet, "periodization")
    assert np.sqrt(np.mean(error**2)) < rms_error
