"""PCA process monitoring as a scikit-learn estimator."""

from numbers import Integral
from typing import Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator, ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.utils.validation import check_is_fitted, validate_data

from formwatch.mspc.fitting import MIN_ROWS, Limits, fit_pca
from formwatch.mspc.pca import Floats


class PcaMonitor(ClassNamePrefixFeaturesOutMixin, TransformerMixin, BaseEstimator):  # type: ignore[misc]
    """Hotelling's T² and the residual Q of a PCA model of normal operation, with their limits.

    Parameters
    ----------
    n_components : the size of the model, or None to choose it from the data.
    alpha : the share of normal rows to flag.
    scale : whether to divide each variable by its standard deviation.
    limits : "calibrated" sets them on blocks of rows held out in turn, and shares `alpha` between
        T² and Q. "paper" is equations 4 and 5 of Reis and Bauer (2009), each at `alpha`.

    Attributes
    ----------
    t2_limit_, q_limit_ : the control limits.
    n_components_ : the size of the model.
    feature_names_in_ : the names of the columns, if `fit` was given a DataFrame.
    model_ : the fitted `Pca`, which also gives scores and contributions.
    """

    def __init__(
        self,
        n_components: int | None = None,
        alpha: float = 0.01,
        scale: bool = True,
        limits: Limits = "calibrated",
    ) -> None:
        self.n_components = n_components
        self.alpha = alpha
        self.scale = scale
        self.limits = limits

    def fit(self, X: ArrayLike, y: object = None) -> Self:
        """Learn from rows of normal operation, in the order of their time."""
        if not isinstance(self.n_components, Integral | None):
            raise ValueError(f"n_components must be an integer or None, not {self.n_components!r}")
        rows = validate_data(self, X, dtype=np.float64, ensure_min_samples=MIN_ROWS)
        self.model_ = fit_pca(
            rows, self.n_components, self.alpha, scale=self.scale, limits=self.limits
        )
        self.n_components_ = self._n_features_out = len(self.model_.variances)
        self.t2_limit_, self.q_limit_ = self.model_.t2_limit, self.model_.q_limit
        return self

    def t2(self, X: ArrayLike) -> Floats:
        """Return each row's squared Mahalanobis distance within the model's plane."""
        rows = self._checked(X)
        return self.model_.t2(rows)

    def q(self, X: ArrayLike) -> Floats:
        """Return each row's squared distance from the model's plane."""
        rows = self._checked(X)
        return self.model_.q(rows)

    def transform(self, X: ArrayLike) -> Floats:
        """Return each row's scores on the principal components."""
        rows = self._checked(X)
        return self.model_.scores(rows)

    def decision_function(self, X: ArrayLike) -> Floats:
        """Return 1 − max(T² ÷ its limit, Q ÷ its limit), which is negative for an abnormal row."""
        return 1 - np.maximum(self.t2(X) / self.t2_limit_, self.q(X) / self.q_limit_)

    def predict(self, X: ArrayLike) -> NDArray[np.int_]:
        """Return −1 for a row over either limit and 1 otherwise, as outlier detectors do."""
        rows = self._checked(X)
        return np.where(self.model_.abnormal(rows), -1, 1)

    def _checked(self, X: ArrayLike) -> Floats:
        check_is_fitted(self)
        return np.asarray(validate_data(self, X, dtype=np.float64, reset=False))
