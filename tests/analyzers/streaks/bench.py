"""A simulated line with the streak and edge analyzers, for the tests and the benchmark."""

import math
from dataclasses import replace

from benchmarks.line import Line
from formwatch.analyzers.base import WINDOW_S
from formwatch.analyzers.edge import EdgeAnalyzer
from formwatch.analyzers.streaks import StreakAnalyzer
from formwatch.core.geometry import CameraGeometry
from formwatch.core.timers import DelayTimer


class Bench(Line):
    def __init__(self, pixel_size_mm=0.3, size=(384, 288), fps=60, seed=0, bits=8, **geometry):
        self.geometry = CameraGeometry(pixel_size_mm, **geometry)
        super().__init__(
            fps,
            others=(EdgeAnalyzer, StreakAnalyzer),
            geometry=self.geometry,
            seed=seed,
            width=size[0],
            height=size[1],
            bit_depth=bits,
            pixel_size_mm=pixel_size_mm or 0.2,
            md_axis=self.geometry.md_axis,
        )
        self.across_mm = size[self.geometry.md_axis == "horizontal"] * (pixel_size_mm or 0.2)
        self.analyzers = {analyzer.name: analyzer for analyzer in self.chain.analyzers}
        self.gain = None
        """Multiplies every picture: CD structure, or something in front of the paper."""

    def feed(self, frames):
        return super().feed(frames if self.gain is None else map(self._with_gain, frames))

    def alarm_after_s(self, windows):
        """Return when the streak alarm would be raised, or None."""
        timer = DelayTimer(self.analyzers["streaks"].rules[0].on_delay_s)
        window_s = math.ceil(WINDOW_S * self.fps - 1e-6) / self.fps
        for count, window in enumerate(windows, 1):
            conditions = window.results["streaks"].alarms.get("streak", ())
            if timer.update(any(condition.level > 1 for condition in conditions), window_s):
                return count * window_s
        return None

    def _with_gain(self, frame):
        light = (frame.pixels * self.gain + 0.5).clip(0, frame.full_scale)
        return replace(frame, pixels=light.astype(frame.pixels.dtype))


def streaks_of(window):
    return window.results["streaks"].details.get("streaks", ())


def sensor_faults(windows):
    return set().union(*(window.faults for window in windows))
