"""How often `rank_causes` finds the right process variable, and how long it takes.

The variables are real tags of a paper machine. The index is made up: one delayed tag explains 30%
of its variance, and the rest is a mix of three tags from other days. The method was tuned on the
first week; this reports the second week, with the even-numbered tags as causes.

    python -m benchmarks.causes [--trials N]

The default is quick, and good to about ±6 points (one standard error). Quote figures from
`--trials 200`, which takes some minutes.
"""

import argparse
import time
from itertools import product

import numpy as np
from scipy.signal import lfilter

from benchmarks.targets import OUTSIDE_DATA, finish, report
from formwatch.mspc.causes import rank_causes

DAY_S = 86400
SHARE = 0.3
OUTCOMES = (
    "true tag first",
    "true tag significant",
    "wrong blame",
    "plain correlation, first",
    "plain correlation, wrong blame",
)


def standard(values):
    return (values - values.mean()) / values.std()


def mill_days(folder, days, *, breaks):
    """Return each day's rows, with or without the ten rows on either side of a sheet break."""
    rows = np.genfromtxt(folder / "paper_machine" / "process_tags.csv", delimiter=",", names=True)
    if not breaks:
        rows = rows[np.convolve(rows["sheet_break"], np.ones(21), "same") == 0]
    return [rows[rows["time_s"] // DAY_S == day] for day in days]


def moving_tags(day, share):
    """Return the tags that change in at least this share of the rows."""
    tags = [name for name in day.dtype.names if name.startswith("x")]
    return [name for name in tags if np.mean(np.diff(day[name]) != 0) >= share]


def mill_trial(days, rng, *, every_tag):
    """Return a day's times, tags and grades, the true tag, and the index with and without it.

    The candidates are 22 tags that change in nine rows of ten, or else every tag. In that case the
    true one may stand still for four rows in five, and move mostly in a few steps.
    """
    share = 0.2 if every_tag else 0.9
    first, *others = (days[index] for index in rng.choice(len(days), 4, replace=False))
    times_s = first["time_s"]
    wander = 0
    for other in others:
        tag = other[rng.choice(moving_tags(other, share))]
        wander += standard(np.interp(times_s % DAY_S, other["time_s"] % DAY_S, tag))
    wander = standard(wander)
    moving = rng.permutation(moving_tags(first, share)).tolist()[: None if every_tag else 22]
    cause = rng.choice([name for name in moving if int(name[1:]) % 2 == 0])
    delayed = np.interp(times_s - 120 * rng.integers(0, 11), times_s, first[cause])
    index = rng.choice([-1, 1]) * SHARE**0.5 * standard(delayed) + (1 - SHARE) ** 0.5 * wander
    tags = {name: first[name] for name in (moving_tags(first, 0) if every_tag else moving)}
    return times_s, tags, first["grade"], cause, index, wander


def simulated_trial(seconds, count, rng):
    """The same for 1 Hz: first-order wander of 10 s to 1000 s, with 20% measurement noise."""

    def wander():
        pole = np.exp(-1 / 10 ** rng.uniform(1, 3))
        return standard(lfilter([1], [1, -pole], rng.normal(size=seconds + 3060))[3000:])

    def measured(values):
        return values + 0.2 * rng.normal(size=seconds)

    true, rest, lag = [wander() for _ in range(count)], wander()[60:], rng.integers(0, 61)
    index = SHARE**0.5 * true[0][60 - lag :][:seconds] + (1 - SHARE) ** 0.5 * rest
    tags = {f"x{number}": measured(values[60:]) for number, values in enumerate(true)}
    return np.arange(seconds), tags, None, "x0", measured(index), measured(rest)


def plain_correlation(index, tags):
    """Return the tag whose level correlates best with the index, and whether that is over 0.3."""
    found = {n: abs(np.corrcoef(index, tag)[0, 1]) for n, tag in tags.items() if np.ptp(tag)}
    return max(found, key=found.get), max(found.values()) > 0.3


def rates(trials):
    """Return the percentages of trials with each of the `OUTCOMES`."""
    outcomes = []
    for times_s, tags, grades, cause, index, unrelated in trials:
        ranked = rank_causes(times_s, index, tags, segments=grades)
        outcomes.append(
            (
                ranked[0].name == cause,
                any(each.significant and each.name == cause for each in ranked),
                rank_causes(times_s, unrelated, tags, segments=grades)[0].significant,
                plain_correlation(index, tags)[0] == cause,
                plain_correlation(unrelated, tags)[1],
            )
        )
    return 100 * np.mean(outcomes, axis=0)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--trials", type=int, default=40)
    trials = range(parser.parse_args().trials)
    rng = np.random.default_rng(0)

    def show(label, made, at_least=None):
        targets = ({"at_least": at_least}, {}, {"at_most": 10}, {}, {})
        for outcome, rate, target in zip(OUTCOMES, rates(made), targets, strict=True):
            report(f"{label}: {outcome}", rate, "%", **target)

    for breaks, every_tag in product((True, False), (False, True)):
        days = mill_days(OUTSIDE_DATA, range(7, 14), breaks=breaks)
        label = f"{60 if every_tag else 22} real tags, {'with' if breaks else 'without'} breaks"
        show(label, (mill_trial(days, rng, every_tag=every_tag) for _ in trials), at_least=80)
    for label, seconds in (("ten minutes", 600), ("an hour", 3600)):
        show(f"simulated 1 Hz, {label}", (simulated_trial(seconds, 22, rng) for _ in trials))

    times_s, tags, _, _, index, _ = simulated_trial(DAY_S, 200, rng)
    start = time.process_time()
    rank_causes(times_s, index, tags)
    report("a day of 200 variables at 1 Hz, CPU time", time.process_time() - start, "s", at_most=2)
    finish()


if __name__ == "__main__":
    main()
