import numpy as np
import pytest

from formwatch.mspc.chart import Chart
from formwatch.mspc.chart_kernel import UNKNOWN, WINDOW
from formwatch.mspc.noise import measure_noise

ROW_NOISE, ROWS, WINDOW_S = 0.03, 15, 0.25
STEP = np.array([0, 0, 0.07, 0.07, 0.07, 0])


class Process:
    def __init__(self, reference=None):
        self.rng = np.random.default_rng(0)
        reference = self.rng.normal(0, ROW_NOISE, (3000, 6)) if reference is None else reference
        self.chart = Chart(
            measure_noise(reference),
            wander=0.015,
            smallest_change=0.12,
            smallest_step=0.04,
            on_delay_s=1.5,
            off_delay_s=2,
            hysteresis=0.5,
        )

    def inputs(self, duration_s, change=0.0, **flags):
        windows = np.zeros(round(duration_s / WINDOW_S), WINDOW)
        for name, value in {"n_rows": ROWS, "duration_s": WINDOW_S, **flags}.items():
            windows[name] = value
        return change + self.rng.normal(0, ROW_NOISE / ROWS**0.5, (len(windows), 6)), windows

    def run(self, *arguments, **flags):
        return self.chart.update(*self.inputs(*arguments, **flags))["verdict"]


@pytest.fixture
def process():
    process = Process()
    assert process.run(300)[-1] == 0
    return process


def test_a_large_rise_alarms_after_the_on_delay_and_clears_after_the_off_delay(process):
    assert process.run(60, 0.4).tolist() == [0] * 5 + [1] * 235
    assert process.run(10).tolist() == [1] * 7 + [0] * 33


def test_brief_events_pass_however_large_or_frequent(process):
    for _ in range(100):
        assert not process.run(0.75, 2.0).any()
        assert not process.run(2.25).any()


def test_a_small_step_stands_for_hours_and_clears_on_recovery(process):
    assert process.run(15, STEP)[-1] == 1
    assert process.run(4 * 3600, STEP).all()
    assert process.run(8)[-1] == 0


def test_a_small_step_clears_when_recovery_is_gradual(process):
    assert process.run(60, STEP)[-1] == 1
    process.run(1800, np.linspace(1, 0, 7200)[:, None] * STEP)
    assert process.run(600)[-1] == 0


def test_a_drift_alarms_only_once_it_matters(process):
    rises = np.linspace(0, 0.2, 40_000)
    verdicts = process.run(10_000, rises[:, None])
    assert not verdicts[rises < 0.09].any()
    assert verdicts[rises > 0.14].all()


@pytest.mark.parametrize("fall", [0.05, 0.3])
def test_neither_a_fall_nor_the_return_from_it_alarms(process, fall):
    assert not process.run(600, -fall).any()
    assert not process.run(600).any()


def test_the_statistics_cross_their_limits_just_when_the_alarm_follows(process):
    pca = process.chart.pca
    for change, expected in (0.03, 0), (0.3, 1), (0.1, 1), (0, 0), (STEP, 1), (0, 0):
        last = process.chart.update(*process.inputs(40, change))[-1]
        over = max(last["t2"] / pca.t2_limit, last["q"] / pca.q_limit) > last["limit_share"]
        assert over == last["verdict"] == expected
        assert last["t2"] == pytest.approx(pca.t2(process.chart.rises))
        assert last["q"] == pytest.approx(pca.q(process.chart.rises), abs=1e-9)


def test_blocks_of_one_window_give_the_same_as_one_block():
    whole, single = Process(), Process()
    changes, windows = whole.inputs(30, np.repeat([0, 0.3, 0], 40)[:, None])
    each = [single.chart.update(changes[[i]], windows[[i]]) for i in range(len(windows))]
    assert np.array_equal(np.concatenate(each), whole.chart.update(changes, windows))


def test_a_new_chart_does_not_call_a_pending_alarm_clear():
    assert set(Process().run(5, 0.4)) == {UNKNOWN, 1}


def test_a_doubtful_instrument_cannot_clear_an_alarm(process):
    process.run(60, STEP)
    assert set(process.run(60, -0.3, doubtful=True, disturbed=True)) == {UNKNOWN}
    assert process.run(60, STEP)[-1] == 1


def test_a_step_alarm_outlives_a_restart_and_the_process(process):
    process.run(60, STEP)
    successor = Process()
    successor.chart.recall(process.chart.memory)
    process.chart.restart()
    for each in process, successor:
        assert set(each.run(600, STEP)) == {UNKNOWN, 1}
        assert each.run(8)[-1] == 0
        assert each.chart.memory is None


def test_limits_allow_for_a_reference_that_is_correlated_in_time():
    rng = np.random.default_rng(1)
    process = Process(np.repeat(rng.normal(0, 0.06, (40, 6)), 120, axis=0))
    swings = np.repeat(rng.normal(0, 0.06, (500, 6)), 8, axis=0)
    assert not (process.run(1000, swings) == 1).any()
    assert (Process().run(1000, swings) == 1).any()
