"""The compiled part of the chart: how far each variable has risen, as a share of its limit.

Five one-sided comparisons run side by side. All values are changes from the reference.

- `LEVEL`: the mean of each window (Shewhart, 1931), for a large and sudden change.
- `NOISY_LEVEL`: an EWMA (Roberts, 1959) of a few frames, where one window is too noisy.
- `DRIFT`: a slow EWMA.
- `STEP`: a quick EWMA, less a moving baseline (Montgomery and Mastrangelo, 1991).
- `INTERMITTENT`: a Bernoulli CUSUM of poor rows (Reynolds and Stoumbos, 1999).
"""

import math

import numpy as np
from numpy.typing import NDArray

from formwatch.mspc.pca import Floats
from formwatch_drivers.jit import inlined, kernel

N_COMPARISONS = 5
LEVEL, NOISY_LEVEL, DRIFT, STEP, INTERMITTENT = range(N_COMPARISONS)
LIMIT_SIGMAS = 6.0
"""A limit is at least this many standard deviations of noise: a month has millions of windows."""
PERIOD_S = 3600.0
"""The kernel returns after this much history, so that the limits can be reviewed."""

# The time constants of the averages.
_SHORT_FRAMES = 3
_QUICK_S, _BASELINE_S, _SLOW_S = 4.0, 120.0, 300.0
# A peak of wander may pass the level limit by this factor, until the slow EWMA confirms it.
_PEAK_ALLOWANCE = 1.17
# A change of this share of the step limit is too quick to be wander, so the baseline ignores it.
_JUMP = 0.7
_SETTLING_S = 5 * _QUICK_S
# Paper this share of the level limit's floor below the reference will not stay there.
_FAR_BELOW = 0.75
# A fall is remembered for this long, so that the return from better paper is not a step.
_FALL_MEMORY_S = 3600.0
# The step limit triples over a gap with this time constant, because wander goes on unseen.
_STALE_S = 5400.0
# Below this staleness, a fall is no longer the wander of a gap.
_FRESH = 0.05
# The CUSUM's reference value lies between a droplet (0.4 s in 3 s) and 20% of poor paper.
_TOLERATED_SHARE = 0.17
_CUSUM_LIMIT_S = 0.25
# Poor paper for longer than this is a lasting fault, and not a burst.
_MAX_BURST_S = 8.0
# The CUSUM is bounded, so that it forgets a long fault within 20 s.
_MAX_CUSUM_S = 3.0
_SHARE_S = 20.0  # The share of poor rows is only displayed.


def _record(floats: str, **others: type) -> np.dtype[np.void]:
    return np.dtype([*((name, float) for name in floats.split()), *others.items()], align=True)


VARIABLE = _record(
    "row_sd long_run_sd reference_sd "  # as in `RowNoise`
    "poor_above good_sum poor_sum "  # for the rows of the present window
    "burst "  # the mean of the latest poor rows
    "short quick slow baseline "  # averages of the good rows
    "quick_noise step_limit "  # the present limits for `quick`
    "held_step "  # the part of `quick - baseline` that the baseline does not follow
    "step_origin "  # the baseline before the held step
    "history_sum"  # of `quick` over time, in the present period
)
STATE = _record(
    "level_limit step_limit level_floor "
    "quick_frames quick_variance "  # the variance is a share of the long-run variance
    "staleness "  # of the baseline, from 0 to 1
    "jump_s rebase_s "  # they count down
    "cusum_s cusum_at_burst_s burst_s quiet_s max_quiet_s poor_share "
    "history_s largest_fall",
    in_burst=bool,
    had_step=bool,
)
WINDOW = _record(
    "duration_s gap_s "  # the gap is the time before this window that was not judged
    "weight",  # how many frames each row is worth
    first=np.int64,
    n_rows=np.int64,
    disturbed=bool,
    learn=bool,
)

Records = NDArray[np.void]


