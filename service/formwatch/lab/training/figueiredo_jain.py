"""A Gaussian mixture that finds its own number of components.

Figueiredo and Jain, "Unsupervised learning of finite mixture models", IEEE PAMI 24(3), 2002.
"""

from typing import Any, Self

import numpy as np
from scipy.special import logsumexp
from sklearn.base import BaseEstimator, DensityMixin
from sklearn.utils import check_random_state
from sklearn.utils.validation import check_is_fitted, validate_data

from formwatch.dirt.decision_rules import Floats, Gaussian, frozen


class FigueiredoJainMixture(DensityMixin, BaseEstimator):  # type: ignore[misc]
    """Start with too many components, and keep the mixture of the shortest message length.

    `reg_covar` is added to each variance. A run of EM ends when a sweep shortens the message by
    less than `tol` per row. The fitted `weights_`, `means_` and `covariances_` are laid out as in
    scikit-learn's `GaussianMixture`.
    """

    def __init__(
        self,
        max_components: int = 20,
        reg_covar: float = 1e-6,
        tol: float = 1e-3,
        max_iter: int = 100,
        random_state: Any = None,
    ) -> None:
        self.max_components = max_components
        self.reg_covar = reg_covar
        self.tol = tol
        self.max_iter = max_iter
        self.random_state = random_state

    def fit(self, X: Any, y: Any = None) -> Self:
        rows = validate_data(self, X, dtype=np.float64)
        centre = rows.mean(axis=0)
        starts = check_random_state(self.random_state).permutation(len(rows))[: self.max_components]
        search = _Search(rows - centre, starts.tolist(), self.reg_covar)
        self.message_length_ = np.inf
        while True:
            length = search.converge(self.tol * len(rows), self.max_iter)
            alive = np.flatnonzero(search.weights)
            if length < self.message_length_:
                self.message_length_ = length
                self.weights_ = search.weights[alive]
                self.means_ = search.means[alive] + centre
                self.covariances_ = search.covariances[alive]
            if len(alive) == 1:
                return self
            search.reweigh(alive[search.weights[alive].argmin()], 0.0)

    def score_samples(self, X: Any) -> Floats:
        """The log density at each row."""
        check_is_fitted(self)
        rows = validate_data(self, X, dtype=np.float64, reset=False)
        densities = [
            Gaussian(frozen(mean), frozen(covariance)).log_density(rows)
            for mean, covariance in zip(self.means_, self.covariances_, strict=True)
        ]
        return np.asarray(logsumexp(densities, axis=0, b=self.weights_[:, None]))

    def score(self, X: Any, y: Any = None) -> float:
        return float(self.score_samples(X).mean())


class _Search:
    """Component-wise EM. A component whose weight has fallen to zero is gone for good."""

    def __init__(self, rows: Floats, starts: list[int], reg_covar: float) -> None:
        columns = rows.shape[1]
        self._rows = rows
        self._ridge = reg_covar * np.eye(columns)
        self._parameters = columns + columns * (columns + 1) / 2
        self.weights = np.full(len(starts), 1 / len(starts))
        self.means = rows[starts]
        broad = rows.var(axis=0).mean() / 10 * np.eye(columns) + self._ridge
        self.covariances = np.tile(broad, (len(starts), 1, 1))
        self._densities = np.array([self._density(part) for part in range(len(starts))])

    def converge(self, tolerance: float, most_sweeps: int) -> float:
        """Sweep until the message stops shortening, and give its length."""
        length = np.inf
        for _ in range(most_sweeps):
            for part in np.flatnonzero(self.weights).tolist():
                self._update(part)
            before, length = length, self._message_length()
            if abs(before - length) < tolerance:
                break
        return length

    def reweigh(self, part: int, weight: float) -> None:
        self.weights[part] = weight
        self.weights /= self.weights.sum()

    def _update(self, part: int) -> None:
        shares = self.weights[part] * self._densities[part] / (self.weights @ self._densities)
        support = shares.sum()
        if np.count_nonzero(self.weights) > 1:
            # A component must pay for its parameters in rows, or die.
            self.reweigh(part, max(support - self._parameters / 2, 0) / len(shares))
        if self.weights[part]:
            self.means[part] = shares @ self._rows / support
            offsets = self._rows - self.means[part]
            self.covariances[part] = (offsets.T * shares) @ offsets / support + self._ridge
            self._densities[part] = self._density(part)

    def _density(self, part: int) -> Floats:
        variances, axes = np.linalg.eigh(self.covariances[part])
        distances = np.square((self._rows - self.means[part]) @ axes) @ (1 / variances)
        logs = -(distances + np.log(2 * np.pi * variances).sum()) / 2
        # A row that no component reaches must not divide by zero.
        return np.asarray(np.exp(np.maximum(logs, -600)))

    def _message_length(self) -> float:
        # Without the quantisation constants, which make a component of a few rows all but free.
        count = len(self._rows)
        weights = self.weights[self.weights > 0]
        return float(
            self._parameters / 2 * np.log(count * weights).sum()
            + len(weights) / 2 * np.log(count)
            - np.log(self.weights @ self._densities).sum()
        )
