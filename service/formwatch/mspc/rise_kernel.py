"""The compiled part of the chart: how far each variable has risen, as a share of its limit.

Four one-sided comparisons run side by side (Montgomery, *Introduction to Statistical Quality
Control*, describes the Shewhart, EWMA and CUSUM charts):

- the window's mean against the reference (Shewhart), for a large and sudden change;
- an EWMA against the reference, for a slow drift;
- that EWMA against a moving baseline, for a small step;
- a Bernoulli CUSUM of poor frames, for a fault that comes and goes.

All values are changes from the reference. Each constant's reason has a test in test_chart.py.
"""

import math

import numpy as np
from numpy.typing import NDArray

from formwatch.mspc.pca import Floats
from formwatch_drivers.jit import kernel, subroutine

LIMIT_SIGMAS = 6.0
"""A limit is at least this many standard deviations of noise: a month has millions of windows."""
PERIOD_S = 3600.0
"""The kernel returns after this much history, so that the limits can be reviewed."""

_EWMA_S = 4.0
_BASELINE_S = 120.0
# A fall is remembered for longer, so that the return from better paper is not a step.
_FALL_MEMORY_S = 3600.0
# A change of this share of the step limit is too quick to be wander: the baseline ignores it.
_JUMP = 0.7
# The EWMA needs five time constants to complete a jump.
_SETTLING_S = 5 * _EWMA_S
# Unseen for about this long, the paper may have wandered as far as from the reference.
_STALE_S = 3600.0
# The CUSUM's reference value lies between a droplet (0.4 s in 3 s) and 20% of poor paper.
_TOLERATED_SHARE = 0.17
_CUSUM_LIMIT_S = 0.25
# Poor paper for longer than this is a lasting fault, and not a burst.
_MAX_BURST_S = 8.0
_MAX_CUSUM_S = 3.0
_SHARE_S = 20.0

LEVEL, DRIFT, STEP, INTERMITTENT = range(4)


def _record(floats: str, **others: type) -> np.dtype[np.void]:
    return np.dtype([*((name, float) for name in floats.split()), *others.items()], align=True)


VARIABLE = _record(
    "frame_sd "  # the noise of one frame
    "long_run_sd "  # the noise of a mean of n frames, times the root of n
    "poor_above "  # the limit for a single frame
    "good_sum poor_sum "  # over the present window
    "ewma baseline "
    "held_step "  # the part of `ewma - baseline` that the baseline does not follow
    "step_origin "  # the baseline before the held step
    "burst "  # the mean of the latest poor frames
    "history_sum"  # of the EWMA over time, in the present period
)
STATE = _record(
    "level_limit step_limit min_level_limit "
    "ewma_frames ewma_variance "  # the variance is a share of the long-run variance
    "staleness "  # of the baseline, from 0 to 1
    "jump_s rebase_s "  # count down
    "cusum_s cusum_at_burst_s burst_s quiet_s max_quiet_s poor_share "
    "history_s largest_fall",
    in_burst=bool,
)
WINDOW = _record(
    "duration_s gap_s "  # the gap is the time before this window that was not judged
    "weight",  # how many frames each row is worth
    first=np.int64,
    n_rows=np.int64,
    disturbed=bool,
    learn=bool,
)
OUTPUT = _record("size", comparison=np.int64)
"""`size` is the largest rise divided by its limit, and `comparison` is what to report."""

Records = NDArray[np.void]


