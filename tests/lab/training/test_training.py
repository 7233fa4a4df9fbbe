from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics import balanced_accuracy_score, confusion_matrix

from formwatch.lab.training.confusion import Confusion
from formwatch.lab.training.evaluation import study
from formwatch.lab.training.examples import FOLDS, Examples, deal_folds
from formwatch.lab.training.training import CANDIDATES, cross_validate, train_model

FEATURES = ("area_mm2", "solidity", "core_brightness", "curl")


def clusters(per_type=40):
    """Types a and b differ in the first feature alone, and c from both in the third."""
    labels = np.repeat([0, 1, 2], per_type)
    rows = np.random.default_rng(0).normal(size=(len(labels), 4))
    rows[:, [0, 2]] += np.array([[0, 0], [9, 0], [0, 9]])[labels]
    return Examples(("a", "b", "c"), FEATURES, rows, labels, np.arange(len(labels)) % FOLDS)


@given(st.integers(1, 7), st.integers(10, 30), st.integers(1, 4), st.randoms())
def test_copies_of_a_particle_share_a_fold(sheets, particles, copies, random):
    examples = [
        (label, f"{label}/{particle % sheets}", f"{label}/{particle}")
        for label in range(3)
        for particle in range(particles)
    ] * copies
    random.shuffle(examples)
    labels, origins, names = zip(*examples, strict=True)
    folds = deal_folds(np.array(labels), origins, names)
    assert len(set(zip(names, folds, strict=True))) == len(set(names))
    assert len(set(zip(labels, folds, strict=True))) == 3 * FOLDS


def test_with_five_sheets_of_each_type_no_sheet_is_on_both_sides():
    labels, sheets = np.repeat([0, 1], 50), [str(index // 10) for index in range(100)]
    folds = deal_folds(labels, sheets, [str(index) for index in range(100)])
    assert len(set(zip(sheets, folds, strict=True))) == 10


def test_copies_of_noise_cannot_be_learnt():
    """Copies on both sides would give 1-NN 100%, and selecting on all the folds about 70%."""
    noise = np.random.default_rng(0).normal(size=(120, 150))
    labels, names = np.tile([0, 1], 180), [str(index % 120) for index in range(360)]
    folds = deal_folds(labels, ["sheet"] * 360, names)
    examples = Examples(("a", "b"), ("x",) * 150, np.tile(noise, (3, 1)), labels, folds)
    for trial in cross_validate(examples, ["1-nn", "lda"]):
        assert trial.confusion.balanced_accuracy < 0.62


@pytest.mark.parametrize("name", CANDIDATES)
def test_every_classifier_learns_from_the_fewest_particles_allowed(name):
    model, _ = train_model(clusters(10), 600, False, [name])
    unseen = clusters()
    assert (model.predict(unseen.rows) == unseen.labels).mean() > 0.85


def test_a_stranger_is_unknown_even_by_a_feature_that_was_not_selected():
    model, _ = train_model(clusters(), 600, False, ["lda"])
    assert set(model.selected) == {"area_mm2", "core_brightness"}
    rows = np.array([[9, 0, 0, 0], [9, 12, 0, 0], [40, 0, 0, 0]])
    assert model.predict(rows).tolist() == [1, 3, 3]


def test_features_that_never_vary_do_no_harm():
    examples = clusters(10)
    examples = replace(examples, rows=np.eye(3, 4)[examples.labels])
    for trial in cross_validate(examples, CANDIDATES):
        assert trial.confusion.accuracy == 1, trial.classifier


def test_a_new_type_needs_its_features_selected_anew():
    tables = study(clusters())
    _, previous, anew = tables["new_types"]
    assert (previous["selection"], previous["features"]) == ("previous", ["area_mm2"])
    assert max(previous["balanced"].values()) < 0.8
    assert min(anew["balanced"].values()) > 0.97
    selected = {row["types"]: row["features"] for row in tables["selection"]}
    assert selected["a", "c"] == ["core_brightness"]
    assert len(selected) == 4


def test_confusion_agrees_with_scikit_learn():
    truth, answers = np.random.default_rng(0).choice(3, (2, 200), p=[0.7, 0.2, 0.1])
    confusion = Confusion.of(truth, answers, 3)
    np.testing.assert_array_equal(confusion.counts, confusion_matrix(truth, answers))
    assert confusion.balanced_accuracy == pytest.approx(balanced_accuracy_score(truth, answers))
