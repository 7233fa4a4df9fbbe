"""Which process variables moved with a camera's value over a stored period."""

from collections.abc import Mapping
from dataclasses import dataclass
from datetime import UTC, datetime
from sqlite3 import Connection

import numpy as np

from formwatch.errors import ConflictError
from formwatch.mspc.causes import Cause, rank_causes
from formwatch.storage.process import process_series, recorded_part
from formwatch.storage.series import STORED, SUMMARY_STEPS_S
from formwatch.storage.trends import trend

# Up to six hours are compared second by second, and longer periods by their summaries.
_MAX_STEPS = 6 * 3600


@dataclass(frozen=True, slots=True)
class CauseRanking:
    value: str
    start: datetime
    end: datetime
    step_s: int
    findings: list[str]
    """A sentence for each group of variables that moved with the value, or one that none did."""
    causes: list[Cause]
    """Every variable, the likeliest first."""
    not_compared: list[str]
    """The variables that were constant, or were known too seldom."""


def rank_stored_causes(
    db: Connection, camera: str, value: str, period: tuple[float, float], units: Mapping[str, str]
) -> CauseRanking:
    """`units` gives the unit of each process variable."""
    start_s, end_s = recorded_part(db, period)
    for step_s in (1, *SUMMARY_STEPS_S):
        if end_s - start_s <= step_s * _MAX_STEPS or step_s == SUMMARY_STEPS_S[-1]:
            series = process_series(db, (start_s, end_s), step_s, units)
            if series.times_s.size:  # The summaries are kept for longer than the seconds.
                break
    else:
        raise ConflictError("no process variable was recorded in this period")
    points = trend(
        db, camera, start_s, end_s, int(np.ceil((end_s - start_s) / step_s)), [value, "grade"]
    )
    by_step = {point["time"].timestamp() // step_s: point for point in points}
    aligned = [by_step.get(step, {}) for step in (series.times_s // step_s).tolist()]
    target = np.array([point.get(value) for point in aligned], float)
    try:
        grades = [str(point.get("grade")) for point in aligned]
        times_s = np.round(series.times_s - series.times_s[0])  # Without the clock's jitter.
        causes = rank_causes(times_s, target, series.values, segments=grades)
    except ValueError as error:
        label = STORED[value].label
        raise ConflictError(
            f"cannot compare {label} with the process variables: {error}"
        ) from error
    findings = [
        _sentence(c, value, units) for c in causes if c.significant and c.group[0] == c.name
    ]
    compared = sum(cause.direction != 0 for cause in causes)
    nothing = f"None of the {compared} variables compared moved with it more than by chance."
    if not compared:
        nothing = "No variable could be compared: all were constant, or were known too seldom."
    start, end = (datetime.fromtimestamp(time_s, UTC) for time_s in period)
    not_compared = [cause.name for cause in causes if not cause.direction]
    return CauseRanking(value, start, end, step_s, findings or [nothing], causes, not_compared)


def _sentence(cause: Cause, value: str, units: Mapping[str, str]) -> str:
    signal = STORED[value]
    lag = f"{cause.lag_s / 60:.0f} min" if cause.lag_s >= 120 else f"{cause.lag_s:.0f} s"
    step = f"{cause.change:.3g} {units[cause.name]}".strip()
    effect = f"{abs(cause.slope) * cause.change:.2g} {signal.unit}".strip()
    sentence = (
        f"{signal.label} moved with {cause.name}: it {'rose' if cause.direction > 0 else 'fell'} "
        f"about {lag} after {cause.name} rose, by {effect} over its range of {step}."
    )
    if others := ", ".join(cause.group[1:]):
        sentence += f" These moved together with it, and cannot be told apart from it: {others}."
    return sentence
