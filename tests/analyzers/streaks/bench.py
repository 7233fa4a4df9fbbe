"""A simulated camera in front of a chain of analyzers, for the tests and the benchmark."""

from dataclasses import replace

import numpy as np

from formwatch.analyzers.base import CameraSetup, Context
from formwatch.analyzers.chain import AnalyzerChain
from formwatch.analyzers.edge import EdgeAnalyzer
from formwatch.analyzers.formation import FormationAnalyzer
from formwatch.analyzers.image_quality import ImageQualityAnalyzer
from formwatch.analyzers.measuring import FrameMeter
from formwatch.analyzers.streaks import StreakAnalyzer
from formwatch.core.geometry import CameraGeometry
from formwatch.core.timers import DelayTimer
from formwatch.formation.learning import learn_model
from formwatch_drivers.simulated import Conditions, SimulatedCamera

ANALYZERS = ImageQualityAnalyzer, EdgeAnalyzer, StreakAnalyzer, FormationAnalyzer


class Bench:
    def __init__(self, pixel_size_mm=0.3, size=(384, 288), fps=60, seed=0, bits=8, **geometry):
        self.geometry = CameraGeometry(pixel_size_mm, **geometry)
        self.camera = SimulatedCamera(
            seed=seed,
            width=size[0],
            height=size[1],
            bit_depth=bits,
            pixel_size_mm=pixel_size_mm or 0.2,
            md_axis=self.geometry.md_axis,
            black_level=self.geometry.black_level,
        )
        self.across_mm = size[self.geometry.md_axis == "horizontal"] * (pixel_size_mm or 0.2)
        setup = CameraSetup(self.geometry)
        self.analyzers = {kind.name: kind(setup) for kind in ANALYZERS}
        self.chain = AnalyzerChain(FrameMeter(setup), list(self.analyzers.values()))
        self.gain = None
        """Multiplies every picture: CD structure, or something in front of the paper."""
        self.fps, self.time_s = fps, 0.0

    def run(self, seconds, **conditions):
        """Return the windows of this much time."""
        self.camera.conditions = Conditions(**conditions)
        windows = []
        for _ in range(round(seconds * self.fps)):
            frame = self.camera.render(self.time_s)
            self.time_s += 1 / self.fps
            if self.gain is not None:
                light = (frame.pixels * self.gain + 0.5).clip(0, frame.full_scale)
                frame = replace(frame, pixels=light.astype(frame.pixels.dtype))
            windows.append(self.chain.add(frame)[1])
        return [window for window in windows if window]

    def learn(self, seconds, **conditions):
        samples = [w.results["formation"].samples for w in self.run(seconds, **conditions)]
        rows, times_s = (
            np.vstack([s.rows for s in samples]),
            np.hstack([s.times_s for s in samples]),
        )
        model = learn_model(rows, times_s, samples[0].spec, grade="default", source="test")
        self.chain.next_context = Context(reference=model)

    def alarm_after_s(self, windows, kind="streak", analyzer="streaks"):
        """Return when the alarm would be raised, or None."""
        (rule,) = (rule for rule in self.analyzers[analyzer].rules if rule.kind == kind)
        timer, elapsed_s = DelayTimer(rule.on_delay_s), 0.0
        for window in windows:
            conditions = window.results[analyzer].alarms.get(kind, ())
            elapsed_s += window.duration_s
            if timer.update(any((c.level or 0) > 1 for c in conditions), window.duration_s):
                return elapsed_s
        return None


def streaks_of(window):
    return window.results["streaks"].details.get("streaks", ())


def sensor_faults(windows):
    return {f.kind for w in windows for f in w.results["image_quality"].details["sensor"]}
