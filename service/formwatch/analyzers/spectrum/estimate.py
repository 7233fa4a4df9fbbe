"""The result of one estimator. Amplitudes are those of a sine, in per cent of the light."""

from dataclasses import dataclass
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]

MIN_WAVELENGTH_MM = 2.0
MAX_WAVELENGTH_MM = 100_000.0
MIN_AMPLITUDE_PERCENT = 0.1
"""Weaker peaks are not listed: rounding to 8 bits and a passing seam can make them."""
SAME_SPEED = 0.003
"""Two speeds or frame periods that differ by less than this share count as the same."""
SPEED_STEP = 0.02
"""A larger change of the speed restarts the averages."""


@dataclass(frozen=True, slots=True)
class Line:
    """A significant peak, as an estimator measured it."""

    wavelength_mm: float | None
    """None if it cannot be told apart from its aliases."""
    amplitude_percent: float
    error_percent: float
    """The standard error of the amplitude."""
    speed_m_min: float | None
    """The speed at which it was measured."""
    apparent_hz: float | None = None
    """The frequency at which it shows from frame to frame: at most half the frame rate."""
    candidates_mm: tuple[float, ...] = ()
    """If the wavelength is not known but is one of a few: those, the likeliest first."""
    tolerance: float = 0.025
    """The share by which the wavelength may differ in another measurement of the same wave."""
    cycles_in_frame: float = 0.0
    """Of the wave that fits best, for a line from frame to frame."""

    @property
    def frequency_hz(self) -> float | None:
        if self.wavelength_mm is None or self.speed_m_min is None:
            return None
        return mm_per_s(self.speed_m_min) / self.wavelength_mm


class Recording(Protocol):
    """A stretch of paper in which a line that is found later can still be measured."""

    def amplitude_of(self, line: Line) -> float: ...


@dataclass(frozen=True, slots=True, eq=False)
class Estimate:
    lines: tuple[Line, ...]
    wavelength_mm: Floats
    """Rising. Empty if no wavelength can be told apart from its aliases."""
    amplitude_percent: Floats
    limit_percent: Floats
    """The weakest peak that would be found at each wavelength. With no wavelength, one value."""
    duration_s: float
    """How much new paper it has seen since the previous estimate."""
    is_settled: bool
    """Whether the average is full, so that the detection limit will not fall further."""
    resolution_hz: float = 0.0
    """The width of a bin, for a spectrum from frame to frame."""
    recording: Recording | None = None
    """The newest paper that it rests on."""
    standing: tuple[Line, ...] = ()
    """Peaks of the fixed pattern: marks on the window, or bars that would move at another speed."""


def mm_per_s(speed_m_min: float) -> float:
    return speed_m_min * 1000 / 60


def is_close(first: float | None, second: float | None, share: float) -> bool:
    """Return whether both values are known, and differ by at most `share`."""
    return first is not None and second is not None and abs(first - second) <= share * second
