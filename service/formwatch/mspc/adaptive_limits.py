"""Limits that start wide and close in on a machine's own history.

Only falls are learnt from. Normal wander goes down as far as it goes up, but a decline in quality
only goes up. Therefore a decline cannot widen a limit, however slow it is.

The margins were chosen with `benchmarks/chart.py --tuning`.
"""

from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from formwatch.mspc.pca import Floats

_HALF_LIFE_H = 7 * 24
# A month holds larger changes than the days so far, and the reference had wandered too.
_LEVEL_PER_SLOW_FALL = 2.7
_STEP_PER_QUICK_FALL = 1.7
# A machine that wanders far also steps now and then, although it may not have done so yet.
_STEP_PER_SLOW_FALL = 1.1
# A short history proves little. A limit keeps its first value for this long, then falls as 1/t.
_LEVEL_START_H = 12
_STEP_START_H = 6.5


class LimitRange(NamedTuple):
    """A limit begins at `start`, and the history moves it between `floor` and `widest`."""

    floor: float
    start: float
    widest: float


@dataclass(slots=True)
class History:
    """The largest falls in normal operation. Older ones count for less."""

    hours: int = 0
    slow_fall: float = 0.0
    """From the highest hourly mean to a later one: the maximum drawdown."""
    quick_fall: float = 0.0
    """Below the moving baseline."""
    peaks: list[float] = field(default_factory=list)

    def add_hour(self, means: Floats, quick_fall: float, had_step: bool) -> None:
        """Add each variable's mean over an hour, and the largest quick fall in that hour.

        A step beyond the limit has a special cause, such as a repair. No fall is measured over it.
        """
        kept = 0.5 ** (1 / _HALF_LIFE_H)
        peaks = means if had_step else np.maximum(self.peaks or means, means)
        self.slow_fall = max(self.slow_fall * kept, float((peaks - means).max()))
        self.quick_fall = max(self.quick_fall * kept, quick_fall)
        self.peaks = [] if had_step else (means + kept * (peaks - means)).tolist()
        self.hours += 1

    def level_limit(self, allowed: LimitRange) -> float:
        """Return how far a variable may be above the reference."""
        return self._limit(_LEVEL_PER_SLOW_FALL * self.slow_fall, _LEVEL_START_H, allowed)

    def step_limit(self, allowed: LimitRange) -> float:
        """Return how far a variable may be above its baseline."""
        learnt = max(_STEP_PER_QUICK_FALL * self.quick_fall, _STEP_PER_SLOW_FALL * self.slow_fall)
        return self._limit(learnt, _STEP_START_H, allowed)

    def _limit(self, learnt: float, start_h: float, allowed: LimitRange) -> float:
        cautious = allowed.start * (start_h / max(self.hours, start_h))
        return min(max(learnt, cautious, allowed.floor), allowed.widest)
