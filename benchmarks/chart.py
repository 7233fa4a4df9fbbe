"""The formation alarm under normal wander, through `formwatch.backtest`.

The paper and the frames' noise are simulated. The wander is the simulator's, or has the shape of a
real machine's tags. By default these are grades and tags that the chart was not tuned on.
"""

import argparse
import time
from dataclasses import replace

import numpy as np
from threadpoolctl import threadpool_limits

import formwatch
from benchmarks import mill_wander
from benchmarks.targets import finish, report
from benchmarks.windows import DAY_S, Rig

MONTH_S = 30 * DAY_S
MILL_TARGETS = {0.015: 2, 0.03: 3, 0.05: 10}
OTHER_RIGS = (
    Rig(row_s=1),
    Rig(row_s=1 / 3),
    Rig(pixel_size_mm=0.1),
    Rig(pixel_size_mm=0.5),
    Rig(pixel_size_mm=0.9),
    Rig(fps=0.2),
    Rig(fps=1, row_s=1),
    Rig(fps=5, row_s=1, width=256, height=192),
)
_FIRST_SEED = 1000  # The tuning used lower ones.


def machines(grades, tags):
    """Yield each machine's name, its target for false alarms, and a function that makes a run."""
    for size, target in MILL_TARGETS.items():

        def make(rig, seed, duration_s=None, size=size):
            return rig.mill(seed, size, grades[seed % len(grades)], tags, duration_s)

        yield f"mill-shaped {size:.1%}", target, make
    for scale in 1, 1.5, 2:

        def make(rig, seed, duration_s=MONTH_S, scale=scale):
            return rig.simulated(seed, scale, duration_s)

        yield f"simulated {scale:g}×", 0.999, make


def false_alarms(rig, make, months):
    """Return the alarms in 30 days of running, and the share of that time that they stood."""
    n_alarms = n_rows = n_in_alarm = 0
    seed = _FIRST_SEED
    while n_rows * rig.row_s < months * MONTH_S:
        times_s, rows = make(rig, seed)
        for alarm in formwatch.backtest(times_s, rows, rig.pixel_size_mm):
            n_alarms += 1
            n_in_alarm += np.ptp(np.searchsorted(times_s, [alarm.start_s, alarm.end_s or np.inf]))
        n_rows, seed = n_rows + len(rows), seed + 1
    return n_alarms * MONTH_S / (n_rows * rig.row_s), n_in_alarm / n_rows


def seconds_to_poor_alarm(rig, make, seed):
    """Show 10 s of poor paper straight after the reference, and then every two hours."""
    times_s, rows = make(rig, seed, 2 * DAY_S)
    onsets_s = np.arange(60, times_s[-1] - 60, 7200)
    for first in np.searchsorted(times_s, onsets_s):
        rows[first : first + round(10 / rig.row_s)] *= np.exp(
            rig.paper("poor")[0] - rig.paper("good")[0]
        )
    alarms = formwatch.backtest(times_s, rows, rig.pixel_size_mm)
    # An alarm that already stands proves nothing.
    quiet = [t for t in onsets_s if not any(a.start_s < t < (a.end_s or np.inf) for a in alarms)]
    return [_seconds_to_alarm(alarms, onset_s, rig) for onset_s in quiet]


def week_drift_alarms(rig, make, seed):
    """Return whether a week's drift to +30% adds an alarm: in all bands, and in one octave."""
    times_s, rows = make(rig, seed, 7 * DAY_S)
    usual, *drifted = (
        {a.start_s for a in formwatch.backtest(times_s, rows * gains, rig.pixel_size_mm)}
        for bands in (0, 1, rig.octaves == 4)
        for gains in [1 + 0.3 * times_s[:, None] / times_s[-1] * bands]
    )
    return [bool(starts_s - usual) for starts_s in drifted]


