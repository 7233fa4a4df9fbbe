"""Streaks and the web's edge, on simulated frames. The normal CD structure is that of real paper.

`--runs N` sets the number of random cases in each group. The default takes about 40 s.
"""

import argparse
import time

import numpy as np

from benchmarks.targets import OUTSIDE_DATA, finish, report
from formwatch.analyzers.streaks.detection import band_finder
from tests.analyzers.streaks.bench import Bench, sensor_faults, streaks_of

STRIP_STEP_MM = 0.8
TUNING_STRIPS = 9
"""The limits were tuned on the first strips. Only the others are used here."""


def random_bench(rng):
    """Return a camera of 768×576 pixels of 0.1 to 0.5 mm, and its paper and light."""
    bench = Bench(
        round(rng.uniform(0.1, 0.5), 3),
        (768, 576),
        fps=rng.choice([25, 60]),
        seed=int(rng.integers(1 << 30)),
        bits=int(rng.choice([8, 12])),
        md_axis=str(rng.choice(["vertical", "horizontal"])),
    )
    paper = {
        "formation": str(rng.choice(["good", "poor", "cloudy", "bad"])),
        "contrast": rng.uniform(0.7, 1.3),
        "light_percent": rng.uniform(50, 130),
        "flicker_percent": 1,
    }
    return bench, paper


def random_streak(rng, bench):
    """Return a streak of 3% that lies wholly in view, and its position."""
    width_mm = float(np.exp(rng.uniform(np.log(2), np.log(30))))
    cd_mm = rng.uniform(0.75 * width_mm + 2, bench.across_mm - 0.75 * width_mm - 2)
    return cd_mm, {
        "streak_percent": rng.choice([-3, 3]),
        "streak_width_mm": width_mm,
        "streak_position_percent": 100 * cd_mm / bench.across_mm,
    }


def real_structure(strips, rng, bench):
    """Return a gain for each pixel: a random piece of a real strip, or of their mean, at 1% rms."""
    strip = strips[rng.integers(len(strips))]
    size_mm = bench.geometry.pixel_size_mm
    places_mm = (np.arange(round(bench.across_mm / size_mm)) + 0.5) * size_mm
    places_mm += rng.uniform(0, STRIP_STEP_MM * len(strip) - bench.across_mm)
    gain = 1 + np.interp(places_mm / STRIP_STEP_MM, np.arange(len(strip)), strip)
    return (gain[:, None] if bench.geometry.md_axis == "horizontal" else gain).astype(np.float32)


def streaks(name, runs, rng, lead_in_s, strips=None):
    found, errors_mm, fouling = [], [], 0
    for _ in range(runs):
        bench, paper = random_bench(rng)
        bench.gain = None if strips is None else real_structure(strips, rng, bench)
        bench.run(lead_in_s, **paper)
        cd_mm, streak = random_streak(rng, bench)
        windows = bench.run(5, **paper, **streak)
        seen = streaks_of(windows[-1])
        found.append(bench.alarm_after_s(windows) if seen else None)
        errors_mm += [abs(each.cd_mm - cd_mm) for each in seen[:1]]
        fouling += bool(sensor_faults(windows) or any(each.may_be_fouling for each in seen))
    times_s = [each for each in found if each]
    share = 100 * len(times_s) / runs
    report(f"{name}: alarm within 5 s", share, "%", at_least=99)
    report("    median time to the alarm", np.median(times_s), "s")
    report("    largest error in position", max(errors_mm), "mm", at_most=1)
    report("    called fouling, or possibly fouling", fouling, f"of {runs}", at_most=0)


def smudges(runs, rng):
    only_streak = either = fouling = 0
    for _ in range(runs):
        bench, paper = random_bench(rng)
        bench.run(rng.choice([0, 7]), **paper)
        windows = bench.run(6, **paper, fault="fouling", severity=rng.uniform(2, 8))
        windows += bench.run(2, **paper)
        listed = [streak for window in windows for streak in streaks_of(window)]
        only_streak += not all(streak.may_be_fouling for streak in listed)
        either += bench.alarm_after_s(windows) is not None
        fouling += "fouling" in sensor_faults(windows)
    report(
        "smudges of 2–8%, then wiped off: called only a streak",
        only_streak,
        f"of {runs}",
        at_most=0,
    )
    report("    with an alarm for a streak or a smudge", either, f"of {runs}")
    report("    called fouling, with no reference", fouling, f"of {runs}")


