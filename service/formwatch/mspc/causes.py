"""Rank the process variables that moved with a measured value, such as the formation index.

Process variables all wander, so their levels correlate by chance. The method therefore compares
changes, at several time scales and lags: wavelet cross-correlation with the Haar wavelet
(Whitcher, Guttorp and Percival 2000). Standard errors follow Bartlett (1935), and p-values are
Bonferroni-corrected for every variable, scale and lag that was tried. The significant variables
come first. Within each part, the order is that of the Bayes factors, multiplied over the scales.
Single large steps are compared apart, in `causes_steps`.
"""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import datetime

import numpy as np
from numpy.typing import ArrayLike

from formwatch.mspc.causes_correlation import MIN_PAIRS, Correlations, correlate
from formwatch.mspc.causes_series import EvenSeries, Floats, resample
from formwatch.mspc.causes_steps import Coincidence, coincidence, find_steps

_DEFAULT_MAX_LAG_S = 3600.0
_SCALE_RATIO = 4
_GROUP_CORRELATION = 0.7  # Two variables then share half of their variance.


@dataclass(frozen=True, slots=True)
class Cause:
    """How one variable moved with the target. This is evidence of a link, not proof of a cause."""

    name: str
    lag_s: float
    """How long after the variable the target moved."""
    strength: float
    """The correlation in standard errors (a z-score). Chance alone gives 2 to 4."""
    significant: bool
    """Whether chance is an unlikely explanation, given everything that was tried."""
    direction: int
    """1 if the target rose when the variable rose, -1 if it fell, 0 if they were not compared."""
    slope: float
    """The target's change for one unit of the variable."""
    change: float
    """How far the variable moved in the period, lowest to highest, in its own unit."""
    correlation: float
    """Of the changes, from -1 to 1."""
    scale_s: float
    """The time scale of the changes that agreed best."""
    p_value: float
    """Corrected for the number of variables, scales and lags."""
    group: tuple[str, ...]
    """The variables that moved together with this one, itself included, likeliest first."""
    samples: int
    """The rows in which both the variable and the target are known."""


