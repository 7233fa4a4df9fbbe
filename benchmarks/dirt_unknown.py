"""Models from ten examples a type: how often known and new types are called `unknown`.

The types are real specks from old pages, and real outlines of dirt and hairs on film, which are
drawn with a simulated darkness. All lie on scans of real paper, taken as 300 dpi, and are found by
the count. A model learns ten particles of each type from one paper, and is tested on the other
particles: on that paper, and on all the others. Blue dirt is a new type that is never learnt.

The method was tuned with `--tuning`, which uses other specks, other film scans and other seeds.
"""

import json
import sys
from collections import defaultdict
from itertools import islice

import cv2
import numpy as np
from threadpoolctl import threadpool_limits

from benchmarks import dirt_specks
from benchmarks.targets import OUTSIDE_DATA, finish, report
from formwatch.dirt.count import count_sheet
from formwatch.dirt.descriptors import COLUMNS, describe
from formwatch.dirt.settings import CountSettings
from formwatch.lab.training.examples import FOLDS, Examples
from formwatch.lab.training.training import train_model
from formwatch_drivers.images import Image, read_image

DPI, EXAMPLES, OF_EACH = 300, 10, 100
PAPERS = "a_1", "a_2", "c_3", "e_2", "f_1"
KNOWN = "speck", "Dirt", "Short hair"


def outlines(scans, name, colour, rng):
    """Yield film outlines as shares of the paper's light."""
    found = [
        np.array([(each["x"], each["y"]) for each in outline["points"]])
        for scan in scans
        for outline in json.loads(
            (OUTSIDE_DATA / "dirt_outlines" / f"Scan ({scan}).json").read_text()
        ).values()
        if outline["label"]["name"] == name
    ]
    for points in (found[index] for index in rng.permutation(len(found))):
        if np.ptp(points, axis=0).max() < 150:
            points = np.rint(points - points.min(axis=0)).astype(np.int32) + 5
            mask = cv2.fillPoly(np.zeros(points.max(axis=0)[::-1] + 6, np.float32), [points], 1)
            cover = rng.uniform(0.7, 1) * cv2.GaussianBlur(mask, (0, 0), 0.7)
            yield 1 - cover[..., None] * (1 - np.array(colour))


def particles(tuning):
    """Return the rows of features by type and paper."""
    rng, scans = np.random.default_rng(int(tuning)), range(1 if tuning else 2, 11, 2)
    crops = {"speck": list(dirt_specks.transmittances())[int(tuning) :: 2]}
    for kind, name, colour in (
        ("Dirt", "Dirt", (0.3, 0.25, 0.2)),
        ("Short hair", "Short hair", (0.4, 0.35, 0.3)),
        ("blue", "Dirt", (0.25, 0.45, 0.85)),
    ):
        crops[kind] = list(islice(outlines(scans, name, colour, rng), OF_EACH))
    rows = defaultdict(dict)
    for name in PAPERS:
        paper = read_image(OUTSIDE_DATA / "paper_scans" / "mypaint" / f"mamurk_{name}.png").pixels
        paper = np.pad(
            paper, [(0, 1936 - len(paper)), (0, 1936 - paper.shape[1]), (0, 0)], "reflect"
        )
        for kind, shares in crops.items():
            layer = next(dirt_specks.scatter(shares, paper.shape, rng))
            pixels = (paper * layer).round().clip(0, 255).astype(np.uint8)
            found = count_sheet(Image(pixels, 255, DPI), CountSettings()).particles
            rows[kind][name] = describe(found, COLUMNS)
    return rows


def trial(rows, paper, types, rng):
    """Train on one paper. Return the share called unknown, by type, there and on the others."""
    shuffled = {kind: rng.permutation(rows[kind][paper]) for kind in rows}
    known = np.concatenate([shuffled[kind][:EXAMPLES] for kind in types])
    labels = np.arange(len(known)) // EXAMPLES
    examples = Examples(types, COLUMNS, known, labels, np.arange(len(known)) % FOLDS)
    model, _ = train_model(examples, DPI, colour=True)
    return {
        kind: [
            np.mean(model.predict(tested) == len(types))
            for tested in (
                shuffled[kind][EXAMPLES:],
                np.concatenate([each for name, each in rows[kind].items() if name != paper]),
            )
        ]
        for kind in rows
    }


def main(rows, draws=4):
    rng = np.random.default_rng(0)
    every, two = (
        [trial(rows, paper, types, rng) for paper in PAPERS for _ in range(draws)]
        for types in (KNOWN, KNOWN[:2])
    )
    for where, name in enumerate(("on the paper that was learnt", "on other papers")):
        known = [[each[kind][where] for each in every] for kind in KNOWN]
        report(f"known types called unknown, {name}", 100 * np.mean(known), "%", at_most=5)
        report("  the real specks alone", 100 * np.mean(known[0]), "%")
        for kind, trials in ("blue", every), ("Short hair", two):
            share = np.mean([each[kind][where] for each in trials])
            report(f"  new type called unknown: {kind}", 100 * share, "%")


if __name__ == "__main__":
    with threadpool_limits(1):
        main(particles("--tuning" in sys.argv))
    finish()
