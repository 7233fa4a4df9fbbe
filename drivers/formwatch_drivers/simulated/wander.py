"""The slow, normal wander of a paper machine. This is our model of it, not mill data.

The logarithm of each band is the sum of three stationary Ornstein–Uhlenbeck processes, and bands
i and j correlate 0.7^|i−j|.
"""

import math

import numpy as np
from numpy.typing import ArrayLike, NDArray

from formwatch_drivers.jit import kernel

BANDS = 6
"""Five octaves, finest first, then everything coarser."""
DEVIATIONS = (0.005, 0.01, 0.01)
TIME_CONSTANTS_S = (10.0, 600.0, 8 * 3600.0)
NEIGHBOUR_CORRELATION = 0.7

_CHUNK = 2**16


class Wander:
    """One seeded history. `scale` multiplies its size."""

    def __init__(self, seed: int | np.random.Generator = 0, scale: float = 1.0) -> None:
        self._rng = np.random.default_rng(seed)
        self._scale = scale
        self._processes = np.zeros((len(DEVIATIONS), BANDS))
        self._time_s = -math.inf  # so long ago that the first step starts from the steady state

    def at(self, times_s: ArrayLike) -> NDArray[np.float64]:
        """Return the changes in the log bands at each time. Later calls continue from here."""
        times = np.ascontiguousarray(times_s, np.float64)
        changes = np.zeros((len(times), BANDS))
        for start in range(0, len(times), _CHUNK):
            part = slice(start, start + _CHUNK)
            shocks = self._rng.standard_normal((len(times[part]), *self._processes.shape))
            _advance(self._processes, self._time_s, times[part], shocks, changes[part])
            self._time_s = times[part][-1]
        changes *= self._scale
        return changes


@kernel
def _advance(
    processes: NDArray[np.float64],
    last_s: float,
    times_s: NDArray[np.float64],
    shocks: NDArray[np.float64],
    changes: NDArray[np.float64],
) -> None:
    own_share = math.sqrt(1 - NEIGHBOUR_CORRELATION**2)
    for step in range(len(times_s)):
        for process in range(len(DEVIATIONS)):
            # The exact transition, so that steps may be of any length.
            kept = math.exp(-abs(times_s[step] - last_s) / TIME_CONSTANTS_S[process])
            fresh = DEVIATIONS[process] * math.sqrt(1 - kept * kept)
            shock = shocks[step, process, 0]
            for band in range(BANDS):
                if band:
                    shock = NEIGHBOUR_CORRELATION * shock + own_share * shocks[step, process, band]
                processes[process, band] = kept * processes[process, band] + fresh * shock
                changes[step, band] += processes[process, band]
        last_s = times_s[step]
