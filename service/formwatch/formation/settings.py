"""What a mill may tune in the formation alarm."""

from dataclasses import dataclass

_RANGES = {
    "wander_percent": (0.0, 50.0),
    "smallest_change_percent": (0.1, 1000.0),
    "smallest_step_percent": (0.1, 1000.0),
    "on_delay_s": (0.0, 3600.0),
    "off_delay_s": (0.0, 3600.0),
    "hysteresis": (0.0, 0.9),
}


@dataclass(frozen=True, slots=True)
class ChartSettings:
    """The `[cameras.X.chart]` table."""

    wander_percent: float = 1.5
    """The standard deviation of a band's normal slow wander, over days."""
    smallest_change_percent: float = 12.0
    """A band must be this far above the reference to raise the alarm ..."""
    smallest_step_percent: float = 4.0
    """... or this far above its own last two minutes."""
    on_delay_s: float = 1.5
    """How long T² or Q must be over its limit. Shorter events, such as a droplet, pass."""
    off_delay_s: float = 2.0
    """How long both must be under their limits for the alarm to clear."""
    hysteresis: float = 0.5
    """The share by which the limits are lowered while the alarm stands."""

    def __post_init__(self) -> None:
        for name, (low, high) in _RANGES.items():
            if not low <= getattr(self, name) <= high:
                raise ValueError(f"{name} must be from {low:g} to {high:g}")
