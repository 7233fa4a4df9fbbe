"""Faults of the lamp, the strobe, the lens and the window, told apart from changes in the paper."""

import math
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from formwatch.analyzers.image_quality.focus import RecurringBlur, focus_fault
from formwatch.analyzers.image_quality.sampling import SampledWindow
from formwatch.core.timers import DelayTimer
from formwatch.formation.assessment import FaultKind, Invalid, SensorFault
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
# A streak or a smudge moves the fitted light by up to this multiple of its own deviation.
_PATTERN_TO_PROFILE = 3.0
_LOST_CONTRAST = -0.1
_WIRE_CHANGE = 0.09
_SUDDEN_CHANGE = 0.12

_AFFECT_FINE_BANDS = ("lamp", "focus", "saturation", "fouling")

# Dirt on a spinning window is not a static pattern.
_VEILED = SensorFault("fouling", "light and contrast are both lost: clean the window", "uncertain")
_LOST_FRAMES: dict[Invalid, tuple[FaultKind, str]] = {
    "dark": ("strobe", "{} dark: check the strobe, its trigger and the lamp"),
    "saturated": ("saturation", "{} saturated: close the iris or shorten the pulse"),
    "frozen": ("frozen", "{} copies of earlier ones: the camera or grabber has stuck"),
}


@dataclass(frozen=True, slots=True)
class SensorState:
    """The state of the sensor at the end of a window."""

    suspected: tuple[SensorFault, ...]
    """The faults that this window shows."""
    hiding: bool = False
    """Whether one of those lowers the bands, so that bad paper could pass for good."""
    disturbed: bool = False
    """Whether the light, the finest bands or the crop have just changed."""
    added_noise: float = 0.0
    """The variance that noise has added to every band, in less light than the reference's."""
    wire_changed: bool = False
    """Whether the wire-mark bands differ from the reference, and neither the sensor nor the
    paper explains it."""

    @property
    def is_bad(self) -> bool:
        return any(fault.quality == "bad" for fault in self.suspected)


