"""Rows of signatures for `backtest`: the simulator's paper and frame noise, plus wander."""

from dataclasses import dataclass
from functools import cache

import numpy as np
from scipy.signal import lfilter

import formwatch
from benchmarks.mill_wander import mill_wander, running_times_s
from formwatch_drivers.simulated import Conditions, SimulatedCamera
from formwatch_drivers.simulated.wander import (
    BANDS,
    DEVIATIONS,
    NEIGHBOUR_CORRELATION,
    TIME_CONSTANTS_S,
    Wander,
)

DAY_S = 86400.0
_FRAMES = 120
_POOL = 2**16


@dataclass(frozen=True)
class Rig:
    """A camera, and the length of the rows that are made from its frames."""

    row_s: float = 5.0
    fps: float = 60.0
    pixel_size_mm: float = 0.2
    width: int = 768
    height: int = 576

    def __str__(self):
        camera = f"{self.width}×{self.height} at {self.pixel_size_mm:g} mm"
        return f"{camera}, {self.fps:g} fps, rows of {self.row_s:.2g} s"

    def paper(self, formation):
        """Return a formation class's mean log signature, and a pool of single frames' noise."""
        return _paper(formation, self.pixel_size_mm, self.width, self.height)

    @property
    def octaves(self):
        """Return the wander's octave for each band. The coarsest ones are matched."""
        levels = np.arange(len(self.paper("good")[0])) // 3
        return np.maximum(levels + BANDS - 1 - levels[-1], 0)

    def simulated(self, seed, scale, duration_s):
        """Return the times and the signatures of a machine with the simulator's wander."""
        times_s = np.arange(0, duration_s, self.row_s)
        rng = np.random.default_rng([seed, 1])
        return times_s, self._signatures(rng, Wander(seed, scale).at(times_s))

    def mill(self, seed, size, grade, tags, duration_s=None):
        """Return the same with mill-shaped wander. A longer run repeats it back and forth."""
        times_s, rng = running_times_s(grade, self.row_s), np.random.default_rng([seed, grade])
        wander = mill_wander(rng, grade, tags, BANDS, size, times_s)
        if duration_s:
            times_s = np.arange(0, duration_s, self.row_s)
            wander = np.pad(wander, ((0, len(times_s)), (0, 0)), "reflect")[: len(times_s)]
        kept = np.exp(-self.row_s / TIME_CONSTANTS_S[0])
        places = np.arange(BANDS)
        mixing = np.linalg.cholesky(NEIGHBOUR_CORRELATION ** np.abs(places - places[:, None]))
        shocks = rng.standard_normal(wander.shape) @ mixing.T
        wander += lfilter([DEVIATIONS[0] * np.sqrt(1 - kept**2)], [1, -kept], shocks, axis=0)
        return times_s, self._signatures(rng, wander)

    def _signatures(self, rng, wander):
        mean, noise = self.paper("good")
        pool = np.exp(mean + noise / np.sqrt(max(self.row_s * self.fps, 1)))
        rows = pool.take(rng.integers(_POOL, size=len(wander)), axis=0)
        rows *= np.exp(wander).take(self.octaves, axis=1)
        return rows


@cache
def _paper(formation, pixel_size_mm, width, height):
    camera = SimulatedCamera(width=width, height=height, pixel_size_mm=pixel_size_mm, wander=0)
    camera.conditions = Conditions(formation)
    frames = (camera.render(index / 60).pixels for index in range(_FRAMES))
    bands = np.log([formwatch.measure(frame, pixel_size_mm).signature for frame in frames])
    deviates = np.random.default_rng(0).standard_normal((_POOL, bands.shape[1]))
    return bands.mean(axis=0), deviates @ np.linalg.cholesky(np.cov(bands.T)).T
