"""The paper's Monte Carlo protocol, and the time of a whole study. All images are simulated."""

import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

from benchmarks.targets import finish, report
from formwatch.formation.feature_spec import Optics
from formwatch.formation.image_learning import ImageSource
from formwatch.lab.study.monitoring import run_trials
from formwatch.lab.study.specimens import METHODS, QUADRANTS, measure_specimen
from formwatch_drivers.images import write_frame
from formwatch_drivers.simulated import Conditions, independent_frames

SETS = 20
# The paper's table 1: nine good images, ten poor ones of two kinds, three bad ones.
RATED = ["good"] * 9 + ["poor"] * 5 + ["cloudy"] * 5 + ["bad"] * 3


def sheet(conditions, rng):
    return next(independent_frames(1, conditions, int(rng.integers(2**32))))


def image_set(seed, typical_degree=1.0):
    """As with graded paper, the sheets of a class are not all equally bad."""
    rng = np.random.default_rng(seed)
    return [
        sheet(Conditions(name, typical_degree * rng.uniform(0.75, 1.25)), rng) for name in RATED
    ]


def rates(frames):
    specimens = [
        measure_specimen(ImageSource(Path()), frame, Optics(), "db4", 5) for frame in frames
    ]
    for method in METHODS:
        features = np.vstack([specimen.quadrants[method] for specimen in specimens])
        trials = run_trials(features, np.repeat(RATED, QUADRANTS), "good", method, 1000)
        yield trials.fpr, trials.tpr


def monte_carlo():
    paper, default = np.mean([list(rates(image_set(seed))) for seed in range(SETS)], axis=0)
    report(f"as published: FPR, mean of {SETS} sets", paper[0])
    report(f"as published: TPR, mean of {SETS} sets", paper[1])
    report(f"default: FPR, mean of {SETS} sets", default[0], at_most=0.014)
    report(f"default: TPR, mean of {SETS} sets", default[1], at_least=0.995)

    faint = np.mean([list(rates(image_set(SETS + seed, 0.5))) for seed in range(5)], axis=0)
    report("as published: TPR at half the degree, mean of 5 sets", faint[0, 1])
    report("default: TPR at half the degree, mean of 5 sets", faint[1, 1])


def whole_command():
    rng = np.random.default_rng(0)
    unrated = [sheet(Conditions("poor", 0.3), rng), sheet(Conditions(fault="droplet"), rng)]
    names = [*RATED, "borderline", "outlier"]
    with tempfile.TemporaryDirectory() as scratch:
        for index, (name, frame) in enumerate(zip(names, image_set(1) + unrated, strict=True)):
            Path(scratch, name).mkdir(exist_ok=True)
            write_frame(Path(scratch, name, f"{index}.png"), frame)
        command = [sys.executable, "-m", "formwatch", "study", scratch, "-o", f"{scratch}/r.html"]
        start = time.perf_counter()
        subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
        taken_s = time.perf_counter() - start
    report("formwatch study: 24 images, 1,000 trials of each method", taken_s, "s", at_most=20)


if __name__ == "__main__":
    monte_carlo()
    whole_command()
    finish()
