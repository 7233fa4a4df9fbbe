"""What the simulator shows. Each condition is declared here once, with its label and its range."""

from collections.abc import Mapping
from dataclasses import dataclass, fields, replace
from typing import Any, Literal, Self

from formwatch_drivers.simulated.controls import Choice, Control, control

FormationClass = Literal["good", "poor", "cloudy", "bad", "better"]
Defect = Literal["none", "hole", "light_spot", "dark_spot"]
Fault = Literal[
    "none",
    "strobe",
    "missed_strobe",
    "freeze",
    "stuck_buffer",
    "disconnect",
    "sheet_break",
    "fouling",
    "droplet",
    "window_speck",
    "window_line",
    "defocus",
    "dim_lamp",
    "tilted_lamp",
    "saturation",
    "new_wire",
    "worn_wire",
    "seam",
]

FORMATIONS: dict[FormationClass, Choice] = {
    "good": Choice("Good"),
    "poor": Choice("Poor"),
    "cloudy": Choice("Cloudy"),
    "bad": Choice("Bad"),
    "better": Choice("Better"),
}
DEFECTS: dict[Defect, Choice] = {
    "none": Choice("None"),
    "hole": Choice("Holes"),
    "light_spot": Choice("Light spots"),
    "dark_spot": Choice("Dark spots"),
}
FAULTS: dict[Fault, Choice] = {
    "none": Choice("None"),
    "strobe": Choice("Dead strobe"),
    "missed_strobe": Choice("Missed flashes", 2, 100, "% of the pulses"),
    "freeze": Choice("Frozen picture"),
    "stuck_buffer": Choice("Stuck double buffer"),
    "disconnect": Choice("Camera unplugged"),
    "sheet_break": Choice("Sheet break", 50, 1000, "% more light"),
    "fouling": Choice("Fouled window", 5, 30, "% rms"),
    "droplet": Choice("Droplet", 10, 50, "mm across"),
    "window_speck": Choice("Speck on the window", 1, 100, "mm²"),
    "window_line": Choice("Line on the window", 5, 100, "% darker"),
    "defocus": Choice("Out of focus", 2, 16, "pixels (σ)"),
    "dim_lamp": Choice("Dim lamp", 40, 100, "% less light"),
    "tilted_lamp": Choice("Tilted lamp", 25, 150, "% from edge to edge"),
    "saturation": Choice("Too much light", 150, 1000, "% more light"),
    "new_wire": Choice("New wire", 15, 50, "% finer mesh"),
    "worn_wire": Choice("Worn wire", 50, 300, "% stronger mark"),
    "seam": Choice("Wire seam", 20, 100, "% darker"),
}


