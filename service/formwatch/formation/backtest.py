"""Replaying recorded signatures through the service's own chart and alarm delays."""

import zlib
from collections.abc import Callable
from dataclasses import dataclass, fields
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from formwatch.core import timers
from formwatch.core.geometry import WIRE_MARK_BELOW_MM
from formwatch.errors import UsageError
from formwatch.formation.chart import FormationChart
from formwatch.formation.feature_spec import spec_for_signature
from formwatch.formation.learning import learn_model
from formwatch.formation.model import FormationModel
from formwatch.formation.sample import MIN_DEVIATION, columns_of
from formwatch.formation.settings import ChartSettings
from formwatch.mspc.fitting import MIN_ROWS
from formwatch.mspc.pca import Floats
from formwatch.mspc.rise_kernel import WINDOW, Records
from formwatch_drivers.jit import kernel, subroutine

MAX_ROW_S = 5.0
# A clock's jitter must not turn a row of five seconds into a stop.
_STOP_S = 1.1 * MAX_ROW_S
# This many rows and their results stay in the processor's cache.
_CHUNK_ROWS = 4096


@dataclass(frozen=True, slots=True)
class BacktestAlarm:
    """A formation alarm that the service would have raised."""

    start_s: float
    end_s: float | None
    """None if the alarm still stands at the last row."""
    diagnosis: str
    """What was wrong, at its worst."""


def backtest(
    times_s: ArrayLike,
    signatures: ArrayLike,
    pixel_size_mm: float | None,
    learn_s: float = 60,
    *,
    alpha: float = 0.01,
    components: int | None = None,
    wire_mark_below_mm: float = WIRE_MARK_BELOW_MM,
    **settings: Any,
) -> list[BacktestAlarm]:
    """Return the formation alarms that these signatures would have raised.

    A row of `signatures` is the mean of `measure(...).signature` over up to five seconds. A longer
    gap in `times_s` is a stop, and so is a row with NaN. The first `learn_s` seconds are the
    reference. `settings` are the keys of `[cameras.NAME.chart]`.
    """
    times, table = _as_table(times_s, signatures)
    if (table < 0).any():
        raise UsageError("signatures are deviations and cannot be negative; do not take logarithms")
    if unknown := settings.keys() - (known := [field.name for field in fields(ChartSettings)]):
        raise UsageError(f"unknown setting {min(unknown)!r}; choose from {', '.join(known)}")
    try:
        chart_settings = ChartSettings(**settings)
        spec = spec_for_signature(table.shape[1], pixel_size_mm, wire_mark_below_mm)
    except ValueError as error:
        raise UsageError(str(error)) from error

    bands = np.maximum(table, MIN_DEVIATION)
    np.log(bands, out=bands)
    n_learnt = int(np.searchsorted(times, times[0] + learn_s)) if learn_s > 0 else 0
    valid = np.flatnonzero(np.isfinite(bands[:n_learnt]).all(axis=1))
    if len(valid) < MIN_ROWS:
        raise UsageError(
            f"the reference needs at least {MIN_ROWS} rows, and the first {learn_s:g} s have "
            f"{len(valid)}; raise learn_s"
        )
    if n_learnt == len(times):
        raise UsageError(f"no rows are left to judge after the reference of {learn_s:g} s")
    columns = columns_of(spec)
    samples = np.zeros((len(valid), columns.width))
    samples[:, columns.bands] = bands[valid]
    model = learn_model(
        samples,
        times[valid],
        spec,
        grade="backtest",
        source="replay",
        settings=chart_settings,
        n_components=components,
        alpha=alpha,
    )
    return backtest_model(model, chart_settings, times[n_learnt:], bands[n_learnt:], row_frames=1)


