"""Dirt types: what synthesis keeps, and accuracy on simulated sheets and on real outlines."""

import json
import subprocess
import sys
import tempfile
import time
from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np
from sklearn.metrics import balanced_accuracy_score
from sklearn.naive_bayes import GaussianNB
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC
from threadpoolctl import threadpool_limits

from benchmarks import dirt_specks
from benchmarks.targets import OUTSIDE_DATA, finish, race, report
from formwatch.dirt.count import count_sheet
from formwatch.dirt.descriptors import GREY_COLUMNS, describe
from formwatch.dirt.features import SHAPE_FEATURE_NAMES
from formwatch.dirt.model import load_dirt_model
from formwatch.dirt.particle import Particle
from formwatch.dirt.settings import CountSettings
from formwatch.lab.synthesis.fidelity import recount, summarise
from formwatch.lab.synthesis.library import Sheet, read_library
from formwatch.lab.training.classifiers import WITHOUT_SELECTION, MixtureClassifier, classifiers
from formwatch.lab.training.examples import Examples, examples_of
from formwatch.lab.training.training import select_features, train_model
from formwatch_drivers.images import Image, list_classes, list_images, read_image

# Scratches are left out: they are damage to the film, and two scans have none.
OUTLINE_TYPES = ("Dirt", "Dust", "Long hair", "Short hair")
OUTLINE_DPI = 300
SIMULATED_DPI = 600


def formwatch(*arguments):
    command = [sys.executable, "-m", "formwatch", *map(str, arguments), "--format", "json"]
    return json.loads(subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout)


def read_outlines(scans):
    """Fill the outlines in as black particles. Each scan is a fold."""
    particles, labels, folds = [], [], []
    for scan in scans:
        text = (OUTSIDE_DATA / "dirt_outlines" / f"Scan ({scan}).json").read_text()
        for outline in json.loads(text).values():
            if outline["label"]["name"] in OUTLINE_TYPES:
                particles.append(filled([(each["x"], each["y"]) for each in outline["points"]]))
                labels.append(OUTLINE_TYPES.index(outline["label"]["name"]))
                folds.append(scan)
    rows = describe(particles, GREY_COLUMNS)
    ours = Examples(OUTLINE_TYPES, GREY_COLUMNS, rows, np.array(labels), np.array(folds))
    plain = np.array([[each.features[name] for name in SHAPE_FEATURE_NAMES] for each in particles])
    return ours, replace(ours, features=SHAPE_FEATURE_NAMES, rows=plain)


def filled(points):
    points = np.rint(points - np.min(points, axis=0)).astype(np.int32)
    mask = cv2.fillPoly(np.zeros(points.max(axis=0)[::-1] + 1, np.uint8), [points], 1).view(bool)
    pixels, pixel_size_mm = np.uint8(255) * ~mask, 25.4 / OUTLINE_DPI
    area_mm2 = mask.sum() * pixel_size_mm**2
    return Particle(0, 0, mask, pixels, 255, pixel_size_mm, (1.0,), 0, 0, area_mm2, 1, area_mm2)


def papers_scores(train, test, columns, equal_priors):
    """Return the balanced accuracy of each of the paper's classifiers."""
    scaler = StandardScaler().fit(train.rows[:, columns])
    known, unseen = (scaler.transform(each.rows[:, columns]) for each in (train, test))
    candidates = classifiers(len(train.types))
    for name in WITHOUT_SELECTION:
        del candidates[name]
    candidates["svm"] = SVC(class_weight="balanced" if equal_priors else None)
    if not equal_priors:
        candidates["naive-bayes"] = GaussianNB()
        candidates["lda"].set_params(priors=None)
    scores = {}
    for name, estimator in candidates.items():
        estimator.fit(known, train.labels)
        if isinstance(estimator, MixtureClassifier) and not equal_priors:
            answers = (estimator.predict_proba(unseen) * np.bincount(train.labels)).argmax(axis=1)
        else:
            answers = estimator.predict(unseen)
        scores[name] = 100 * balanced_accuracy_score(test.labels, answers)
    return scores


def papers_procedure(train, test, draws=10):
    """Train as the paper does: 100 particles of each type, and forward selection."""
    rng = np.random.default_rng(0)
    runs = []
    for _ in range(draws):
        drawn = train.take(rng.permutation(len(train.labels))).thinned(100)
        runs.append(papers_scores(drawn, test, select_features(drawn), equal_priors=True))
    return {name: np.mean([run[name] for run in runs]) for name in runs[0]}


