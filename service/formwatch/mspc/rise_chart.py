"""A one-sided chart over time, whose limits follow the history of the process."""

from dataclasses import asdict
from typing import Any, NamedTuple

import numpy as np
from pydantic import BaseModel, ConfigDict, ValidationError

from formwatch.mspc.adaptive_limits import History, LimitRange
from formwatch.mspc.noise import RowNoise
from formwatch.mspc.pca import Floats
from formwatch.mspc.rise_kernel import (
    INTERMITTENT,
    LEVEL,
    N_COMPARISONS,
    PERIOD_S,
    STATE,
    VARIABLE,
    WINDOW,
    Records,
    compare_windows,
)

# A limit moves only by this share or more, so that a person can read every change.
_MIN_LIMIT_CHANGE = 0.1
# A new chart takes its baseline from the first seconds, because the reference may be old.
_FIRST_BASELINE_S = 4.0
# Bursts are named from this share of their limit, since they may raise the alarm sooner.
_NEAR_LIMIT = 0.7
_SAVED_FIELDS = ("slow", "held_step", "step_origin", "history_sum")


class Rises(NamedTuple):
    """The result of consecutive windows, a row for each."""

    sizes: Floats
    """For each comparison, the largest rise divided by its limit."""
    ratios: Floats
    """For each variable, the largest rise divided by its limit."""
    changes: Floats
    """For each comparison, the change in each variable."""

    def cause(self, window: int) -> tuple[int, Floats]:
        """Return the comparison that best describes a window, and its changes."""
        sizes = self.sizes[window]
        comparison = LEVEL if sizes[LEVEL] > 1 else int(sizes.argmax())
        # Bursts are over the level limit too, and the rhythm is what the operator cannot see.
        comparison = INTERMITTENT if sizes[INTERMITTENT] > _NEAR_LIMIT else comparison
        return comparison, self.changes[window, comparison]


class _SavedChart(BaseModel):
    model_config = ConfigDict(allow_inf_nan=False)

    history: History
    limits: tuple[float, float]
    history_s: float
    largest_fall: float
    variables: list[tuple[float, float, float, float]]


class RiseChart:
    """The state of `compare_windows`, and the hourly review of its limits."""

    def __init__(self, noise: RowNoise, level_range: LimitRange, step_range: LimitRange) -> None:
        self.history = History()
        self.variables = np.zeros(len(noise.row_sd), VARIABLE)
        for name, values in noise._asdict().items():
            self.variables[name] = values
        self._states = np.zeros(1, STATE)
        self.state = self._states[0]
        self.state["level_floor"], self.state["rebase_s"] = level_range.floor, _FIRST_BASELINE_S
        self._ranges = level_range, step_range
        self._set_limits(level_range.start, step_range.start)

    @property
    def limits(self) -> tuple[float, float]:
        """Return the level limit and the step limit."""
        return float(self.state["level_limit"]), float(self.state["step_limit"])

    def update(self, rows: Floats, windows: Records) -> Rises:
        """Compare windows of `rows`, which are changes from the reference."""
        n, k, m = len(windows), N_COMPARISONS, len(self.variables)
        rises = Rises(np.zeros((n, k)), np.zeros((n, m)), np.empty((n, k, m)))
        rows, done = np.ascontiguousarray(rows), 0
        while done < len(windows):
            rest = (part[done:] for part in rises)
            done += compare_windows(rows, windows[done:], self.variables, self._states, *rest)
            if self.state["history_s"] >= PERIOD_S:
                self._review_limits()
        return rises

    def save(self) -> dict[str, Any]:
        """Return what must outlast a restart, as JSON."""
        return {
            "history": asdict(self.history),
            "limits": list(self.limits),
            "history_s": float(self.state["history_s"]),
            "largest_fall": float(self.state["largest_fall"]),
            "variables": [list(each) for each in self.variables[list(_SAVED_FIELDS)].tolist()],
        }

    def restore(self, state: object) -> bool:
        """Continue from the result of `save`. Return False if it is damaged or of another chart."""
        try:
            saved = _SavedChart.model_validate(state)
        except ValidationError:
            return False
        n_variables = len(self.variables)
        if len(saved.variables) != n_variables or len(saved.history.peaks) not in (0, n_variables):
            return False
        self.history = saved.history
        self.state["history_s"], self.state["largest_fall"] = saved.history_s, saved.largest_fall
        self.variables[list(_SAVED_FIELDS)] = saved.variables
        self._set_limits(*saved.limits)
        return True

    def _review_limits(self) -> None:
        state, sums = self.state, self.variables["history_sum"]
        means = sums / state["history_s"]
        self.history.add_hour(means, float(state["largest_fall"]), bool(state["had_step"]))
        state["had_step"] = False
        sums[:] = state["history_s"] = state["largest_fall"] = 0.0
        self._set_limits(*self.limits)

    def _set_limits(self, *present: float) -> None:
        """Move to the limits that the history supports, unless the present ones are near them."""
        level_range, step_range = self._ranges
        wanted = self.history.level_limit(level_range), self.history.step_limit(step_range)
        names = "level_limit", "step_limit"
        for name, old, new, allowed in zip(names, present, wanted, self._ranges, strict=True):
            near = (
                abs(new - old) < _MIN_LIMIT_CHANGE * old and allowed.floor <= old <= allowed.widest
            )
            self.state[name] = old if near and new not in (allowed.floor, allowed.widest) else new


def prepare() -> None:
    """Compile or load the kernel, so that the first window need not wait for it."""
    allowed = LimitRange(1.0, 1.0, 1.0)
    window = np.ones(1, WINDOW)
    RiseChart(RowNoise(*np.ones((3, 1))), allowed, allowed).update(np.zeros((2, 1)), window)
