import numpy as np
import pytest
from sklearn.datasets import make_classification
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.feature_selection import SequentialFeatureSelector
from sklearn.mixture import GaussianMixture
from sklearn.preprocessing import scale
from sklearn.utils.estimator_checks import check_estimator

from formwatch.lab.training.classifiers import MixtureClassifier, classifiers, to_rule
from formwatch.lab.training.figueiredo_jain import FigueiredoJainMixture
from formwatch.lab.training.selection import ForwardSelector


@pytest.mark.parametrize(
    "estimator",
    [
        FigueiredoJainMixture(max_components=3),
        MixtureClassifier(FigueiredoJainMixture(max_components=3, random_state=0)),
        ForwardSelector(cv=2),
    ],
    ids=lambda estimator: type(estimator).__name__,
)
def test_our_estimators_keep_scikit_learns_conventions(estimator):
    check_estimator(estimator, on_skip=None)


@pytest.mark.parametrize("types", [2, 3, 5])
@pytest.mark.parametrize("name", classifiers(2))
def test_a_rule_answers_as_the_estimator_it_came_from(name, types):
    rows, labels = make_classification(
        700, 5, n_informative=4, n_redundant=1, n_classes=types, random_state=types
    )
    rows = scale(rows)
    fitted = classifiers(types)[name].fit(rows[:300], labels[:300])
    rule = to_rule(fitted, rows[:300], labels[:300])
    rule.validate(types, 5)
    np.testing.assert_array_equal(rule.predict(rows[300:]), fitted.predict(rows[300:]))


@pytest.mark.parametrize("seed", range(3))
def test_figueiredo_jain_finds_three_gaussians_where_em_does_when_told(seed):
    rng = np.random.default_rng(seed)
    rows = rng.normal(size=(900, 2)) * np.sqrt([2, 0.2])
    rows[:, 1] += np.repeat([-2, 0, 2], 300)
    found = FigueiredoJainMixture(reg_covar=0.01, tol=1e-4, random_state=seed).fit(rows)
    told = GaussianMixture(3, reg_covar=0.01, means_init=[[0, -2], [0, 0], [0, 2]], tol=1e-5).fit(
        rows
    )
    order = found.means_[:, 1].argsort()
    np.testing.assert_allclose(found.means_[order], told.means_, atol=0.03)
    np.testing.assert_allclose(found.covariances_[order], told.covariances_, atol=0.03)
    assert found.score(rows) == pytest.approx(told.score(rows), abs=1e-3)


@pytest.mark.parametrize("rows", [np.ones((30, 3)), np.eye(8), np.zeros((1, 2))])
def test_figueiredo_jain_settles_for_one_component_when_the_rows_cannot_pay_for_more(rows):
    mixture = FigueiredoJainMixture(random_state=0).fit(rows)
    assert mixture.weights_.tolist() == [1]
    assert np.isfinite(mixture.score(rows))


def test_selection_agrees_with_scikit_learns_slow_one():
    rng = np.random.default_rng(0)
    labels = np.tile([0, 1, 2], 200)
    rows = rng.normal(size=(600, 7))
    rows[:, [5, 1, 3]] += np.array([[0, 0, 0], [3, 0, 1], [0, 2, 1]])[labels]
    rows = scale(rows)
    slow = SequentialFeatureSelector(
        LinearDiscriminantAnalysis(), tol=0.005, scoring="neg_brier_score"
    )
    ours = ForwardSelector(tol=0.005).fit(rows, labels)
    assert ours.order_ == [5, 1, 3]
    np.testing.assert_array_equal(ours.get_support(), slow.fit(rows, labels).get_support())


def test_selection_takes_one_of_two_features_that_say_the_same():
    labels = np.tile([0, 1], 100)
    column = scale(np.random.default_rng(0).normal(size=200) + 2 * labels)
    assert len(ForwardSelector().fit(np.column_stack([column, -column]), labels).order_) == 1
