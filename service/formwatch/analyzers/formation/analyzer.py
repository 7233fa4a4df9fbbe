"""The analyzer that measures formation, and judges it against the grade's reference."""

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
from formwatch.analyzers.formation.declarations import BAND_SIGNALS, DETAILS, RULES, SIGNALS
from formwatch.analyzers.image_quality.analyzer import ImageState
from formwatch.core.alarm_rules import PRESENT, Condition, NotJudged
from formwatch.core.names import Status
from formwatch.core.timers import DelayTimer
from formwatch.formation.assessment import Band
from formwatch.formation.diagnosis import contributions, describe, describe_better, is_better
from formwatch.formation.model import FormationModel, indices_of
from formwatch.formation.sample import columns_of
from formwatch.formation.sensor import SensorState
from formwatch.formation.settings import ChartSettings
from formwatch.formation.verdict import FormationChart
from formwatch.mspc import chart
from formwatch.mspc.chart_kernel import FAST_S, UNKNOWN, WINDOW
from formwatch.mspc.pca import Floats

_OUTDATED = "the wire mark has changed, so the reference is outdated: learn a new one"
_ODD_FRAME_DEVIATIONS = 5.0
_ODD_FRAME_CHANGE = 0.05
_MAX_BLIND_S = 2.0
_BETTER_DELAY_S = 2.0


