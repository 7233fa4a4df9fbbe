"""Limits that start wide and close in on a machine's own history.

Only falls are learnt from. Normal wander goes down as far as it goes up, but a decline in quality
only goes up. Therefore no decline, however slow, can widen a limit.
"""

import math
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from formwatch.mspc.pca import Floats

_HALF_LIFE_H = 7 * 24
_LEVEL_MARGIN = 2.0
_STEP_MARGIN = 2.0
_LEVEL_START_H = 24.0
_STEP_START_H = 6.0


class LimitRange(NamedTuple):
    """A limit starts at `widest`, and closes in no further than `floor`."""

    floor: float
    widest: float


@dataclass(slots=True)
class History:
    """The largest falls in normal operation. Older ones count for less."""

    hours: int = 0
    slow_fall: float = 0.0
    quick_fall: float = 0.0
    peaks: list[float] = field(default_factory=list)

    def add_hour(self, means: Floats, quick_fall: float) -> None:
        """Add each variable's mean over an hour, and the largest step down in that hour."""
        kept = 0.5 ** (1 / _HALF_LIFE_H)
        peaks = np.maximum(self.peaks or means, means)
        self.slow_fall = max(self.slow_fall * kept, float((peaks - means).max()))
        self.quick_fall = max(self.quick_fall * kept, quick_fall)
        self.peaks = (means + kept * (peaks - means)).tolist()
        self.hours += 1

    def level_limit(self, allowed: LimitRange) -> float:
        """Return how far a variable may be above the reference."""
        return self._limit(_LEVEL_MARGIN * self.slow_fall, _LEVEL_START_H, allowed)

    def step_limit(self, allowed: LimitRange) -> float:
        """Return how far a variable may be above its baseline."""
        return self._limit(_STEP_MARGIN * self.quick_fall, _STEP_START_H, allowed)

    def _limit(self, learnt: float, half_life_h: float, allowed: LimitRange) -> float:
        unknown = allowed.widest * math.pow(0.5, self.hours / half_life_h)
        return min(max(learnt + unknown, allowed.floor), allowed.widest)