@kernel
def compare_windows(
    rows: Floats,
    windows: Records,
    variables: Records,
    states: Records,
    sizes: Floats,
    ratios: Floats,
    changes: Floats,
) -> int:
    """Fill the last three arrays as `Rises` describes. Return the number of windows done."""
    state = states[0]
    for at in range(len(windows)):
        window = windows[at]
        n_poor = _count_poor_rows(rows, window, variables, state)
        n_good = window["n_rows"] - n_poor
        _follow(n_good, window, variables, state)

        # A minority of poor rows is left to the CUSUM, which can say that they come and go.
        mostly_poor = n_poor >= n_good
        n_used = window["n_rows"] if mostly_poor else n_good
        n_frames = n_used * window["weight"]
        mean_share, short_share = (
            math.sqrt(1 / n_frames),
            math.sqrt(1 / (n_frames + 2 * _SHORT_FRAMES)),
        )
        largest_burst = 1e-9
        for v in variables:
            largest_burst = max(largest_burst, v["burst"])
        for i in range(len(variables)):
            v = variables[i]
            mean = (v["good_sum"] + v["poor_sum"] * mostly_poor) / n_used
            # If wander has gone the other way, a sudden rise is measured from there.
            origin = min(max(max(v["baseline"], v["slow"]), -state["level_limit"] / 2), 0.0)
            # A quicker average ends a rise as soon as it has been put right.
            mean_noise = _noise_limit(v, mean_share)
            short = min(v["short"], mean + mean_noise / 2)
            drift = min(v["slow"], v["quick"] + v["quick_noise"] / 2)
            step = v["quick"] - v["baseline"]
            found = mean - origin, short - origin, drift, step, v["burst"]
            limits = (
                _level_limit(v, state, mean_noise) - origin,
                _level_limit(v, state, _noise_limit(v, short_share)) - origin,
                max(state["level_limit"], LIMIT_SIGMAS * v["reference_sd"]),
                v["step_limit"],
                largest_burst * _CUSUM_LIMIT_S / state["cusum_at_burst_s"],
            )
            for comparison in range(N_COMPARISONS):
                ratio = found[comparison] / limits[comparison]
                changes[at, comparison, i] = found[comparison]
                sizes[at, comparison] = max(sizes[at, comparison], ratio)
                ratios[at, i] = max(ratios[at, i], ratio)
        if state["history_s"] >= PERIOD_S:
            return at + 1
    return len(windows)


@inlined
def _noise_limit(v: np.void, share: float) -> float:
    """Return the lowest limit that noise allows for an average with this share of the noise."""
    return float(LIMIT_SIGMAS * min(v["row_sd"], v["long_run_sd"] * share))


@inlined
def _level_limit(v: np.void, state: np.void, noise_limit: float) -> float:
    """Return the level limit above the recent level, but never much further from the reference."""
    limit, recent = state["level_limit"], max(v["baseline"], v["slow"])
    limit = min(max(recent + limit, limit / 2), _PEAK_ALLOWANCE * limit)
    return float(max(limit, v["slow"] + noise_limit))


@inlined
def _count_poor_rows(rows: Floats, window: np.void, variables: Records, state: np.void) -> int:
    """Sum the good and the poor rows apart, and advance the CUSUM. Return how many are poor."""
    row_share = math.sqrt(1 / max(window["weight"], 1.0))
    for v in variables:
        limit = _level_limit(v, state, _noise_limit(v, row_share))
        v["poor_above"] = max(limit, v["baseline"] + state["level_floor"])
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
        state["burst_s"] = state["burst_s"] + row_s if state["in_burst"] else 0.0
        state["quiet_s"] = 0.0 if poor else state["quiet_s"] + row_s
        cusum_s = state["cusum_s"] + row_s * (poor - _TOLERATED_SHARE)
        state["cusum_s"] = min(max(cusum_s, 0.0), _MAX_CUSUM_S)
        # The rhythm has ended once a pause is more than twice as long as any before it.
        ended = state["cusum_at_burst_s"] > 0 and state["quiet_s"] > 2 * (state["max_quiet_s"] + 1)
        if ended or state["burst_s"] > _MAX_BURST_S:
            state["cusum_s"] = state["cusum_at_burst_s"] = 0.0
    if n_poor:
        for v in variables:
            v["burst"] = v["poor_sum"] / n_poor
    gain = window["duration_s"] / (window["duration_s"] + _SHARE_S)
    state["poor_share"] += gain * (n_poor / window["n_rows"] - state["poor_share"])
    return n_poor


