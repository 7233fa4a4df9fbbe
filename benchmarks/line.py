"""A simulated camera with its analyzers and their alarm delays, without the service."""

from dataclasses import dataclass, replace

import numpy as np

from formwatch.analyzers.base import CameraSetup, Context
from formwatch.analyzers.chain import AnalyzerChain
from formwatch.analyzers.formation import FormationAnalyzer
from formwatch.analyzers.image_quality import ImageQualityAnalyzer
from formwatch.analyzers.measuring import FrameMeter
from formwatch.core.alarm_rules import NotJudged
from formwatch.core.geometry import CameraGeometry
from formwatch.core.names import Status
from formwatch.core.timers import DelayTimer, is_over_limit
from formwatch.formation.learning import learn_model
from formwatch.formation.settings import ChartSettings
from formwatch_drivers.simulated import Conditions, SimulatedCamera

TIGHT = ChartSettings(level_limit_percent=12, step_limit_percent=4)
"""The limits that a steady machine reaches after some hours."""


@dataclass(frozen=True)
class Reading:
    """One window's results."""

    results: dict
    alarms: dict
    """The message of each active alarm on the paper, by kind."""

    def __getitem__(self, name):
        return next((r.values[name] for r in self.results.values() if name in r.values), None)

    @property
    def status(self):
        reports = (result.status for result in self.results.values() if result.status)
        return max(report.status or Status.NORMAL for report in reports)

    @property
    def faults(self):
        """The names of all that is reported about anything but the paper."""
        names = {fault.kind for fault in self.results["image_quality"].details["sensor"]}
        if self.status == Status.SHEET_BREAK:
            names.add("no_sheet")
        reference = self.results["formation"].alarms.get("reference")
        if reference and not isinstance(reference, NotJudged):
            names.add("reference")
        return names


class Line:
    def __init__(self, fps=60, settings=None, others=(), live=True, geometry=None, **camera):
        """`others` are further analyzer classes. `camera` is passed to the simulator."""
        self.camera = SimulatedCamera(**camera)
        self.base = Conditions()
        self.fps, self.time_s = fps, 0.0
        geometry = geometry or CameraGeometry(
            camera.get("pixel_size_mm", 0.2), camera.get("md_axis", "vertical")
        )
        setup = CameraSetup(geometry, live=live)
        self.formation = FormationAnalyzer(setup, settings)
        analyzers = [ImageQualityAnalyzer(setup), *(each(setup) for each in others), self.formation]
        self.chain = AnalyzerChain(FrameMeter(setup), sorted(analyzers, key=lambda a: a.order))
        self._rules = [rule for rule in self.formation.rules if rule.scope == "paper"]
        self._timers = {r.kind: DelayTimer(r.on_delay_s, r.off_delay_s) for r in self._rules}
        self._alarms = {}

    def set(self, **context):
        """Change the context, from the next window on."""
        self.chain.next_context = replace(self.chain.next_context, **context)

    def learn(self, duration_s=5, frames=None, **conditions):
        """Learn a reference, put it in force, and return it."""
        self.chain.next_context = Context()
        readings = self.feed(frames) if frames else self.run(duration_s, **conditions)
        parts = [each for r in readings if (each := r.results["formation"].samples)]
        rows, times_s = np.vstack([p.rows for p in parts]), np.hstack([p.times_s for p in parts])
        model = learn_model(rows, times_s, parts[-1].spec, grade="any", source="simulated")
        self.set(reference=model, reference_id=1)
        return model

    def run(self, duration_s, **conditions):
        """Show the simulator's frames for this long, and return a reading for each window."""
        self.camera.conditions = replace(self.base, **conditions)
        return self.feed(
            self.camera.render(self.time_s) for _ in range(round(duration_s * self.fps))
        )

    def feed(self, frames):
        """Show any frames at the line's frame rate, and return a reading for each window."""
        readings = []
        for frame in frames:
            _, window = self.chain.add(replace(frame, time_s=self.time_s))
            self.time_s += 1 / self.fps
            if window:
                self._advance_alarms(window)
                readings.append(Reading(window.results, dict(self._alarms)))
        return readings

    def _advance_alarms(self, window):
        for rule in self._rules:
            found, timer = (
                window.results["formation"].alarms.get(rule.kind),
                self._timers[rule.kind],
            )
            if isinstance(found, list) and found[0].level is not None:
                is_over = is_over_limit(found[0].level, timer.output, rule.deadband)
                if timer.update(is_over, window.duration_s):
                    self._alarms.setdefault(rule.kind, found[0].message)
                else:
                    self._alarms.pop(rule.kind, None)
