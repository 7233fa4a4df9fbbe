"""Control limits for T² and Q. Equations are Reis and Bauer's (2009)."""

import math
from statistics import NormalDist

from formwatch.mspc.pca import Floats

# Below this, the power transformation behind equation 5 no longer makes Q normal.
_MIN_H0 = 0.01


def t2_limit_as_published(n_components: int, n_rows: int, alpha: float) -> float:
    """Return equation 4, which is too low for rows that the model has not seen."""
    a, n = n_components, n_rows
    return a * (n - 1) / (n - a) * _f_quantile(a, n - a, alpha)


def alpha_as_published(n_components: int, n_rows: int, t2_limit: float) -> float:
    """Return the false alarm rate for which equation 4 gives this limit."""
    from scipy.special import fdtrc

    a, n = n_components, n_rows
    return min(max(float(fdtrc(a, n - a, t2_limit * (n - a) / (a * (n - 1)))), 1e-12), 0.49)


def t2_limit_for_new_rows(n_components: int, n_rows: int, alpha: float) -> float:
    """Return a(n²−1)/(n(n−a))·F, which also allows for the error of the mean."""
    return t2_limit_as_published(n_components, n_rows, alpha) * (n_rows + 1) / n_rows


def squares_limit(variances: Floats, alpha: float) -> float:
    """Return the limit of Q by equation 5 (Jackson and Mudholkar), from the residual eigenvalues.

    If one eigenvalue is far larger than many others, h0 falls to zero and the equation fails.
    Pearson's three-moment χ² approximation is used then.
    """
    size = variances.max()
    theta1, theta2, theta3 = (float(((variances / size) ** power).sum()) for power in (1, 2, 3))
    h0 = 1 - 2 * theta1 * theta3 / (3 * theta2**2)
    normal = -NormalDist().inv_cdf(alpha)
    if h0 < _MIN_H0:
        freedom = theta2**3 / theta3**2
        # Wilson and Hilferty's quantile.
        chi2 = freedom * (1 - 2 / (9 * freedom) + normal * math.sqrt(2 / (9 * freedom))) ** 3
        return float(size * (theta1 + (chi2 - freedom) * theta3 / theta2))
    base = normal * math.sqrt(2 * theta2) * h0 / theta1 + 1 + theta2 * h0 * (h0 - 1) / theta1**2
    return float(size * theta1 * base ** (1 / h0))


def observed_limit(values: Floats, alpha: float) -> float:
    """Return a statistic's limit from observed values, by Box's scaled χ² of the same moments.

    An F distribution in place of the χ² allows for the mean being only an estimate.
    """
    mean, variance = float(values.mean()), float(values.var(ddof=1))
    if variance <= 1e-9 * mean**2:
        return mean
    freedom = 2 * mean**2 / variance
    return mean * _f_quantile(freedom, freedom * len(values), alpha)


def _f_quantile(numerator: float, denominator: float, alpha: float) -> float:
    # SciPy is imported late, because it would double the start-up time of scoring.
    from scipy.special import fdtri

    return float(fdtri(numerator, denominator, 1 - alpha))
