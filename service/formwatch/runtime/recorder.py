"""Passing one camera's results to the history."""

import math
from collections.abc import Mapping

import numpy as np

from formwatch.analyzers.base import Result
from formwatch.catalog import DETAILS
from formwatch.core.clock import Instant
from formwatch.core.events import Totals
from formwatch.core.names import SERVICE
from formwatch.formation.sample import Samples
from formwatch.runtime.machine import Reel
from formwatch.runtime.pipeline import PipelineOutput
from formwatch.runtime.records import Records
from formwatch.runtime.snapshot import CameraView
from formwatch.storage.events import EventPlace
from formwatch.storage.readings import Second


class ResultRecorder:
    """It stores events at once, and collects the rest into one row a second."""

    def __init__(self, camera: str, record_name: str, simulated: bool, records: Records) -> None:
        self.totals: Mapping[str, Totals] = {}
        """Since the service started, by analyzer."""
        self._camera = camera
        self._record_name = record_name
        self._simulated = simulated
        self._records = records
        self._second_totals: dict[str, Totals] = {}
        self._second_samples: list[Samples] = []
        self._detail_stored_s: dict[str, float] = {}

    def state_key(self, analyzer: str) -> str:
        return f"{analyzer} of {self._record_name}"

    def add_notes(self, analyzer: str, result: Result) -> None:
        """Store an analyzer's state and journal entries."""
        if result.state is not None:
            self._records.store_analyzer_state(self.state_key(analyzer), result.state)
        for action, detail in result.journal:
            self._records.journal(SERVICE, "model", action, detail, self._camera)

    def add_paper(self, output: PipelineOutput, reel: Reel | None, now: Instant) -> None:
        """Store the events and totals of a window of running paper."""
        for name, result in output.window.results.items():
            if result.totals is not None:
                self._second_totals = _added(self._second_totals, {name: result.totals})
            for event in result.events:
                at = now + min(event.frame_time_s - output.frame.time_s, 0)
                place = EventPlace(at.unix_s, self._camera, self._simulated)
                self._records.store_event(event, place, self._record_name, reel, at)

    def add_samples(self, samples: Samples) -> None:
        if self._second_samples and self._second_samples[-1].spec.mismatch(samples.spec):
            self._second_samples.clear()
        self._second_samples.append(samples)

    def close_second(self, view: CameraView, reel: Reel | None, now: Instant) -> Second:
        for name, value in view.details.items():
            interval_s = DETAILS[name].history_interval_s
            age_s = now.steady_s - self._detail_stored_s.get(name, -math.inf)
            if interval_s and value is not None and age_s >= interval_s - 0.5:
                self._detail_stored_s[name] = now.steady_s
                self._records.store_detail(name, self._record_name, now.unix_s, value)
        totals, self._second_totals = self._second_totals, {}
        parts, self._second_samples = self._second_samples, []
        self.totals = _added(self.totals, totals)
        return Second(
            self._record_name,
            now.unix_s,
            view.reading,
            measured=view.reading["quality"] != "bad",
            reel_serial=reel.serial if reel else None,
            totals=totals,
            samples=joined(parts) if parts else None,
        )


def joined(parts: list[Samples]) -> Samples:
    rows = np.vstack([part.rows for part in parts])
    return Samples(parts[-1].spec, rows, np.concatenate([part.times_s for part in parts]))


def _added(sums: Mapping[str, Totals], more: Mapping[str, Totals]) -> dict[str, Totals]:
    return {
        **sums,
        **{name: sums[name] + new if name in sums else new for name, new in more.items()},
    }
