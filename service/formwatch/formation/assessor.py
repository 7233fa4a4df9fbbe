"""From a window of frames to an assessment of the paper and the sensor."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from formwatch.formation.assessment import Assessment, Band
from formwatch.formation.diagnosis import contributions, describe, describe_better, is_better
from formwatch.formation.feature_spec import FeatureSpec
from formwatch.formation.lasting import Debounced
from formwatch.formation.model import FormationModel, indices_of
from formwatch.formation.sample import columns_of
from formwatch.formation.sensor import SensorHealth, SensorState
from formwatch.formation.settings import ChartSettings
from formwatch.formation.static import StaticPattern
from formwatch.formation.verdict import FormationChart
from formwatch.formation.window import Window
from formwatch.mspc.chart_kernel import FAST_S, UNKNOWN, WINDOW
from formwatch.mspc.pca import Floats

_ODD_FRAME_DEVIATIONS = 5.0
_ODD_FRAME_CHANGE = 0.05
_LONGEST_BLINK_S = 2.0


class Assessor:
    """Assesses the windows of one spec, against a model that suits it, or none."""

    def __init__(
        self,
        spec: FeatureSpec,
        model: FormationModel | None,
        health: SensorHealth,
        settings: ChartSettings,
        memory: Sequence[float] | None = None,
    ) -> None:
        self._spec, self._model = spec, model
        self._columns = columns_of(spec)
        self._health = health
        self._chart = model and FormationChart(model, settings, memory)
        self._smoothed: Floats | None = None
        self._blind_s = 0.0
        self._better = Debounced()
        self._diagnosis: str | None = None
        self._reference_octaves: list[float | None] | None = None
        if model is None:
            self.static = StaticPattern(spec, None)
        else:
            self.static = StaticPattern(
                spec, np.median(model.samples[:, self._columns.static], axis=0)
            )
            self._reference_octaves = [o.value for o in indices_of(model.typical, spec).octaves]
            quick = np.sqrt(model.noise.quick.diagonal())
            self._odd = _ODD_FRAME_DEVIATIONS * quick + _ODD_FRAME_CHANGE

    def restart(self) -> None:
        """Forget the averages, but not a standing alarm or the state of the sensor."""
        self._smoothed = None
        if self._chart:
            self._chart.restart()

    def assess(self, window: Window, duration_s: float) -> Assessment:
        mean, n_rows = self._mean_of(window.samples)
        finding = self.static.update(window.pairs, duration_s)
        sensor = self._health.update(
            mean, window.n_frames, window.invalid, finding.fouled_share, duration_s
        )
        plain = Assessment(
            brightness=max(window.brightness_sum / window.n_frames, 0.0),
            invalid=window.mostly_invalid,
            sensor=sensor.faults,
            memory=self._chart.memory if self._chart else None,
        )
        # In too little light, shot noise passes for flocs.
        too_dim = any(f.kind == "lamp" and f.quality == "bad" for f in sensor.suspected)
        if mean is None or plain.invalid or too_dim:
            self._blind_s += duration_s
            return plain
        if self._blind_s > _LONGEST_BLINK_S:
            self.restart()
        self._blind_s = 0.0

        bands = mean[self._columns.bands]
        if finding.paper is not None:
            bands[self._columns.formation], n_rows = finding.paper, finding.n_pairs
        if self._smoothed is None:
            self._smoothed = bands.copy()
        self._smoothed += (bands - self._smoothed) * (duration_s / (duration_s + FAST_S))
        fields = self._indices(self._smoothed)
        if self._model and self._chart:
            described = np.array([(n_rows, duration_s, sensor.disturbed, sensor.hiding)], WINDOW)
            result = self._chart.judge(bands[None], described)[0]
            paper = self._smoothed[self._columns.formation]
            fields |= self._verdict(self._model, self._chart, result, paper, sensor, duration_s)
        return replace(plain, **fields)

    def _mean_of(self, samples: list[Floats]) -> tuple[Floats | None, int]:
        """Average the samples, but for any that a droplet or the seam has set apart."""
        if not samples:
            return None, 0
        rows = np.array(samples)
        if self._model:
            bands = rows[:, self._columns.formation]
            median = np.sort(bands, axis=0)[(len(rows) - 1) // 2]
            usual = (bands < median + self._odd).all(axis=1)
            rows = rows[usual] if usual.any() else rows
        return rows.sum(axis=0) / len(rows), len(rows)

    def _indices(self, bands: Floats) -> dict[str, Any]:
        indices = indices_of(bands, self._spec)
        references = self._reference_octaves or [None] * len(indices.octaves)
        return {
            "formation_index": indices.formation_index,
            "floc_size_mm": indices.floc_size_mm,
            "anisotropy": indices.anisotropy,
            "bands": tuple(
                Band(octave.from_mm, octave.to_mm, octave.value, reference)
                for octave, reference in zip(indices.octaves, references, strict=True)
            ),
        }

    def _verdict(
        self,
        model: FormationModel,
        chart: FormationChart,
        result: np.void,
        paper: Floats,
        sensor: SensorState,
        duration_s: float,
    ) -> dict[str, Any]:
        t2, q, limit_share, verdict = result.item()
        faults = (*sensor.faults, *sensor.suspected)
        # A poor sensor can hide bad paper but not invent it, so only "no alarm" is withheld.
        if verdict == UNKNOWN or (not verdict and any(f.quality == "bad" for f in faults)):
            return {}
        changes = paper - model.noise.mean
        looks_better = not sensor.hiding and is_better(changes / chart.normal_range)
        better = self._better.update(looks_better, duration_s) and looks_better and not verdict
        pca, classifier = chart.pca, model.classifier
        if better:
            self._diagnosis = describe_better(self._spec, changes)
        elif not verdict:
            self._diagnosis = None
        elif max(t2 / pca.t2_limit, q / pca.q_limit) > limit_share:  # not just about to clear
            self._diagnosis = describe(self._spec, chart.cause(changes))
        parts = pca.t2_contributions(chart.rises), pca.q_contributions(chart.rises)
        return {
            "t2": t2,
            "t2_limit": pca.t2_limit * limit_share,
            "q": q,
            "q_limit": pca.q_limit * limit_share,
            "alarm": bool(verdict),
            "better": better,
            "diagnosis": self._diagnosis,
            "formation_class": classifier.name(paper) if classifier else None,
            "contributions": contributions(self._spec, changes, *parts),
            "reference_outdated": sensor.wire_changed and not (verdict or better),
            "memory": chart.memory,
        }
