"""Estimates of a reference's noise, which averaging reduces, apart from its slow wander."""

import math
from typing import NamedTuple

import numpy as np

from formwatch.mspc.pca import Floats

_MIN_BATCHES = 10


class RowNoise(NamedTuple):
    """Each variable's noise, without its slow wander."""

    row_sd: Floats
    """The standard deviation of one row."""
    long_run_sd: Floats
    """That of a mean of n rows, times the root of n. It is larger if rows are correlated."""
    reference_sd: Floats
    """That of the mean of all the rows."""


def estimate_noise(rows: Floats, batch_size: int) -> RowNoise:
    """Estimate the noise of rows in the order of their time, by the method of batch means."""
    size = max(min(batch_size, len(rows) // _MIN_BATCHES), 1)
    batches = rows[: len(rows) // size * size].reshape(-1, size, rows.shape[1]).mean(axis=1)
    single, batch = successive_difference_sd(rows), successive_difference_sd(batches)
    # An estimate from few rows may be too low: add two of its standard errors.
    root_n = math.sqrt(len(np.unique(rows.sum(axis=1))))
    margin = 1 + 1.5 / root_n
    long_run = np.maximum(single, batch * math.sqrt(size))
    return RowNoise(margin * np.maximum(single, batch), margin * long_run, long_run / root_n)


def successive_difference_sd(rows: Floats) -> Floats:
    """Return each column's standard deviation by von Neumann's method, which ignores drift."""
    return np.asarray(np.sqrt((np.diff(rows, axis=0) ** 2).mean(axis=0) / 2))
