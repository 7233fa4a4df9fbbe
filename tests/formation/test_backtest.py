"""The backtest, and through it the chart's behaviour over hours and days."""

import numpy as np
import pandas as pd
import pytest

from benchmarks import mill_wander
from formwatch.core.timers import DelayTimer, is_over_limit
from formwatch.errors import UsageError
from formwatch.formation.backtest import backtest, backtest_model
from formwatch.formation.chart import FormationChart
from formwatch.formation.learning import learn_model
from formwatch.formation.settings import ChartSettings
from formwatch_drivers.simulated.wander import Wander

HOUR_S, DAY_S = 3600, 86400
OCTAVES = np.arange(16) // 3
FIFTH = OCTAVES == 4
TIGHT = {"level_limit_percent": 12, "step_limit_percent": 4}


def noise(count, seed=0):
    return np.log(0.1) + np.random.default_rng(seed).normal(0, 0.002, (count, 16))


def alarms_of(course, wander=0.0, seed=0, bands=FIFTH, **settings):
    """`course` lists times and the change in `bands` at each, with straight lines between."""
    knots_s, changes = zip(*course, strict=True)
    times_s = np.arange(0, knots_s[-1], 5.0)
    rows = noise(len(times_s), seed) + np.interp(times_s, knots_s, changes)[:, None] * bands
    if wander:
        rows += Wander(seed, wander).at(times_s)[:, OCTAVES]
    return backtest(times_s, np.exp(rows), 0.2, **settings)


def step(at_s, before, after):
    return (at_s - 1, before), (at_s, after)


def test_it_raises_the_alarms_that_the_chart_raises_window_by_window(spec, made_up_samples):
    rng = np.random.default_rng(0)
    model = learn_model(made_up_samples(60), range(60), spec, grade="any", source="replay")
    times_s = np.cumsum(rng.choice([1.0, 2.0, 900.0], 5000, p=[0.6, 0.398, 0.002]))
    changes = np.repeat(rng.choice([0, 0, 0, 0.1, 0.4], 1000), 5)
    rows = made_up_samples(len(times_s), changes[:, None] * FIFTH, seed=1)
    suppressed = np.repeat(rng.random(100) < 0.1, 50)
    settings = ChartSettings(**TIGHT, on_delay_s=3, hysteresis=0.3)

    chart, timer, edges_s, last_s = FormationChart(model, settings), DelayTimer(3, 2), [], None
    durations_s = np.diff(times_s, prepend=-9)
    durations_s[durations_s > 5] = 1
    for time_s, duration_s, row in zip(
        *(a[~suppressed] for a in (times_s, durations_s, rows)), strict=True
    ):
        chart.skip(0 if last_s is None else time_s - duration_s - last_s)
        level, was_active, last_s = chart.update(row[None], duration_s).level, timer.output, time_s
        if timer.update(is_over_limit(level, was_active, 0.3), duration_s) != was_active:
            edges_s.append(time_s)
    alarms = backtest_model(model, settings, times_s, rows, suppressed, row_frames=1)
    assert len(alarms) > 20
    assert [t for alarm in alarms for t in (alarm.start_s, alarm.end_s) if t] == edges_s


def test_alarms_go_into_pandas_with_their_worst_diagnosis():
    course = [(0, 0), *step(100, 0, 0.3), *step(200, 0.3, 0.5), *step(30_000, 0.5, 0)]
    table = pd.DataFrame(alarms_of([*course, *step(40_000, 0, 0.3), (41_000, 0.3)]))
    assert table.start_s.tolist() == [100, 40_000]
    assert table.end_s.isna().tolist() == [False, True]
    assert table.end_s[0] == 30_000
    assert table.diagnosis[0].startswith("flocs of 6–13 mm up 6")


def test_stored_means_of_many_frames_show_a_step_that_single_frames_hide(spec, made_up_samples):
    model = learn_model(made_up_samples(600), np.arange(600) / 60, spec, grade="a", source="replay")
    rows = model.typical[:16] + np.random.default_rng(1).normal(0, 0.03 / 60**0.5, (600, 16))
    rows[300:] += 0.05 * FIFTH
    rows[100:110] = np.nan
    (alarm,) = backtest_model(model, ChartSettings(**TIGHT), range(600), rows)
    assert 300 < alarm.start_s < 315


