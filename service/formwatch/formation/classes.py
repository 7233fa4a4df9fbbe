"""Naming the formation class, from labelled examples."""

from collections.abc import Mapping

import numpy as np

from formwatch.mspc.limits import squares_limit
from formwatch.mspc.pca import Floats

UNKNOWN_CLASS = "unknown"

# Examples are few and taken on one day; later paper of the same class differs by about this much.
_TOLERANCE = 0.04
_ALPHA = 1e-5


class Classifier:
    """A normal distribution for each class, and no name for what lies far from them all."""

    def __init__(self, examples: Mapping[str, Floats]) -> None:
        """Take each class's rows of log deviations. One row will do."""
        self._names = list(examples)
        self._means = np.array([rows.mean(axis=0) for rows in examples.values()])
        centred = [rows - rows.mean(axis=0) for rows in examples.values()]
        n_bands = self._means.shape[1]
        freedom = max(sum(len(rows) - 1 for rows in centred), 1)
        pooled = np.diag((np.vstack(centred) ** 2).sum(axis=0) / freedom)
        # A class of few examples borrows its spread from the others.
        covariances = np.array(
            [
                (rows.T @ rows + n_bands * pooled) / (len(rows) - 1 + n_bands) * (1 + 1 / len(rows))
                for rows in centred
            ]
        ) + _TOLERANCE**2 * np.eye(n_bands)
        self._precisions = np.linalg.inv(covariances)
        self._log_volumes = np.linalg.slogdet(covariances)[1]
        self._limit = squares_limit(np.ones(n_bands), _ALPHA)

    def name(self, bands: Floats) -> str:
        """Return the likeliest class that the row could belong to, or "unknown"."""
        offsets = bands - self._means
        distances = np.einsum("ci,cij,cj->c", offsets, self._precisions, offsets)
        near = distances <= self._limit
        if not near.any():
            return UNKNOWN_CLASS
        return self._names[np.where(near, distances + self._log_volumes, np.inf).argmin()]