# The table is easier to read with one or two lines for each condition.
# fmt: off
@dataclass(frozen=True, slots=True)
class Conditions:
    """The simulated paper, machine and sensor. All conditions can be combined."""

    formation: FormationClass = control("good", "Paper", "Formation", choices=FORMATIONS)
    degree: float = control(1.0, "Paper", "Degree", "", 0, 3,
        "0 is good paper, and 1 is typical of the formation class.", resets_with="formation")
    fault: Fault = control("none", "Fault", "Fault", choices=FAULTS)
    severity: float | None = control(None, "Fault", "Severity", resets_with="fault",
        description="The size of the fault, in the fault's own unit. By default, its typical size.")
    speed_m_min: float = control(800.0, "Machine", "Speed", "m/min", 0, 3000)
    pulse_width_us: float = control(5.0, "Strobe", "Pulse width", "µs", 0.1, 100)
    pulse_delay_us: float = control(20.0, "Strobe", "Pulse delay", "µs", -1000, 1000,
        "From the start of the exposure, which lasts 200 µs.")
    step_octave: int = control(5, "Paper", "Octave of the step", "", 1, 6,
        "1 is under 0.8 mm, 2 is 0.8 to 1.6 mm, and so on. 6 is everything over 12.8 mm.")
    step_percent: float = control(0.0, "Paper", "Step in one octave", "%", -50, 100)
    dirt_per_m2: float = control(0.0, "Dirt", "Dirt specks", "1/m²", 0, 10_000, typical=100)
    dirt_area_mm2: float = control(0.6, "Dirt", "Area of a speck", "mm²", 0.001, 100)

    contrast: float = control(1.0, "Paper", "Contrast", "", 0.1, 4,
        "Multiplies the paper's variation at every wavelength.")
    intermittent_percent: float = control(100.0, "Paper", "Share of the time", "%", 0, 100,
        "How much of the time the formation class and the step apply. The rest is good paper.")
    intermittent_period_s: float = control(0.0, "Paper", "Period", "s", 0, 3600,
        "Of one burst and the good paper after it. At 0, single frames are spread evenly.")

    streak_percent: float = control(0.0, "Streak", "Streak", "%", -90, 100,
        "Its contrast. A negative contrast is a dark streak.", typical=-8)
    streak_width_mm: float = control(8.0, "Streak", "Width", "mm", 0.5, 200,
        "The full width at half of the contrast.")
    streak_position_percent: float = control(40.0, "Streak", "Position", "%", 0, 100,
        "Of its centre, across the picture.")
    streak_wander_mm: float = control(0.0, "Streak", "Wander", "mm", 0, 100,
        "It swings this far to each side, once in 10 s.")

    defect: Defect = control("none", "Defects", "Defects", choices=DEFECTS)
    defect_size_mm: float = control(10.0, "Defects", "Diameter", "mm", 0.1, 200)
    defect_period_s: float = control(3.0, "Defects", "Period", "s", 0, 3600,
        "One defect is in view at once, and then this often. 0 switches these off.")
    defects_per_m2: float = control(0.0, "Defects", "Random defects", "1/m²", 0, 10_000)

    periodic_percent: float = control(0.0, "Periodic variation", "Periodic variation", "%", 0, 50,
        "The amplitude of a sine wave along MD.", typical=4)
    periodic_wavelength_mm: float = control(25.0, "Periodic variation", "Wavelength", "mm", 2, 1e5)

    edge_percent: float = control(0.0, "Edge", "Edge of the web", "%", -100, 100,
        "The share of the picture beyond the edge. Negative is on the first pixel's side.",
        typical=20)
    edge_light_percent: float = control(300.0, "Edge", "Light beyond the edge", "%", 0, 1000,
        "Compared with the paper. 150 is bare wire, and 5 is a part of the machine.")

    wire_pitch_mm: float = control(0.67, "Machine", "Wire pitch", "mm", 0.2, 3,
        "The distance along MD between the wire's CD strands, which make its strongest mark.")
    wire_angle_deg: float = control(0.0, "Machine", "Wire angle", "°", -45, 45)
    light_percent: float = control(100.0, "Strobe", "Light level", "%", 5, 200,
        "At 100, the brightest part of the paper is at half of full scale.")
    flicker_percent: float = control(0.0, "Strobe", "Flash flicker", "% rms", 0, 20)
    # fmt: on

    def __post_init__(self) -> None:
        for name, declared in CONTROLS.items():
            declared.check(name, getattr(self, name))
        fault = FAULTS[self.fault]
        if fault.maximum and self.severity is not None and not 0 <= self.severity <= fault.maximum:
            raise ValueError(f"severity of {self.fault} must be 0 to {fault.maximum} {fault.unit}")

    def severity_of(self, fault: Fault) -> float:
        """Return the size of `fault`, which is zero unless it is the present fault."""
        if fault != self.fault:
            return 0.0
        return (FAULTS[fault].typical or 0.0) if self.severity is None else self.severity

    def updated(self, changes: Mapping[str, Any]) -> Self:
        """Return a copy with these changes. A new fault or class starts at its typical size."""
        defaults = {
            key.name: key.default
            for key in fields(self)
            if CONTROLS[key.name].resets_with in changes
        }
        return replace(self, **{**defaults, **changes})


CONTROLS: dict[str, Control] = {key.name: key.metadata["control"] for key in fields(Conditions)}
"""The description of every condition, by name."""
