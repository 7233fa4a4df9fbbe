import numpy as np
import pytest
from scipy import stats

from formwatch.mspc.limits import observed_limit, squares_limit, t2_limit_as_published


@pytest.mark.parametrize(
    "variances", [[1.0] * 8, [1.0], [5, 2, 1, 0.5, 0.1], [1] + [0.1] * 20, [1] + [0.02] * 50]
)
def test_the_limit_of_a_sum_of_squares_matches_simulation(variances):
    squares = np.random.default_rng(0).normal(size=(100_000, len(variances))) ** 2
    simulated = np.quantile(squares @ variances, 0.99)
    assert squares_limit(np.array(variances), 0.01) == pytest.approx(simulated, rel=0.08)


def test_equation_4():
    assert t2_limit_as_published(2, 18, 0.01) == pytest.approx(2 * 17 / 16 * 6.226, rel=1e-3)


def test_an_observed_limit_recovers_a_scaled_chi_square():
    values = 3 * np.random.default_rng(0).chisquare(5, 20_000)
    assert observed_limit(values, 0.01) == pytest.approx(3 * stats.chi2.isf(0.01, 5), rel=0.02)
