"""A fitted PCA model with its control limits. Equations are Reis and Bauer's (2009)."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]


@dataclass(frozen=True, slots=True, eq=False)
class Pca:
    """Normal operation in m variables, as a plane of a components and a distance from it.

    Methods take one row or many.
    """

    mean: Floats
    scale: Floats
    loadings: Floats
    """m by a, with orthonormal columns."""
    variances: Floats
    """Of the a scores."""
    t2_limit: float
    q_limit: float

    def scores(self, rows: Floats) -> Floats:
        return self._scaled(rows) @ self.loadings

    def t2(self, rows: Floats) -> Floats:
        """Return Hotelling's T² (equation 2)."""
        return np.asarray((self.scores(rows) ** 2 / self.variances).sum(axis=-1))

    def q(self, rows: Floats) -> Floats:
        """Return the squared distance from the plane (equation 3)."""
        return np.asarray(self.q_contributions(rows).sum(axis=-1))

    def abnormal(self, rows: Floats) -> NDArray[np.bool_]:
        return (self.t2(rows) > self.t2_limit) | (self.q(rows) > self.q_limit)

    def t2_contributions(self, rows: Floats) -> Floats:
        """Split T² among the variables, in parts that are never negative."""
        return np.asarray(((self.scores(rows) / np.sqrt(self.variances)) @ self.loadings.T) ** 2)

    def q_contributions(self, rows: Floats) -> Floats:
        """Split Q among the variables."""
        scaled = self._scaled(rows)
        return (scaled - scaled @ self.loadings @ self.loadings.T) ** 2

    def _scaled(self, rows: Floats) -> Floats:
        return (rows - self.mean) / self.scale


def principal_axes(covariance: Floats) -> tuple[Floats, Floats]:
    """Return the eigenvalues, largest first, and their vectors as columns."""
    values, vectors = np.linalg.eigh(covariance)
    values, vectors = np.maximum(values[..., ::-1], 0), vectors[..., ::-1]
    # LAPACK's signs are arbitrary; plots should not flip between machines.
    return values, vectors * np.where(vectors.sum(axis=-2, keepdims=True) < 0, -1.0, 1.0)
