"""Welch's overlapping segments of frames, and their spectra over time.

Each frame's MD profile is reduced to its first cosine (DCT) coefficients, called channels here.
Channel 0 is the frame's mean, and so it alone carries the flicker of the flash. A sine on the web
is a line at the same frequency in all channels. Its share in each channel gives its wavelength.
"""

from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy import fft

from formwatch.analyzers.hann import hann_window
from formwatch.analyzers.spectrum.estimate import SAME_SPEED, Floats, Line, is_close
from formwatch.analyzers.spectrum.frame_clock import FrameClock

Complexes = NDArray[np.complex64]

N_BLOCKS = 24
"""A profile is first averaged into this many blocks."""
N_CHANNELS = 12
MAX_CYCLES = 4.5
"""The channels describe waves of up to this many cycles in a frame."""
PADDING = 2
"""Spectra have this many bins for each independent frequency."""

_MAX_SEGMENTS = 20
_MAX_FRAMES = 20 * 4096
_STEPS_PER_CYCLE = 1000
_SPEED_RATIO_ERROR = 0.001
_PLACES = (np.arange(N_BLOCKS) + 0.5) / N_BLOCKS
_BASIS = np.cos(np.pi * np.arange(N_CHANNELS)[:, None] * _PLACES) / N_BLOCKS
_CYCLES = np.linspace(-MAX_CYCLES, MAX_CYCLES, round(2 * MAX_CYCLES * _STEPS_PER_CYCLE) + 1)
_RESPONSES = (
    np.exp(2j * np.pi * np.outer(_CYCLES, _PLACES))
    @ _BASIS.T
    * np.sinc(_CYCLES / N_BLOCKS)[:, None]
).astype(np.complex64)


def channel_responses(cycles: Floats) -> Complexes:
    """Return a row of channels for each wave of amplitude 1, with so many cycles in a frame."""
    rows = np.rint((cycles + MAX_CYCLES) * _STEPS_PER_CYCLE).astype(np.intp)
    return np.asarray(_RESPONSES.take(rows, axis=0, mode="clip"))


@dataclass(frozen=True, slots=True, eq=False)
class Segment:
    spectra: Complexes
    """Channels by bins, scaled so that a sine reads its amplitude in per cent."""
    leakage: NDArray[np.float32]
    """The power that missing frames spread from a line, as a share, by distance in bins."""
    clock: FrameClock
    speed_m_min: float | None

    @property
    def n_frames(self) -> int:
        return (int(self.spectra.shape[1]) - 1) * 2 // PADDING

    def amplitude_of(self, line: Line) -> float:
        """Return how strong a later line can have been here, whether or not it was a peak."""
        speeds = self.speed_m_min, line.speed_m_min
        if line.apparent_hz is None:
            return 0.0
        if speeds == (None, None) or is_close(*speeds, SAME_SPEED):
            return self._amplitude_at(line.apparent_hz, 0.0, line.cycles_in_frame)
        if line.frequency_hz is None or not self.speed_m_min or not line.speed_m_min:
            return 0.0
        ratio = self.speed_m_min / line.speed_m_min
        error_hz = _SPEED_RATIO_ERROR * line.frequency_hz
        as_roll = self._amplitude_at(line.frequency_hz * ratio, error_hz, line.cycles_in_frame)
        as_pump = self._amplitude_at(line.frequency_hz, error_hz, line.cycles_in_frame / ratio)
        return max(as_roll, as_pump)

    def _amplitude_at(self, frequency_hz: float, error_hz: float, cycles: float) -> float:
        """Fit a wave to the channels, in either direction, at the best bin near its alias."""
        size, period_s = PADDING * self.n_frames, self.clock.period_s
        index = round(size * abs((frequency_hz * period_s + 0.5) % 1 - 0.5))
        reach = 1 + round(size * error_hz * period_s)
        near = self.spectra[:, max(index - reach, 0) : index + reach + 1]
        waves = channel_responses(np.array([cycles, -cycles]))
        energies = (np.abs(waves) ** 2).sum(axis=1, keepdims=True)
        return float((np.abs(waves.conj() @ near) / energies).max())


class SegmentAverage:
    """The latest segments that have the same length, frame rate and speed; the newest first."""

    def __init__(self) -> None:
        self.segments: deque[Segment] = deque()
        self.is_full = False
        self._total: Floats = np.zeros((0, 0))

    @property
    def power(self) -> NDArray[np.float32]:
        """Return the mean power, channels by bins."""
        return np.maximum(self._total / len(self.segments), 0).astype(np.float32)

    def add(
        self, blocks: NDArray[np.float32], clock: FrameClock, length: int, speed_m_min: float | None
    ) -> Iterator[None]:
        """Add the last `length` ticks of the clock as a segment. Yield between the steps."""
        slots = clock.ticks - clock.ticks[-1] + length - 1
        blocks, slots = blocks[slots >= 0], slots[slots >= 0]
        weights = np.zeros(length, np.float32)
        weights[slots] = hann_window(length)[slots]
        weights /= max(weights.sum(), 1e-9)
        # Dividing by the mean removes the lamp's profile and marks on the window.
        scale = 200 / np.maximum(weights[slots] @ blocks, 1e-3)
        series = np.zeros((N_CHANNELS, length), np.float32)
        series[:, slots] = (_BASIS * scale).astype(np.float32) @ blocks.T
        series -= (series @ weights)[:, None]
        series *= weights
        leakage = np.abs(fft.rfft(weights, PADDING * length)) ** 2
        yield
        segment = Segment(fft.rfft(series, PADDING * length), leakage, clock, speed_m_min)
        yield
        if not (self.segments and _can_average(self.segments[0], segment)):
            self.segments.clear()
            self._total = np.zeros(segment.spectra.shape)
        self.segments.appendleft(segment)
        self._total += np.abs(segment.spectra) ** 2
        capacity = min(_MAX_SEGMENTS, _MAX_FRAMES // length)
        while len(self.segments) > capacity or not _can_average(self.segments[-1], segment):
            self._total -= np.abs(self.segments.pop().spectra) ** 2
        self.is_full = len(self.segments) == capacity


def _can_average(old: Segment, new: Segment) -> bool:
    speeds = old.speed_m_min, new.speed_m_min
    return (
        old.spectra.shape == new.spectra.shape
        and is_close(old.clock.period_s, new.clock.period_s, SAME_SPEED)
        and (speeds == (None, None) or is_close(*speeds, SAME_SPEED))
    )