def backtest_model(
    model: FormationModel,
    settings: ChartSettings,
    times_s: ArrayLike,
    samples: ArrayLike,
    suppressed: ArrayLike | None = None,
    state: Any = None,
    row_frames: float | None = None,
) -> list[BacktestAlarm]:
    """Return the formation alarms that stored rows would have raised against `model`.

    A row of `samples` is a mean sample, or only its log bands. Rows that are `suppressed` or have
    NaN are not judged. `state` is a chart's saved state; without it the limits start wide.
    `row_frames` is the number of frames in a row; by default it is estimated from their noise.
    """
    times, rows = _as_table(times_s, samples)
    if rows.shape[1] < model.spec.n_bands:
        raise UsageError(f"the model has {model.spec.n_bands} bands, and the rows {rows.shape[1]}")
    judged = np.isfinite(rows[:, : model.spec.n_bands] @ np.ones(model.spec.n_bands))
    if suppressed is not None:
        judged &= ~np.asarray(suppressed, bool)
    if not judged.any():
        raise UsageError("there is nothing to judge: every row is suppressed or has no values")
    windows = _windows(times, judged)
    if not judged.all():
        times, rows = times[judged], rows[judged]
    chart = FormationChart(model, settings, state)
    windows["weight"] = row_frames or _estimate_row_frames(chart, model, rows)

    apply_delays = _compile_delays()
    rule = float(settings.on_delay_s), float(settings.off_delay_s), float(settings.hysteresis)
    alarms: list[BacktestAlarm] = []
    active, pending_s, worst = False, 0.0, 0.0
    for first in range(0, len(times), _CHUNK_ROWS):
        part = slice(first, first + _CHUNK_ROWS)
        rises = chart.compare(rows[part], windows[part])
        levels = chart.levels(rises)
        states = np.full(len(levels) + 2, False)
        was_active = active
        active, pending_s = apply_delays(levels, windows[part], active, pending_s, *rule, states)
        for start, end in np.flatnonzero(states[1:] != states[:-1]).reshape(-1, 2).tolist():
            if start or not was_active:
                alarms.append(BacktestAlarm(float(times[first + start]), None, ""))
                worst = 0.0
            peak, diagnosis = start + int(levels[start:end].argmax()), alarms[-1].diagnosis
            if levels[peak] > worst:
                worst = levels[peak]
                diagnosis = chart.describe(rises, peak)
            end_s = float(times[first + end]) if first + end < len(times) else None
            alarms[-1] = BacktestAlarm(alarms[-1].start_s, end_s, diagnosis)
    return alarms


def _as_table(times_s: ArrayLike, rows: ArrayLike) -> tuple[Floats, Floats]:
    if np.asarray(times_s).dtype.kind in "mM":
        raise UsageError("times_s must be numbers of seconds, not dates or durations")
    try:
        times, table = np.asarray(times_s, float), np.asarray(rows, float)
    except (TypeError, ValueError) as error:
        raise UsageError(f"the times and the rows must be tables of numbers: {error}") from error
    if times.ndim != 1 or table.ndim != 2 or len(times) != len(table) or not len(times):
        raise UsageError(
            f"expected a row for each time, but the shapes are {times.shape} and {table.shape}"
        )
    if not (np.isfinite(times).all() and (times[1:] > times[:-1]).all()):
        raise UsageError("times_s must be finite and must increase from row to row")
    return times, table


def _windows(times_s: Floats, judged: NDArray[np.bool_]) -> Records:
    """Describe each judged row as a window. The first after a stop has the usual duration."""
    intervals_s = np.diff(times_s, prepend=-np.inf)
    running = intervals_s <= _STOP_S
    if len(times_s) > 1 and not running.any():
        raise UsageError(f"the rows must be at most {MAX_ROW_S:g} s apart; times_s is in seconds")
    usual_s = np.median(intervals_s[running][:_CHUNK_ROWS]) if running.any() else 1.0
    # As in the service, a pause does not count towards an alarm's delay.
    durations_s = np.where(running & (intervals_s < 3 * usual_s), intervals_s, usual_s)[judged]
    windows = np.zeros(len(durations_s), WINDOW)
    windows["duration_s"], windows["n_rows"], windows["learn"] = durations_s, 1, True
    windows["gap_s"][1:] = np.diff(times_s[judged]) - durations_s[1:]
    windows["first"] = np.arange(len(windows)) % _CHUNK_ROWS
    return windows


def _estimate_row_frames(chart: FormationChart, model: FormationModel, rows: Floats) -> float:
    """Estimate how many frames a row is the mean of, from the band in which noise shows best."""
    band = int(chart.noise.row_sd.argmax())
    steps = np.abs(np.diff(rows[:_CHUNK_ROWS, columns_of(model.spec).formation][:, band]))
    # The median difference between two normal values is 0.954 of their standard deviation.
    row_sd = np.median(steps) / 0.954 if len(steps) >= MIN_ROWS else 0.0
    return max(float(chart.noise.row_sd[band] / row_sd) ** 2, 1.0) if row_sd else 1.0


@cache
def _compile_delays() -> Callable[..., tuple[bool, float]]:
    """Compile the alarm rules' own timer functions into a loop over many windows."""
    # Numba's cache ignores changes in other files, but its key includes a closure's values.
    timers_version = zlib.crc32(Path(timers.__file__).read_bytes())

    def apply_delays(
        levels: Floats,
        windows: Records,
        active: bool,
        pending_s: float,
        on_delay_s: float,
        off_delay_s: float,
        deadband: float,
        states: NDArray[np.bool_],
    ) -> tuple[bool, float]:
        _ = timers_version
        for at in range(len(levels)):
            over = _is_over_limit(levels[at], active, deadband)
            active, pending_s = _advance_delay(
                active, pending_s, over, windows[at]["duration_s"], on_delay_s, off_delay_s
            )
            states[at + 1] = active
        return active, pending_s

    return kernel(apply_delays)


_advance_delay, _is_over_limit = subroutine(timers.advance_delay), subroutine(timers.is_over_limit)
