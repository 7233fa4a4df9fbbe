import numpy as np
import pytest

from formwatch.mspc import trial_statistics as statistics
from formwatch_drivers.simulated.wander import Wander


@pytest.mark.parametrize(("n_settings", "run_s"), [(2, 60), (2, 1800), (5, 300)])
def test_identical_settings_seldom_have_a_winner(n_settings, run_s):
    periods = [(1.2 * n * run_s, (1.2 * n + 1) * run_s) for n in range(n_settings)]
    times_s = np.concatenate([np.linspace(*period, 30) for period in periods])
    covariance = 0.015**2 * statistics.wander_covariance(periods)
    winners = 0
    for seed in range(200):
        # The index is close to the mean of three octaves.
        index = Wander(np.random.default_rng(seed)).at(times_s)[:, 2:5].mean(axis=1)
        means = index.reshape(n_settings, -1).mean(axis=1)
        winners += len(statistics.not_worse_than_lowest(means, covariance)) == 1
    assert winners <= 10


def test_the_best_point_of_a_curve_lies_in_its_interval():
    rng, settings = np.random.default_rng(0), np.linspace(0.97, 1.03, 5)
    covariance = 0.05**2 * statistics.wander_covariance(
        [(400 * n, 400 * n + 300) for n in range(5)]
    )
    trials = rng.multivariate_normal(4 + 600 * (settings - 1.008) ** 2, covariance, 200)
    curves = [statistics.fit_curve(settings, means, covariance) for means in trials]
    assert np.mean([curve.low < 1.008 < curve.high for curve in curves]) >= 0.92
    assert np.polyval(curves[0].coefficients, 1.008) == pytest.approx(4, abs=0.2)
    falling = statistics.fit_curve(settings, 5 - 20 * (settings - 1), covariance)
    assert (falling.best, falling.low) == (pytest.approx(1.03), None)
    assert statistics.fit_curve(settings, np.full(5, 4.0), covariance).best is None


def test_wander_is_estimated_from_the_history():
    seconds = np.exp(Wander(np.random.default_rng(1), 3).at(np.arange(0, 60_000, 10.0))[:, 3])
    means = seconds.reshape(200, -1).mean(axis=1)
    assert statistics.observed_wander(means, 300) == pytest.approx(0.045, rel=0.25)


@pytest.mark.filterwarnings("error")
def test_a_value_that_is_always_zero_has_no_wander():
    assert statistics.observed_wander(np.zeros(50), 300) == 0
