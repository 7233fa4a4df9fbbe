"""Fitted classifiers as plain numbers, which a file can hold and NumPy alone can apply.

The fields of these classes are the model file's: change one, and old files must still open.
Each rule takes standardised rows and gives the index of a type.
"""

from dataclasses import dataclass
from functools import cached_property
from itertools import combinations
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Indices = NDArray[np.intp]
Vector = tuple[float, ...]
Matrix = tuple[Vector, ...]

_LARGEST = 1e12  # Far beyond any fitted number, and far from overflowing when squared.


def frozen(array: Any) -> Any:
    """Turn a vector or a matrix into tuples of Python numbers."""
    array = np.asarray(array)
    return tuple(array.tolist() if array.ndim == 1 else map(tuple, array.tolist()))


def require(condition: object, complaint: str) -> None:
    if not condition:
        raise ValueError(complaint)


def require_shape(name: str, values: Vector | Matrix, *shape: int) -> None:
    even = len(shape) == 1 or len({np.size(row) for row in values}) == 1
    require(even and np.shape(values) == shape, f"{name} must be {'×'.join(map(str, shape))}")
    require(np.all(np.abs(values) < _LARGEST), f"{name} holds a number out of range")


def squared_distances(rows: Floats, points: Floats) -> Floats:
    distances: Floats = rows @ (-2 * points.T)
    distances += np.square(rows).sum(axis=1)[:, None]
    distances += np.square(points).sum(axis=1)
    return distances


@dataclass(frozen=True)
class Gaussian:
    mean: Vector
    covariance: Matrix

    @cached_property
    def _whitener(self) -> Floats:
        return np.asarray(np.linalg.inv(np.linalg.cholesky(self.covariance)).T, np.float64)

    def squared_distance(self, rows: Floats) -> Floats:
        """Mahalanobis' distance, squared."""
        return np.asarray(np.square((rows - self.mean) @ self._whitener).sum(axis=1))

    def log_density(self, rows: Floats) -> Floats:
        scale = np.log(np.diag(self._whitener) / np.sqrt(2 * np.pi)).sum()
        return np.asarray(scale - self.squared_distance(rows) / 2)

    def validate(self, columns: int) -> None:
        require_shape("mean", self.mean, columns)
        require_shape("covariance", self.covariance, columns, columns)
        covariance = np.array(self.covariance)
        require(
            np.allclose(covariance, covariance.T) and np.linalg.eigvalsh(covariance)[0] > 1e-12,
            "covariance must be symmetric and positive definite",
        )


@dataclass(frozen=True)
class Linear:
    """The type of the highest linear score."""

    slopes: Matrix
    intercepts: Vector
    kind: Literal["linear"] = "linear"

    def predict(self, rows: Floats) -> Indices:
        return np.asarray((rows @ np.transpose(self.slopes) + self.intercepts).argmax(axis=1))

    def validate(self, types: int, columns: int) -> None:
        require_shape("slopes", self.slopes, types, columns)
        require_shape("intercepts", self.intercepts, types)


@dataclass(frozen=True)
class Component:
    """One Gaussian of a type. Its weight includes the type's prior."""

    label: int
    weight: float
    gaussian: Gaussian


@dataclass(frozen=True)
class Mixtures:
    """Bayes' rule over Gaussian mixtures. Naive Bayes is the case of one diagonal per type."""

    components: tuple[Component, ...]
    kind: Literal["mixtures"] = "mixtures"

    def predict(self, rows: Floats) -> Indices:
        scores = np.full((1 + max(part.label for part in self.components), len(rows)), -np.inf)
        for part in self.components:
            score = np.log(part.weight) + part.gaussian.log_density(rows)
            scores[part.label] = np.logaddexp(scores[part.label], score)
        return np.asarray(scores.argmax(axis=0))

    def validate(self, types: int, columns: int) -> None:
        labels = {part.label for part in self.components}
        require(labels == set(range(types)), "components must cover the types, and no others")
        for part in self.components:
            require(0 < part.weight <= 1, "a weight must be above 0 and at most 1")
            part.gaussian.validate(columns)


@dataclass(frozen=True)
class Neighbours:
    """A vote among the k nearest points; a tie goes to the first type."""

    k: int
    points: Matrix
    labels: tuple[int, ...]
    kind: Literal["neighbours"] = "neighbours"

    @cached_property
    def _arrays(self) -> tuple[Floats, Floats]:
        return np.array(self.points), np.eye(max(self.labels) + 1)[list(self.labels)]

    def predict(self, rows: Floats) -> Indices:
        points, votes = self._arrays
        nearest = squared_distances(rows, points).argpartition(self.k - 1)[:, : self.k]
        return np.asarray(votes[nearest].sum(axis=1).argmax(axis=1))

    def validate(self, types: int, columns: int) -> None:
        require(set(self.labels) == set(range(types)), "labels must cover the types, and no others")
        require(1 <= self.k <= len(self.labels), "k must be from 1 to the number of points")
        require_shape("points", self.points, len(self.labels), columns)


@dataclass(frozen=True)
class SupportVectors:
    """An RBF machine for each pair of types, (0, 1), (0, 2)…, which votes for the first if > 0."""

    gamma: float
    vectors: Matrix
    weights: Matrix
    """A row per pair, a column per vector."""
    intercepts: Vector
    kind: Literal["support_vectors"] = "support_vectors"

    @cached_property
    def _arrays(self) -> tuple[Floats, Floats, Indices]:
        types = 1 + int(np.sqrt(2 * len(self.intercepts)))
        pairs = np.array(list(combinations(range(types), 2)))
        return np.array(self.vectors), np.array(self.weights), pairs

    def predict(self, rows: Floats) -> Indices:
        vectors, weights, pairs = self._arrays
        margins = np.exp(-self.gamma * squared_distances(rows, vectors)) @ weights.T
        winners = np.where(margins + self.intercepts > 0, pairs[:, 0], pairs[:, 1])
        votes = (winners[:, :, None] == np.arange(pairs.max() + 1)).sum(axis=1)
        return np.asarray(votes.argmax(axis=1))

    def validate(self, types: int, columns: int) -> None:
        pairs = types * (types - 1) // 2
        require(0 < self.gamma < 1e3, "gamma must be above 0 and below 1000")
        require_shape("vectors", self.vectors, len(self.vectors), columns)
        require_shape("weights", self.weights, pairs, len(self.vectors))
        require_shape("intercepts", self.intercepts, pairs)


Rule = Linear | Mixtures | Neighbours | SupportVectors