def rank_causes(
    times_s: ArrayLike,
    target: ArrayLike,
    variables: Mapping[str, ArrayLike],
    *,
    segments: ArrayLike | None = None,
    max_lag_s: float | None = None,
    alpha: float = 0.05,
) -> list[Cause]:
    """Return one `Cause` for each variable, likeliest first. `pandas.DataFrame` takes the list.

    `variables` maps names to arrays as long as `times_s`, as a DataFrame does. Times may be
    uneven and in any order, and NaN is a missing value. `segments` labels each row, for example
    with its grade: the step from one segment to the next is left out. Lags are tried up to
    `max_lag_s`, by default a quarter of the period and at most an hour. `alpha` is the accepted
    chance of calling any variable significant when none is related to the target.

    A variable that is constant, or has too few values, has a `direction` and `strength` of 0.
    """
    if not 0 < alpha < 1:
        raise ValueError(f"alpha must be between 0 and 1, not {alpha}")
    if max_lag_s is not None and not 0 <= max_lag_s < math.inf:
        raise ValueError(f"max_lag_s must be 0 or more, not {max_lag_s}")
    if not hasattr(variables, "items"):
        raise TypeError("variables must map names to arrays, as a dict or a DataFrame does")
    times = _seconds(times_s)
    columns = [(str(name), values) for name, values in variables.items()]
    names = [name for name, _ in columns]
    series = [_column(name, values, len(times)) for name, values in [("target", target), *columns]]
    labels = np.zeros(len(times)) if segments is None else np.asarray(segments).astype(str)
    if labels.shape != times.shape:
        raise ValueError(f"segments has {labels.size} labels for {len(times)} times")
    if not np.all(np.diff(times) >= 0):
        order = np.argsort(times, kind="stable")
        times, labels, series = times[order], labels[order], [each[order] for each in series]
    target_known = np.isfinite(series[0])
    if (count := len(np.unique(times[target_known]))) < MIN_PAIRS + 2:
        raise ValueError(
            f"the target is known at {count} times, and at least {MIN_PAIRS + 2} are needed: "
            "choose a longer period"
        )
    if not names:
        return []

    if max_lag_s is None:
        max_lag_s = min((times[-1] - times[0]) / 4, _DEFAULT_MAX_LAG_S)
    even = resample(times, series, labels[1:] != labels[:-1], max_lag_s)
    max_lag = min(round(max_lag_s / even.step_s), even.steps // 2)
    widths = [1]
    while even.steps >= 2 * MIN_PAIRS * _SCALE_RATIO * widths[-1]:
        widths.append(_SCALE_RATIO * widths[-1])
    changes = {width: even.changes(width) for width in widths}
    scales = [correlate(changes[width], even.deviations, width, max_lag) for width in widths]
    stepped = _coincident_steps(even, changes, max_lag, alpha)

    z = np.array([scale.z for scale in scales])
    best, strengths = z.argmax(axis=0), z.max(axis=0)
    # Lags that differ by less than half a scale's width test nearly the same thing.
    tests = np.count_nonzero(strengths) * sum(1 + max_lag // max(w // 2, 1) for w in widths)
    p_values = [
        min(max(int(tests), 1) * math.erfc(scales[index].robust_z[row] / math.sqrt(2)), 1.0)
        for row, index in enumerate(best)
    ]
    evidence = np.where(strengths > 0, sum(scale.log_bayes_factor for scale in scales), -np.inf)
    stepped = {row: step for row, step in stepped.items() if p_values[row] >= alpha}
    for row, step in stepped.items():
        p_values[row] = step.p_value
    ranking = sorted(range(len(names)), key=lambda row: (p_values[row] >= alpha, -evidence[row]))
    groups = _group(ranking, [scales[index] for index in best], stepped)

    def describe(row: int) -> Cause:
        scale, step = scales[best[row]], stepped.get(row)
        return Cause(
            name=names[row],
            lag_s=float((step.lag_steps if step else scale.lag_steps[row]) * even.step_s),
            strength=float(strengths[row]),
            significant=p_values[row] < alpha,
            direction=int(np.sign(step.slope if step else scale.correlation[row])),
            slope=step.slope if step else float(scale.slope[row]),
            change=float(even.ranges[row + 1]),
            correlation=float(scale.correlation[row]),
            scale_s=widths[best[row]] * even.step_s,
            p_value=p_values[row],
            group=tuple(names[member] for member in groups[row]),
            samples=int(np.count_nonzero(target_known & np.isfinite(series[row + 1]))),
        )

    return [describe(row) for row in ranking]


def _coincident_steps(
    even: EvenSeries, changes: dict[int, Floats], max_lag: int, alpha: float
) -> dict[int, Coincidence]:
    """Return the variables whose large steps came just before the target's, by row."""
    target = find_steps(changes, 0, even.ranges[0])
    rows = range(1, len(even.ranges)) if target else ()
    steps = [find_steps(changes, row, even.ranges[row]) for row in rows]
    # Variables that step at one moment had only one chance of coinciding.
    moments = len({step.place for each in steps for step in each})
    found = (coincidence(target, each, moments, max_lag, even.steps) for each in steps)
    return {row: each for row, each in enumerate(found) if each and each.p_value < alpha}


def _group(
    ranking: list[int], best_scales: list[Correlations], stepped: dict[int, Coincidence]
) -> dict[int, list[int]]:
    """Leader clustering: each variable joins the likeliest one whose changes or step it shares."""
    leaders: list[int] = []
    groups: dict[int, list[int]] = {}
    for row in ranking:
        for leader in leaders:
            same_step = (
                row in stepped
                and leader in stepped
                and abs(stepped[row].place - stepped[leader].place) <= 1
            )
            if same_step or abs(best_scales[leader].mutual[leader, row]) >= _GROUP_CORRELATION:
                groups[row] = groups[leader]
                break
        else:
            leaders.append(row)
            groups[row] = []
        groups[row].append(row)
    return groups


def _seconds(times_s: ArrayLike) -> Floats:
    times = np.asarray(times_s)
    if times.dtype == object and all(isinstance(time, datetime) for time in times.flat):
        times = np.array([time.timestamp() for time in times.flat])
    if times.dtype.kind in "mM" and times.size:  # As numbers, these would be nanoseconds.
        times = (times - times.flat[0]) / np.timedelta64(1, "s")
    seconds = _column("times_s", times, times.size)
    if not np.isfinite(seconds).all():
        raise ValueError("times_s has a missing or infinite time")
    return seconds


def _column(name: str, values: ArrayLike, length: int) -> Floats:
    try:
        column = np.asarray(values, np.float64)
    except (TypeError, ValueError) as error:
        raise ValueError(f"{name} must hold numbers: {error}") from error
    if column.shape != (length,):
        raise ValueError(f"{name} must have one value for each of {length} times: {column.shape}")
    return column
