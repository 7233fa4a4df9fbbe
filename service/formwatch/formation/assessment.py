"""The types in which results on formation and on image quality are reported."""

from dataclasses import dataclass
from typing import Literal

Invalid = Literal["dark", "saturated", "frozen", "no_sheet"]
FaultKind = Literal["lamp", "profile", "strobe", "focus", "fouling", "saturation", "frozen"]
Direction = Literal["MD", "CD", "diagonal", "any"]


@dataclass(frozen=True, slots=True)
class SensorFault:
    """A fault of the camera, the light or the window."""

    kind: FaultKind
    message: str
    quality: Literal["uncertain", "bad"]


@dataclass(frozen=True, slots=True)
class Contribution:
    """One band's part in T² and Q."""

    scale: str
    """The band's wavelengths, such as "3.2–6.4 mm"; in pixels if their size is not known."""
    direction: Direction
    """The direction along which the band's flocs are stretched."""
    t2: float
    q: float
    change: float
    """From the reference: 0.4 is up by 40%."""
    blamed: bool = False
    """Whether the diagnosis names this size."""


@dataclass(frozen=True, slots=True)
class Band:
    """The coefficient of variation in one octave of floc sizes; None if it is not resolved."""

    from_mm: float
    to_mm: float
    value: float | None
    reference: float | None
    blamed: bool = False
    """Whether the diagnosis names this size."""