def normal_structure(runs, rng, strips):
    alarms = 0
    for _ in range(runs):
        bench, paper = random_bench(rng)
        bench.gain = real_structure(strips, rng, bench)
        alarms += bench.alarm_after_s(bench.run(6, **paper)) is not None
    report("real CD structure at 1% rms: alarms", alarms, f"of {runs}", at_most=0)
    # Frames cover only a little of the strips, so also search all of them directly.
    for across_mm in 76.8, 153.6, 384.0:
        n_bins = round(across_mm / 0.4)
        finder = band_finder(n_bins, 0.4, 4)
        fine = [np.interp(np.arange(2 * len(s)) / 2, np.arange(len(s)), s) for s in strips]
        views = [s[i : i + n_bins] for s in fine for i in range(0, len(s) - n_bins, n_bins)]
        views = finder.without_lamp(np.array(views))
        over = sum(bool(finder.find(v, 0.026, finder.roughness(v))) for v in views)
        report(
            f"    views of {across_mm:.0f} mm with a streak", over, f"of {len(views)}", at_most=0
        )


def edges(runs, rng):
    errors_mm, changes, faults = [], [], 0
    for _ in range(runs):
        bench, paper = random_bench(rng)
        before = bench.run(2, **paper)
        percent = rng.uniform(3, 55) * rng.choice([-1, 1])
        light = rng.choice([5, 150, 300])
        windows = bench.run(4, **paper, edge_percent=percent, edge_light_percent=light)
        true_mm = bench.across_mm * (-percent / 100 if percent < 0 else 1 - percent / 100)
        errors_mm.append(
            abs(windows[-1].results["edge"].values.get("edge_cd_mm", np.inf) - true_mm)
        )
        index = [
            np.mean([w.results["formation"].values["formation_index"] for w in part[-5:]])
            for part in (before, windows)
        ]
        changes.append(100 * abs(index[1] / index[0] - 1))
        faults += bool(sensor_faults(windows))
    report("the web's edge: largest error in position", max(errors_mm), "mm", at_most=1)
    report("    largest change of the formation index", max(changes), "%", at_most=5)
    report("    sensor faults", faults, f"of {runs}", at_most=0)


def cost():
    cases = {
        "normal paper": {},
        "a streak": {"streak_percent": -8},
        "the edge": {"edge_percent": 20},
    }
    for case, conditions in cases.items():
        bench = Bench(0.2, (768, 576))
        bench.run(2, **conditions)
        spent = {"streaks": [], "edge": []}
        for name, times in spent.items():
            for method in "select_region", "process", "flush":
                analyzer = bench.analyzers[name]
                setattr(analyzer, method, timed(getattr(analyzer, method), times))
        bench.run(10, **conditions)
        for name, times in spent.items():
            report(f"{name} analyzer with {case}: time for each frame", sum(times) / 600e-6, "µs")


def timed(function, times):
    def run(argument):
        start = time.thread_time()
        result = function(argument)
        times.append(time.thread_time() - start)
        return result

    return run


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=3)
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    rng = np.random.default_rng(options.seed)
    table = np.loadtxt(OUTSIDE_DATA / "paper_machine" / "cd_transmission.csv", delimiter=",")
    unseen = table.T[TUNING_STRIPS:]
    strips = [0.01 * (each - each.mean()) / each.std() for each in (*unseen, unseen.mean(axis=0))]
    streaks("new streaks of 3% and 2–30 mm", options.runs, rng, 7)
    streaks("the same from the first frame on", options.runs, rng, 0)
    streaks("new ones on real CD structure", options.runs, rng, 7, strips)
    smudges(options.runs, rng)
    normal_structure(options.runs, rng, strips)
    edges(options.runs, rng)
    cost()
    finish()
