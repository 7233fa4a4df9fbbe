"""The chart's step from one window to the next, compiled so that months can be simulated.

Each variable is held against two things: its fast average against the reference, and its slow
average against a baseline of its own last minutes, which cancels most normal wander. The larger
rise, in standard deviations of what is normal, goes into T² and Q.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from formwatch.mspc.pca import Floats
from formwatch_drivers.jit import kernel, subroutine

FAST_S = 0.5
SLOW_S = 4.0
_BASELINE_S = 120.0
_FILLING_S = 0.75
_SETTLING_S = 5 * SLOW_S
_BETTER_BASELINE_S = 1200.0
_SURE = 4.0  # standard deviations

VARIABLE = np.dtype(
    [
        (name, np.float64)
        for name in (
            "quick_var",  # of one row
            "level_var",  # of wander, seen from the reference
            "step_var",  # of wander, seen from the baseline
            "fast",
            "slow",
            "baseline",
            "offset",  # the step that a standing alarm remembers
            "floor",  # the lower of the reference and the baseline, as that alarm was raised
        )
    ]
)
CLOCKS = np.dtype(
    [
        *((name, np.float64) for name in ("age_s", "fast_share", "slow_share")),
        *((name, np.float64) for name in ("unsettled_s", "jumping_s", "pending_s")),
        *((name, np.bool_) for name in ("alarm", "known")),
    ]
)
WINDOW = np.dtype(
    [("n_rows", float), ("duration_s", float), ("disturbed", bool), ("doubtful", bool)]
)
"""`disturbed`: the instrument has just changed. `doubtful`: it may be hiding a rise."""
RESULT = np.dtype([("t2", float), ("q", float), ("limit_share", float), ("verdict", np.int8)])
UNKNOWN = -1


class Rules(NamedTuple):
    """Changes are in the rows' own units."""

    t2_limit: float
    q_limit: float
    smallest_change: float
    smallest_step: float
    on_delay_s: float
    off_delay_s: float
    hysteresis: float


@kernel
def run_windows(
    changes: Floats,
    windows: NDArray[np.void],
    variables: NDArray[np.void],
    clocks: NDArray[np.void],
    loadings: Floats,
    variances: Floats,
    rules: Rules,
    rises: Floats,
    results: NDArray[np.void],
) -> None:
    """Fill `results`, and leave in `rises` what the last window put into T² and Q."""
    clock = clocks[0]
    for at in range(len(windows)):
        window, result = windows[at], results[at]
        _average(changes[at], window, variables, clock, rules)
        _move_baselines(window, variables, clock, rules)
        importance = _standardise(variables, clock, rules, rises)
        t2, q = _t2_and_q(rises, loadings, variances)
        excess = max(t2 / rules.t2_limit, q / rules.q_limit)
        # However unusual, a pattern reaches the limit only when it is large enough to matter.
        shrink = importance**2 / excess if excess > importance**2 else 1.0
        _decide(excess * shrink, window, variables, clock, rules, result)
        result["t2"], result["q"] = t2 * shrink, q * shrink
        if at == len(windows) - 1:
            for i in range(len(rises)):
                rises[i] *= math.sqrt(shrink)


@subroutine
def _average(
    changes: Floats, window: np.void, variables: NDArray[np.void], clock: np.void, rules: Rules
) -> None:
    """Update the exponential averages, which rise gradually but fall as soon as disproved."""
    duration_s, share = window["duration_s"], 1 / window["n_rows"]
    first = clock["age_s"] == 0
    clock["age_s"] += duration_s
    fast = max(duration_s / (duration_s + FAST_S), duration_s / clock["age_s"])
    slow = max(duration_s / (duration_s + SLOW_S), duration_s / clock["age_s"])
    # The share of one row's variance that is left in each average.
    clock["fast_share"] = (1 - fast) ** 2 * clock["fast_share"] + fast**2 * share
    clock["slow_share"] = (1 - slow) ** 2 * clock["slow_share"] + slow**2 * share
    for i in range(len(variables)):
        v, change = variables[i], changes[i]
        noise = _noise(v, share)
        v["fast"] += fast * (change - v["fast"])
        # A brief, large event must not pass for a small, lasting one.
        most = math.inf if first else _SURE * noise + rules.smallest_step
        v["slow"] += slow * min(change - v["slow"], most)
        if v["fast"] > change + _SURE * noise:
            v["fast"] = change + noise
        noise = _noise(v, clock["fast_share"])
        if v["slow"] > v["fast"] + _SURE * noise:
            v["slow"] = v["fast"] + noise


@subroutine
def _noise(v: np.void, share: float) -> float:
    """Give an average's scatter over seconds, when wander moves half as far as in minutes."""
    return math.sqrt(v["quick_var"] * share + v["step_var"] / 4)