def real_outlines():
    (train, plain_train), (test, plain_test) = map(
        read_outlines, [(1, 3, 5, 7, 9), (2, 4, 6, 8, 10)]
    )
    model, _ = train_model(train, OUTLINE_DPI, colour=False)
    answers = model.predict(test.rows)
    ours = 100 * np.mean([(answers[test.labels == k] == k).mean() for k in range(len(test.types))])
    report(f"real outlines: balanced accuracy, ours ({model.classifier})", ours, "%")
    report("  called unknown, and so wrong", 100 * np.mean(answers == len(test.types)), "%")

    # The paper's side has the benefit of hindsight: its best classifier on the test scans counts.
    every = slice(None)
    baselines = {
        "all particles and features": papers_scores(plain_train, plain_test, every, False),
        "100 per type, selection": papers_procedure(plain_train, plain_test),
        "all, with our class weights": papers_scores(plain_train, plain_test, every, True),
    }
    for (how, scores), target in zip(baselines.items(), (5, 5, None), strict=True):
        best = max(scores, key=scores.get)
        report(f"  the paper's best ({best}): {how}", scores[best], "%")
        report(f"    ours above that ({how})", ours - scores[best], "points", at_least=target)


def simulated_types(folder):
    """Train as a newcomer would, and test on sheets from another seed."""
    train, test, model = folder / "train", folder / "test", folder / "model.json"
    formwatch("simulate", "sheets", train)
    formwatch("simulate", "sheets", test, "--seed", 1, "--count", 3)
    formwatch("dirt", "count", train / "mixed-hardwood-1.png")  # compiles the kernels
    start = time.perf_counter()
    (trained,) = formwatch("dirt", "train", train, "-o", model)
    report(f"dirt train, {trained['particles']} particles", time.perf_counter() - start, "s")

    (tested,) = formwatch("dirt", "evaluate", test, "--model", model)
    # Of all the particles drawn, so that one that was not found is wrong too.
    sheets = json.loads((test / "truth.json").read_text())["sheets"]
    drawn = sum(len(sheet["particles"]) for sheet in sheets if "/" in sheet["file"])
    right = sum(row["called"][row["type"]] for row in tested["confusion"])
    unknown = sum(row["called"]["unknown"] for row in tested["confusion"])
    name = f"four simulated types, {drawn} unseen particles ({trained['classifier']})"
    report(name, 100 * right / drawn, "%", at_least=97.5)
    report("  called unknown, and so wrong", 100 * unknown / drawn, "%")

    counts = [count_sheet(read_image(path), CountSettings()) for path in test.glob("mixed-*")]
    particles = [particle for count in counts for particle in count.particles]
    classify = load_dirt_model(model).classify
    # Fresh copies, since a particle remembers its features.
    seconds = race({"": lambda: classify([replace(each) for each in particles])})[""]
    report("features and types of 1,000 particles at 600 dpi", 1e6 * seconds / len(particles), "ms")


def strangers(folder):
    """Leave each type out of the training in turn."""
    train, test = (
        examples_of(read_library(folder / name, lambda paths: list(map(read_sheet, paths))))
        for name in ("train", "test")
    )
    for left_out, name in enumerate(train.types):
        others = [k for k in range(len(train.types)) if k != left_out]
        model, _ = train_model(train.of_types(others), SIMULATED_DPI, colour=True)
        unknown = model.predict(test.rows[test.labels == left_out]) == len(others)
        report(f"{name}, never trained on: called unknown", 100 * unknown.mean(), "%")


def read_sheet(path):
    return Sheet.read(path, CountSettings())


def report_kept(name, images, settings):
    rng = np.random.default_rng(0)
    recounts = [recount(image, count_sheet(image, settings), settings, rng) for image in images]
    kept = summarise(recounts)
    name = f"synthesis, {name}, {kept['count']} particles"
    report(f"{name}: change in count", abs(100 * kept["count_change"]), "%", at_most=1)
    report(f"{name}: change in area", abs(100 * kept["area_change"]), "%", at_most=2)
    tested = sum(each.f_test is not None for each in recounts)
    report(f"  F tests passed, of {tested} sheets with two holes or more", kept["f_tests_passed"])


def synthesis(folder):
    for name, paths in list_classes(folder / "train").items():
        report_kept(f"simulated {name}", map(read_image, paths), CountSettings())
    for dpi in 300, 600:
        report_kept(f"real specks at {dpi} dpi", specks_on_real_paper(), CountSettings(dpi=dpi))


def specks_on_real_paper():
    """Faint and tiny specks are here too, right down to the limits of the count."""
    crops, rng = list(dirt_specks.transmittances()), np.random.default_rng(0)
    for path in list_images(OUTSIDE_DATA / "paper_scans" / "mypaint"):
        paper = read_image(path).pixels
        for layer in dirt_specks.scatter(crops, paper.shape, rng):
            yield Image((paper * layer).round().clip(0, 255).astype(np.uint8), 255)


def main():
    with tempfile.TemporaryDirectory() as folder, threadpool_limits(1):
        simulated_types(Path(folder))
        strangers(Path(folder))
        synthesis(Path(folder))
        real_outlines()
    finish()


if __name__ == "__main__":
    main()