@inlined
def _follow(n_good: int, window: np.void, variables: Records, state: np.void) -> None:
    """Add the good rows to the EWMAs, and let the baseline follow wander but not a step."""
    duration_s = window["duration_s"]
    holding = False
    for v in variables:
        holding |= v["held_step"] > v["step_limit"] and v["quick"] > 0
    unseen_s = window["gap_s"] + (0.0 if n_good else duration_s)
    if unseen_s > 0:
        # A wider limit after a gap must not hide a step that was there before it.
        staleness = 1 - (1 - state["staleness"]) * math.exp(-unseen_s / _STALE_S)
        state["staleness"] = 0.0 if holding else staleness
    state["quick_frames"] *= math.exp(-(window["gap_s"] + duration_s) / _QUICK_S)
    if window["disturbed"]:
        state["rebase_s"] = _SETTLING_S
    if not n_good:
        return

    n_frames = n_good * window["weight"]
    state["quick_frames"] += n_frames
    gain = n_frames / state["quick_frames"]
    state["quick_variance"] = (1 - gain) ** 2 * state["quick_variance"] + gain**2 / n_frames
    quick_share, limit = math.sqrt(state["quick_variance"]), state["step_limit"]
    limit = min(limit * (1 + 2 * state["staleness"]), max(limit, state["level_limit"]))
    for v in variables:
        v["quick_noise"] = _noise_limit(v, quick_share)
        v["step_limit"] = math.sqrt(limit**2 + v["quick_noise"] ** 2)
        mean = v["good_sum"] / n_good
        v["short"] += n_frames / (n_frames + _SHORT_FRAMES) * (mean - v["short"])
        v["quick"] += gain * (mean - v["quick"])
        v["slow"] += duration_s / (duration_s + _SLOW_S) * (v["quick"] - v["slow"])
        if abs(v["quick"] - v["baseline"] - v["held_step"]) > _JUMP * v["step_limit"]:
            state["jump_s"] = _SETTLING_S

    gain = duration_s / (duration_s + _BASELINE_S)
    learn = window["learn"] and state["rebase_s"] <= 0
    for v in variables:
        step = v["quick"] - v["baseline"]
        v["history_sum"] += v["quick"] * duration_s * learn
        if state["rebase_s"] > 0:
            baseline, state["jump_s"] = v["quick"] - v["held_step"], 0.0
            v["baseline"] = baseline if baseline > -_FAR_BELOW * state["level_floor"] else 0.0
        elif state["jump_s"] > 0:
            v["held_step"] = step
            state["had_step"] |= abs(step) > v["step_limit"]
        else:
            wander = step - v["held_step"]
            v["baseline"] += gain * wander
            if learn and wander < -state["largest_fall"] and state["staleness"] < _FRESH:
                # Noise reaches four standard deviations in a day, and has its own allowance.
                noise = v["quick_noise"] * 4 / LIMIT_SIGMAS
                fall = math.sqrt(max(wander**2 - noise**2, 0.0))
                state["largest_fall"] = max(state["largest_fall"], fall)
            if v["held_step"] < 0:
                # The baseline does not follow a fall below the reference.
                released = v["held_step"] * duration_s / _FALL_MEMORY_S * (v["baseline"] > 0)
            else:
                # Without this bound, a gradual recovery would pass for wander and end no step.
                shortfall = (v["step_origin"] - state["step_limit"] / 2 - v["baseline"]) * learn
                released = min(
                    max(shortfall, gain * v["held_step"] * (not holding)), v["held_step"]
                )
            v["baseline"] += released
            v["held_step"] -= released
            v["step_origin"] = v["step_origin"] if holding else v["baseline"]
    state["history_s"] += duration_s * learn
    state["staleness"] -= gain * state["staleness"]
    state["jump_s"] -= duration_s
    state["rebase_s"] -= duration_s