class FormationAnalyzer(Analyzer):
    name = "formation"
    order = 50
    signals, details, rules = SIGNALS, DETAILS, RULES
    settings_type, settings_table = ChartSettings, "chart"

    def __init__(self, setup: CameraSetup, settings: ChartSettings | None = None) -> None:
        super().__init__(setup)
        self._settings = settings or ChartSettings()
        self._key: object = None
        self._state: dict[str, Any] = {}

    def prepare(self, reference: FormationModel | None) -> None:
        chart.prepare()

    def restore(self, state: Any) -> None:
        self._state = state

    def process(self, frame: MeasuredFrame) -> None:
        self._spec = frame.spec

    def flush(self, window: Window) -> Result:
        context, quality = self.context, window.results["image_quality"]
        image = cast(ImageState, quality.details["image"])
        if (self._spec, context.reference) != self._key:
            self._configure()
        values: dict[str, Any] = {}
        details: dict[str, object] = {}
        alarms: dict[str, Any] = {}
        status = StatusReport(Status.STARTING, "uncertain", "the chart is filling")
        if context.reference is None:
            reason = f"no model for grade {context.grade}: learn one while the paper is good"
            status = StatusReport(Status.NO_MODEL, "uncertain", reason)
            alarms = dict.fromkeys(("formation", "reference"), NotJudged("the grade has no model"))
        elif self._mismatch:
            reason = f"the model does not fit: {self._mismatch}"
            status = StatusReport(Status.MODEL_MISMATCH, "uncertain", reason)
            alarms["reference"] = [Condition(PRESENT, self._mismatch)]
        elif quality.status:
            status = StatusReport(Status.SENSOR_FAULT, "uncertain", quality.status.reason)
        if context.index_limit is None:
            alarms["index_limit"] = NotJudged("the grade has no index limit")

        previous_state = self._state
        if averaged := self._average(image, window):
            self._add_indices(values, details)
            index, limit = values["formation_index"], context.index_limit
            if limit and index and not quality.details["sensor"]:
                message = f"formation index {index:.2f} is above {limit:g}"
                alarms["index_limit"] = [Condition(index / limit, message)]
            if not context.suppressed:
                verdict = self._judge(*averaged, image.sensor, window, values, details, alarms)
                status = verdict or status
        state = self._state if self._state != previous_state else None
        return Result(values, details, alarms, status=status, state=state, samples=image.samples)

    def _configure(self) -> None:
        spec, reference = self._key = self._spec, self.context.reference
        self._mismatch = reference and reference.spec.mismatch(spec)
        model = self._model = None if self._mismatch else reference
        same = self._state.get("model_id") == self.context.reference_id
        memory = self._state.get("memory") if same else None
        self._chart = FormationChart(model, self._settings, memory) if model else None
        self._reference_octaves = model and indices_of(model.typical, spec).octaves
        self._columns = columns_of(spec)
        self._smoothed: Floats = np.empty(0)
        self._blind_s = 0.0
        self._better = DelayTimer(_BETTER_DELAY_S, _BETTER_DELAY_S)
        self._diagnosis: str | None = None

    def _average(self, image: ImageState, window: Window) -> tuple[Floats, int] | None:
        """Return the window's log bands and their number of frames, and smooth them."""
        duration_s, columns = window.duration_s, self._columns
        # In too little light, shot noise looks like flocs.
        too_dim = any(f.kind == "lamp" and f.quality == "bad" for f in image.sensor.suspected)
        if image.samples is None or not image.is_paper or too_dim:
            self._blind_s += duration_s
            return None
        rows = image.samples.rows[:, columns.bands]
        if self._model:
            paper = rows[:, columns.formation]
            odd = _ODD_FRAME_DEVIATIONS * np.sqrt(self._model.noise.quick.diagonal())
            median = np.sort(paper, axis=0)[(len(rows) - 1) // 2]
            usual = (paper < median + odd + _ODD_FRAME_CHANGE).all(axis=1)
            rows = rows[usual] if usual.any() else rows
        bands, n_rows = rows.mean(axis=0), len(rows)
        if image.static.paper is not None:
            bands[columns.formation], n_rows = image.static.paper, image.static.n_pairs
        is_stale = window.after_gap or self._blind_s > _MAX_BLIND_S
        if is_stale or not self._smoothed.size:
            self._smoothed = bands.copy()
        if self._chart and (is_stale or self.context.suppressed):
            self._chart.restart()
        self._blind_s = 0.0
        self._smoothed += (bands - self._smoothed) * (duration_s / (duration_s + FAST_S))
        return bands, n_rows

    def _add_indices(self, values: dict[str, Any], details: dict[str, object]) -> None:
        indices = indices_of(self._smoothed, self._spec)
        for name in "formation_index", "floc_size_mm", "anisotropy":
            values[name] = getattr(indices, name)
        values |= {s.name: o.value for s, o in zip(BAND_SIGNALS, indices.octaves, strict=True)}
        references = self._reference_octaves
        details["bands"] = tuple(
            Band(o.from_mm, o.to_mm, o.value, references[place].value if references else None)
            for place, o in enumerate(indices.octaves)
        )

    def _judge(
        self,
        bands: Floats,
        n_rows: int,
        sensor: SensorState,
        window: Window,
        values: dict[str, Any],
        details: dict[str, object],
        alarms: dict[str, Any],
    ) -> StatusReport | None:
        """Add the chart's verdict to the results. Return None if there is no verdict."""
        model, chart, spec = self._model, self._chart, self._spec
        if model is None or chart is None:
            return None
        described = np.array([(n_rows, window.duration_s, sensor.disturbed, sensor.hiding)], WINDOW)
        t2, q, limit_share, verdict = chart.judge(bands[None], described)[0].item()
        # A poor sensor can hide bad paper but not invent it, so only "no alarm" is withheld.
        if verdict == UNKNOWN or (
            not verdict and any(f.quality == "bad" for f in sensor.suspected)
        ):
            return None
        pca, paper = chart.pca, self._smoothed[self._columns.formation]
        changes = paper - model.noise.mean
        looks_better = not sensor.hiding and is_better(changes / chart.normal_range)
        better = self._better.update(looks_better, window.duration_s) and looks_better
        if not verdict:
            self._diagnosis = describe_better(spec, changes) if better else None
        elif max(t2 / pca.t2_limit, q / pca.q_limit) > limit_share:  # not just about to clear
            self._diagnosis = describe(spec, chart.cause(changes))
        values |= {
            "t2": t2,
            "t2_limit": pca.t2_limit * limit_share,
            "q": q,
            "q_limit": pca.q_limit * limit_share,
            "diagnosis": self._diagnosis,
            "formation_class": model.classifier and model.classifier.name(paper),
        }
        parts = pca.t2_contributions(chart.rises), pca.q_contributions(chart.rises)
        details["contributions"] = contributions(spec, changes, *parts)
        message = self._diagnosis or "formation is abnormal"
        alarms["formation"] = [Condition(PRESENT, message)] if verdict else []
        outdated = sensor.wire_changed and not (verdict or better)
        alarms["reference"] = [Condition(PRESENT, _OUTDATED)] if outdated else []
        if bool(verdict) != bool(self._state.get("memory")):
            self._state = {"model_id": self.context.reference_id, "memory": chart.memory}
        status = Status.BETTER if better and not verdict else Status.NORMAL
        return StatusReport(status, *(("uncertain", _OUTDATED) if outdated else ("good", None)))
