"""Running the formation chart again over stored history."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from sqlite3 import Connection

import numpy as np

from formwatch.errors import ConflictError
from formwatch.formation.backtest import backtest_model
from formwatch.formation.model import FormationModel
from formwatch.formation.settings import ChartSettings
from formwatch.storage.readings import SAMPLE_TYPE, stored_specs


@dataclass(frozen=True, slots=True)
class PastAlarm:
    start: datetime
    end: datetime | None
    """Null if it still stands at the end of the period."""
    diagnosis: str


@dataclass(frozen=True, slots=True)
class BacktestResult:
    settings: ChartSettings
    alarms: list[PastAlarm]
    judged_s: int
    """The seconds that were judged."""
    left_out_s: int
    """Stored seconds of other grades, with no valid paper, or measured unlike the reference."""


def backtest_history(
    db: Connection,
    camera: str,
    period: tuple[float, float],
    grades: Sequence[str],
    model: FormationModel,
    settings: ChartSettings,
) -> BacktestResult:
    """Judge the stored seconds of these grades. The limits start wide, as after learning."""
    specs = [key for key, spec in stored_specs(db).items() if not model.spec.mismatch(spec)]
    size = model.spec.n_bands * np.dtype(SAMPLE_TYPE).itemsize
    within = "FROM readings WHERE camera = ? AND time >= ? AND time < ?"
    # Format 1 stored one frame's sample a second, and no mean.
    query = f"""SELECT time, substr(coalesce(mean_sample, sample), 1, {size}) {within}
        AND grade IN ({", ".join("?" * len(grades))}) AND spec IN ({", ".join(map(str, specs))})
        GROUP BY time ORDER BY time"""
    times_s, bands = [], bytearray()
    for time_s, blob in db.execute(query, [camera, *period, *grades]):
        times_s.append(time_s)
        bands += blob
    if not times_s:
        raise ConflictError(f"the period has no valid readings for the reference of {grades[0]!r}")
    rows = np.frombuffer(bands, SAMPLE_TYPE).reshape(len(times_s), -1)
    alarms = [
        PastAlarm(_utc(each.start_s), _utc(each.end_s) if each.end_s else None, each.diagnosis)
        for each in backtest_model(model, settings, times_s, rows)
    ]
    (stored,) = db.execute(f"SELECT count(*) {within}", [camera, *period]).fetchone()
    return BacktestResult(settings, alarms, len(times_s), stored - len(times_s))


def _utc(unix_s: float) -> datetime:
    return datetime.fromtimestamp(unix_s, UTC)
