"""The verdict on formation: the chart's result, in the light of the sensor's state."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from formwatch.analyzers.base import Result, StatusReport, Window
from formwatch.analyzers.image_quality.analyzer import ImageState
from formwatch.core.alarm_rules import Condition, present_if
from formwatch.core.names import Status
from formwatch.core.signals import Value
from formwatch.core.timers import DelayTimer
from formwatch.formation.chart import ChartResult, FormationChart
from formwatch.formation.model import FormationModel
from formwatch.formation.sample import columns_of, paper_variances
from formwatch.formation.settings import ChartSettings
from formwatch.mspc.pca import Floats
from formwatch.texture.indices import band_variances

_OUTDATED = "the wire mark has changed, so the reference is outdated: learn a new one"
_BETTER_DELAY_S = 2.0
# The chart's averages hold a blurred stretch for this long, and it would look like better paper.
_HIDDEN_MEMORY_S = 20.0
_MAX_SINGLE_FRAME_S = 1.25
_MIN_GAP_S = 0.1
_CLASS_AVERAGE_S = 1.0
_MAX_REFERENCES = 50
# A narrower view holds fewer large clouds, which would look like better paper.
_MIN_AREA_FOR_BETTER = 0.9
_MIN_PAPER_SHARE = 0.1
_MARK_GROWN = 0.2  # in the logarithm of a band
_MIN_BARRING_SHARE = 0.4  # of the variance that the paper has gained


class FormationJudge:
    """Judges the windows against one reference."""

    def __init__(self, model: FormationModel, chart: FormationChart) -> None:
        self.model, self.chart = model, chart
        self._columns = columns_of(model.spec)
        mark = model.typical[self._columns.mark][:-1]
        variances = np.pad(mark * mark, (0, model.spec.n_bands - len(mark)))
        self._usual_mark = variances[self._columns.formation]
        self._better = DelayTimer(_BETTER_DELAY_S, _BETTER_DELAY_S)
        self._hidden = DelayTimer(0, _HIDDEN_MEMORY_S)
        self._bands: Floats | None = None
        self._end_s: float | None = None
        self._was_over = False

    def update(
        self, rows: Floats, image: ImageState, window: Window, end_s: float
    ) -> Result | None:
        """Judge the samples of a window that ends at `end_s`. Return None for no verdict."""
        model, sensor, duration_s = self.model, image.sensor, window.duration_s
        gap_s = 0.0 if self._end_s is None else abs(end_s - duration_s - self._end_s)
        self._end_s = end_s
        if gap_s > _MIN_GAP_S:
            self.chart.skip(gap_s)
            self._bands = None
        static, rows = image.window.static, self._as_in_reference(rows, image)
        area = model.spec.area_share(image.window.shape)
        n_averaged = area * min(static.n_pairs or len(rows), len(rows))
        result = self.chart.update(
            rows, duration_s, n_averaged, sensor.disturbed, learn=not sensor.suspected
        )
        mean = rows[:, self._columns.formation].mean(axis=0)
        previous = mean if self._bands is None else self._bands
        self._bands = previous + (mean - previous) * duration_s / (duration_s + _CLASS_AVERAGE_S)

        # A poor picture can hide bad paper but not invent it, so only "normal" is withheld.
        is_over = result.level > 1
        was_hidden = self._hidden.update(sensor.hiding, duration_s)
        if sensor.is_bad and not is_over:
            return None
        # Better paper lowers the wire-mark bands too. If one has risen, the wire has changed.
        better = None if sensor.wire_changed and self._mark_has_grown(image) else result.better
        may_be_better = bool(better) and not was_hidden and area > _MIN_AREA_FOR_BETTER
        is_better = self._better.update(may_be_better, duration_s) and may_be_better
        is_outdated = sensor.wire_changed and not (is_over or better)
        message = self._with_barring(result, window) if result.message else ""
        values: dict[str, Value] = {
            "t2": result.t2,
            "t2_limit": result.t2_limit,
            "q": result.q,
            "q_limit": result.q_limit,
            "diagnosis": message if is_over else result.better if is_better else None,
            "formation_class": model.classifier.name(self._bands) if model.classifier else None,
        }
        is_first_over, self._was_over = is_over and not self._was_over, is_over
        # At a low frame rate one frame, perhaps with a droplet, would use up the whole on-delay.
        is_unsure = is_first_over and len(rows) == 1 and duration_s > _MAX_SINGLE_FRAME_S
        level = None if is_unsure or (sensor.hiding and not is_over) else result.level
        return Result(
            values | result.values,
            {"contributions": result.contributions},
            {
                "formation": [Condition(level, message)],
                "reference": present_if(_OUTDATED if is_outdated else None),
            },
            status=StatusReport(
                Status.BETTER if is_better else Status.NORMAL,
                "uncertain" if is_outdated else "good",
                _OUTDATED if is_outdated else None,
            ),
            journal=result.journal,
        )

    def _mark_has_grown(self, image: ImageState) -> bool:
        mean, wire = image.window.mean, self._columns.wire
        return mean is not None and bool((mean - self.model.typical)[wire].max() > _MARK_GROWN)

    def _as_in_reference(self, rows: Floats, image: ImageState) -> Floats:
        """Return the samples as they would be with the reference's wire, window and light."""
        model, columns, rows = self.model, self._columns, rows.copy()
        if model.typical[columns.mark].any():
            rows[:, columns.wire] = model.typical[columns.wire]
        else:  # The reference's mark is not known. The chart estimates it from the wire bands.
            rows[:, columns.mark] = 0
        paper = paper_variances(rows, model.spec)[:, columns.formation]
        paper = np.maximum(paper - image.sensor.added_noise, _MIN_PAPER_SHARE * paper)
        rows[:, columns.formation] = (
            np.log((paper + self._usual_mark) / (1 - model.static_shares)) / 2
        )
        return rows

    def _with_barring(self, result: ChartResult, window: Window) -> str:
        """Return the chart's message, or name the barring if that explains much of the rise."""
        spectrum = window.results.get("spectrum", Result()).values
        period_mm, percent = spectrum.get("barring_wavelength_mm"), spectrum.get("barring_percent")
        if not (isinstance(period_mm, float) and isinstance(percent, float)):
            return result.message
        usual = band_variances(np.exp(self.model.typical[self._columns.bands]))
        gained = usual[self._columns.formation] @ np.expm1(2 * result.changes.clip(0))
        barring = f"barring of {percent:.1f}% with a period of {period_mm:.3g} mm"
        is_cause = (percent / 100) ** 2 / 2 > _MIN_BARRING_SHARE * gained
        return barring if is_cause else f"{result.message}; also {barring}"


