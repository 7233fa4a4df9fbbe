"""The waves of a weave: the sharp peaks in the two-dimensional spectrum of a patch."""

import math
from dataclasses import dataclass
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray
from scipy import fft

from formwatch.analyzers.hann import hann_window, interpolate_peak

Power = NDArray[np.float32]

_MIN_PROMINENCE = 10.0
_MIN_AMPLITUDE_PERCENT = 0.05
_MIN_SHARE_OF_STRONGEST = 0.3
_MAX_WAVES = 6
_MAX_CANDIDATES = 16
_MIN_CYCLES = 4
_RING = 4
"""The noise under a peak is read from a square ring, this many bins away."""
_MIRROR_BINS = 1.5
"""Nearer than this to two pixels a cycle, a wave overlaps its own mirror image."""


@dataclass(frozen=True, slots=True)
class Wave:
    pitch_mm: float | None
    """The distance from one line of the mark to the next. Null if it may be an alias."""
    angle_deg: float | None
    """From MD to the direction in which the pitch is measured, from −70 to 110.

    Lines across the web give 0, and lines along the web give 90.
    """
    amplitude_percent: float
    """The amplitude of the sine in the picture, in per cent of the light."""
    apparent_pitch_mm: float
    """The pitch in the picture, which is the true pitch unless it is an alias."""


class WaveFinder:
    """Measures square patches whose first axis is MD."""

    def __init__(
        self, side_px: int, pixel_size_mm: float, min_pitch_mm: float, max_pitch_mm: float
    ) -> None:
        self.side_px = side_px
        self._side_mm = side_px * pixel_size_mm
        self._min_pitch_mm = min_pitch_mm
        self._window = 200 * np.outer(hann_window(side_px), hann_window(side_px))
        cycles = np.hypot(fft.fftfreq(side_px)[:, None], fft.rfftfreq(side_px)) * side_px
        self._is_searched = cycles >= max(self._side_mm / max_pitch_mm - 0.5, _MIN_CYCLES)
        # The first column holds each of its waves twice.
        self._is_searched[side_px // 2 + 1 :, 0] = False
        steps = np.arange(-_RING, _RING + 1)
        self._ring = np.maximum(abs(steps[:, None]), abs(steps)) == _RING

    @property
    def can_see(self) -> bool:
        """Return whether the picture has any wavelength that is short enough to be wire mark."""
        return bool(self._is_searched[: self.side_px // 2 - 1, 0].any())

    def power(self, patch: NDArray[Any], black_level: float) -> Power:
        """Return the periodogram, scaled so that a sine reads the square of its amplitude."""
        light = patch.astype(np.float32)
        mean = float(light.mean())
        light -= mean
        light *= self._window
        return np.asarray(np.abs(fft.rfft2(light)) ** 2 / max(mean - black_level, 1.0) ** 2)

    def find(self, power: Power) -> list[Wave]:
        """Return the waves of a mean periodogram, the strongest first."""
        side = self.side_px
        # The spectrum is periodic, and symmetric through its origin. Extend it by the ring.
        mirrored = np.roll(power[::-1], 1, axis=0)
        wide = np.hstack([mirrored[:, _RING:0:-1], power, mirrored[:, -2 : -2 - _RING : -1]])
        wide = np.vstack([wide[-_RING:], wide, wide[:_RING]])
        inner = np.s_[_RING:-_RING, _RING:-_RING]
        is_top = power >= cv2.dilate(wide, np.ones((5, 5), np.uint8))[inner]
        around = np.exp(cv2.blur(np.log(wide + 1e-12), (2 * _RING + 1,) * 2)[inner])
        is_top &= self._is_searched & (power > _MIN_PROMINENCE / 2 * around)
        rows, columns = np.nonzero(is_top)
        waves = []
        for index in np.argsort(-power[rows, columns])[:_MAX_CANDIDATES]:
            row, column = int(rows[index]), int(columns[index])
            near = wide[row : row + 2 * _RING + 1, column : column + 2 * _RING + 1]
            if wave := self._measure(near, row - side * (row > side // 2), column):
                waves.append(wave)
        waves.sort(key=lambda wave: -wave.amplitude_percent)
        return [
            wave
            for wave in waves[:_MAX_WAVES]
            if wave.amplitude_percent >= _MIN_SHARE_OF_STRONGEST * waves[0].amplitude_percent
        ]

    def _measure(self, near: Power, md_bin: int, cd_bin: int) -> Wave | None:
        # Nearly the highest value of the ring, so that the ridge of a streak or a bar is no peak.
        ring = np.sort(near[self._ring])
        if near[_RING, _RING] < _MIN_PROMINENCE * ring[len(ring) // 2] + 3 * ring[-2]:
            return None
        excess, three = near - ring[len(ring) // 2], slice(_RING - 1, _RING + 2)
        md_offset, md_amplitude = interpolate_peak(*excess[three, _RING].tolist())
        cd_offset, cd_amplitude = interpolate_peak(*excess[_RING, three].tolist())
        amplitude = md_amplitude * cd_amplitude / math.sqrt(excess[_RING, _RING])
        if amplitude < _MIN_AMPLITUDE_PERCENT:
            return None
        md, cd = md_bin + md_offset, cd_bin + cd_offset
        pitch_mm = round(self._side_mm / math.hypot(md, cd), 4)
        # The coarsest other wave that gives the same pixels is mirrored about half a cycle a pixel.
        low, high = sorted([abs(md), abs(cd)])
        alias_mm = self._side_mm / math.hypot(low, self.side_px - high)
        if alias_mm >= 0.99 * self._min_pitch_mm or high > self.side_px / 2 - _MIRROR_BINS:
            return Wave(None, None, round(amplitude, 3), pitch_mm)
        # The range ends where weaves seldom have a wave, so that a trend does not jump by 180°.
        angle_deg = (math.degrees(math.atan2(cd, md)) + 70) % 180 - 70
        return Wave(pitch_mm, round(angle_deg, 2), round(amplitude, 3), pitch_mm)
