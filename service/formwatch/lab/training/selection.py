"""Forward sequential selection of features with a linear discriminant (the paper's 4.1)."""

from typing import Any, Self

import numpy as np
from scipy.special import softmax
from sklearn.base import BaseEstimator
from sklearn.feature_selection import SelectorMixin
from sklearn.model_selection import check_cv
from sklearn.utils import Tags
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from formwatch.dirt.decision_rules import Floats, Indices
from formwatch.lab.training.classifiers import RIDGE


class ForwardSelector(SelectorMixin, BaseEstimator):  # type: ignore[misc]
    """Add the column that most lowers the discriminant's loss, until it falls by less than `tol`.

    The loss is the Brier score on held-out rows, with every class weighing the same: a count of
    errors moves in steps, and stops the search at the first tie. Columns should be standardised.
    `order_` lists them as they were added.

    scikit-learn's `SequentialFeatureSelector` would fit a discriminant for each trial. Here each
    fold's covariance is worked out once, and a trial solves a part of it.
    """

    def __init__(self, tol: float = 0.001, cv: Any = 5) -> None:
        self.tol = tol
        self.cv = cv

    def fit(self, X: Any, y: Any) -> Self:
        rows, labels = validate_data(self, X, y, dtype=np.float64, ensure_min_samples=2)
        check_classification_targets(labels)
        splits = check_cv(self.cv, labels, classifier=True).split(rows, labels)
        _, labels, counts = np.unique(labels, return_inverse=True, return_counts=True)
        weights = 1 / (len(counts) * counts[labels])
        folds = [_Fold(rows, labels, weights, train, test) for train, test in splits]

        self.order_: list[int] = []
        loss = np.inf
        while rest := [column for column in range(rows.shape[1]) if column not in self.order_]:
            trials = np.array([[*self.order_, column] for column in rest])
            losses = np.sum([fold.losses(trials) for fold in folds], axis=0)
            if losses.min() > loss - self.tol:
                break
            loss = losses.min()
            self.order_.append(rest[losses.argmin()])
        return self

    def _get_support_mask(self) -> Any:
        check_is_fitted(self)
        return np.isin(np.arange(self.n_features_in_), self.order_)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = True
        return tags


class _Fold:
    def __init__(
        self, rows: Floats, labels: Indices, weights: Floats, train: Indices, test: Indices
    ) -> None:
        members = np.eye(labels.max() + 1)[labels]
        shares = members[train] / members[train].sum(axis=0).clip(1)
        self._means = rows[train].T @ shares
        offsets = rows[train] - self._means.T[labels[train]]
        self._covariance = (offsets.T * shares.mean(axis=1)) @ offsets
        self._covariance += RIDGE * np.eye(rows.shape[1])
        self._columns, self._truth, self._weights = rows[test].T, members[test].T, weights[test]

    def losses(self, trials: Indices) -> Floats:
        """Return this fold's part of the loss for each row of column numbers."""
        means = self._means[trials]
        slopes = np.linalg.solve(self._covariance[trials[:, :, None], trials[:, None, :]], means)
        scores = slopes.mT @ self._columns[trials] - (slopes * means).sum(axis=1)[..., None] / 2
        errors = softmax(scores, axis=1) - self._truth
        return np.asarray(np.square(errors).sum(axis=1) @ self._weights)
