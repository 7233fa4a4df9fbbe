"""The sensor: light to counts, with shot noise and read noise."""

from dataclasses import dataclass
from functools import cache

import numpy as np
from numpy.typing import NDArray

from formwatch_drivers.frame import Pixels
from formwatch_drivers.jit import kernel
from formwatch_drivers.simulated.view import Plane

_FULL_WELL_E = 20_000
_READ_NOISE_E = 20
_NOISE_STOCK = 2**19

USUAL_NOISE = (0.45 * _FULL_WELL_E) ** -0.5
"""As a share of the signal, at the usual exposure."""


@dataclass(frozen=True, slots=True)
class Sensor:
    bit_depth: int
    black_level: float

    def __post_init__(self) -> None:
        if not 8 <= self.bit_depth <= 16:
            raise ValueError("bit_depth must be from 8 to 16")
        if not 0 <= self.black_level < self.full_scale:
            raise ValueError(f"black_level must be from 0 to {self.full_scale - 1}")

    @property
    def full_scale(self) -> int:
        return (1 << self.bit_depth) - 1

    def expose(
        self, scene: Plane, lighting: Plane, pulse: Plane, rng: np.random.Generator
    ) -> Pixels:
        """Record the scene, smeared down the rows by `pulse` and lit by `lighting`."""
        pixels: Pixels = np.empty(scene.shape, np.uint8 if self.bit_depth == 8 else np.uint16)
        starts = rng.integers(_NOISE_STOCK - scene.shape[1], size=len(scene))
        levels = np.array([self.black_level, self.full_scale], np.float32)
        _expose(scene, lighting, pulse, levels, _noise(), starts, pixels)
        return pixels


@cache
def _noise() -> Plane:
    """Drawing normal deviates would cost more than the rest of a frame, so rows reuse these."""
    return np.random.default_rng(0).standard_normal(_NOISE_STOCK, np.float32)


@kernel
def _expose(
    scene: Plane,
    lighting: Plane,
    pulse: Plane,
    levels: Plane,
    noise: Plane,
    starts: NDArray[np.int64],
    pixels: Pixels,
) -> None:
    black, white = levels[0], levels[1]
    shot, read = np.float32(1 / _FULL_WELL_E), np.float32((_READ_NOISE_E / _FULL_WELL_E) ** 2)
    rows, columns = scene.shape
    line = np.empty(columns, np.float32)
    for row in range(rows):
        line[:] = 0
        for tap in range(len(pulse)):
            share, source = pulse[tap], scene[min(abs(row + tap - len(pulse) // 2), rows - 1)]
            for x in range(columns):
                line[x] += share * source[x]
        deviates = noise[starts[row] :]
        for x in range(columns):
            light = abs(line[x] * lighting[row, x])
            light += np.sqrt(light * shot + read) * deviates[x]
            counts = black + (white - black) * light + np.float32(0.5)
            pixels[row, x] = np.int32(min(max(counts, np.float32(0)), white))
