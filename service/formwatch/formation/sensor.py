"""Faults of the lamp, the strobe, the lens and the window, told apart from changes in the paper."""

import math
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from statistics import fmean

import numpy as np

from formwatch.core.timers import DelayTimer
from formwatch.formation.assessment import FaultKind, Invalid, SensorFault
from formwatch.formation.diagnosis import is_blurred
from formwatch.formation.feature_spec import FeatureSpec
from formwatch.formation.model import FormationModel
from formwatch.formation.sample import columns_of
from formwatch.mspc.pca import Floats

FAULT_DELAY_S = 2.0
_FRAME_MEMORY_S = 10.0
_RECENT_S = 10.0
_MIN_LOSSES = 3.5  # windows with a lost frame, within that memory

_DIM = 0.06  # of full scale
_CLIPPED = 0.03  # of the pixels
_BADLY_CLIPPED = 0.25
# Changes from the reference: the light's as a share of it, the bands' in their logarithm.
_LAMP_CHANGE = 0.15
_LAMP_FAILING = -0.75
_PROFILE_CHANGE = 0.06
_BADLY_BLURRED = -0.8
_LOST_CONTRAST = -0.1
_WIRE_CHANGE = 0.09
_SUDDEN_CHANGE = 0.12

# Dirt on a spinning window does not stay put.
_VEILED = SensorFault("fouling", "light and contrast are both lost: clean the window", "uncertain")
_LOST_FRAMES: dict[Invalid, tuple[FaultKind, str]] = {
    "dark": ("strobe", "{} dark: check the strobe, its trigger and the lamp"),
    "saturated": ("saturation", "{} saturated: close the iris or shorten the pulse"),
    "frozen": ("frozen", "{} the same as the one before: the camera or grabber has stuck"),
}


@dataclass(frozen=True, slots=True)
class SensorState:
    """The sensor as a window closes."""

    suspected: tuple[SensorFault, ...]
    """The faults that this window shows."""
    hiding: bool
    """Whether one of those lowers the bands, so that bad paper could pass for good."""
    disturbed: bool
    """Whether the light or the finest bands have just changed."""
    wire_changed: bool
    """Whether the wire-mark bands have lastingly left the reference, for no fault of the sensor."""


