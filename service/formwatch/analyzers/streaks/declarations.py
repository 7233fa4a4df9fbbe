"""The settings, values, details and alarms of the streak analyzer."""

from dataclasses import dataclass
from datetime import datetime

from formwatch.core.alarm_rules import AlarmRule
from formwatch.core.signals import Detail, Metric, Signal


@dataclass(frozen=True, slots=True)
class StreakSettings:
    """The table `[cameras.NAME.streaks]`."""

    enabled: bool = True
    max_contrast_percent: float = 3.0
    """A light or dark streak of this contrast raises the alarm. Half of it is listed."""
    on_delay_s: float = 1.0
    off_delay_s: float = 5.0

    def __post_init__(self) -> None:
        if not 0.5 <= self.max_contrast_percent <= 50:
            raise ValueError("max_contrast_percent must be from 0.5 to 50")
        if not (0 <= self.on_delay_s <= 3600 and 0 <= self.off_delay_s <= 3600):
            raise ValueError("on_delay_s and off_delay_s must be from 0 to 3600")


@dataclass(frozen=True, slots=True)
class Streak:
    """A light or dark band that runs along MD."""

    cd_mm: float
    """The position of its centre across the web."""
    width_mm: float
    """The full width at half of the contrast."""
    contrast_percent: float
    """Negative is dark."""
    since: datetime
    wandering: bool
    may_be_fouling: bool
    """Whether it could also be a smudge on the window."""

    def describe(self) -> str:
        shade = "dark" if self.contrast_percent < 0 else "light"
        return (
            f"{'wandering ' if self.wandering else ''}{shade} streak of "
            f"{abs(self.contrast_percent):.1f}%, {self.width_mm:.0f} mm wide, "
            f"at {self.cd_mm:.0f} mm"
            f"{', or a smudge on the window' if self.may_be_fouling else ''}"
        )


@dataclass(frozen=True, slots=True)
class CdProfile:
    """The look-through across the web, at evenly spaced points, without the lamp's profile."""

    first_cd_mm: float
    step_mm: float
    look_through_percent: tuple[float, ...]
    """The difference from the mean. Negative is dark."""


SIGNALS = (
    Signal(
        "streak_count",
        "Streaks",
        "",
        "The number of streaks in view with at least half of the alarm's contrast.",
        type=int,
        aggregation="peak",
        metric=Metric("streaks"),
        modbus_register=78,
    ),
    Signal(
        "streak_contrast_percent",
        "Streak contrast",
        "%",
        "The contrast of the strongest streak. Negative is dark, and 0 means that there is none.",
        aggregation="range",
        metric=Metric("streak_contrast_ratio", 0.01),
        modbus_register=80,
        range=(-20, 20),
        paper_property=True,
    ),
    Signal(
        "streak_cd_mm",
        "Streak position",
        "mm",
        "The position across the web of the strongest streak.",
        aggregation="range",
        metric=Metric("streak_cd_meters", 0.001),
        modbus_register=82,
    ),
    Signal(
        "streak_width_mm",
        "Streak width",
        "mm",
        "The width of the strongest streak, at half of its contrast.",
        metric=Metric("streak_width_meters", 0.001),
        modbus_register=84,
    ),
    Signal(
        "streak_limit_percent",
        "Streak limit",
        "%",
        "The contrast that a narrow, standing streak needs for an alarm. It is above the "
        "configured limit if the paper's normal CD structure is as strong as such a streak.",
        aggregation="peak",
        metric=Metric("streak_limit_ratio", 0.01),
        modbus_register=86,
    ),
)

DETAILS = (
    Detail("streaks", tuple[Streak, ...], "The streaks in view, the strongest first."),
    Detail("cd_profile", CdProfile, "The look-through across the web.", history_interval_s=10),
)

STREAK_RULE = AlarmRule(
    "streak",
    "Streak",
    "A light or dark streak runs along the web.",
    "At that position, check the slice lip, the showers, the foils and the wire. If the message "
    "also names a smudge, clean the window first.",
    deadband=0.2,
    judged_by="streak_count",
    modbus_register=218,
)
WINDOW_LINE_RULE = AlarmRule(
    "window_line",
    "Line on the window",
    "What looks like a streak was still there with no sheet.",
    "Clean the window and the lamp. If the line stays, check the wire at that position.",
    priority="low",
    scope="camera",
    deadband=0.2,
    modbus_register=234,
)
