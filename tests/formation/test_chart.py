"""The chart on made-up samples, with the alarm rule's delays. Every threshold has a test here."""

import json
from dataclasses import replace

import numpy as np
import pytest

from formwatch.core.timers import DelayTimer, is_over_limit
from formwatch.formation.chart import FormationChart
from formwatch.formation.learning import learn_model
from formwatch.formation.settings import ChartSettings

TIGHT = ChartSettings(level_limit_percent=12, step_limit_percent=4)
POOR = np.repeat([0, 0, 0.3, 0.39, 0.2, 0.07], 3)[:16]
OCTAVE = np.arange(16) // 3 == 4


class Line:
    """Frames that scatter by `noise`, through a chart and the alarm's delays."""

    def __init__(self, make, spec, settings=TIGHT, fps=30, noise=0.03, seed=0, **fit):
        self.rng, self.fps, self.noise = np.random.default_rng(seed), fps, noise
        samples = make(round(60 * fps))
        samples[:, :16] = self.frames(len(samples))
        times_s = np.arange(len(samples)) / fps
        self.model = learn_model(samples, times_s, spec, grade="any", source="replay", **fit)
        self.settings, self.chart = settings, FormationChart(self.model, settings)
        self.timer = DelayTimer(settings.on_delay_s, settings.off_delay_s)
        self.results = []

    def frames(self, count, change=0.0):
        return np.log(0.1) + change + self.rng.normal(0, self.noise, (count, 16))

    def run(self, duration_s, change=0.0, **flags):
        """Return whether the alarm stood in each window. `change` may have a row for each frame."""
        frames = self.frames(round(duration_s * self.fps), change)
        size, alarms, self.results = max(round(self.fps / 3), 1), [], []
        for first in range(0, len(frames), size):
            result = self.chart.update(frames[first : first + size], size / self.fps, **flags)
            over = is_over_limit(result.level, self.timer.output, self.settings.hysteresis)
            alarms.append(self.timer.update(over, size / self.fps))
            self.results.append(result)
        return np.array(alarms)

    def rhythm(self, duration_s, poor_s, period_s, change=POOR):
        frame = np.arange(round(duration_s * self.fps))
        poor = frame % round(period_s * self.fps) < round(poor_s * self.fps)
        return self.run(duration_s, poor[:, None] * change)

    @property
    def last(self):
        return self.results[-1]


@pytest.fixture
def line(made_up_samples, spec):
    def make(*arguments, spec=spec, make=made_up_samples, **options):
        line = Line(make, spec, *arguments, **options)
        assert not line.run(6).any()
        return line

    return make


@pytest.mark.parametrize("settings", [TIGHT, ChartSettings()])
@pytest.mark.parametrize("fps", [1, 5, 30, 200])
def test_poor_paper_alarms_after_the_on_delay_and_clears_after_the_off_delay(line, settings, fps):
    line = line(settings, fps=fps)
    assert line.run(2, POOR)[-1]
    assert line.run(10, POOR).all()
    assert line.last.message.startswith("flocs of ")
    assert not line.run(3)[-1]


def test_one_frame_in_five_seconds_is_enough(line):
    line = line(ChartSettings(), fps=0.2, noise=0.02)
    assert not line.run(3600).any()
    assert line.run(5, POOR)[-1]


@pytest.mark.parametrize("settings", [TIGHT, ChartSettings()])
@pytest.mark.parametrize(
    ("poor_s", "period_s"),
    [(1 / 30, 1 / 6), (2 / 30, 1 / 6), (0.2, 1), (0.6, 3), (1, 2), (1, 5), (2, 10), (5, 8)],
)
def test_poor_paper_that_comes_and_goes_alarms_and_says_so(line, settings, poor_s, period_s):
    line = line(settings)
    assert line.rhythm(19, poor_s, period_s)[-1]
    assert line.last.message.startswith("intermittent: flocs of ")
    assert not line.run(2 * period_s + 5)[-1]


def test_poor_frames_at_random_alarm_and_are_counted(line):
    line = line(ChartSettings(), fps=60)
    alarms = line.run(80, (line.rng.random((4800, 1)) < 0.2) * POOR)
    assert alarms[: 3 * 20].any()
    assert all(
        result.message.startswith("intermittent") for result in line.results if result.level > 1
    )
    assert line.last.values["poor_share_percent"] == pytest.approx(20, abs=3)


def test_a_long_run_of_bursts_does_not_make_a_later_droplet_alarm(line):
    line = line()
    line.rhythm(60, 1, 2)
    assert not line.rhythm(60, 1 / 30, 1)[-1]


