"""The analyzer that judges the pictures themselves, before any analyzer judges the paper."""

from dataclasses import dataclass
from typing import Any, get_args

import numpy as np

from formwatch.analyzers.base import (
    Analyzer,
    CameraSetup,
    MeasuredFrame,
    Result,
    StatusReport,
    Window,
)
from formwatch.analyzers.image_quality.sampling import SampledWindow, WindowSampler
from formwatch.analyzers.image_quality.sensor import FAULT_DELAY_S, SensorHealth, SensorState
from formwatch.analyzers.measuring import check_geometry
from formwatch.core.alarm_rules import PRESENT, AlarmRule, Condition
from formwatch.core.names import Status
from formwatch.core.signals import Detail, Metric, Signal
from formwatch.core.timers import DelayTimer
from formwatch.formation.assessment import FaultKind, Invalid, SensorFault
from formwatch.formation.feature_spec import FeatureSpec
from formwatch.formation.model import FormationModel
from formwatch.texture.indices import sharpness

# After a restart, a standing fault must have the time to be found again.
_START_UP_S = 10.0
# At a low frame rate, one odd frame must not use up a whole delay.
_MAX_FRAME_WEIGHT_S = 1.25
_REASONS: dict[Invalid, str] = {
    "dark": "the frames are dark",
    "saturated": "the frames are saturated",
    "frozen": "the picture is frozen",
    "no_sheet": "sheet break: the camera sees no paper",
}


@dataclass(frozen=True, slots=True)
class ImageState:
    """What the formation analyzer needs from this one. It is the undeclared detail `image`."""

    window: SampledWindow
    sensor: SensorState


class ImageQualityAnalyzer(Analyzer):
    name = "image_quality"
    order = 10
    essential = True
    signals = (
        Signal(
            "brightness",
            "Brightness",
            "",
            "The mean level above black, as a share of full scale.",
            requires="frames",
            metric=Metric("brightness_ratio"),
            modbus_register=60,
            range=(0, 1),
        ),
        Signal(
            "sharpness",
            "Sharpness",
            "%",
            "The contrast of fine detail, relative to coarse detail. Focus for the highest value.",
            requires="frames",
            metric=Metric("sharpness_ratio", 0.01),
            modbus_register=62,
        ),
    )
    details = (
        Detail("sensor", tuple[SensorFault, ...], "The faults of the sensor.", requires="frames"),
    )
    rules = (
        AlarmRule(
            "sensor",
            "Sensor",
            "The lamp, the strobe, the focus or the window has a fault.",
            "The fault is in the lamp, strobe, lens or window, not in the paper. Do as the message "
            "says, and do not learn a reference until it is repaired.",
            scope="camera",
            blocks_learning=True,
            modbus_register=208,
        ),
    )

    def __init__(self, setup: CameraSetup, settings: Any = None) -> None:
        super().__init__(setup)
        self._spec: FeatureSpec | None = None
        self._reference: FormationModel | None = None
        self._timers = {k: DelayTimer(FAULT_DELAY_S, FAULT_DELAY_S) for k in get_args(FaultKind)}
        self._started = DelayTimer(_START_UP_S)
        self._faults: dict[FaultKind, SensorFault] = {}

    @classmethod
    def is_enabled(cls, setup: CameraSetup, settings: Any) -> bool:
        check_geometry(setup.geometry)
        return True

    def process(self, frame: MeasuredFrame) -> None:
        reference = self.context.reference
        if frame.spec is not self._spec or reference is not self._reference:
            self._spec, self._reference = frame.spec, reference
            model = reference if reference and not reference.spec.mismatch(frame.spec) else None
            self._sampler = WindowSampler(frame.spec, model)
            self._health = SensorHealth(frame.spec, model)
        self._sampler.add(frame)

    def flush(self, window: Window) -> Result:
        sampled = self._sampler.close(window.duration_s)
        duration_s = min(window.duration_s, _MAX_FRAME_WEIGHT_S)
        sensor = self._health.update(sampled, duration_s)
        conditions = self._conditions(sensor, sampled.mostly_invalid is None, duration_s)
        faults = tuple(self._faults[k] for k, timer in self._timers.items() if timer.output)
        values = {"brightness": sampled.brightness}
        if sampled.mean is not None and sampled.spec.levels > 2:
            values["sharpness"] = sharpness(np.exp(sampled.mean[: sampled.spec.n_bands]))
        return Result(
            values,
            {"sensor": faults, "image": ImageState(sampled, sensor)},
            {"sensor": conditions},
            status=_status(sampled.mostly_invalid, faults),
        )

    def _conditions(self, state: SensorState, is_paper: bool, duration_s: float) -> list[Condition]:
        """Advance each fault's delay. With no paper in view, no fault can be ruled out."""
        seen = {fault.kind: fault for fault in reversed(state.suspected)}
        self._faults |= seen
        is_sure = self._started.update(True, duration_s) and is_paper
        conditions = []
        for kind, timer in self._timers.items():
            if kind in seen or is_paper:
                timer.update(kind in seen, duration_s)
            if timer.output:
                conditions.append(Condition(PRESENT, self._faults[kind].message, kind))
            elif not is_sure:
                conditions.append(Condition(None, cause=kind))
        return conditions


def _status(invalid: Invalid | None, faults: tuple[SensorFault, ...]) -> StatusReport | None:
    messages = "; ".join(fault.message for fault in faults)
    if invalid == "no_sheet":
        return StatusReport(Status.SHEET_BREAK, "bad", _REASONS[invalid])
    if invalid:
        return StatusReport(Status.SENSOR_FAULT, "bad", messages or _REASONS[invalid])
    if any(fault.quality == "bad" for fault in faults):
        return StatusReport(Status.SENSOR_FAULT, "bad", messages)
    return StatusReport(None, "uncertain", messages) if faults else None
