import csv

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.decomposition import PCA
from sklearn.utils.estimator_checks import check_estimator

from formwatch import PcaMonitor


def correlated(n, seed=0):
    mixing = np.random.default_rng(99).normal(size=(3, 12))
    rng = np.random.default_rng(seed)
    return rng.normal(size=(n, 3)) @ mixing + 0.4 * rng.normal(size=(n, 12))


@pytest.fixture(scope="module")
def tep(outside_data):
    return outside_data / "tep"


def test_reproduces_the_published_tennessee_eastman_table(tep):
    monitor = PcaMonitor(11).fit(np.loadtxt(tep / "d00.dat").T[-480:])
    normal = np.loadtxt(tep / "d00_te.dat")
    t2_limit, q_limit = np.sort(monitor.t2(normal))[-10], np.sort(monitor.q(normal))[-10]
    assert (t2_limit, q_limit) == pytest.approx((28.9071, 50.8293), abs=1e-3)
    published = list(csv.DictReader((tep / "pca_missed_detection.csv").read_text().splitlines()))
    assert len(published) == 21
    for row in published:
        faulty = np.loadtxt(tep / f"d{int(row['fault']):02}_te.dat")[160:]
        missed = (monitor.t2(faulty) <= t2_limit).mean(), (monitor.q(faulty) <= q_limit).mean()
        expected = float(row["published_T2"]), float(row["published_Q"])
        assert missed == pytest.approx(expected, abs=0.002)


def test_calibrated_limits_hold_better_than_the_papers_on_tennessee_eastman(tep):
    reference, normal = np.loadtxt(tep / "d00.dat").T[-480:], np.loadtxt(tep / "d00_te.dat")
    paper = PcaMonitor(11, limits="paper").fit(reference)
    assert paper.q_limit_ == pytest.approx(41.4525, abs=1e-3)
    assert paper.t2_limit_ == pytest.approx(25.7319 * 480 / 481, abs=1e-3)
    assert (paper.q(normal) > paper.q_limit_).mean() == pytest.approx(0.068, abs=0.001)
    assert (PcaMonitor(11).fit(reference).predict(normal) == -1).mean() < 0.025


def test_statistics_agree_with_scikit_learn():
    reference, new = correlated(60), correlated(10, seed=1)
    ours, theirs = PcaMonitor(3, scale=False).fit(reference), PCA(3).fit(reference)
    scores = theirs.transform(new)
    assert ours.t2(new) == pytest.approx((scores**2 / theirs.explained_variance_).sum(axis=1))
    assert ours.q(new) == pytest.approx(((new - theirs.inverse_transform(scores)) ** 2).sum(axis=1))
    assert abs(ours.transform(new)) == pytest.approx(abs(scores))
    assert ours.model_.t2_contributions(new).sum(axis=1) == pytest.approx(ours.t2(new))


def test_the_decision_function_is_negative_for_abnormal_rows_and_columns_keep_names():
    names = list("abcdefghijkl")
    monitor = PcaMonitor(2).set_output(transform="pandas")
    monitor.fit(pd.DataFrame(correlated(60), columns=names))
    new = pd.DataFrame(correlated(50, seed=1) * np.linspace(0.5, 4, 50)[:, None], columns=names)
    assert set(monitor.predict(new)) == {-1, 1}
    assert np.array_equal(np.sign(monitor.decision_function(new)), monitor.predict(new))
    assert list(monitor.feature_names_in_) == names
    assert list(monitor.transform(new).columns) == ["pcamonitor0", "pcamonitor1"]


@pytest.mark.parametrize("n_rows", [18, 200])
def test_about_alpha_of_new_rows_are_flagged(n_rows):
    new = correlated(500, seed=1000)
    shares = [
        (PcaMonitor().fit(correlated(n_rows, s)).predict(new) == -1).mean() for s in range(80)
    ]
    assert 0.002 < np.mean(shares) < 0.015


@given(st.integers(4, 30), st.integers(1, 20), st.sampled_from(["calibrated", "paper"]))
def test_limits_are_positive_numbers_whatever_the_shape(n_rows, n_columns, limits):
    rows = np.random.default_rng(n_rows).normal(size=(n_rows, n_columns + 1))
    rows[:, -1] = 0.1
    monitor = PcaMonitor(limits=limits).fit(rows)
    assert 0 < monitor.t2_limit_ < np.inf
    assert 0 < monitor.q_limit_ < np.inf
    assert monitor.predict(rows.mean(axis=0, keepdims=True)) == [1]


@pytest.mark.parametrize(
    ("rows", "options", "message"),
    [
        (correlated(3), {}, "minimum of 4"),
        (np.ones((20, 3)), {}, "identical"),
        (np.full((20, 3), np.nan), {}, "NaN"),
        (correlated(6), {"n_components": 5}, "1 to 4 components"),
        (correlated(20), {"n_components": 0.9}, "integer"),
        (correlated(20), {"alpha": 0}, "alpha"),
        (correlated(20), {"limits": "exact"}, "limits"),
    ],
)
def test_what_cannot_give_limits_is_refused(rows, options, message):
    with pytest.raises(ValueError, match=message):
        PcaMonitor(**options).fit(rows)


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.SkipTestWarning")
def test_keeps_scikit_learns_conventions():
    check_estimator(PcaMonitor())