class Judges:
    """A judge for each reference, so that its chart goes on after a grade change or a restart."""

    def __init__(self, settings: ChartSettings) -> None:
        self._settings = settings
        self._judges: dict[str, FormationJudge] = {}
        self._states: dict[str, Any] = {}
        self._key = ""

    def restore(self, state: Any) -> None:
        if isinstance(state, dict) and isinstance(state.get("charts"), dict):
            self._states = state["charts"]

    def select(self, model: FormationModel, reference_id: int | None) -> FormationJudge:
        """Return the reference's judge, which is the one in use from now on."""
        key = self._key = str(reference_id)
        judge = self._judges.get(key)
        if judge is None or judge.model is not model:
            state = None if reference_id is None else self._states.get(key)
            judge = FormationJudge(model, FormationChart(model, self._settings, state))
        self._judges = _with_latest(self._judges, key, judge)
        return judge

    def take_state(self) -> dict[str, Any] | None:
        """Return the states of all charts, if that of the chart in use has changed."""
        state = self._judges[self._key].chart.take_state() if self._judges else None
        if state is None:
            return None
        self._states = _with_latest(self._states, self._key, state)
        return {"charts": self._states}


def _with_latest(items: Mapping[str, Any], key: str, item: Any) -> dict[str, Any]:
    """Return a copy with this item last. The items that were used longest ago are dropped."""
    others = [pair for pair in items.items() if pair[0] != key]
    return dict([*others[1 - _MAX_REFERENCES :], (key, item)])
