import pickle

import numpy as np
import pytest

from formwatch.errors import ModelError
from formwatch.formation.learning import learn_model
from formwatch.formation.model import MAX_SAMPLES
from formwatch.formation.settings import ChartSettings
from formwatch_drivers.simulated.wander import Wander

FIFTH_OCTAVE = np.arange(16) // 3 == 4


@pytest.fixture
def learn(spec):
    return lambda samples, **options: learn_model(
        samples, np.arange(len(samples)), spec, grade="80 g/m²", source="camera", **options
    )


def test_outliers_are_left_out_and_reported(learn, made_up_samples):
    samples = made_up_samples(24)
    samples[10, 9:16] += 0.6
    model = learn(samples)
    assert model.left_out == (10,)
    assert 10 not in model.times_s
    assert model.pca.abnormal(samples[10, :16])


@pytest.mark.parametrize("count", [4, 5, 6, 8, 12, 18, 60])
def test_steady_references_are_accepted_however_short(learn, made_up_samples, count):
    left_out = [len(learn(made_up_samples(count, seed=seed)).left_out) for seed in range(30)]
    assert sum(left_out) == 0


def test_a_day_of_normal_wander_is_accepted_and_thinned(learn, made_up_samples):
    for seed in range(3):
        wander = Wander(seed).at(np.arange(0, 86400, 5))[:, np.arange(16) // 3]
        model = learn(made_up_samples(len(wander), wander))
        assert len(model.samples) == MAX_SAMPLES
        assert model.times_s[[0, -1]].tolist() == [0, len(wander) - 1]


def test_a_drift_is_refused_unless_the_machine_wanders_that_much(learn, made_up_samples):
    samples = made_up_samples(300, np.linspace(0, 0.2, 300)[:, None] * FIFTH_OCTAVE)
    with pytest.raises(ModelError, match="drifts"):
        learn(samples)
    assert learn(samples, settings=ChartSettings(wander_percent=4)).left_out == ()


@pytest.mark.parametrize("poor", [slice(0, None, 2), slice(0, None, 5), slice(40, None)])
def test_two_states_are_refused_in_any_order(learn, made_up_samples, poor):
    samples = made_up_samples(60)
    samples[poor, 6:15] += 0.35
    with pytest.raises(ModelError, match="mixes two states"):
        learn(samples)


def test_too_few_identical_or_damaged_samples_are_refused(learn, made_up_samples):
    for samples, message in (
        ([], "at least 4 valid frames, not 0"),
        (made_up_samples(3), "at least 4 valid frames, not 3"),
        (made_up_samples(1).repeat(50, axis=0), "identical"),
        (made_up_samples(20)[:, :-1], "not all measured in the same way"),
        (made_up_samples(20, np.nan), "damaged"),
    ):
        with pytest.raises(ModelError, match=message):
            learn(samples)


def test_repeating_a_loop_does_not_tighten_the_limits(learn, made_up_samples):
    once = made_up_samples(20)
    assert learn(np.tile(once, (15, 1))).pca.q_limit == learn(once).pca.q_limit


def test_classes_are_named_and_strangers_are_not(learn, made_up_samples):
    changes = {"good": 0, "poor": 0.3, "cloudy": 0.5 * FIFTH_OCTAVE}
    examples = {
        name: made_up_samples(count, change)
        for (name, change), count in zip(changes.items(), (9, 3, 1), strict=True)
    }
    model = pickle.loads(pickle.dumps(learn(examples["good"], examples=examples)))
    for name, change in (changes | {"unknown": -0.5 * FIFTH_OCTAVE}).items():
        rows = made_up_samples(30, change, seed=1)[:, 6:16]
        assert {model.classifier.name(row) for row in rows} == {name}