@pytest.mark.parametrize("fps", [2, 5, 30])
@pytest.mark.parametrize("poor_s", [0.4, 1 / 30])
def test_a_droplet_or_a_seam_every_3_s_passes_however_large(line, fps, poor_s):
    assert not line(fps=fps).rhythm(60, max(poor_s, 1 / fps), 3, change=2.0).any()


def test_two_brief_events_are_no_rhythm(line):
    line = line()
    assert not line.rhythm(2, 0.3, 1).any()
    assert not line.run(10).any()


def test_a_lasting_fault_that_returns_is_not_intermittent(line):
    line = line()
    line.rhythm(30, 10, 15)
    assert not line.timer.output
    line.run(3, POOR)
    assert line.last.message.startswith("flocs")


def test_noise_does_not_chop_a_lasting_change_into_bursts(line):
    line = line(ChartSettings())
    assert line.run(30, 0.22 * OCTAVE)[-1]
    assert not any("intermittent" in result.message for result in line.results)


def test_a_small_step_stands_through_wander_and_clears_on_recovery(line):
    line = line(fps=3, noise=0.01)
    assert line.run(10, 0.07 * OCTAVE)[-1]
    assert line.run(30, 0.07 * OCTAVE).all()
    assert line.last.message == "flocs of 6–13 mm up 7%, in a step"
    assert line.run(600, np.linspace(0.07, 0.1, 1800)[:, None] * OCTAVE).all()
    assert not line.run(20, 0.03 * OCTAVE)[-1]


@pytest.mark.parametrize("duration_s", [0, 600])
def test_a_step_is_seen_although_it_came_during_a_break(line, duration_s):
    line = line()
    line.chart.skip(duration_s)
    assert line.run(10, np.log(1.08) * OCTAVE)[-1]
    line.chart.skip(86400)
    assert line.run(10, np.log(1.08) * OCTAVE).all()


def test_wander_during_a_long_stop_is_no_step(line):
    line = line()
    line.chart.skip(4 * 3600)
    assert not line.run(60, 0.06 * OCTAVE).any()


def test_a_change_of_the_light_is_no_step(line):
    line = line()
    assert not line.run(1, 0.07, disturbed=True).any()
    assert not line.run(30, 0.07).any()


def test_a_blurred_picture_does_not_erase_a_step(line):
    line = line(fps=3, noise=0.01)
    line.run(30, 0.07 * OCTAVE)
    line.run(40, -0.3, disturbed=True, learn=False)
    line.run(1, 0.07 * OCTAVE, disturbed=True)
    assert line.run(40, 0.07 * OCTAVE)[-1]


@pytest.mark.parametrize("disturbed", [False, True])
def test_poor_paper_alarms_and_stands_on_a_noisy_camera_from_the_start(line, disturbed):
    line = line(ChartSettings(), fps=5, noise=0.12)
    line.chart = FormationChart(line.model, ChartSettings())
    assert line.run(5, POOR, disturbed=disturbed)[-1]
    assert line.run(400, POOR, disturbed=disturbed).all()


def test_better_paper_at_the_start_makes_no_step_of_its_end(line):
    line = line()
    line.chart = FormationChart(line.model, TIGHT)
    line.run(1)
    line.run(8, -0.2)
    assert not line.run(20, 0.01).any()


def test_a_new_chart_does_not_take_old_wander_for_a_step(line):
    line = line()
    line.chart = FormationChart(line.model, TIGHT)
    assert not line.run(30, 0.08).any()


def test_better_paper_is_said_to_be_that(line):
    line = line()
    assert line.last.better is None
    assert not line.run(10, -0.2).any()
    assert line.last.better.startswith("better than the reference")


def test_a_worn_wire_does_not_leak_into_the_formation_bands(line):
    assert not line().run(20, np.repeat([0.4, 0.4, 0.1, 0.025, 0, 0], 3)[:16]).any()


def test_a_step_outlives_a_restart_unless_it_has_been_put_right(line):
    line = line()
    line.run(10, 0.07 * OCTAVE)
    assert line.chart.take_state()
    line.run(10, 0.07 * OCTAVE)
    state = json.loads(json.dumps(line.chart.take_state()))
    line.chart = FormationChart(line.model, TIGHT, state)
    assert line.run(20, 0.07 * OCTAVE).all()
    line.chart = FormationChart(line.model, TIGHT, state)
    assert not line.run(20)[-1]