@kernel
def compare_windows(
    rows: Floats,
    windows: Records,
    variables: Records,
    states: Records,
    outputs: Records,
    ratios: Floats,
    changes: Floats,
) -> int:
    """Fill the last three arrays, a row for each window. Return the number of windows done.

    `ratios` are the rises divided by their limits, and `changes` are those to report.
    """
    state = states[0]
    for at in range(len(windows)):
        window, output = windows[at], outputs[at]
        n_poor = _count_poor_rows(rows, window, variables, state)
        n_good = window["n_rows"] - n_poor
        _follow(n_good, window, variables, state)

        # A minority of poor frames is left to the CUSUM, which can say that they come and go.
        mostly_poor = n_poor >= n_good
        n_used = window["n_rows"] if mostly_poor else n_good
        largest_burst = 1e-9
        for v in variables:
            largest_burst = max(largest_burst, v["burst"])
        intermittent = state["cusum_at_burst_s"] / _CUSUM_LIMIT_S
        level = drift = step = 0.0
        for i in range(len(variables)):
            v = variables[i]
            changes[at, i] = (v["good_sum"] + v["poor_sum"] * mostly_poor) / n_used
            noise = _noise_limit(v, 1 / (n_used * window["weight"]))
            ewma_noise = _noise_limit(v, state["ewma_variance"])
            own_level = changes[at, i] / max(state["level_limit"], noise)
            own_drift = v["ewma"] / max(state["level_limit"], ewma_noise)
            own_step = (v["ewma"] - v["baseline"]) / _step_limit(v, state)
            own_burst = intermittent * v["burst"] / largest_burst
            ratios[at, i] = max(max(own_level, own_drift), max(max(own_step, own_burst), 0.0))
            level, drift, step = max(level, own_level), max(drift, own_drift), max(step, own_step)
        output["size"] = max(max(level, drift), max(step, intermittent))
        output["comparison"] = LEVEL
        if intermittent > _JUMP or (level < 1 and output["size"] > level):
            output["comparison"] = INTERMITTENT if intermittent > _JUMP else DRIFT
            if intermittent <= _JUMP and drift < min(step, 1.0):
                output["comparison"] = STEP
            for i in range(len(variables)):
                v = variables[i]
                lasting = v["ewma"] - v["baseline"] * (output["comparison"] == STEP)
                changes[at, i] = v["burst"] if intermittent > _JUMP else lasting
        if state["history_s"] >= PERIOD_S:
            return at + 1
    return len(windows)


@subroutine
def _noise_limit(v: np.void, variance_share: float) -> float:
    """Return the lowest limit that noise allows for an average."""
    sd = min(v["frame_sd"], v["long_run_sd"] * math.sqrt(variance_share))
    return float(LIMIT_SIGMAS * sd)


@subroutine
def _step_limit(v: np.void, state: np.void) -> float:
    """Return the step limit, which is nearer to the level limit while the baseline is stale."""
    limit = state["step_limit"]
    limit += state["staleness"] * max(state["level_limit"] - limit, 0.0)
    return float(max(limit, _noise_limit(v, state["ewma_variance"])))


@subroutine
def _count_poor_rows(rows: Floats, window: np.void, variables: Records, state: np.void) -> int:
    """Sum the good and the poor rows apart, and advance the CUSUM."""
    for v in variables:
        noise = _noise_limit(v, 1 / max(window["weight"], 1.0))
        jump = max(noise, state["min_level_limit"])
        v["poor_above"] = max(state["level_limit"], v["baseline"] + jump)
        v["good_sum"] = v["poor_sum"] = 0.0
    n_poor, row_s = 0, window["duration_s"] / window["n_rows"]
    state["quiet_s"] += window["gap_s"]
    for at in range(window["first"], window["first"] + window["n_rows"]):
        poor, recovered = False, True
        for i in range(len(variables)):
            poor |= rows[at, i] > variables[i]["poor_above"]
            recovered &= 2 * rows[at, i] < variables[i]["poor_above"] + variables[i]["baseline"]
        for i in range(len(variables)):
            variables[i]["poor_sum"] += rows[at, i] * poor
            variables[i]["good_sum"] += rows[at, i] * (not poor)
        n_poor += poor

        # Only a burst that follows another counts, so the CUSUM is read as each one starts.
        if poor and not state["in_burst"]:
            state["cusum_at_burst_s"], state["burst_s"] = state["cusum_s"], 0.0
            longest_s = max(state["max_quiet_s"], state["quiet_s"])
            state["max_quiet_s"] = longest_s if state["cusum_s"] > 0 else 0.0
        # A burst ends only halfway back, or noise would chop up a lasting change near the limit.
        state["in_burst"] = poor or (state["in_burst"] and not recovered)
        state["burst_s"] += row_s * state["in_burst"]
        state["quiet_s"] = 0.0 if poor else state["quiet_s"] + row_s
        cusum_s = state["cusum_s"] + row_s * (poor - _TOLERATED_SHARE)
        state["cusum_s"] = min(max(cusum_s, 0.0), _MAX_CUSUM_S)
        # The rhythm has ended once a pause is twice as long as any before it.
        ended = state["cusum_at_burst_s"] > 0 and state["quiet_s"] > 2 * state["max_quiet_s"] + 2
        if ended or state["burst_s"] > _MAX_BURST_S:
            state["cusum_s"] = state["cusum_at_burst_s"] = 0.0
    if n_poor:
        for v in variables:
            v["burst"] = v["poor_sum"] / n_poor
    weight = window["duration_s"] / (window["duration_s"] + _SHARE_S)
    state["poor_share"] += weight * (n_poor / window["n_rows"] - state["poor_share"])
    return n_poor


