import numpy as np
import pytest
from scipy import stats
from sklearn.decomposition import PCA
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.model_selection import LeaveOneOut, cross_val_score
from sklearn.pipeline import make_pipeline

from formwatch.lab.study.classifier import cross_validate
from formwatch.lab.study.monitoring import fit_chart, run_trials
from formwatch.lab.study.structure import clusters, find_structure

SPREADS = np.array([3, 2] + [0.3] * 14)


def classes(seed=0, **shift_and_count):
    """Give normal rows whose classes differ in the first feature, and their labels."""
    rng = np.random.default_rng(seed)
    shifts, counts = zip(*shift_and_count.values(), strict=True)
    features = rng.normal(0, SPREADS, (sum(counts), 16))
    features[:, 0] += np.repeat(shifts, counts)
    return features, np.repeat(list(shift_and_count), counts)


def test_the_published_components_are_scikit_learns():
    features, labels = classes(good=(0, 12), poor=(9, 12))
    structure, expected = find_structure(features, labels, "paper"), PCA(2).fit(features)
    assert structure.explained == pytest.approx(expected.explained_variance_ratio_.sum())
    assert abs(structure.loadings) == pytest.approx(abs(expected.components_.T))
    assert abs(structure.scores) == pytest.approx(abs(expected.transform(features)))


def test_a_class_of_two_kinds_gets_two_letters():
    features, _ = classes(good=(0, 9), small=(60, 5), cloudy=(120, 5))
    structure = find_structure(features, np.repeat(["1", "2"], [9, 10]), "paper")
    assert structure.subclasses == ["1"] * 9 + ["2A"] * 5 + ["2B"] * 5


@pytest.mark.parametrize("count", [4, 10, 300])
@pytest.mark.parametrize("shape", ["normal", "uniform"])
def test_one_group_is_seldom_split(count, shape):
    draw = getattr(np.random.default_rng(1), shape)
    found = [clusters(draw(size=(count, 2)) * (9, 1), np.arange(count)) for _ in range(200)]
    assert np.mean([len(groups) > 1 for groups in found]) < 0.06


def test_three_groups_are_found():
    points = np.random.default_rng(0).normal(np.repeat([[0, 0], [30, 0], [200, 9]], 8, axis=0))
    found = sorted(sorted(group) for group in clusters(points, np.arange(24)))
    assert found == np.arange(24).reshape(3, 8).tolist()


def test_the_classifier_agrees_with_a_scikit_learn_pipeline():
    features, labels = classes(good=(0, 9), poor=(4, 9), bad=(9, 5), outlier=(50, 1))
    result = cross_validate(features, labels, "paper")
    expected = [
        cross_val_score(
            make_pipeline(PCA(components), LinearDiscriminantAnalysis()),
            features[:-1],
            labels[:-1],
            cv=LeaveOneOut(),
        ).mean()
        for components in (1, 2)
    ]
    assert result.classes == ["good", "poor", "bad"]
    assert result.accuracy[:2] == pytest.approx(expected)
    assert result.confusion.sum(axis=1).tolist() == [9, 9, 5]
    assert expected[1] < 1


def test_one_large_class_gives_no_classifier():
    assert cross_validate(*classes(good=(0, 9), poor=(4, 2)), "default") is None


@pytest.mark.parametrize("method", ["paper", "default"])
def test_the_ellipse_holds_99_percent_of_normal_rows(method):
    chart = fit_chart(*classes(good=(0, 4000), poor=(9, 1)), "good", method)
    inside = ((chart.scores / chart.ellipse) ** 2).sum(axis=1) < 1
    assert inside.mean() == pytest.approx(0.99, abs=0.005)


def test_the_trials_give_the_rates_that_theory_does():
    # With many rows, T² is χ² with two degrees of freedom, and a shift of 3σ makes it noncentral.
    trials = run_trials(*classes(good=(0, 4000), poor=(9, 4000)), "good", "paper", 20)
    missed = stats.ncx2.cdf(stats.chi2.ppf(0.99, 2), 2, 3**2) * 0.99
    assert trials.reference_quadrants == 2000
    assert trials.fpr == pytest.approx(1 - 0.99**2, abs=0.006)
    assert trials.tpr == pytest.approx(1 - missed, abs=0.03)
    assert trials.flagged == pytest.approx({"good": trials.fpr, "poor": trials.tpr})
    assert np.interp(trials.fpr, trials.roc.fpr, trials.roc.tpr) == pytest.approx(trials.tpr)


@pytest.mark.parametrize(("shift", "area"), [(0, 0.5), (1000, 1)])
def test_the_roc_area_runs_from_chance_to_perfect(shift, area):
    trials = run_trials(*classes(good=(0, 600), poor=(shift, 600)), "good", "default", 5)
    assert trials.roc.area == pytest.approx(area, abs=0.05)