class SensorHealth:
    """Follows one camera, against a model's reference if there is one."""

    def __init__(self, spec: FeatureSpec, model: FormationModel | None) -> None:
        self._columns = columns_of(spec)
        self._typical = None if model is None else model.typical
        # What varies widely within the reference must move further to be a fault.
        self._spread = np.zeros(self._columns.width) if model is None else model.samples.std(axis=0)
        self._lost = dict.fromkeys(_LOST_FRAMES, 0.0)
        self._recent: Floats | None = None
        self._wire = DelayTimer(FAULT_DELAY_S, FAULT_DELAY_S)

    def update(
        self,
        mean: Floats | None,
        n_frames: int,
        invalid: Counter[Invalid],
        fouled_share: float,
        duration_s: float,
    ) -> SensorState:
        """Take a window's mean sample, if any frame was valid, and its count of invalid frames."""
        seen = list(self._lost_frames(n_frames, invalid, duration_s))
        if mean is not None:
            seen += self._picture_faults(mean, fouled_share)
        kinds = {fault.kind for fault in seen}
        wire_moved = mean is not None and self._wire_moved(mean)
        explained = not kinds.isdisjoint(("lamp", "focus", "saturation", "fouling"))
        return SensorState(
            tuple(seen),
            hiding=_VEILED in seen or not kinds.isdisjoint(("focus", "saturation")),
            disturbed=mean is not None and self._disturbed(mean, duration_s),
            wire_changed=self._wire.update(wire_moved and not explained, duration_s),
        )

    def _lost_frames(
        self, n_frames: int, invalid: Counter[Invalid], duration_s: float
    ) -> Iterator[SensorFault]:
        kept = math.exp(-duration_s / _FRAME_MEMORY_S)
        for reason, (kind, message) in _LOST_FRAMES.items():
            lost = self._lost[reason] = kept * self._lost[reason] + min(invalid[reason], 1)
            if 2 * invalid[reason] > n_frames:
                yield SensorFault(kind, message.format("the frames are"), "bad")
                if invalid[reason] == n_frames > 1:  # An outage says nothing of what follows it.
                    self._lost[reason] = 0.0
            elif lost > _MIN_LOSSES:
                yield SensorFault(kind, message.format("some frames are"), "uncertain")

    def _picture_faults(self, mean: Floats, fouled_share: float) -> Iterator[SensorFault]:
        columns = self._columns
        clipped, brightness = mean[columns.saturated], mean[columns.brightness]
        usual_clipped = 0 if self._typical is None else self._typical[columns.saturated]
        if clipped > _CLIPPED + usual_clipped + self._spread[columns.saturated]:
            message = f"{clipped:.0%} of the pixels are saturated: close the iris"
            badly = clipped > _BADLY_CLIPPED
            yield SensorFault("saturation", message, "bad" if badly else "uncertain")
        if fouled_share:
            message = f"{fouled_share:.0%} of the texture stays put: clean the window"
            yield SensorFault("fouling", message, "bad" if fouled_share > 0.97 else "uncertain")
        if self._typical is not None:
            yield from self._departures(mean - self._typical, self._typical)
        elif brightness < _DIM:
            message = f"the picture is dim, at {brightness:.0%} of full scale: check the lamp"
            yield SensorFault("lamp", message, "uncertain")

    def _departures(self, change: Floats, typical: Floats) -> Iterator[SensorFault]:
        columns, spread = self._columns, self._spread
        light = change[columns.brightness] / typical[columns.brightness]
        if abs(light) > _LAMP_CHANGE + spread[columns.brightness] / typical[columns.brightness]:
            message = (
                f"{abs(light):.0%} {'less' if light < 0 else 'more'} light than the reference: "
                "check the lamp and the window"
            )
            yield SensorFault("lamp", message, "bad" if light < _LAMP_FAILING else "uncertain")
            # Less light alone raises the finest bands, by its shot noise.
            if light < 0 and (change + spread)[columns.wire][:2].max() < _LOST_CONTRAST:
                yield _VEILED
        if (np.abs(change[columns.lamp]) > _PROFILE_CHANGE + spread[columns.lamp]).any():
            message = "the light falls differently from the reference: check the lamp's aim"
            yield SensorFault("profile", message, "uncertain")
        if is_blurred(change[columns.bands], spread):
            lost = -math.expm1(change[columns.wire].mean())
            message = f"fine detail is down {lost:.0%}: check the focus and the pulse width"
            # The finest level soon sinks into the noise, so the next tells how bad it is.
            badly = change[columns.wire][3:5].mean() < _BADLY_BLURRED
            yield SensorFault("focus", message, "bad" if badly else "uncertain")

    def _wire_moved(self, mean: Floats) -> bool:
        if self._typical is None:
            return False
        wire = self._columns.wire
        enough = _WIRE_CHANGE / 2 if self._wire.output else _WIRE_CHANGE
        return bool((np.abs(mean - self._typical)[wire] > enough + self._spread[wire]).any())

    def _disturbed(self, mean: Floats, duration_s: float) -> bool:
        columns = self._columns
        if self._recent is None:
            self._recent = mean.copy()
        moved = mean - self._recent
        light = moved[columns.brightness] / self._recent[columns.brightness]
        self._recent += moved * (duration_s / (duration_s + _RECENT_S))
        # Paper that changes at every scale takes the finest bands along with it.
        wire, paper = moved[columns.wire].tolist(), fmean(moved[columns.formation].tolist())
        alone = max(min(abs(band), abs(band - paper)) for band in wire)
        return bool(max(alone, abs(light)) > _SUDDEN_CHANGE)
