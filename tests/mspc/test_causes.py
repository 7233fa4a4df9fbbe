import numpy as np
import pandas as pd
import pytest
import pywt
from scipy.signal import lfilter

from benchmarks.causes import mill_days, mill_trial, rates
from formwatch.mspc.causes import rank_causes
from formwatch.mspc.causes_series import resample


def wandering(rows, count=6, seed=0):
    walks = np.random.default_rng(seed).normal(size=(rows, count)).cumsum(axis=0)
    return pd.DataFrame(walks).add_prefix("v")


def example(rows=600, lag=7):
    """Return times, an index that falls by 2 for each unit of v3, and the variables."""
    variables = wandering(rows)
    index = wandering(rows, 1, seed=1)["v0"] - 2 * variables["v3"].shift(lag)
    return 1.7e9 + np.arange(rows), index, variables


def significant(ranked):
    return [cause.name for cause in ranked if cause.significant]


@pytest.mark.parametrize(("rows", "lag", "within_s"), [(600, 7, 0), (86400, 300, 10)])
def test_name_lag_direction_and_size(rows, lag, within_s):
    times_s, index, variables = example(rows, lag)
    ranked = rank_causes(times_s, index, variables)
    assert significant(ranked) == ["v3"]
    first = pd.DataFrame(ranked).iloc[0]
    assert (first["name"], first.direction, first.samples) == ("v3", -1, rows - lag)
    assert first.lag_s == pytest.approx(lag, abs=within_s)
    assert first.slope == pytest.approx(-2, rel=0.07)
    assert first.change == pytest.approx(np.ptp(variables["v3"]), rel=0.02)


def test_changes_are_haar_wavelet_coefficients():
    values = wandering(64)["v0"].to_numpy(copy=True)
    changes = resample(np.arange(64.0), [values], np.zeros(63, bool), 10).changes(4)
    details = pywt.wavedec(values, "haar", level=3)[1]
    np.testing.assert_allclose(changes[0, ::8], -details / 2**0.5)


def test_gaps_uneven_times_and_any_order():
    times_s, index, variables = example(3000)
    rng = np.random.default_rng(2)
    times_s = times_s + rng.uniform(-0.3, 0.3, 3000) + 3e7 * (np.arange(3000) > 2000)
    variables = variables.mask(rng.random(variables.shape) < 0.3)
    variables.iloc[5] = np.inf
    rows = rng.permutation(3000)[:2400]
    ranked = rank_causes(times_s[rows], index[rows], variables.iloc[rows])
    assert significant(ranked) == ["v3"]
    assert ranked[0].lag_s == pytest.approx(7, abs=1.5)


def test_a_variable_that_is_written_only_every_ten_seconds():
    times_s, index, variables = example(3000)
    variables.loc[variables.index % 10 > 0, "v3"] = np.nan
    assert significant(rank_causes(times_s, index, variables)) == ["v3"]


def test_units_offsets_and_dates_make_no_difference():
    times_s, index, variables = example()
    plain = rank_causes(times_s, index, variables)
    for utc in (False, True):
        dates = pd.to_datetime(times_s, unit="s", utc=utc)
        scaled = rank_causes(dates, index, 1 + variables / 1e6)
        assert [c.strength for c in scaled] == pytest.approx([c.strength for c in plain], rel=1e-4)
        assert (scaled[0].lag_s, scaled[0].slope) == pytest.approx((7, 1e6 * plain[0].slope))


def test_variables_that_cannot_be_compared_come_last():
    times_s, index, variables = example()
    variables = variables.assign(constant=0.1, empty=np.nan, counter=0.1 * np.arange(600))
    ranked = rank_causes(times_s, index, variables)
    assert {c.name for c in ranked[-3:] if (c.strength, c.direction) == (0, 0)} == {
        "constant",
        "empty",
        "counter",
    }
    assert not any(c.strength for c in rank_causes(times_s, np.ones(600), variables))
    assert rank_causes(times_s, index, {}) == []


def test_variables_that_move_together_are_one_group():
    times_s, index, variables = example()
    variables["valve"] = 0.5 * wandering(600, 1, seed=3)["v0"] - variables["v3"]
    first, second, third, *_ = rank_causes(times_s, index, variables)
    assert first.group == second.group == ("v3", "valve")
    assert third.group == (third.name,)


