"""The formation alarm under normal wander. All simulated: windows, fed through the real chart."""

import os
from concurrent.futures import ThreadPoolExecutor

import numpy as np
from threadpoolctl import threadpool_limits

from benchmarks.targets import finish, report
from benchmarks.windows import DAY_S, FIFTH_OCTAVE, Machine

MONTHS = 20
RUNS = 500
STEP = np.log(1.07) * FIFTH_OCTAVE
_BLOCK_S = 1200


def false_alarms(seed, wander, fps=60.0):
    """Count the alarms raised in 30 days of normal running."""
    machine, raised, standing = Machine(seed, wander, fps), 0, False
    for _ in range(round(30 * DAY_S / _BLOCK_S)):
        alarms = machine.alarms(_BLOCK_S)
        raised += np.count_nonzero(alarms & ~np.append(standing, alarms[:-1]))
        standing = alarms[-1]
    return raised


def upset(seed, **change):
    """Give the seconds to alarm, whether it then stood for an hour, and the seconds to clear."""
    machine = Machine(seed)
    machine.skip_a_day()
    alarms = machine.alarms(3600, **change)
    stood = alarms[alarms.argmax() :].all()
    return machine.seconds_until(alarms), stood, machine.seconds_until(~machine.alarms(600))


def drift(seed, bands):
    """Give the rise at which a 4-hour drift alarms, and whether the alarm stands at +20%."""
    machine = Machine(seed)
    machine.skip_a_day()
    rises = np.linspace(0, np.log(1.2), round(4 * 3600 / machine.window_s))
    alarms = machine.alarms(4 * 3600, change=rises[:, None] * bands)
    percent = 100 * np.expm1(rises[alarms.argmax()]) if alarms.any() else np.inf
    return percent, machine.alarms(4 * 3600, change=rises[-1] * bands).all()


def _p99(values):
    return np.quantile(values, 0.99, method="higher")


def report_detection(each):
    for name, change, limit_s in (
        ("poor formation", {"formation": "poor"}, 3),
        ("7% step in the fifth octave", {"change": STEP}, 30),
    ):
        to_alarm, stood, to_clear = np.array(each(upset, RUNS, **change)).T
        report(f"{name}: time to alarm, median", np.median(to_alarm), "s")
        report(f"{name}: time to alarm, 99% of {RUNS} runs", _p99(to_alarm), "s", at_most=limit_s)
        report(f"{name}: alarm stood for the whole hour", stood.mean(), "of runs")
        report(f"{name}: time to clear on recovery, 99%", _p99(to_clear), "s")
    for name, bands in ("fifth octave", FIFTH_OCTAVE), ("all bands", np.ones(16)):
        percent, stood = np.array(each(drift, RUNS // 2, bands)).T
        report(f"slow drift in {name}: alarms by, 99%", _p99(percent), "%", at_most=20)
        report(
            f"slow drift in {name}: stays active at +20%", stood.mean(), "of runs", at_least=0.99
        )


def report_false_alarms(each):
    name = f"false alarms in 30 days, mean of {MONTHS} months"
    report(name, np.mean(each(false_alarms, MONTHS, 1.0)), at_most=0.999)
    report(f"{name}, 1.5× the wander", np.mean(each(false_alarms, MONTHS, 1.5)))
    report(f"{name}, 1 frame a second", np.mean(each(false_alarms, MONTHS, 1.0, 1.0)))


def main():
    Machine(0).run(1, "poor")  # fills the caches before threads share them
    with threadpool_limits(1), ThreadPoolExecutor(os.cpu_count()) as pool:

        def each(trial, count, *arguments, **options):
            return list(pool.map(lambda seed: trial(seed, *arguments, **options), range(count)))

        report_detection(each)
        report_false_alarms(each)
    finish()


if __name__ == "__main__":
    main()
