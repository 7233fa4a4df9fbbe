"""The result of a trial on one camera, from the stored readings of its runs."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from sqlite3 import Connection

import numpy as np

from formwatch.errors import ConflictError, NotFoundError, UsageError
from formwatch.mspc import trial_statistics as statistics
from formwatch.mspc.pca import Floats
from formwatch.mspc.trial_statistics import Curve, Period
from formwatch.storage.comparison import QUANTITIES, batch_means
from formwatch.storage.process import process_trend
from formwatch.storage.trends import trend
from formwatch.storage.trial_runs import TrialRun, list_runs

_INDEX = "formation_index"
_HISTORY_STEPS = 200


@dataclass(frozen=True, slots=True)
class Estimate:
    """A mean, with its 95% interval relative to the mean of all settings."""

    mean: float
    low: float
    high: float


@dataclass(frozen=True, slots=True)
class SettingResult:
    label: str
    value: float | None
    runs: list[TrialRun]
    process: dict[str, float | None]
    """The mean of each process variable."""
    estimates: dict[str, Estimate] = field(default_factory=dict)


@dataclass(frozen=True, slots=True)
class TrialResult:
    trial: str
    settings: list[SettingResult]
    winner: str | None
    """The setting whose formation index is lower than every other's, beyond chance."""
    conclusion: str
    curve: Curve | None
    wander_percent: float
    """The allowance for the index's own wander."""
    warnings: list[str]


def trial_result(
    db: Connection, trial: str, camera: str, wander: float, variables: Sequence[str], now_s: float
) -> TrialResult:
    """`wander` is the least relative wander to allow for. The machine's history may show more."""
    runs, periods, batches, warnings = _measured_runs(db, trial, camera, now_s)
    labels = list(dict.fromkeys(run.label for run in runs))
    # Row i averages the runs of setting i.
    pooling = np.array([[run.label == label for run in runs] for label in labels], float)
    pooling /= pooling.sum(axis=1, keepdims=True)
    settings = []
    for label in labels:
        own = [at for at, run in enumerate(runs) if run.label == label]
        process = _process_means(db, [periods[at] for at in own], variables)
        settings.append(SettingResult(label, runs[own[0]].value, [runs[at] for at in own], process))

    slow, compared = statistics.wander_covariance(periods), {}
    for column, name in enumerate(QUANTITIES):
        table = batches[:, :, column]
        if np.isnan(table).all(axis=1).any():
            continue
        allowed = max(wander, _earlier_wander(db, camera, name, periods))
        scatter = np.nanvar(table, axis=1) / np.maximum(np.isfinite(table).sum(axis=1) - 1, 1)
        covariance = slow * (allowed * np.nanmean(table)) ** 2 + np.diag(scatter + 1e-12)
        means, covariance = pooling @ np.nanmean(table, axis=1), pooling @ covariance @ pooling.T
        compared[name] = means, covariance, allowed
        for setting, mean, margin in zip(
            settings, means, statistics.margins(covariance), strict=True
        ):
            setting.estimates[name] = Estimate(
                float(mean), float(mean - margin), float(mean + margin)
            )
    if _INDEX not in compared:
        raise ConflictError("the formation index was not measured: the camera needs pixel_size_mm")

    means, covariance, allowed = compared[_INDEX]
    tied = [labels[at] for at in statistics.not_worse_than_lowest(means, covariance)]
    values = np.array([setting.value for setting in settings], float)
    curve = statistics.fit_curve(values, means, covariance) if np.isfinite(values).all() else None
    winner = tied[0] if len(tied) == 1 < len(labels) else None
    warnings += _grade_warning(db, camera, periods)
    return TrialResult(
        trial, settings, winner, _conclusion(labels, tied), curve, 100 * allowed, warnings
    )


def _measured_runs(
    db: Connection, trial: str, camera: str, now_s: float
) -> tuple[list[TrialRun], list[Period], Floats, list[str]]:
    """Return the usable runs, their periods and batch means, and why others are left out."""
    runs, periods, batches, left_out = [], [], [], []
    for run in list_runs(db, trial):
        period = run.start.timestamp() + run.settling_s, run.end.timestamp() if run.end else now_s
        try:
            batches.append(batch_means(db, camera, period, f"{run.label!r}, after settling,"))
        except UsageError as error:
            left_out.append(f"Left out: {error}.")
            continue
        runs.append(run)
        periods.append(period)
    if not runs:
        raise (
            ConflictError(left_out[0])
            if left_out
            else NotFoundError(f"there is no trial {trial!r}")
        )
    return runs, periods, np.array(batches), left_out


def _earlier_wander(db: Connection, camera: str, name: str, periods: list[Period]) -> float:
    """Estimate the wander from the history before the trial, in steps as long as its runs."""
    run_s = max(float(np.median([end - start for start, end in periods])), 15)
    start_s = periods[0][0] - _HISTORY_STEPS * run_s
    points = list(trend(db, camera, start_s, periods[0][0], _HISTORY_STEPS, [name]))
    means = np.array([point[name] for point in points], float)
    return statistics.observed_wander(means, points[0]["step_s"]) if points else 0.0


def _process_means(
    db: Connection, periods: list[Period], names: Sequence[str]
) -> dict[str, float | None]:
    points = [point for period in periods for point in process_trend(db, *period, 200, names)]
    known = {name: [point[name] for point in points if point[name] is not None] for name in names}
    return {name: float(np.mean(values)) if values else None for name, values in known.items()}


def _grade_warning(db: Connection, camera: str, periods: list[Period]) -> list[str]:
    points = (point for period in periods for point in trend(db, camera, *period, 200, ["grade"]))
    grades = sorted({point["grade"] for point in points} - {None})
    changed = (
        f"The grade changed during the trial ({', '.join(grades)}). Grades are not comparable."
    )
    return [changed] if len(grades) > 1 else []


def _conclusion(labels: list[str], tied: list[str]) -> str:
    if len(labels) == 1:
        return "Only one setting has been measured, so there is nothing to compare."
    if len(tied) == 1:
        return f"{tied[0]} won: its formation index is lower than that of every other setting."
    if len(tied) == len(labels):
        return "The settings cannot be told apart: the differences are within normal wander."
    worse = ", ".join(label for label in labels if label not in tied)
    return f"These cannot be told apart: {', '.join(tied)}. Worse than {tied[0]}: {worse}."
