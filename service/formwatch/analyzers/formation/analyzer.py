"""The analyzer that measures formation, and judges it against the grade's reference."""

import math
from dataclasses import replace
from typing import Any, cast

import numpy as np

from formwatch.analyzers.base import (
    Analyzer,
    CameraSetup,
    MeasuredFrame,
    Result,
    StatusReport,
    Window,
)
from formwatch.analyzers.formation.averages import PaperAverages
from formwatch.analyzers.formation.declarations import DETAILS, RULES, SIGNALS
from formwatch.analyzers.formation.judge import Judges
from formwatch.analyzers.image_quality.analyzer import ImageState
from formwatch.core.alarm_rules import PRESENT, Condition, NotJudged
from formwatch.core.names import Status
from formwatch.formation import chart
from formwatch.formation.diagnosis import blame_octaves
from formwatch.formation.feature_spec import FeatureSpec
from formwatch.formation.model import FormationModel
from formwatch.formation.sample import Samples, columns_of
from formwatch.formation.settings import ChartSettings
from formwatch.formation.static import chance_shares, pattern_warnings
from formwatch.mspc.pca import Floats
from formwatch.texture.indices import resolves_index

Alarms = dict[str, list[Condition] | NotJudged]

# A droplet or a hole may fill a window. So short a time leaves the last result standing.
_MAX_BLIND_S = 2.0
_LEFT_OUT_AVERAGE_S = 10.0
_DEFECT_DEVIATIONS = 3.0
_DEFECT_CHANGE = 0.03
_TOO_MANY_DEFECTS = "every frame has a hole or a large spot, so formation is not judged"


