"""Recovering the camera's regular clock from timestamps with jitter and missing frames."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy import fft

from formwatch.analyzers.spectrum.estimate import Floats

_STEPS_PER_INTERVAL = 4
_RATES = 0.55, 1.25
"""Where the frame rate is looked for, in cycles per lower-quartile interval."""
_MIN_COHERENCE = 0.15
_CHANCE_SIGMAS = 3.5
_MAX_FRAMES_SEARCHED = 1024
_MAX_INTERVALS_SEARCHED = 2048


@dataclass(frozen=True, slots=True, eq=False)
class FrameClock:
    period_s: float
    ticks: NDArray[np.intp]
    """The number of each frame, from 0. A missing frame leaves a gap."""
    is_regular: bool
    """False if the timestamps show no clock. The period is then only the mean interval."""


def recover_clock(times_s: Floats) -> FrameClock:
    """Find the period as the strongest line in the spectrum of the timestamps.

    Rounding each interval would be simpler, but one wrong interval would shift all later frames.
    """
    elapsed_s = times_s - times_s[0]
    intervals_s = np.diff(elapsed_s)
    mean_s = float(elapsed_s[-1]) / len(intervals_s)
    quartile = len(intervals_s) // 4
    short_s = max(float(np.partition(intervals_s, quartile)[quartile]), mean_s / 8)

    count = int(np.searchsorted(elapsed_s, _MAX_INTERVALS_SEARCHED * short_s))
    count = min(count, _MAX_FRAMES_SEARCHED)
    step_s = short_s / _STEPS_PER_INTERVAL
    pulses = np.bincount(np.rint(elapsed_s[:count] / step_s).astype(np.intp)).astype(np.float32)
    size = fft.next_fast_len(4 * len(pulses) + 64, real=True)
    low, high = (int(rate * size / _STEPS_PER_INTERVAL) for rate in _RATES)
    spectrum = fft.rfft(pulses, size)[low:high]
    best = int(np.abs(spectrum).argmax())
    if abs(spectrum[best]) < max(_MIN_COHERENCE * count, _CHANCE_SIGMAS * count**0.5):
        return FrameClock(mean_s, np.rint(elapsed_s / mean_s).astype(np.intp), is_regular=False)

    period_s = size * step_s / (low + best)
    start_s = -float(np.angle(spectrum[best])) / (2 * np.pi) * period_s
    # Fit a line to the frames that were searched, and then extend it to all frames.
    for part_s in elapsed_s[:count], elapsed_s:
        ticks = np.rint((part_s - start_s) / period_s)
        centred = ticks - ticks.mean()
        period_s = float(centred @ part_s / max(centred @ centred, 1e-9)) or period_s
        start_s = float(part_s.mean() - period_s * ticks.mean())
    return FrameClock(period_s, (ticks - ticks[0]).astype(np.intp), is_regular=True)