@subroutine
def _move_baselines(
    window: np.void, variables: NDArray[np.void], clock: np.void, rules: Rules
) -> None:
    """Let the baselines follow wander, but not catch up with a step that has raised the alarm."""
    duration_s, half_step = window["duration_s"], rules.smallest_step / 2
    far_above = far_below = jumped = matters = False
    for v in variables:
        level_var, step_var = _variances(v, clock)
        slow, surprise = v["slow"], v["slow"] - v["baseline"] - v["offset"]
        far_above |= slow > 1.5 * rules.smallest_change and slow**2 > (2 * _SURE) ** 2 * level_var
        far_below |= slow < -rules.smallest_step and slow**2 > _SURE**2 * level_var
        jumped |= surprise**2 > _SURE**2 * step_var
        matters |= v["offset"] > rules.smallest_step and slow > 0
    # Far from the reference, a baseline says nothing about where the variable will return to.
    if far_above or far_below or window["disturbed"]:
        clock["unsettled_s"] = _SETTLING_S
    if jumped:
        clock["jumping_s"] = _SETTLING_S
    weight = duration_s / (duration_s + _BASELINE_S)
    for v in variables:
        step = v["slow"] - v["baseline"]
        if clock["unsettled_s"] > 0:
            if far_above or v["offset"] < half_step:
                v["baseline"], v["offset"], v["floor"] = max(v["slow"], -half_step), 0.0, 0.0
        elif not clock["alarm"]:
            # Nor should a spell better than the reference make the return look like a step.
            better = v["slow"] < 0 and step < -half_step
            v["baseline"] += step * (duration_s / _BETTER_BASELINE_S if better else weight)
        elif clock["jumping_s"] > 0:
            # Under an alarm, a sudden change is the fault's, and a slow one is wander.
            v["offset"] = step
        else:
            # Without a floor, a gradual recovery would be taken for wander, and never clear.
            followed = v["baseline"] + weight * (step - v["offset"])
            v["baseline"] = max(followed, v["floor"] - half_step)
            if not matters:
                v["offset"] -= weight * v["offset"]
    clock["unsettled_s"] -= duration_s
    clock["jumping_s"] -= duration_s


@subroutine
def _variances(v: np.void, clock: np.void) -> tuple[float, float]:
    """Quick noise counts twice: it is less correlated than the wander that shapes the model."""
    return (
        v["level_var"] + 2 * v["quick_var"] * clock["fast_share"],
        v["step_var"] + 2 * v["quick_var"] * clock["slow_share"],
    )


@subroutine
def _standardise(variables: NDArray[np.void], clock: np.void, rules: Rules, rises: Floats) -> float:
    """Fill `rises`, and give the largest as a multiple of the smallest that matters."""
    importance = 0.0
    for i in range(len(variables)):
        v = variables[i]
        level_var, step_var = _variances(v, clock)
        # A step that stays below the reference does not matter.
        level, step = v["fast"], v["slow"] - max(v["baseline"], -rules.smallest_step)
        rises[i] = max(level / math.sqrt(level_var), step / math.sqrt(step_var), 0.0)
        importance = max(importance, level / rules.smallest_change, step / rules.smallest_step)
    return importance


@subroutine
def _t2_and_q(rises: Floats, loadings: Floats, variances: Floats) -> tuple[float, float]:
    t2, q = 0.0, 0.0
    for rise in rises:
        q += rise**2
    for component in range(len(variances)):
        score = 0.0
        for i in range(len(rises)):
            score += rises[i] * loadings[i, component]
        t2 += score**2 / variances[component]
        q -= score**2
    return t2, max(q, 0.0)


@subroutine
def _decide(
    excess: float,
    window: np.void,
    variables: NDArray[np.void],
    clock: np.void,
    rules: Rules,
    result: np.void,
) -> None:
    """Apply the delays and the hysteresis to `excess`, the larger of T² and Q over its limit."""
    alarm = clock["alarm"]
    result["limit_share"] = 1 - rules.hysteresis if alarm else 1.0
    over = excess > result["limit_share"]
    hidden = alarm and not over and window["doubtful"]
    if hidden:  # The averages start afresh once the instrument can be believed.
        clock["known"], clock["pending_s"], clock["age_s"] = False, 0.0, 0.0
    elif over == alarm:
        clock["known"] = clock["known"] or clock["age_s"] >= _FILLING_S
        clock["pending_s"] = max(clock["pending_s"] - 2 * window["duration_s"], 0.0)
    else:
        clock["pending_s"] += window["duration_s"]
        if clock["pending_s"] >= (rules.off_delay_s if alarm else rules.on_delay_s) - 1e-6:
            clock["alarm"], clock["known"], clock["pending_s"] = over, True, 0.0
            clock["jumping_s"] = _SETTLING_S
            for v in variables:
                if not over:
                    v["baseline"] = min(v["baseline"], max(v["slow"], 0.0))
                v["offset"] = v["slow"] - v["baseline"] if over else 0.0
                v["floor"] = min(v["baseline"], 0.0)
    result["verdict"] = clock["alarm"] if clock["known"] else UNKNOWN
