"""How often a trial names a winner among settings that are in truth the same.

The readings are made up: the simulator's wander, and the noise of a second's frames. They are
stored and reported on by the service's own code. Each trial follows the last on one machine, with
the chart's default allowance for wander, so the earlier trials are the history before it.

    python -m benchmarks.trials [--trials N]
"""

import argparse
import tempfile
from contextlib import closing
from pathlib import Path

import numpy as np

from benchmarks.targets import finish, report
from formwatch.storage.database import transaction
from formwatch.storage.history import History
from formwatch.storage.readings import Second, add_seconds
from formwatch.storage.trial_results import trial_result
from formwatch.storage.trial_runs import start_run, stop_run
from formwatch_drivers.simulated.wander import Wander

START_S, SETTLING_S, ALLOWED_WANDER, NOISE = 1_800_000_000, 30, 0.015, 0.003
# The number of settings, the seconds of each, the size of the wander, and the first one's gain.
CASES = ((2, 90, 1, 0), (5, 90, 1, 0), (2, 300, 1, 0), (3, 90, 3, 0), (3, 90, 1, 0.05))


def winners(db, trials, n_settings, run_s, wander_scale, gain):
    """Yield each trial's winner, or None."""
    rng = np.random.default_rng([n_settings, run_s, wander_scale])
    wander, now_s = Wander(rng, wander_scale), START_S
    for trial in map(str, range(trials)):
        if gain:  # A history made only of real changes would count as wander.
            now_s += 86_400
        for setting in range(n_settings):
            times_s = now_s + np.arange(run_s) + 0.5
            # The index is close to the mean of three octaves.
            changes = wander.at(times_s)[:, 2:5].mean(axis=1) + rng.normal(0, NOISE, run_s)
            index = 3.5 * np.exp(changes) * (1 - gain * (setting == 0))
            db.commit()
            start_run(db, trial, str(setting), None, SETTLING_S, "benchmark", now_s)
            rows = zip(times_s.tolist(), index.tolist(), strict=True)
            add_seconds(db, (Second("wire", t, {"formation_index": x}, True) for t, x in rows))
            now_s += run_s
            stop_run(db, now_s, {})
        yield trial_result(db, trial, "wire", ALLOWED_WANDER, [], now_s).winner


def main(folder):
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--trials", type=int, default=200)
    trials = parser.parse_args().trials
    for number, case in enumerate(CASES):
        history = History(folder / f"{number}.sqlite", 1e10)
        with closing(history.writer), transaction(history.path) as db:
            db.execute("PRAGMA synchronous = OFF")
            found = list(winners(db, trials, *case))
        n_settings, run_s, wander_scale, gain = case
        label = f"{n_settings} settings of {run_s} s, {wander_scale}× wander"
        if gain:
            report(f"{label}, one {gain:.0%} better: it wins", 100 * found.count("0") / trials, "%")
        else:
            named = 100 - 100 * found.count(None) / trials
            report(f"{label}, identical: a winner is named", named, "%", at_most=5)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch))
    finish()
