"""The table `[cameras.NAME.defects]`."""

from dataclasses import dataclass

MIN_PIXELS = 9


@dataclass(frozen=True, slots=True)
class DefectSettings:
    """What counts as a defect, and which hole raises the alarm."""

    enabled: bool = True
    alarm_area_mm2: float = 10.0
    """A larger hole raises the `hole` alarm."""
    min_area_mm2: float = 1.0
    """The smallest hole or light spot that is looked for. It is never under nine pixels."""
    min_dark_area_mm2: float = 5.0
    """The smallest dark spot that is looked for. Smaller ones are dirt."""
    min_contrast: float = 0.15
    """The least difference from the paper, as a share of its light. Uneven paper raises it."""
    hole_contrast: float = 0.7
    """A mark with this much more light than the paper is a hole, not a light spot."""
    window_s: float = 30.0
    """The time that the values cover. The alarm stands this long after the last large hole."""

    def __post_init__(self) -> None:
        for name, low, high in (
            ("alarm_area_mm2", 0.01, 1e6),
            ("min_area_mm2", 0.01, 1e6),
            ("min_dark_area_mm2", 0.01, 1e6),
            ("min_contrast", 0.02, 0.9),
            ("hole_contrast", 0.02, 100),
            ("window_s", 1, 3600),
        ):
            if not low <= getattr(self, name) <= high:
                raise ValueError(f"{name} must be from {low:g} to {high:g}")