class FormationAnalyzer(Analyzer):
    name = "formation"
    order = 50
    essential = True
    signals, details, rules = SIGNALS, DETAILS, RULES
    settings_type, settings_table = ChartSettings, "chart"

    def __init__(self, setup: CameraSetup, settings: ChartSettings | None = None) -> None:
        super().__init__(setup)
        settings = settings or ChartSettings()
        formation, *others = RULES
        formation = replace(
            formation,
            on_delay_s=settings.on_delay_s,
            off_delay_s=settings.off_delay_s,
            deadband=settings.hysteresis,
        )
        self.rules = formation, *others
        self._judges = Judges(settings)
        self._key: object = None
        self._last: Result | None = None
        self._defect_times_s: list[float] = []
        self._left_out = self._blind_s = 0.0
        self._was_bad = False

    def prepare(self, reference: FormationModel | None) -> None:
        chart.prepare()

    def restore(self, state: Any) -> None:
        self._judges.restore(state)

    def process(self, frame: MeasuredFrame) -> None:
        self._time_s = frame.frame.time_s
        if frame.has_defect:
            self._defect_times_s.append(self._time_s)

    def flush(self, window: Window) -> Result:
        image = cast(ImageState, window.results["image_quality"].details["image"])
        sampled, duration_s = image.window, window.duration_s
        if (sampled.spec, self.context.reference) != self._key:
            self._configure(sampled.spec)
        # In too little light, shot noise looks like flocs.
        too_dim = any(f.kind == "lamp" and f.quality == "bad" for f in image.sensor.suspected)
        samples = None if too_dim or sampled.mostly_invalid else sampled.samples
        rows = None if samples is None else self._without_defects(samples, duration_s)
        self._defect_times_s = []
        if window.after_gap or self._blind_s > _MAX_BLIND_S:
            self._averages.restart()
            self._last = None

        if rows is not None and len(rows):
            self._blind_s = 0.0
            self._last = result = self._measure(rows, image, window)
        else:
            self._blind_s += duration_s
            result = self._without_paper(window, has_defects=rows is not None)
        return replace(
            result,
            values={**result.values, "defect_frames_percent": 100 * self._left_out},
            alarms=self._reference_alarms() | dict(result.alarms),
            state=self._judges.take_state(),
            samples=sampled.samples,
            reference_warnings=pattern_warnings(sampled.static.lasting_shares, sampled.spec),
        )

    def _configure(self, spec: FeatureSpec) -> None:
        reference = self.context.reference
        self._spec, self._key = spec, (spec, reference)
        self._mismatch = reference.spec.mismatch(spec) if reference else None
        model = self._model = None if self._mismatch else reference
        self._averages = PaperAverages(spec, model.bands if model else None)
        self._judge = self._judges.select(model, self.context.reference_id) if model else None
        self._last = None

    def _without_defects(self, samples: Samples, duration_s: float) -> Floats:
        """Leave out the frames with a reported defect, unless it is too small to change a band."""
        rows, share = samples.rows, 0.0
        if self._defect_times_s:
            keep = ~np.isin(samples.times_s, self._defect_times_s)
            if not keep.any():
                keep = self._is_like_reference(rows)
            rows, share = rows[keep], 1 - float(keep.mean())
        self._left_out += (share - self._left_out) * -math.expm1(-duration_s / _LEFT_OUT_AVERAGE_S)
        return rows

    def _is_like_reference(self, rows: Floats) -> Any:
        if self._model is None:
            return np.ones(len(rows), bool)
        rises = (rows - self._model.typical)[:, columns_of(self._spec).formation]
        limit = _DEFECT_DEVIATIONS * chance_shares(self._spec) + _DEFECT_CHANGE
        return (rises < limit).all(axis=1)

    def _measure(self, rows: Floats, image: ImageState, window: Window) -> Result:
        # What a bad picture showed is not the paper's, and must not linger in the averages.
        if self._was_bad and not image.sensor.is_bad:
            self._averages.restart()
        self._was_bad = image.sensor.is_bad
        self._averages.update(rows, window.duration_s)
        values, bands = self._averages.report()
        if image.sensor.is_bad:
            values, bands = {}, tuple(replace(band, value=None) for band in bands)
        verdict = Result(status=self._why_no_verdict(window))
        if self._judge and not self.context.suppressed:
            verdict = self._judge.update(rows, image, window, self._time_s) or verdict
        parts: Any = verdict.details.get("contributions", ())
        return replace(
            verdict,
            values=values | dict(verdict.values),
            details={"bands": blame_octaves(image.window.spec, bands, parts), **verdict.details},
            alarms={**verdict.alarms, **self._index_alarm(image)},
        )

    def _without_paper(self, window: Window, has_defects: bool) -> Result:
        if has_defects and self._last and self._blind_s <= max(_MAX_BLIND_S, window.duration_s):
            return replace(self._last, alarms={}, journal=())
        if has_defects:
            return Result(status=StatusReport(Status.STARTING, "uncertain", _TOO_MANY_DEFECTS))
        return Result(status=self._why_no_verdict(window))

    def _index_alarm(self, image: ImageState) -> Alarms:
        limit = self.context.index_limit
        index = limit and self._averages.index_to_judge()
        if not (limit and index):
            return {}
        # A poor picture lowers the index. It can therefore raise this alarm, but not clear it.
        if index <= limit and (image.sensor.hiding or image.sensor.is_bad):
            return {}
        message = f"formation index {index:.2f} is above {limit:g}"
        return {"index_limit": [Condition(index / limit, message)]}

    def _reference_alarms(self) -> Alarms:
        """Return what is known about the alarms without looking at the paper."""
        context, spec, alarms = self.context, self._spec, Alarms()
        if context.reference is None:
            no_reference = NotJudged(f"grade {context.grade} has no reference")
            alarms |= {"formation": no_reference, "reference": no_reference}
        elif self._mismatch and not context.learning:
            alarms["reference"] = [Condition(PRESENT, self._mismatch)]
        if context.index_limit is None:
            alarms["index_limit"] = NotJudged(f"grade {context.grade} has no index limit")
        elif not resolves_index(spec.optics.pixel_size_mm, spec.levels):
            alarms["index_limit"] = NotJudged("this camera gives no formation index")
        return alarms

    def _why_no_verdict(self, window: Window) -> StatusReport | None:
        sensor = window.results["image_quality"].status
        if sensor and sensor.quality == "bad":
            return None
        if self.context.reference is None:
            reason = f"no model for grade {self.context.grade}: learn one while the paper is good"
            return StatusReport(Status.NO_MODEL, "uncertain", reason)
        if self._mismatch:
            reason = f"the model does not fit: {self._mismatch}"
            return StatusReport(Status.MODEL_MISMATCH, "uncertain", reason)
        if sensor:
            return StatusReport(Status.SENSOR_FAULT, "uncertain", sensor.reason)
        return StatusReport(Status.STARTING, "uncertain", "waiting for frames that can be judged")
