"""What a mill may tune in the formation alarm."""

import math
from dataclasses import dataclass
from numbers import Real

from formwatch.mspc.adaptive_limits import LimitRange

# No limit goes further without a setting. The level limit starts here.
_WIDEST_PERCENT = 25.0
_FIRST_STEP_PERCENT = 15.0
# The lowest limits that wander allows, in its standard deviations. They equal the default floors.
_LEVEL_PER_WANDER = 8.0
_STEP_PER_WANDER = 8 / 3

_RANGES = {
    "wander_percent": (0.0, 50.0),
    "smallest_change_percent": (0.1, 1000.0),
    "smallest_step_percent": (0.1, 1000.0),
    "level_limit_percent": (0.1, 1000.0),
    "step_limit_percent": (0.1, 1000.0),
    "on_delay_s": (0.0, 3600.0),
    "off_delay_s": (0.0, 3600.0),
    "hysteresis": (0.0, 0.9),
}


@dataclass(frozen=True, slots=True)
class ChartSettings:
    """The `[cameras.X.chart]` table."""

    wander_percent: float = 1.5
    """The least standard deviation to assume for a band's slow wander. It raises both floors."""
    smallest_change_percent: float = 12.0
    """The floor of the level limit: how far a band may be above the reference."""
    smallest_step_percent: float = 4.0
    """The floor of the step limit: how far a band may be above its own last two minutes."""
    on_delay_s: float = 1.5
    """How long T² or Q must be over its limit. Shorter events, such as a droplet, pass."""
    off_delay_s: float = 2.0
    """How long both must be under their limits for the alarm to clear."""
    hysteresis: float = 0.5
    """The share by which T² and Q must be under their limits for the alarm to clear."""
    level_limit_percent: float | None = None
    """Pins the level limit. By default it follows the history."""
    step_limit_percent: float | None = None
    """Pins the step limit. By default it follows the history."""

    def __post_init__(self) -> None:
        for name, (low, high) in _RANGES.items():
            value = getattr(self, name)
            if value is None and name.endswith("limit_percent"):
                continue
            if not (isinstance(value, Real) and low <= float(value) <= high):
                raise ValueError(f"{name} must be from {low:g} to {high:g}")

    @property
    def level_range(self) -> LimitRange:
        """Return the range of the level limit, as a change in the logarithm of a band."""
        floor = max(self.smallest_change_percent, _LEVEL_PER_WANDER * self.wander_percent)
        return _range(floor, _WIDEST_PERCENT, self.level_limit_percent)

    @property
    def step_range(self) -> LimitRange:
        """Return the range of the step limit, as a change in the logarithm of a band."""
        floor = max(self.smallest_step_percent, _STEP_PER_WANDER * self.wander_percent)
        return _range(floor, _FIRST_STEP_PERCENT, self.step_limit_percent)


def _range(floor: float, start: float, pinned: float | None) -> LimitRange:
    percents = [pinned or max(floor, each) for each in (floor, start, _WIDEST_PERCENT)]
    return LimitRange(*(math.log1p(percent / 100) for percent in percents))
