"""What a watch says about each frame, and about each window of frames."""

from dataclasses import dataclass
from typing import Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from formwatch.formation.feature_spec import FeatureSpec

Invalid = Literal["dark", "saturated", "frozen", "no_sheet"]
FaultKind = Literal["lamp", "profile", "strobe", "focus", "fouling", "saturation", "frozen"]
Direction = Literal["MD", "CD", "diagonal", "any"]


@dataclass(frozen=True, slots=True)
class SensorFault:
    """Something lasting that is wrong with the camera, the light or the window."""

    kind: FaultKind
    message: str
    quality: Literal["uncertain", "bad"]


@dataclass(frozen=True, slots=True)
class Contribution:
    """One band's part in T² and Q."""

    scale: str
    """The band's wavelengths, such as "3.2–6.4 mm"; in pixels if their size is not known."""
    direction: Direction
    """The way the band's flocs are stretched."""
    t2: float
    q: float
    change: float
    """From the reference: 0.4 is up by 40%."""


@dataclass(frozen=True, slots=True)
class Band:
    """The coefficient of variation in one octave of floc sizes; None where out of reach."""

    from_mm: float
    to_mm: float
    value: float | None
    reference: float | None


@dataclass(frozen=True, slots=True)
class Assessment:
    """The state of the paper and the sensor as a window closes. What is not known is None."""

    t2: float | None = None
    t2_limit: float | None = None
    q: float | None = None
    q_limit: float | None = None
    alarm: bool | None = None
    """After delays and hysteresis. None is no verdict: a standing alarm should stay."""
    better: bool = False
    diagnosis: str | None = None
    formation_class: str | None = None
    contributions: tuple[Contribution, ...] = ()
    formation_index: float | None = None
    floc_size_mm: float | None = None
    anisotropy: float | None = None
    bands: tuple[Band, ...] = ()
    brightness: float | None = None
    """The mean level above black, as a share of full scale."""
    invalid: Invalid | None = None
    """Why most of the window's frames were invalid, if they were."""
    mismatch: str | None = None
    """Why the model cannot judge these frames, if it cannot."""
    sensor: tuple[SensorFault, ...] = ()
    reference_outdated: bool = False
    memory: tuple[float, ...] | None = None
    """While an alarm stands: what a new watch on the same model needs to carry it on."""


class Observation(NamedTuple):
    """What became of one frame. A tuple, being several times quicker to make than a dataclass."""

    invalid: Invalid | None
    sample: NDArray[np.float64] | None
    spec: FeatureSpec
    scored: bool
    assessment: Assessment | None