@subroutine
def _follow(n_good: int, window: np.void, variables: Records, state: np.void) -> None:
    """Add the good rows to the EWMA, and let the baseline follow wander but not a step."""
    duration_s = window["duration_s"]
    unseen_s = window["gap_s"] + (0.0 if n_good else duration_s)
    holding = False
    for v in variables:
        holding |= v["held_step"] > state["step_limit"]
    # A wider limit after a gap must not hide a step that was there before it.
    stale = 1 - (1 - state["staleness"]) * math.exp(-unseen_s / _STALE_S)
    state["staleness"] = 0.0 if holding and unseen_s > 0 else stale
    state["ewma_frames"] *= math.exp(-(window["gap_s"] + duration_s) / _EWMA_S)
    if window["disturbed"]:
        state["rebase_s"] = _SETTLING_S
    if not n_good:
        return

    n_frames = n_good * window["weight"]
    state["ewma_frames"] += n_frames
    gain = n_frames / state["ewma_frames"]
    state["ewma_variance"] = (1 - gain) ** 2 * state["ewma_variance"] + gain**2 / n_frames
    for v in variables:
        v["ewma"] += gain * (v["good_sum"] / n_good - v["ewma"])
        if abs(v["ewma"] - v["baseline"] - v["held_step"]) > _JUMP * _step_limit(v, state):
            state["jump_s"] = _SETTLING_S

    gain = duration_s / (duration_s + _BASELINE_S)
    learn = window["learn"] and state["rebase_s"] <= 0
    for v in variables:
        step = v["ewma"] - v["baseline"]
        if learn:
            v["history_sum"] += v["ewma"] * duration_s
            fall = min(v["held_step"], 0.0) - step - _noise_limit(v, state["ewma_variance"]) / 2
            if state["staleness"] < 0.05:
                state["largest_fall"] = max(
                    state["largest_fall"], fall, -step * (state["jump_s"] > 0)
                )
        if state["rebase_s"] > 0:
            v["baseline"] = v["ewma"] - v["held_step"]
        elif state["jump_s"] > 0:
            v["held_step"] = step
        else:
            v["baseline"] += gain * (step - v["held_step"])
            if not holding:
                fading = gain if v["held_step"] > 0 else gain * _BASELINE_S / _FALL_MEMORY_S
                v["baseline"] += fading * v["held_step"]
                v["held_step"] -= fading * v["held_step"]
                v["step_origin"] = v["baseline"]
            elif learn and v["held_step"] > 0:
                # Without this bound a gradual recovery would pass for wander, and never end a step.
                shortfall = max(v["step_origin"] - state["step_limit"] / 2 - v["baseline"], 0.0)
                v["baseline"] += shortfall
                v["held_step"] -= shortfall
    state["history_s"] += duration_s * learn
    state["staleness"] -= gain * state["staleness"]
    state["jump_s"] -= duration_s
    state["rebase_s"] -= duration_s
