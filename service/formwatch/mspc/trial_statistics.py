"""Comparing the means of a trial's runs, when the process also wanders by itself.

A run's own scatter cannot show slow wander, so a t test would call most differences significant.
The means' covariance is therefore that of their scatter plus that of a model of wander, and the
comparisons are generalised least squares (Aitken 1935).
"""

from collections.abc import Sequence
from dataclasses import dataclass
from statistics import NormalDist

import numpy as np

from formwatch.mspc.pca import Floats

Period = tuple[float, float]

ALPHA = 0.05
_Z = NormalDist().inv_cdf(1 - ALPHA / 2)
# Three Ornstein-Uhlenbeck processes: each one's share of the variance, and its time constant.
_WANDER = ((1 / 9, 10.0), (4 / 9, 600.0), (4 / 9, 8 * 3600.0))
_POINTS = 24
_MIN_HISTORY_STEPS = 20


@dataclass(frozen=True, slots=True)
class Curve:
    """A parabola through the means of numeric settings."""

    coefficients: list[float]
    """The highest power first."""
    best: float | None
    """The setting with the lowest value, or null if the data do not show one."""
    low: float | None = None
    high: float | None = None
    """The 95% interval of `best`. Null if the best is at an end of the range that was tried."""


def wander_covariance(periods: Sequence[Period]) -> Floats:
    """Return the covariance of the periods' means, for wander with a variance of 1."""
    times_s = np.array([np.linspace(start, end, _POINTS) for start, end in periods])
    apart_s = np.abs(times_s[:, None, :, None] - times_s[None, :, None, :])
    return np.asarray(
        sum(share * np.exp(-apart_s / tau_s).mean(axis=(2, 3)) for share, tau_s in _WANDER)
    )


def observed_wander(means: Floats, step_s: float) -> float:
    """Estimate the relative size of wander from consecutive means. NaN is a gap."""
    changes = np.abs(np.diff(means)) / np.where(means[1:] == 0, np.nan, np.abs(means[1:]))
    changes = changes[np.isfinite(changes)]
    if len(changes) < _MIN_HISTORY_STEPS:
        return 0.0
    covariance = wander_covariance([(0, step_s), (step_s, 2 * step_s)])
    return float(1.4826 * np.median(changes) / np.sqrt(2 * (covariance[0, 0] - covariance[0, 1])))


def margins(covariance: Floats) -> Floats:
    """Return the half-width of each mean's 95% interval, relative to the mean of all."""
    n = len(covariance)
    centring = np.eye(n) - (1 / n if n > 1 else 0)
    return np.asarray(_Z * np.sqrt(np.diag(centring @ covariance @ centring)))


def not_worse_than_lowest(means: Floats, covariance: Floats) -> list[int]:
    """Return the lowest mean's place, and then those that cannot be told apart from it.

    Any of the n could have come lowest, so each one-sided test is made at α / n (Bonferroni).
    """
    best, *others = np.argsort(means).tolist()
    z = NormalDist().inv_cdf(1 - ALPHA / max(len(means), 2))
    errors = np.sqrt(np.diag(covariance) + covariance[best, best] - 2 * covariance[best])
    return [best, *(other for other in others if means[other] - means[best] <= z * errors[other])]


def fit_curve(settings: Floats, means: Floats, covariance: Floats) -> Curve | None:
    """Fit a parabola, if there are three different settings or more."""
    if len(set(settings.tolist())) < 3:
        return None
    centre, half = (settings.max() + settings.min()) / 2, np.ptp(settings) / 2
    design = np.vander((settings - centre) / half, 3)
    weighted = np.linalg.solve(covariance, design).T
    errors = np.linalg.inv(weighted @ design)
    fitted = errors @ weighted @ means
    if (freedom := len(means) - 3) > 0:  # A parabola that fits badly gives a less certain answer.
        residuals = means - design @ fitted
        errors *= max(residuals @ np.linalg.solve(covariance, residuals) / freedom, 1)
    polynomial = np.poly1d(fitted)(np.poly1d([1 / half, -centre / half]))
    coefficients, (square, slope, _) = polynomial.coeffs.tolist(), fitted
    z = NormalDist().inv_cdf(1 - ALPHA / 4)  # Two tests share α.
    if square > z * np.sqrt(errors[0, 0]) and abs(vertex := -slope / (2 * square)) < 1:
        gradient = np.array([-vertex / square, -1 / (2 * square), 0])  # The delta method.
        best, margin = centre + half * vertex, half * _Z * np.sqrt(gradient @ errors @ gradient)
        return Curve(coefficients, float(best), float(best - margin), float(best + margin))
    if abs(slope) > z * np.sqrt(errors[1, 1]):
        return Curve(coefficients, float(centre - half * np.sign(slope)))
    return Curve(coefficients, None)
