"""Fitting a PCA model and its limits to rows from normal operation."""

from typing import Literal, get_args

import numpy as np

from formwatch.mspc.limits import (
    observed_limit,
    squares_limit,
    t2_limit_as_published,
    t2_limit_for_new_rows,
)
from formwatch.mspc.pca import Floats, Pca, principal_axes

Limits = Literal["calibrated", "paper"]

MIN_ROWS = 4
_BLOCKS = 10
_EXPLAINED = 0.95
_ROWS_PER_COMPONENT = 5
# Relative to the total: anything smaller is rounding error.
_NEGLIGIBLE_VARIANCE = 1e-12


def fit_pca(
    rows: Floats,
    n_components: int | None = None,
    alpha: float = 0.01,
    *,
    scale: bool = True,
    limits: Limits = "calibrated",
    tolerance: Floats | float = 0.0,
) -> Pca:
    """Fit to rows in the order of their time. Raise ValueError if they cannot give limits.

    With calibrated limits, `alpha` is the false alarm rate of T² and Q together; with the paper's,
    of each. `tolerance` is a standard deviation to allow each variable beyond what the rows show.
    """
    _check(rows, alpha, limits)
    mean, spread, covariance = _moments(rows, scale, tolerance)
    eigenvalues, axes = principal_axes(covariance)
    negligible = _NEGLIGIBLE_VARIANCE * eigenvalues.sum()
    rank = int((eigenvalues > negligible).sum())
    n = len(rows)
    a = choose_components(eigenvalues, n) if n_components is None else n_components
    if not 1 <= a <= min(rank, n - 2):
        raise ValueError(f"these rows support 1 to {min(rank, n - 2)} components, not {a}")
    # If the components explain everything, Q is rounding error, and must stay under its limit.
    residual = np.append(eigenvalues[a:], negligible)
    if limits == "paper":
        t2_limit, q_limit = t2_limit_as_published(a, n, alpha), squares_limit(residual, alpha)
    else:
        each = alpha / 2
        t2, q = _out_of_sample(rows, a, scale, tolerance)
        t2_limit = max(observed_limit(t2, each), t2_limit_for_new_rows(a, n, each))
        q_limit = max(observed_limit(q, each), squares_limit(residual, each))
    return Pca(mean, spread, axes[:, :a].copy(), eigenvalues[:a], t2_limit, q_limit)


def choose_components(eigenvalues: Floats, n_rows: float) -> int:
    """Return enough components for 95% of the variance, but at most half of the variables."""
    enough = int(np.searchsorted(eigenvalues.cumsum(), _EXPLAINED * eigenvalues.sum())) + 1
    return max(1, int(min(enough, n_rows / _ROWS_PER_COMPONENT, len(eigenvalues) // 2)))


def _check(rows: Floats, alpha: float, limits: Limits) -> None:
    if limits not in get_args(Limits):
        raise ValueError(f"limits must be 'calibrated' or 'paper', not {limits!r}")
    if not 1e-12 <= alpha < 0.5:
        raise ValueError(f"alpha must be between 0 and 0.5, not {alpha}")
    if len(rows) < MIN_ROWS:
        raise ValueError(f"limits need at least {MIN_ROWS} rows, not {len(rows)}")
    if (rows == rows[0]).all():
        raise ValueError("the rows are identical, so they show no normal variation")


def _moments(rows: Floats, scale: bool, tolerance: Floats | float) -> tuple[Floats, Floats, Floats]:
    """Return the mean, each variable's divisor, and the covariance after dividing."""
    mean = rows.mean(axis=0)
    centred = rows - mean
    covariance = centred.T @ centred / (len(rows) - 1)
    covariance.flat[:: len(mean) + 1] += np.square(tolerance)
    deviations = np.sqrt(covariance.diagonal())
    varies = deviations > 1e-12 * np.abs(mean)
    spread = np.where(varies & scale, deviations, 1.0)
    return mean, spread, covariance / np.outer(spread, spread)


def _out_of_sample(
    rows: Floats, n_components: int, scale: bool, tolerance: Floats | float
) -> tuple[Floats, Floats]:
    """Return each row's T² and Q in a model that saw neither it nor its neighbours in time."""
    blocks = np.array_split(np.arange(len(rows)), min(_BLOCKS, len(rows)))
    moments = [_moments(np.delete(rows, block, axis=0), scale, tolerance) for block in blocks]
    eigenvalues, axes = principal_axes(np.array([covariance for *_, covariance in moments]))
    t2, q = [], []
    for block, (mean, spread, _), values, vectors in zip(
        blocks, moments, eigenvalues, axes, strict=True
    ):
        kept = min(n_components, int((values > _NEGLIGIBLE_VARIANCE * values.sum()).sum()))
        squares = (((rows[block] - mean) / spread) @ vectors) ** 2
        t2.append((squares[:, :kept] / values[:kept]).sum(axis=1))
        q.append(squares[:, kept:].sum(axis=1))
    return np.concatenate(t2), np.concatenate(q)
