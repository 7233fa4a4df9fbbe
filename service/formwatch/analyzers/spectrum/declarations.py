"""The settings, values, detail and alarm of periodic variation."""

from dataclasses import dataclass
from typing import Literal

from formwatch.core.alarm_rules import AlarmRule
from formwatch.core.signals import Detail, Metric, Signal

BARRING_BELOW_MM = 200.0

PeakKind = Literal["barring", "pulsation"]


@dataclass(frozen=True, slots=True)
class SpectrumSettings:
    enabled: bool = True
    min_percent: float = 0.3
    """A peak with a lower amplitude never raises the alarm."""
    max_percent: float = 3.0
    """A peak with a higher amplitude raises the alarm, even if the reference had it."""
    growth: float = 1.5
    """Between those two, the limit is this many times the peak's normal amplitude."""
    web_runs: Literal["down", "up", "right", "left"] | None = None
    """The direction in which the paper moves in the picture. It helps to rule out aliases."""
    on_delay_s: float = 3.0
    off_delay_s: float = 30.0

    def __post_init__(self) -> None:
        if not 0 < self.min_percent <= self.max_percent <= 100:
            raise ValueError("min_percent must be above 0, and max_percent from min_percent to 100")
        if not 1 < self.growth <= 100:
            raise ValueError("growth must be above 1, and at most 100")
        if not (0 <= self.on_delay_s <= 3600 and 0 <= self.off_delay_s <= 3600):
            raise ValueError("on_delay_s and off_delay_s must be from 0 to 3600")


@dataclass(frozen=True, slots=True)
class Peak:
    """A periodic variation of the look-through along MD."""

    wavelength_mm: float | None
    frequency_hz: float | None
    """Null if the speed is not known."""
    amplitude_percent: float
    """The amplitude of the sine (half of peak to peak), in per cent of the mean light."""
    element: str | None
    """The configured roll or pump that matches it within 1%."""
    harmonic: int | None
    """1 is once for each turn or pulse of the element."""
    kind: PeakKind
    limit_percent: float
    """The amplitude above which this peak raises the alarm."""
    apparent_hz: float | None
    """The frequency at which it shows from frame to frame: at most half the frame rate."""
    candidates_mm: tuple[float, ...]
    """If the wavelength is not known but is one of a few: those, the likeliest first."""


@dataclass(frozen=True, slots=True)
class Spectrum:
    """The amplitude spectrum along MD. The three curves have the same length."""

    wavelength_mm: tuple[float, ...]
    amplitude_percent: tuple[float, ...]
    detection_limit_percent: tuple[float, ...]
    """About the weakest peak that would be found."""
    peaks: tuple[Peak, ...]
    """The strongest first."""
    unresolved: tuple[Peak, ...]
    """Peaks that cannot be told apart from their aliases. They have no wavelength."""
    min_wavelength_mm: float | None
    max_wavelength_mm: float | None
    speed_m_min: float | None
    note: str | None
    """Why the range of wavelengths is reduced, if it is."""


SIGNALS = (
    Signal(
        "periodic_percent",
        "Periodic variation",
        "%",
        "The amplitude of the strongest periodic variation along MD; 0 if there is none",
        aggregation="peak",
        metric=Metric("periodic_amplitude_ratio", 0.01),
        modbus_register=100,
        range=(0, 5),
        paper_property=True,
    ),
    Signal(
        "periodic_wavelength_mm",
        "Periodic wavelength",
        "mm",
        "The wavelength of the strongest periodic variation along MD",
        aggregation="range",
        metric=Metric("periodic_wavelength_meters", 0.001),
        modbus_register=102,
    ),
    Signal(
        "periodic_frequency_hz",
        "Periodic frequency",
        "Hz",
        "The frequency of the strongest periodic variation along MD",
        aggregation="range",
        metric=Metric("periodic_frequency_hertz"),
        modbus_register=104,
    ),
    Signal(
        "barring_percent",
        "Barring",
        "%",
        "The amplitude of the strongest periodic variation shorter than 200 mm; 0 if there is none",
        aggregation="peak",
        metric=Metric("barring_amplitude_ratio", 0.01),
        modbus_register=106,
        range=(0, 5),
        paper_property=True,
    ),
    Signal(
        "barring_wavelength_mm",
        "Barring period",
        "mm",
        "The distance from one bar to the next",
        aggregation="range",
        metric=Metric("barring_wavelength_meters", 0.001),
        modbus_register=108,
    ),
)

DETAIL = Detail(
    "spectrum",
    Spectrum,
    "The spectrum of the look-through along MD, and its peaks",
    history_interval_s=300,
)

RULE = AlarmRule(
    "periodic",
    "Periodic variation",
    "A periodic variation along MD is new, has grown since the reference, or is very strong.",
    "Check the roll or pump that the alarm names. If it names none, compare the wavelength with "
    "the circumference of the rolls, and the frequency with the pumps and screens.",
    deadband=0.15,
    judged_by="periodic_percent",
    modbus_register=222,
)