def a_day_after_learning(rig, seed):
    """Return the results of a step, of a step during a break, and of a drift, in one octave."""
    times_s, rows = rig.simulated(seed, 1, DAY_S + 4 * 3600)
    hours, octave = np.maximum(times_s - DAY_S, 0)[:, None] / 3600, rig.octaves == 4
    after, an_hour = times_s[:, None] >= DAY_S, times_s < DAY_S + 3600
    no_break = an_hour & ((times_s < DAY_S - 600) | (times_s >= DAY_S))

    def alarms(rise, kept):
        changed = rows[kept] * (1 + rise[kept] * octave)
        return formwatch.backtest(times_s[kept], changed, rig.pixel_size_mm)

    step, drift = alarms(0.07 * after, an_hour), alarms(0.05 * hours, slice(None))
    return (
        _seconds_to_alarm(step, DAY_S, rig),
        bool(step) and step[0].end_s is None,
        _seconds_to_alarm(alarms(0.08 * after, no_break), DAY_S, rig),
        5 * _seconds_to_alarm(drift, DAY_S, rig) / 3600,
    )


def _seconds_to_alarm(alarms, onset_s, rig):
    """A row's time is its start, so the row that raises the alarm is counted in full."""
    return min(
        (a.start_s + rig.row_s - onset_s for a in alarms if a.start_s >= onset_s), default=1e6
    )


def _p99(values):
    return np.quantile(values, 0.99, method="inverted_cdf")


def report_machine(name, target, make, effort):
    rig, seeds = Rig(), range(_FIRST_SEED, _FIRST_SEED + 6 * effort)
    count, share = false_alarms(rig, make, 3 * effort)
    report(f"{name}: false alarms in 30 days, mean of {3 * effort} months", count, at_most=target)
    report(f"{name}: time in false alarm", 100 * share, "%")
    times_s = np.concatenate([seconds_to_poor_alarm(Rig(row_s=1), make, seed) for seed in seeds])
    in_time = 100 * np.mean(times_s <= 3)
    report(f"{name}: poor paper alarms within 3 s, of {len(times_s)}", in_time, "%", at_least=99)
    in_all, in_one = 100 * np.mean([week_drift_alarms(rig, make, seed) for seed in seeds], axis=0)
    report(f"{name}: a week's drift in all bands alarms by +30%", in_all, "%", at_least=99)
    report(f"{name}: the same in one octave", in_one, "%")


def report_small_changes(rig, runs):
    seeds = range(_FIRST_SEED, _FIRST_SEED + runs)
    step, stood, in_break, drift = np.array([a_day_after_learning(rig, s) for s in seeds]).T
    print(f"a day after learning, in 99% of {runs} runs; {rig}")
    report("  a 7% step alarms within", _p99(step), "s", at_most=30)
    report("  an 8% step during a ten-minute break alarms within", _p99(in_break), "s", at_most=30)
    report("  a drift of 20% in four hours alarms by", _p99(drift), "%", at_most=20)
    report("  the step's alarm still stands after an hour in", 100 * stood.mean(), "%")


def report_rig(rig, all_machines, months):
    print(rig)
    for name, target, make in all_machines:
        count, _ = false_alarms(rig, make, months)
        report(f"  {name}: false alarms in 30 days, of {months} months", count, at_most=target)
    quick = replace(rig, row_s=min(rig.row_s, max(1, 1 / rig.fps)))
    times_s = [seconds_to_poor_alarm(quick, make, _FIRST_SEED) for *_, make in all_machines]
    report("  poor paper alarms, in 99% of cases, within", _p99(np.concatenate(times_s)), "s")


def report_speed():
    times_s, rows = Rig(row_s=1).simulated(0, 1, 1e6)
    taken_s = []
    for _ in range(4):
        start_s = time.perf_counter()
        formwatch.backtest(times_s, rows, 0.2)
        taken_s.append(time.perf_counter() - start_s)
    report("backtest, on one core", len(rows) / np.median(taken_s), "rows/s", at_least=1e6)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--long", action="store_true", help="ten times the runs, and more cameras")
    parser.add_argument("--tuning", action="store_true", help="use the tuning grades and tags")
    options = parser.parse_args()
    held_out = mill_wander.HELD_OUT_GRADES, mill_wander.HELD_OUT_TAGS
    tuning = mill_wander.TUNING_GRADES, mill_wander.TUNING_TAGS
    all_machines = list(machines(*(tuning if options.tuning else held_out)))
    report_speed()
    for machine in all_machines:
        report_machine(*machine, effort=10 if options.long else 1)
    report_small_changes(Rig(row_s=1), 500 if options.long else 40)
    for rig in OTHER_RIGS if options.long else ():
        report_rig(rig, all_machines, months=max(round(1.6 * rig.row_s), 2))


if __name__ == "__main__":
    with threadpool_limits(1):
        main()
    finish()
