"""Cross-correlation of changes at one time scale, with a standard error that allows for wander."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from formwatch.mspc.causes_series import Floats

Spectra = NDArray[np.complex128]

MIN_PAIRS = 12
"""With fewer independent changes than this in common, a variable is not compared."""
_PRIOR_EFFECT = 0.6  # The expected size of a link, in standard deviations of both series' levels.
_LINEAR_UP_TO = 0.4  # Of the mean absolute change; larger changes count by their logarithm.


@dataclass(frozen=True, slots=True)
class Correlations:
    """Each variable's result at its best lag. All are 0 for one that could not be compared."""

    z: Floats
    """The absolute correlation divided by its standard error."""
    robust_z: Floats
    """The same, allowing for both series being restless at the same times. Never above `z`."""
    log_bayes_factor: Floats
    """The evidence for a link large enough to matter, against none, averaged over the lags."""
    lag_steps: Floats
    correlation: Floats
    slope: Floats
    mutual: Floats
    """The correlations of the variables with each other, at no lag."""


def correlate(changes: Floats, deviations: Floats, width: int, max_lag: int) -> Correlations:
    """Correlate the first row with each other row, delayed by 0 to `max_lag` steps."""
    from scipy import fft
    from scipy.special import logsumexp

    length = changes.shape[1]
    reach = min(4 * width + 8, length // 4)
    max_lag = min(max_lag, length // 2)
    size = fft.next_fast_len(length + max(max_lag, reach), real=True)
    known = np.isfinite(changes)
    changes = _centred(changes, known)
    scores = _centred(_compressed(changes, known), known)

    def lagged_sums(of_target: Spectra, of_variables: Spectra) -> Floats:
        spectrum = of_target[0] * of_variables[1:].conj()
        return np.asarray(fft.irfft(spectrum, size)[:, : max_lag + 1])

    x = scores[1:]
    ones, values, squares = (fft.rfft(rows, size) for rows in (known * 1.0, scores, scores**2))
    pairs = lagged_sums(ones, ones)
    products = lagged_sums(values, values)
    energies = lagged_sums(squares, ones) * lagged_sums(ones, squares)
    usable = (pairs > MIN_PAIRS * width) & (energies > 1e-3)
    energies = np.where(usable, energies, np.inf)

    pairs = np.maximum(pairs, 1)

    # Bartlett's formula: neighbouring changes are alike, so they count for less.
    auto = fft.irfft(np.abs(values) ** 2, size)[:, :reach]
    auto = _ratio(auto, auto[:, :1])
    inflation = np.maximum(2 * auto[1:] @ auto[0] - 1, 1)[:, None]
    variance = energies / pairs
    z = np.abs(products) / np.sqrt(inflation * variance)
    # The products' own scatter is larger than that where an upset shakes both series.
    variance = np.maximum(variance, lagged_sums(squares, squares) - products**2 / pairs)
    robust_z = np.abs(products) / np.sqrt(inflation * variance)

    # Wakefield's (2009) approximate Bayes factor. A noisy variable with a slight link reaches the
    # same z as a smooth one that explains much of the target, and this tells the two apart.
    roughness = _ratio(np.abs(changes).sum(axis=1), known.sum(axis=1) * deviations)
    expected_z2 = (_PRIOR_EFFECT * _ratio(roughness[1:, None], roughness[:1])) ** 2
    expected_z2 = expected_z2 * usable * pairs / inflation
    log_factors = (z * z * expected_z2 / (1 + expected_z2) - np.log1p(expected_z2)) / 2
    evidence = logsumexp(log_factors, axis=1) - np.log(max_lag + 1)

    lags = z.argmax(axis=1)
    best = np.arange(len(x)), lags
    slope = np.zeros(len(x))
    for row in np.flatnonzero(z[best]):
        lag = lags[row]  # The compressed changes weight the real ones, which keeps the units.
        weights = x[row, : length - lag] * known[0, lag:]
        if moved := weights @ changes[row + 1, : length - lag]:
            slope[row] = weights @ changes[0, lag:] / moved
    unit = _ratio(x, np.linalg.norm(x, axis=1, keepdims=True))
    correlation = np.clip(products[best] / np.sqrt(energies[best]), -1, 1)
    return Correlations(
        z[best], robust_z[best], evidence, lags * 1.0, correlation, slope, unit @ unit.T
    )


def _centred(values: Floats, known: NDArray[np.bool_]) -> Floats:
    """Subtract each row's mean, and put 0 in the gaps. A steady drift then counts for nothing."""
    values = np.where(known, values, 0)
    mean = _ratio(values.sum(axis=1, keepdims=True), known.sum(axis=1, keepdims=True))
    centred = (values - mean) * known
    return np.where(np.abs(centred) > 1e-6 * np.abs(mean), centred, 0)


def _compressed(changes: Floats, known: NDArray[np.bool_]) -> Floats:
    """Shrink large changes, so that one upset which moves every variable does not decide."""
    usual = _ratio(np.abs(changes).sum(axis=1, keepdims=True), known.sum(axis=1, keepdims=True))
    return np.arcsinh(_ratio(changes, _LINEAR_UP_TO * usual))


def _ratio(numerator: Floats, denominator: Floats) -> Floats:
    return numerator / np.where(denominator > 0, denominator, np.inf)
