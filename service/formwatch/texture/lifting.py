"""Factoring a wavelet's filter bank into lifting steps.

Every wavelet here is brought to one form, so that one kernel serves them all. From each pair of
samples, and with z⁻¹ meaning "as it was one pair ago":

    low, high = older + first·newer, newer
    low, high = z⁻¹(high + before·low) + now·low, low     a stage for each pair of taps but one
    high = high + last·low

That is one multiply-add per tap, half of what convolution takes.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from typing import Any

import numpy as np
import pywt

Precision = Callable[[float], np.floating[Any]]

# Others have filters too unequal for this form, or steps that magnify float32's rounding too much.
WAVELETS = (
    *("haar", "db1", "db2", "db3", "db4", "db5", "db6"),
    *("sym2", "sym3", "sym4", "sym5", "sym6", "sym8", "coif1", "coif2", "bior2.2", "bior4.4"),
)

_NEWER, _OLDER = 0, 1


@dataclass(frozen=True, slots=True)
class Lifting:
    """The steps of a wavelet, and the factors that make their outputs PyWavelets' own."""

    steps: tuple[np.floating[Any], ...]
    """`first`, then `before` and `now` of each stage, then `last`."""
    scales: tuple[float, float]
    """For the low-pass output and for the high-pass."""


@cache
def factor(wavelet: str, precision: Precision) -> Lifting:
    """Undo the steps from last to first, by Euclid's algorithm on the polyphase filters."""
    bank = pywt.Wavelet(wavelet)
    # A row for each pair of samples, the latest first.
    low, high = (np.reshape(taps, (-1, 2)) for taps in (bank.dec_lo, bank.dec_hi))
    last = high[-1, _OLDER] / low[-1, _OLDER]
    high = high - last * low
    stages = []
    while len(low) > 1:
        # Perfect reconstruction makes the end rows parallel: cancelling one tap cancels both.
        shorter = high[: len(low) - 1]
        now = low[0, _OLDER] / shorter[0, _OLDER]
        delayed = low[1:] - now * np.vstack([shorter[1:], [0, 0]])
        before = delayed[-1, _OLDER] / shorter[-1, _OLDER]
        stages.append((before, now))
        low, high = shorter, delayed - before * shorter

    # The two channels carry a factor each. Moving those to the end saves a multiplication.
    low_scale, high_scale = low[0, _OLDER], high[0, _NEWER]
    steps = [low[0, _NEWER] / low_scale]
    for before, now in reversed(stages):
        steps += [before * low_scale / high_scale, now * low_scale / high_scale]
        low_scale, high_scale = high_scale, low_scale
    steps.append(last * low_scale / high_scale)
    return Lifting(tuple(map(precision, steps)), (float(low_scale), float(high_scale)))