def test_steps_at_grade_changes_are_left_out():
    grades = np.arange(3000) // 30 % 2
    noise = np.random.default_rng(4).normal(size=(2, 3000))
    arguments = np.arange(3000), noise[0] + 9 * grades, {"speed": noise[1] + 9 * grades}
    assert significant(rank_causes(*arguments)) == ["speed"]
    assert significant(rank_causes(*arguments, segments=np.array(["A", "B"])[grades])) == []


def test_an_upset_that_shakes_everything_blames_nothing():
    blamed = 0
    for seed in range(30):
        steps = np.random.default_rng(seed).normal(size=(21, 700))
        steps[:, 300:380] *= 30
        index, *others = steps.cumsum(axis=1)
        blamed += rank_causes(np.arange(700), index, dict(enumerate(others)))[0].significant
    assert blamed <= 3


def test_real_tags(outside_data):
    days, rng = mill_days(outside_data, range(7, 14), breaks=True), np.random.default_rng(5)
    first, _, blamed, *_ = rates(mill_trial(days, rng, every_tag=False) for _ in range(50))
    assert first >= 80
    assert blamed <= 10


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"variables": {"jet": [1, 2]}}, "jet must have one value for each of 600 times"),
        ({"variables": {"grade": ["A"] * 600}}, "grade must hold numbers"),
        ({"target": np.full(600, np.nan)}, "known at 0 times"),
        ({"times_s": np.full(600, np.nan)}, "missing or infinite time"),
        ({"times_s": np.zeros(600)}, "known at 1 times"),
        ({"segments": [1]}, "1 labels for 600 times"),
        ({"max_lag_s": -1}, "max_lag_s must be 0 or more"),
        ({"alpha": 5}, "alpha must be between"),
    ],
)
def test_bad_input_is_named(change, message):
    arguments = dict(zip(("times_s", "target", "variables"), example(), strict=True))
    with pytest.raises(ValueError, match=message):
        rank_causes(**arguments | change)


@pytest.mark.parametrize(("response_s", "back_s"), [(0.1, 9999), (40, 9999), (3, 3500)])
def test_a_changed_setpoint_is_named_and_an_unrelated_step_is_not(response_s, back_s):
    rng, times_s = np.random.default_rng(5), np.arange(3900)
    setpoint = 1 - 0.02 * ((times_s >= 3400) & (times_s < back_s))
    others = {f"x{n}": rng.normal(size=3900).cumsum() for n in range(30)}
    others["earlier"] = 1.0 * (times_s > 2700)
    pole = np.exp(-1 / response_s)
    response = lfilter([1 - pole], [1, -pole], np.r_[np.zeros(25), 1 - setpoint[:-25]])
    index = 4 + 40 * response + rng.normal(0, 0.03, 3900)
    first, *rest = rank_causes(times_s, index, others | {"setpoint": setpoint})
    assert (first.name, first.significant, first.direction) == ("setpoint", True, -1)
    assert 24 <= first.lag_s <= 26 + response_s
    assert "earlier" not in significant(rest)


@pytest.mark.parametrize("share_at_once", [0.37, 0.41, 0.45])
def test_an_excursion_is_named_among_200_variables_and_other_steps(share_at_once):
    """The index is smoothed, so only a part of each step shows from one second to the next."""
    rng, times_s = np.random.default_rng(6), np.arange(420)
    excursion = 1.0 * ((times_s >= 150) & (times_s < 190))
    ratio = 1 + 0.03 * excursion - 0.02 * (times_s > 250) + 0.01 * (times_s > 300)
    variables = wandering(420, 198).assign(
        ratio=ratio + rng.normal(0, 3e-4, 420),
        vacuum=6 * excursion + 0.1 * rng.normal(size=420).cumsum(),
    )
    response = lfilter([share_at_once], [1, share_at_once - 1], np.roll(excursion, 9))
    index = 3.4 + response * np.where(times_s < 180, 1.1, 1) + rng.normal(0, 0.008, 420)
    ranked = rank_causes(times_s, index, variables)
    assert set(significant(ranked)) == set(ranked[0].group) == {"ratio", "vacuum"}
    assert ranked[0].lag_s == pytest.approx(9, abs=1)