def test_a_stop_does_not_count_towards_the_delay():
    times_s, rows = np.r_[0:100, 500:600], noise(200)
    rows[100] += 1
    assert backtest(times_s, np.exp(rows), 0.2) == []


def test_the_limits_start_wide_and_close_in_within_a_day():
    for at_s, expected in (3 * HOUR_S, []), (DAY_S, [DAY_S]):
        alarms = alarms_of([(0, 0), *step(at_s, 0, 0.068), (at_s + 600, 0.068)], wander=1)
        assert [alarm.start_s for alarm in alarms] == pytest.approx(expected, abs=25)
    assert not alarms_of([(0, 0), (8 * HOUR_S, 0.18), (10 * HOUR_S, 0.18)])


@pytest.mark.parametrize(("duration_s", "by"), [(4 * HOUR_S, 0.2), (7 * DAY_S, 0.2)])
def test_a_slow_decline_is_not_learnt(duration_s, by):
    course = [(0, 0), (DAY_S, 0), (DAY_S + duration_s, np.log1p(by)), (2 * DAY_S + duration_s, 0.2)]
    assert alarms_of(course, wander=1)[-1].end_s is None


def test_no_history_takes_the_limit_past_25_percent():
    swings = [(hour * HOUR_S, -0.3 * (hour % 8 == 4)) for hour in range(0, 49, 4)]
    assert not alarms_of([*swings, (50 * HOUR_S, 0.21), (52 * HOUR_S, 0.21)])
    assert alarms_of([*swings, (50 * HOUR_S, 0.23), (52 * HOUR_S, 0.23)])


def test_a_brief_peak_of_wander_may_pass_the_level_limit_a_little():
    approach = [(0, 0), (HOUR_S, 0.19), (2 * HOUR_S, 0.19)]
    for peak, expected in (0.24, 0), (0.28, 1):
        course = [*approach, (2 * HOUR_S + 120, peak), (2 * HOUR_S + 240, 0.19), (3 * HOUR_S, 0.19)]
        assert len(alarms_of(course)) == expected


def test_a_drift_alarm_clears_as_soon_as_the_drift_is_put_right():
    (alarm,) = alarms_of([(0, 0), *step(2 * HOUR_S, 0.25, 0), (3 * HOUR_S, 0)])
    assert alarm.end_s < 2 * HOUR_S + 20


def test_poor_paper_alarms_at_once_when_wander_has_gone_the_other_way():
    (alarm,) = alarms_of(
        [(0, 0), *step(HOUR_S, -0.15, 0.15), (HOUR_S + 5, 0.15)], step_limit_percent=50
    )
    assert alarm.start_s == HOUR_S


@pytest.mark.parametrize(("usual", "fall", "duration_s"), [(0.05, 0.3, 300), (0, 0.3, DAY_S)])
def test_the_return_from_better_paper_is_no_step(usual, fall, duration_s):
    course = [(0, 0), *step(HOUR_S, usual, -fall), *step(HOUR_S + duration_s, -fall, usual)]
    assert not alarms_of([*course, (2 * HOUR_S + duration_s, usual)], step_limit_percent=5)


def test_an_old_fall_does_not_hide_a_new_step():
    course = [(0, 0), *step(HOUR_S, 0.08, 0), *step(6 * HOUR_S, 0, 0.07), (7 * HOUR_S, 0.07)]
    assert alarms_of(course, **TIGHT)


def test_a_rise_that_stays_below_the_reference_does_not_stand():
    (alarm,) = alarms_of([(0, 0), *step(DAY_S, -0.3, -0.02), (DAY_S + HOUR_S, -0.02)], **TIGHT)
    assert alarm.end_s < DAY_S + 600


def test_a_step_ends_with_a_gradual_recovery():
    course = [(0, 0), *step(HOUR_S, 0.02, 0.09), (2 * HOUR_S, 0.09), (3 * HOUR_S, 0.02)]
    (alarm,) = alarms_of([*course, (4 * HOUR_S, 0.02)], **TIGHT)
    assert 2.5 * HOUR_S < alarm.end_s < 3.2 * HOUR_S


def test_a_spell_of_better_paper_does_not_widen_the_limits():
    spell = [*step(20 * HOUR_S, 0, -0.3), *step(23 * HOUR_S, -0.3, 0)]
    (alarm,) = alarms_of([(0, 0), *spell, *step(30 * HOUR_S, 0, 0.068), (31 * HOUR_S, 0.068)])
    assert alarm.start_s >= 30 * HOUR_S


