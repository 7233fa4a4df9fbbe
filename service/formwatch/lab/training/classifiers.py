"""The paper's classifiers (its Table 3), and two of ours, as scikit-learn estimators."""

from itertools import combinations
from typing import Any, Self

import numpy as np
from scipy.special import softmax
from sklearn.base import BaseEstimator, ClassifierMixin, clone
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.linear_model import LogisticRegression
from sklearn.mixture import GaussianMixture
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.svm import SVC
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from formwatch.dirt.decision_rules import (
    Component,
    Floats,
    Gaussian,
    Linear,
    Mixtures,
    Neighbours,
    Rule,
    SupportVectors,
    frozen,
)
from formwatch.lab.training.figueiredo_jain import FigueiredoJainMixture

# Added to every variance, because several of the features are all but collinear.
RIDGE = 0.01
# Our two additions are regularised well enough to take every feature, with no selection.
WITHOUT_SELECTION = ("logistic-all", "svm-all")


class MixtureClassifier(ClassifierMixin, BaseEstimator):  # type: ignore[misc]
    """Bayes' rule with equal priors, each class's density being a fitted copy of `mixture`."""

    def __init__(self, mixture: Any) -> None:
        self.mixture = mixture

    def fit(self, X: Any, y: Any) -> Self:
        rows, labels = validate_data(self, X, y, dtype=np.float64)
        check_classification_targets(labels)
        self.classes_ = np.unique(labels)
        self.mixtures_ = [clone(self.mixture).fit(rows[labels == each]) for each in self.classes_]
        return self

    def predict_proba(self, X: Any) -> Floats:
        check_is_fitted(self)
        rows = validate_data(self, X, dtype=np.float64, reset=False)
        return np.asarray(softmax([each.score_samples(rows) for each in self.mixtures_], axis=0).T)

    def predict(self, X: Any) -> Any:
        best = self.predict_proba(X).argmax(axis=1)
        return self.classes_[best]


def classifiers(types: int) -> dict[str, Any]:
    """Return the candidates by name. They expect standardised rows.

    All but k-NN weigh the types equally: how much of each was stirred into the training sheets
    says nothing of how common it is in the mill.
    """
    priors = np.full(types, 1 / types)
    em = GaussianMixture(7, reg_covar=RIDGE, tol=0.01, init_params="k-means++", random_state=0)
    return {
        "lda": LinearDiscriminantAnalysis(solver="lsqr", shrinkage=RIDGE, priors=priors),
        "naive-bayes": GaussianNB(priors=priors, var_smoothing=RIDGE),
        "svm": SVC(C=3, gamma="auto", class_weight="balanced"),
        "gmm-fj": MixtureClassifier(FigueiredoJainMixture(reg_covar=RIDGE, random_state=0)),
        "gmm-em": MixtureClassifier(em),
        **{f"{k}-nn": KNeighborsClassifier(k) for k in (5, 3, 1)},
        "logistic-all": LogisticRegression(C=0.5, class_weight="balanced", max_iter=1000),
        "svm-all": SVC(C=10, gamma=0.01, class_weight="balanced"),
    }


def to_rule(fitted: Any, rows: Floats, labels: Any) -> Rule:
    """Return the numbers of one of the `classifiers`, fitted to these rows and labels 0, 1…"""
    match fitted:
        case KNeighborsClassifier():
            return Neighbours(fitted.n_neighbors, frozen(rows), frozen(labels))
        case SVC():
            return _support_vectors(fitted)
        case LinearDiscriminantAnalysis() | LogisticRegression():
            # With two types, scikit-learn keeps only the second's lead over the first.
            table = np.column_stack([fitted.coef_, fitted.intercept_])
            table = np.pad(table, ((len(fitted.classes_) - len(table), 0), (0, 0)))
            return Linear(frozen(table[:, :-1]), frozen(table[:, -1]))
        case GaussianNB():
            parts = [[(1, m, np.diag(v))] for m, v in zip(fitted.theta_, fitted.var_, strict=True)]
        case _:
            parts = [
                list(zip(each.weights_, each.means_, each.covariances_, strict=True))
                for each in fitted.mixtures_
            ]
    return Mixtures(
        tuple(
            Component(label, float(weight / len(parts)), Gaussian(frozen(mean), frozen(covariance)))
            for label, mixture in enumerate(parts)
            for weight, mean, covariance in mixture
        )
    )


def _support_vectors(svc: Any) -> SupportVectors:
    types = len(svc.classes_)
    owners = np.repeat(np.arange(types), svc.n_support_)
    # libsvm keeps, for each vector, a weight against each of the other types.
    weights = np.array(
        [
            svc.dual_coef_[second - 1] * (owners == first)
            + svc.dual_coef_[first] * (owners == second)
            for first, second in combinations(range(types), 2)
        ]
    )
    sign = -1 if types == 2 else 1  # scikit-learn turns a lone machine round.
    return SupportVectors(
        gamma=1 / svc.n_features_in_ if svc.gamma == "auto" else svc.gamma,
        vectors=frozen(svc.support_vectors_),
        weights=frozen(sign * weights),
        intercepts=frozen(sign * svc.intercept_),
    )