class SensorHealth:
    """Checks one camera's windows, against a reference if there is one."""

    def __init__(self, spec: FeatureSpec, model: FormationModel | None) -> None:
        self._spec, self._columns = spec, columns_of(spec)
        self._typical = None if model is None else model.typical
        self._reference_shape = model and (model.spec.height, model.spec.width)
        # What varies widely within the reference must move further to be a fault.
        self._spread = np.zeros(self._columns.width) if model is None else model.samples.std(axis=0)
        self._lost = dict.fromkeys(_LOST_FRAMES, 0.0)
        self._recent: Floats | None = None
        self._shape: tuple[int, ...] = ()
        self._hiding = False
        self._blur = RecurringBlur()
        self._wire = DelayTimer(FAULT_DELAY_S, FAULT_DELAY_S)

    def update(self, window: SampledWindow, duration_s: float) -> SensorState:
        mean = window.mean
        seen = list(self._lost_frames(window.n_frames, window.invalid, duration_s))
        if mean is None or window.mostly_invalid:
            return SensorState(tuple(seen))
        seen += self._picture_faults(mean, window)
        if self._typical is not None:
            blur = focus_fault(self._spec, mean, self._typical, self._spread)
            if blur := self._blur.update(blur, duration_s):
                seen.append(blur)
        kinds = {fault.kind for fault in seen}
        wire_moved = self._wire_moved(mean) and kinds.isdisjoint(_AFFECT_FINE_BANDS)
        was_hiding = self._hiding
        self._hiding = _VEILED in seen or not kinds.isdisjoint(("focus", "saturation"))
        return SensorState(
            tuple(seen),
            hiding=self._hiding,
            disturbed=self._disturbed(mean, window.shape, duration_s) or self._hiding or was_hiding,
            added_noise=self._added_noise(mean),
            wire_changed=self._wire.update(wire_moved, duration_s) and wire_moved,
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

    def _picture_faults(self, mean: Floats, window: SampledWindow) -> Iterator[SensorFault]:
        columns, fouled_share = self._columns, window.static.fouled_share
        clipped, brightness = mean[columns.saturated], mean[columns.brightness]
        usual_clipped = 0 if self._typical is None else self._typical[columns.saturated]
        if clipped > _CLIPPED + usual_clipped + self._spread[columns.saturated]:
            message = f"{clipped:.0%} of the pixels are saturated: close the iris"
            badly = clipped > _BADLY_CLIPPED
            yield SensorFault("saturation", message, "bad" if badly else "uncertain")
        if fouled_share:
            message = (
                f"{fouled_share:.0%} of the texture is the same in every frame: clean the window"
            )
            yield SensorFault("fouling", message, "bad" if fouled_share > 0.97 else "uncertain")
        if self._typical is not None:
            yield from self._departures(mean, self._typical, window.shape)
        elif brightness < _DIM:
            message = f"the picture is dim, at {brightness:.0%} of full scale: check the lamp"
            yield SensorFault("lamp", message, "uncertain")

    def _departures(
        self, mean: Floats, typical: Floats, shape: tuple[int, ...]
    ) -> Iterator[SensorFault]:
        columns, spread, change = self._columns, self._spread, mean - typical
        light = change[columns.brightness] / typical[columns.brightness]
        if abs(light) > _LAMP_CHANGE + spread[columns.brightness] / typical[columns.brightness]:
            message = (
                f"{abs(light):.0%} {'less' if light < 0 else 'more'} light than the reference: "
                "check the lamp and the window"
            )
            yield SensorFault("lamp", message, "bad" if light < _LAMP_FAILING else "uncertain")
            # Less light alone raises the finest bands, by its shot noise.
            if light < 0 and (change + spread)[:2].max() < _LOST_CONTRAST:
                yield _VEILED
        pattern = max(self._coarse_pattern(mean), self._coarse_pattern(typical))
        limit = _PROFILE_CHANGE + spread[columns.lamp] + _PATTERN_TO_PROFILE * pattern
        # The light's terms are fitted to the picture, so those of another crop are different.
        if shape == self._reference_shape and (np.abs(change[columns.lamp]) > limit).any():
            message = "the light falls differently from the reference: check the lamp's aim"
            yield SensorFault("profile", message, "uncertain")

    def _coarse_pattern(self, sample: Floats) -> float:
        """Return the deviation of the static pattern in the approximation, as a share of light."""
        deviation = math.exp(sample[self._columns.bands][-1]) / 2.0**self._spec.levels
        return deviation * math.sqrt(max(sample[self._columns.static][-1], 0))

    def _added_noise(self, mean: Floats) -> float:
        """Return the rise of the finest diagonal band, as far as the loss of light can explain it.

        Sensor noise is white. It is at most all of that band, and it grows at most as 1/light².
        """
        if self._typical is None:
            return 0.0
        usual, now = math.exp(2 * self._typical[2]), math.exp(2 * mean[2])
        dimming = self._typical[self._columns.brightness] / mean[self._columns.brightness]
        return max(min(now - usual, usual * (float(dimming) ** 2 - 1)), 0.0)

    def _wire_moved(self, mean: Floats) -> bool:
        if self._typical is None:
            return False
        limit = _WIRE_CHANGE / 2 if self._wire.output else _WIRE_CHANGE
        spread = self._spread[self._columns.wire]
        return bool((self._wire_alone(mean - self._typical) > limit + spread).any())

    def _disturbed(self, mean: Floats, shape: tuple[int, ...], duration_s: float) -> bool:
        if self._recent is None:
            self._recent, self._shape = mean.copy(), shape
        moved = mean - self._recent
        light = moved[self._columns.brightness] / self._recent[self._columns.brightness]
        self._recent += moved * (duration_s / (duration_s + _RECENT_S))
        is_cropped, self._shape = shape != self._shape, shape
        return is_cropped or bool(self._wire_alone(moved).max(initial=abs(light)) > _SUDDEN_CHANGE)

    def _wire_alone(self, change: Floats) -> Floats:
        """Return the size of each wire band's change, beyond what the paper's change explains.

        These bands hold paper too, so they may follow the finest level of formation.
        """
        wire, paper = change[self._columns.wire], change[self._columns.formation][:3]
        return np.asarray(np.abs(wire - wire.clip(paper.min(initial=0), paper.max(initial=0))))
