"""What the simulator is asked to show."""

from dataclasses import dataclass
from typing import Literal, get_args

FormationClass = Literal["good", "poor", "cloudy", "bad", "better"]
Fault = Literal[
    "none",
    "strobe",
    "missed_strobe",
    "freeze",
    "disconnect",
    "sheet_break",
    "fouling",
    "droplet",
    "window_speck",
    "defocus",
    "dim_lamp",
    "tilted_lamp",
    "saturation",
    "new_wire",
    "worn_wire",
    "seam",
]


@dataclass(frozen=True, slots=True)
class Severity:
    """How the size of a fault is given. Every range starts at zero."""

    typical: float
    most: float
    unit: str


SEVERITIES: dict[Fault, Severity] = {
    "missed_strobe": Severity(2, 100, "% of the pulses"),
    "sheet_break": Severity(50, 1000, "% more light"),
    "fouling": Severity(5, 30, "% rms"),
    "droplet": Severity(10, 50, "mm across"),
    "window_speck": Severity(1, 100, "mm²"),
    "defocus": Severity(2, 16, "pixels (σ)"),
    "dim_lamp": Severity(40, 100, "% less light"),
    "tilted_lamp": Severity(25, 150, "% from edge to edge"),
    "saturation": Severity(150, 1000, "% more light"),
    "new_wire": Severity(15, 50, "% finer mesh"),
    "worn_wire": Severity(50, 300, "% stronger mark"),
    "seam": Severity(20, 100, "% darker"),
}

_RANGES = {
    "degree": (0, 3),
    "speed_m_min": (0, 3000),
    "pulse_width_us": (0.1, 100),
    "pulse_delay_us": (-1000, 1000),
    "step_octave": (1, 6),
    "step_percent": (-50, 100),
    "dirt_per_m2": (0, 10_000),
    "dirt_area_mm2": (0.001, 100),
}


@dataclass(frozen=True, slots=True)
class Conditions:
    """The paper, the machine and the sensor. Any formation goes with any fault."""

    formation: FormationClass = "good"
    degree: float = 1.0
    """0 is good paper and 1 is typical of the class."""
    fault: Fault = "none"
    severity: float | None = None
    """In the unit that `SEVERITIES` gives for the fault; None is its typical size."""
    speed_m_min: float = 800.0
    pulse_width_us: float = 5.0
    pulse_delay_us: float = 20.0
    """From the start of the exposure, which lasts 200 µs."""
    step_octave: int = 5
    """1 is the finest, at 2 to 4 pixels; 6 is everything beyond 64 pixels."""
    step_percent: float = 0.0
    """A change in that octave alone."""
    dirt_per_m2: float = 0.0
    dirt_area_mm2: float = 0.6

    def __post_init__(self) -> None:
        for name, choices in ("formation", get_args(FormationClass)), ("fault", get_args(Fault)):
            if getattr(self, name) not in choices:
                raise ValueError(f"{name} must be one of {', '.join(choices)}")
        for name, (least, most) in _RANGES.items():
            if not least <= getattr(self, name) <= most:
                raise ValueError(f"{name} must be from {least} to {most}")
        scale = SEVERITIES.get(self.fault)
        if scale and self.severity is not None and not 0 <= self.severity <= scale.most:
            raise ValueError(f"severity of {self.fault} must be 0 to {scale.most} {scale.unit}")

    def size_of(self, fault: Fault) -> float:
        """Give the severity of `fault`, which is zero unless it is the present one."""
        if fault != self.fault:
            return 0.0
        return SEVERITIES[fault].typical if self.severity is None else self.severity
