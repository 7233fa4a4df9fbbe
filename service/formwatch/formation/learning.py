"""Learning a model from samples of normal operation."""

from collections.abc import Mapping

import numpy as np
from numpy.typing import ArrayLike, NDArray

from formwatch.errors import ModelError
from formwatch.formation.classes import UNKNOWN_CLASS
from formwatch.formation.feature_spec import FeatureSpec, Method
from formwatch.formation.model import MAX_CLASSES, MAX_EXAMPLES, MAX_SAMPLES, FormationModel
from formwatch.formation.sample import columns_of, pad_samples
from formwatch.formation.screening import find_outliers, refuse_drift, refuse_two_states
from formwatch.formation.settings import ChartSettings
from formwatch.mspc.fitting import MIN_ROWS, fit_pca
from formwatch.mspc.pca import Floats, Pca
from formwatch.texture.indices import DEFAULT_WIRE_LEVELS

# Single frames are judged on other days than the reference, and by an ageing lamp, whose shot
# noise shows in the wire-mark levels. These are standard deviations of log bands.
_FORMATION_TOLERANCE = 0.015
_WIRE_MARK_TOLERANCE = 0.04
_WANDER_DEVIATIONS = 7
_MIN_DRIFT = 0.1
# Finer than any frame's noise, and it halves the file.
_DECIMALS = 6


def learn_model(
    samples: ArrayLike,
    times_s: ArrayLike,
    spec: FeatureSpec,
    *,
    grade: str,
    source: str,
    settings: ChartSettings | None = None,
    examples: Mapping[str, Floats] | None = None,
    n_components: int | None = None,
    alpha: float = 0.01,
) -> FormationModel:
    """Learn from valid frames' samples, oldest first. `examples` are samples by formation class.

    Outliers are left out. A reference that drifts beyond the normal wander in `settings`, or mixes
    two states, is refused.
    """
    rows, times = pad_samples(spec, samples).round(_DECIMALS), np.asarray(times_s, float)
    columns = columns_of(spec)
    if len(rows) < MIN_ROWS:
        raise ModelError(f"a reference needs at least {MIN_ROWS} valid frames, not {len(rows)}")
    if times.ndim != 1 or rows.shape != (len(times), columns.width):
        raise ModelError("the reference's samples were not all measured in the same way")
    if not (np.isfinite(rows).all() and np.isfinite(times).all()):
        raise ModelError("the reference's samples are damaged")

    wander = (settings or ChartSettings()).wander_percent / 100
    smallest = max(_MIN_DRIFT, _WANDER_DEVIATIONS * wander)
    first, repeats = _without_duplicates(rows[:, columns.bands])
    refuse_two_states(rows[first, columns.formation], smallest)
    odd = find_outliers(rows[first, columns.bands])
    refuse_drift(rows[first[~odd], columns.formation], smallest)

    outliers = odd[repeats]
    kept = _thinned(np.flatnonzero(~outliers), MAX_SAMPLES)
    features = rows[_thinned(first[~odd], MAX_SAMPLES), columns.features]
    return FormationModel(
        spec,
        grade,
        source,
        rows[kept],
        times[kept],
        fit_features(features, spec.method, n_components, alpha, spec.wire_levels),
        tuple(np.flatnonzero(outliers).tolist()),
        _kept_examples(examples or {}),
    )


def fit_features(
    features: Floats,
    method: Method,
    n_components: int | None = None,
    alpha: float = 0.01,
    wire_levels: int = DEFAULT_WIRE_LEVELS,
) -> Pca:
    """Fit a method's limits for single frames to the `features` columns of samples."""
    try:
        if method == "paper":
            return fit_pca(features, n_components or 2, alpha, scale=False, limits="paper")
        tolerance = np.full(features.shape[1], _FORMATION_TOLERANCE)
        tolerance[:-1][: 3 * wire_levels] = _WIRE_MARK_TOLERANCE
        return fit_pca(features, n_components, alpha, tolerance=tolerance)
    except ValueError as error:
        raise ModelError(f"cannot learn from this reference: {error}") from error


def _without_duplicates(bands: Floats) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
    """Remove duplicate frames. Return the kept rows, and each row's index among them.

    The repeats of a replayed loop would otherwise count as independent evidence.
    """
    _, first, repeats = np.unique(bands, axis=0, return_index=True, return_inverse=True)
    if len(first) < MIN_ROWS:
        raise ModelError(
            f"the reference's frames are identical: it needs at least {MIN_ROWS} different "
            f"ones, and has {len(first)}"
        )
    return np.sort(first), first.argsort().argsort()[repeats]


def _thinned(rows: NDArray[np.intp], limit: int) -> NDArray[np.intp]:
    return rows[np.linspace(0, len(rows) - 1, min(len(rows), limit)).round().astype(np.intp)]


def _kept_examples(examples: Mapping[str, Floats]) -> dict[str, Floats]:
    if len(examples) > MAX_CLASSES:
        raise ModelError(f"{len(examples)} formation classes are too many; at most {MAX_CLASSES}")
    if UNKNOWN_CLASS in examples:
        raise ModelError(f"{UNKNOWN_CLASS!r} stands for none of the classes; rename that class")
    return {
        name: rows[_thinned(np.arange(len(rows)), MAX_EXAMPLES)].round(_DECIMALS)
        for name, rows in examples.items()
    }
