"""The analyzer that judges the pictures themselves, before any analyzer judges the paper."""

from collections import Counter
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
from formwatch.core.alarm_rules import PRESENT, AlarmRule, Condition
from formwatch.core.names import Status
from formwatch.core.signals import Detail, Metric, Signal
from formwatch.core.timers import DelayTimer
from formwatch.formation.assessment import FaultKind, Invalid, SensorFault
from formwatch.formation.sample import Sampler, Samples
from formwatch.formation.sensor import FAULT_DELAY_S, SensorHealth, SensorState
from formwatch.formation.static import Finding, StaticPattern
from formwatch.mspc.pca import Floats
from formwatch.texture.indices import sharpness
from formwatch.texture.signature import Measurement

# After a restart, a standing fault must have the time to be found again.
_START_UP_S = 10.0
_REASONS: dict[Invalid, str] = {
    "dark": "the frames are dark",
    "saturated": "the frames are saturated",
    "frozen": "the picture is frozen",
    "no_sheet": "sheet break: the camera sees no paper",
}


@dataclass(frozen=True, slots=True)
class ImageState:
    """What the formation analyzer needs from this one. It is the undeclared detail `image`."""

    samples: Samples | None
    is_paper: bool
    """Whether most of the window's frames are valid."""
    sensor: SensorState
    static: Finding


class ImageQualityAnalyzer(Analyzer):
    name = "image_quality"
    order = 10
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
        self._key: object = None
        self._previous: Measurement | None = None
        self._timers = {k: DelayTimer(FAULT_DELAY_S, FAULT_DELAY_S) for k in get_args(FaultKind)}
        self._started = DelayTimer(_START_UP_S)
        self._faults: dict[FaultKind, SensorFault] = {}

    def process(self, frame: MeasuredFrame) -> None:
        if (frame.spec, self.context.reference) != self._key:
            self._configure(frame)
        measured = frame.measurement
        self._brightness += measured.mean / frame.frame.full_scale
        if frame.invalid:
            self._invalid[frame.invalid] += 1
            return
        self._rows.append(self._sampler.sample(frame.frame, measured))
        self._times_s.append(frame.frame.time_s)
        if self._previous is not None:
            self._pairs.append((self._previous, measured))
        self._previous = measured

    def flush(self, window: Window) -> Result:
        invalid, n_valid = self._invalid, len(self._rows)
        n_frames, columns = n_valid + invalid.total(), self._sampler.columns
        static = self._static.update(self._pairs, window.duration_s)
        rows = np.array(self._rows).reshape(n_valid, columns.width)
        rows[:, columns.static] = self._static.shares
        samples = Samples(self._sampler.spec, rows, np.array(self._times_s)) if n_valid else None
        mean = rows.mean(axis=0) if n_valid else None
        sensor = self._health.update(
            mean, n_frames, invalid, static.fouled_share, window.duration_s
        )
        reason = invalid.most_common(1)[0][0] if 2 * n_valid < n_frames else None
        conditions = self._conditions(sensor, reason is None, window.duration_s)
        faults = tuple(self._faults[k] for k, timer in self._timers.items() if timer.output)
        values = {"brightness": max(self._brightness / n_frames, 0.0)}
        if mean is not None and self._sampler.spec.levels > 2:
            values["sharpness"] = sharpness(np.exp(mean[columns.bands]))
        self._start_window()
        return Result(
            values,
            {"sensor": faults, "image": ImageState(samples, reason is None, sensor, static)},
            {"sensor": conditions},
            status=_status(reason, faults),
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

    def _configure(self, frame: MeasuredFrame) -> None:
        """Set up for a new kind of frame or a new reference. Standing faults are kept."""
        spec, reference = self._key = frame.spec, self.context.reference
        model = reference if reference and not reference.spec.mismatch(spec) else None
        self._sampler = Sampler(spec)
        self._health = SensorHealth(spec, model)
        static = self._sampler.columns.static
        shares = np.median(model.samples[:, static], axis=0) if model else None
        self._static = StaticPattern(spec, shares)
        self._previous = None
        self._start_window()

    def _start_window(self) -> None:
        self._rows: list[Floats] = []
        self._times_s: list[float] = []
        self._invalid: Counter[Invalid] = Counter()
        self._brightness = 0.0
        self._pairs = self._static.new_pairs()


def _status(invalid: Invalid | None, faults: tuple[SensorFault, ...]) -> StatusReport | None:
    messages = "; ".join(fault.message for fault in faults)
    if invalid == "no_sheet":
        return StatusReport(Status.SHEET_BREAK, "bad", _REASONS[invalid])
    if invalid:
        return StatusReport(Status.SENSOR_FAULT, "bad", messages or _REASONS[invalid])
    if any(fault.quality == "bad" for fault in faults):
        return StatusReport(Status.SENSOR_FAULT, "bad", messages)
    return StatusReport(None, "uncertain", messages) if faults else None
