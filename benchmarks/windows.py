"""Simulated windows for the real chart: the simulator's frame-to-frame noise plus its wander."""

from functools import cache

import numpy as np

from formwatch.formation.feature_spec import FeatureSpec, Optics
from formwatch.formation.learning import learn_model
from formwatch.formation.sample import Sampler
from formwatch.formation.settings import ChartSettings
from formwatch.formation.verdict import FormationChart
from formwatch.formation.window import WINDOW_S
from formwatch.mspc.chart_kernel import WINDOW
from formwatch_drivers.simulated import Conditions, SimulatedCamera
from formwatch_drivers.simulated.wander import Wander

RECIPE = FeatureSpec(768, 576, optics=Optics(0.2))
OCTAVE_OF_BAND = np.arange(16) // 3
FIFTH_OCTAVE = OCTAVE_OF_BAND == 4
DAY_S = 86400.0
_POOL = 2**17


@cache
def frame_statistics(formation, frames=300):
    """Give the mean sample of a formation class, and a root of its log bands' covariance."""
    camera, sampler = SimulatedCamera(wander=0), Sampler(RECIPE)
    camera.conditions = Conditions(formation)
    rendered = (camera.render(index / 60) for index in range(frames))
    samples = np.array([sampler.sample(frame, sampler.measure(frame)) for frame in rendered])
    return samples.mean(axis=0), np.linalg.cholesky(np.cov(samples[:, :16].T))


@cache
def _noise_pool(formation):
    """Drawing 16 fresh deviates for each window would take longer than the chart does."""
    deviates = np.random.default_rng(0).standard_normal((_POOL, 16))
    return deviates @ frame_statistics(formation)[1].T


class Machine:
    """A seeded paper machine, and a chart on a reference of its first minute."""

    def __init__(self, seed, wander=1.0, fps=60.0, settings=None):
        self._rng = np.random.default_rng([seed, 1])
        self._wander = Wander(seed, wander)
        self._frames = max(1, round(fps * WINDOW_S))
        self.window_s = self._frames / fps
        times_s = np.arange(round(60 * fps)) / fps
        samples = np.tile(frame_statistics("good")[0], (len(times_s), 1))
        samples[:, :16] += self._wander.at(times_s)[:, OCTAVE_OF_BAND]
        samples[:, :16] += self._noise("good", len(times_s))
        self.model = learn_model(samples, times_s, RECIPE, grade="any", source="simulated")
        self.chart = FormationChart(self.model, settings or ChartSettings())
        self.time_s = 60.0

    def run(self, duration_s, formation="good", change=0.0):
        """Give each window's result. `change` is added to the log bands: one row, or one each."""
        count = round(duration_s / self.window_s)
        times_s = self.time_s + self.window_s * np.arange(1, count + 1)
        self.time_s = times_s[-1]
        bands = self._noise(formation, count) / np.sqrt(self._frames)
        bands += frame_statistics(formation)[0][:16] + change
        bands += self._wander.at(times_s).take(OCTAVE_OF_BAND, axis=1)
        windows = np.zeros(count, WINDOW)
        windows["n_rows"], windows["duration_s"] = self._frames, self.window_s
        return self.chart.judge(bands, windows)

    def alarms(self, *arguments, **options):
        """Tell for each window whether the alarm stood."""
        return self.run(*arguments, **options)["verdict"] == 1

    def skip_a_day(self):
        """Jump the wander ahead, then run the last 15 minutes, which is all the chart remembers."""
        self.time_s += DAY_S - 900
        self.run(900)

    def seconds_until(self, happened):
        return (happened.argmax() + 1) * self.window_s if happened.any() else np.inf

    def _noise(self, formation, count):
        return _noise_pool(formation).take(self._rng.integers(_POOL, size=count), axis=0)
