"""How often single frames are flagged, by the published method and by ours.

The paper is simulated: independent 768×576 sheets, with no wander. The steel textures are real
(NEU surface defect set, Song and Yan 2013), and stand in for real paper, of which we have none.
"""

from dataclasses import replace

import numpy as np
from threadpoolctl import threadpool_limits

from benchmarks.targets import OUTSIDE_DATA, finish, report
from formwatch.formation.feature_spec import Optics, spec_for
from formwatch.formation.learning import learn_model
from formwatch.formation.sample import Sampler, columns_of
from formwatch_drivers.images import list_classes, read_frame
from formwatch_drivers.simulated import Conditions, independent_frames

METHODS = {"paper": "as published", "default": "default"}
REFERENCE_FRAMES = 18
SPLITS = 30


def sample_all(frames):
    """Return the published method's spec and its samples, which begin with the default method's."""
    rows = []
    for frame in frames:
        sampler = Sampler(spec_for(frame, Optics(), "paper"))
        rows.append(sampler.sample(frame, sampler.measure(frame)))
    return sampler.spec, np.array(rows)


def flagged(spec, method, reference, *tested):
    """Learn as `formwatch fit` does, and return the share flagged of each tested set."""
    spec = replace(spec, method=method)
    columns = columns_of(spec)
    times_s = np.arange(len(reference))
    model = learn_model(reference[:, : columns.width], times_s, spec, grade="", source="files")
    return [model.pca.abnormal(rows[:, columns.features]).mean() for rows in tested]


def simulated_paper():
    def sheets(count, seed, **conditions):
        return sample_all(independent_frames(count, Conditions(**conditions), seed))

    spec, good = sheets(400, 1)
    sets = {
        "poor and bad frames flagged": np.vstack(
            [sheets(40, 2, formation="poor")[1], sheets(40, 3, formation="bad")[1]]
        ),
        "cloudy frames flagged": sheets(40, 4, formation="cloudy")[1],
        "good frames flagged in 20% less light": sheets(150, 5, fault="dim_lamp", severity=20)[1],
        "good frames flagged with the lamp tilted 25%": sheets(150, 6, fault="tilted_lamp")[1],
    }
    names = [f"good frames flagged, {REFERENCE_FRAMES} reference frames", *sets]
    targets = [{"at_most": 1.0}, {"at_least": 99.5}, {}, {"at_most": 3}, {"at_most": 3}]
    for method, label in METHODS.items():
        shares = []
        for seed in range(200):
            reference, rest = np.split(
                np.random.default_rng(seed).permutation(good), [REFERENCE_FRAMES]
            )
            shares.append(flagged(spec, method, reference, rest, *sets.values()))
        for name, share, target in zip(names, np.mean(shares, axis=0), targets, strict=True):
            held_to = target if method == "default" else {}
            report(f"simulated, {label}: {name}", 100 * share, "%", **held_to)


def steel_textures():
    classes = {}
    for name, paths in list_classes(OUTSIDE_DATA / "steel_textures").items():
        spec, classes[name] = sample_all(map(read_frame, paths))
    for method, label in METHODS.items():
        held = method == "default"
        false_rates = []
        for name, own in classes.items():
            others = np.vstack([rows for other, rows in classes.items() if other != name])
            halves = (np.split(np.random.default_rng(s).permutation(own), 2) for s in range(SPLITS))
            false, true = np.mean([flagged(spec, method, *h, others) for h in halves], axis=0)
            false_rates.append(false)
            report(f"steel, {label}, {name}: false positives", false)
            report(f"steel, {label}, {name}: true positives", true, at_least=0.95 if held else None)
        mean = np.mean(false_rates)
        report(f"steel, {label}: mean false positives", mean, at_most=0.025 if held else None)


if __name__ == "__main__":
    with threadpool_limits(1):
        simulated_paper()
        steel_textures()
    finish()