@pytest.mark.parametrize("state", ["text", {}, {"limits": [1]}, [1, 2]])
def test_a_damaged_state_starts_the_limits_wide(line, state):
    chart = FormationChart(line().model, ChartSettings(), state)
    assert chart.limits_percent == (25, 15)


def test_the_limits_close_in_are_journalled_and_outlive_a_restart(line):
    line = line(ChartSettings(), fps=1, noise=0.005)
    entries, states = list(line.results[0].journal), []
    for _ in range(30 * 12):
        result = line.chart.update(line.frames(20), 300)
        entries += result.journal
        states.append(line.chart.take_state())
    assert entries[0] == ("limits", "level limit +25%, step limit +15%, from 0 h of history")
    assert entries[-1][1].startswith("level limit +12%, step limit +4%")
    assert 5 < len(entries) < 18
    assert (result.values["level_limit_percent"], result.values["step_limit_percent"]) == (12, 4)
    state = json.loads(json.dumps(states[-1] or states[-2]))
    line.chart = FormationChart(line.model, ChartSettings(), state)
    line.run(1)
    assert (line.chart.limits_percent, line.last.journal) == ((12, 4), ())

    for settings, limits in (
        (ChartSettings(smallest_change_percent=40, smallest_step_percent=6), (40, 6)),
        (ChartSettings(wander_percent=3), (24, 8)),
        (ChartSettings(level_limit_percent=8, step_limit_percent=3), (8, 3)),
    ):
        line.chart = FormationChart(line.model, settings, state)
        line.run(1)
        assert line.chart.limits_percent == limits
        assert line.last.journal


def test_nothing_is_learnt_behind_a_sensor_fault(line):
    line = line(ChartSettings(), fps=1)
    for _ in range(30):
        line.chart.update(line.frames(20), 3600, learn=False)
    assert line.chart.limits_percent == (25, 15)


@pytest.mark.parametrize("seed", range(3))
def test_the_level_is_over_1_exactly_when_t2_or_q_is_over_its_limit(line, seed):
    line = line(seed=seed)
    line.run(40, np.repeat(line.rng.uniform(-0.1, 0.13, (40, 16)), 30, axis=0))
    assert {result.level > 1 for result in line.results} == {False, True}
    for r in line.results:
        assert (r.level > 1) == (r.t2 > r.t2_limit or r.q > r.q_limit)
        assert sum(part.t2 for part in r.contributions) == pytest.approx(r.t2)
        assert sum(part.q for part in r.contributions) == pytest.approx(r.q)


def test_t2_and_q_are_those_of_the_fitted_pca(line):
    for fit in {"n_components": 2}, {"n_components": 5, "alpha": 1e-4}:
        fitted = line(**fit)
        pca = fitted.model.pca
        assert (fitted.last.t2_limit, fitted.last.q_limit) == (pca.t2_limit, pca.q_limit)
        # A fresh chart has no step, and 24% is twice the level limit: twelve standard deviations.
        rise = 2 * np.log(1.12) * (np.arange(16) == 7)
        result = FormationChart(fitted.model, TIGHT).update(
            fitted.model.typical[None, :16] + rise, 1, 100
        )
        row = pca.mean + 12 * pca.scale * (rise > 0)
        assert (result.t2, result.q) == pytest.approx([float(pca.t2(row)), float(pca.q(row))])


def test_alpha_reaches_the_chart_of_the_papers_method(line, spec, made_up_samples):
    def with_raw_deviations(count):
        return np.hstack([made_up_samples(count), np.exp(made_up_samples(count)[:, :16])])

    paper = {"spec": replace(spec, method="paper"), "make": with_raw_deviations}
    usual, strict = line(**paper), line(**paper, alpha=1e-4)
    assert strict.last.t2_limit > 1.5 * usual.last.t2_limit
    assert usual.run(3, POOR)[-1]


@pytest.mark.parametrize("fps", [0.2, 1, 5])
def test_the_limits_allow_for_noisy_frames(line, fps):
    assert not line(fps=fps, noise=0.12).run(400 / fps).any()


def test_the_limits_allow_for_frames_that_are_correlated(line, made_up_samples, spec):
    class Correlated(Line):
        def frames(self, count, change=0.0):
            return np.repeat(super().frames(count // 30, change), 30, axis=0)

    assert not Correlated(made_up_samples, spec, noise=0.05).run(120).any()


def test_settings_out_of_range_are_refused():
    with pytest.raises(ValueError, match=r"step_limit_percent must be from 0\.1 to 1000"):
        ChartSettings(step_limit_percent=0)