def test_wander_during_a_stop_does_not_widen_the_step_limit():
    times_s = np.r_[0:DAY_S:5, 2 * DAY_S : 2 * DAY_S + 3 * HOUR_S : 5]
    changes = np.interp(times_s, [0, DAY_S, 2 * DAY_S], [0, 0.03, -0.01])
    changes += 0.06 * (times_s > 2 * DAY_S + 2 * HOUR_S)
    assert backtest(times_s, np.exp(noise(len(times_s)) + changes[:, None] * FIFTH), 0.2)


def test_the_limits_close_in_again_after_a_restless_day():
    course = [(0, 0), (4 * HOUR_S, -0.1), (8 * HOUR_S, 0)]
    for at_s, expected in (2 * DAY_S, 0), (14 * DAY_S, 1):
        assert len(alarms_of([*course, *step(at_s, 0, 0.068), (at_s + 60, 0.068)])) == expected


def test_a_machine_that_wanders_twice_as_far_raises_no_false_alarm():
    assert not alarms_of([(0, 0), (10 * DAY_S, 0)], wander=2)


def test_a_machine_whose_wander_is_quick_raises_no_false_alarm():
    times_s = np.arange(0, 3 * DAY_S, 5.0)
    changes = np.random.default_rng(1).normal(0, 0.016, len(times_s)) * (times_s > 60)
    rows = noise(len(times_s)) + changes[:, None] * FIFTH
    assert not backtest(times_s, np.exp(rows), 0.2)


def test_noise_that_comes_with_a_jump_is_not_held_as_a_step():
    times_s, rng = np.arange(0, DAY_S, 5.0), np.random.default_rng(0)
    # A quiet band jumps to and fro below the limit, beside bands with the noise of single frames.
    rows = noise(len(times_s))
    rows[:, 12:] += rng.normal(0, 0.04, (len(times_s), 4)) + 0.1 * (times_s > 60)[:, None]
    rows[:, 6] += 0.035 * (times_s % 1200 > 600)
    assert not backtest(times_s, np.exp(rows), 0.2, level_limit_percent=25, step_limit_percent=4)


def test_mill_shaped_wander_raises_few_false_alarms(outside_data):
    n_alarms = running_s = 0
    for seed, grade in enumerate(3 * mill_wander.HELD_OUT_GRADES):
        times_s, rng = mill_wander.running_times_s(grade, 5), np.random.default_rng(seed)
        wander = mill_wander.mill_wander(rng, grade, mill_wander.HELD_OUT_TAGS, 6, 0.03, times_s)
        n_alarms += len(backtest(times_s, np.exp(noise(len(times_s)) + wander[:, OCTAVES]), 0.2))
        running_s += 5 * len(times_s)
    assert n_alarms <= 3 * running_s / (30 * DAY_S)


@pytest.mark.parametrize(
    ("change", "said"),
    [
        ({"times_s": np.arange(99)}, "a row for each time"),
        ({"times_s": np.arange(100)[::-1]}, "must increase"),
        ({"times_s": np.arange(100) * 1000, "learn_s": 60_000}, "at most 5 s apart"),
        ({"times_s": pd.date_range("2026-01-01", periods=100, freq="s")}, "numbers of seconds"),
        ({"signatures": noise(100)}, "do not take logarithms"),
        ({"signatures": np.ones((100, 15))}, "not 15"),
        ({"signatures": [["a"] * 16] * 100}, "tables of numbers"),
        ({"pixel_size_mm": 0.02}, "do not reach flocs"),
        ({"signatures": np.exp(noise(100))[:, :7]}, "at least 13 values"),
        ({"learn_s": 2}, "at least 4 rows"),
        ({"learn_s": 100}, "no rows are left"),
        ({"pixel_size_mm": -1}, "pixel size"),
        ({"on_delay": 3}, "unknown setting 'on_delay'"),
        ({"hysteresis": 2}, "hysteresis must be"),
        ({"on_delay_s": "3"}, "on_delay_s must be"),
    ],
)
def test_bad_input_names_its_cause(change, said):
    usual = {"times_s": np.arange(100), "signatures": np.exp(noise(100)), "pixel_size_mm": 0.2}
    with pytest.raises(UsageError, match=said):
        backtest(**usual | change)
