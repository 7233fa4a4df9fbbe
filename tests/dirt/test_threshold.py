import numpy as np
import pytest
from scipy import optimize, stats

from formwatch.dirt.contrast import PAPER
from formwatch.dirt.threshold import kittler, safe_thresholds


@pytest.mark.parametrize("dirt_share", [0.5, 0.1, 0.002])
def test_kittler_finds_the_bayes_threshold_between_two_gaussians(dirt_share):
    def densities(level):
        paper, dirt = stats.norm.pdf(level, 60, 6), stats.norm.pdf(level, 160, 20)
        return (1 - dirt_share) * paper, dirt_share * dirt

    histogram = (1e9 * sum(densities(np.arange(256)))).astype(np.int64)
    crossing = optimize.brentq(lambda level: np.subtract(*densities(level)), 60, 160)
    assert kittler(histogram) == pytest.approx(crossing + 0.5, abs=1)


def test_the_limits_follow_the_paper_not_its_dirt():
    clean = np.random.default_rng(0).normal(PAPER, 8, (400, 400)).round().astype(np.uint8)
    dirty = clean.copy()
    dirty[:40] = 220
    for levels in clean, dirty:
        limits = safe_thresholds(levels, 0.02, 100_000)
        assert limits.fine_seed == pytest.approx(PAPER + 6 * 8, abs=2)
        assert PAPER + 2.4 * 8 <= limits.edge <= PAPER + 3.6 * 8
