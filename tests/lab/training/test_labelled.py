import json

import cv2
import numpy as np
import pytest

from formwatch.dirt.count import count_sheet
from formwatch.dirt.settings import CountSettings
from formwatch.errors import ModelError
from formwatch.lab.training.labelled import example_of, train_from_examples
from formwatch_drivers.images import Image

KINDS = {"bark": ((9, 7), (0.2, 0.1, 0.05)), "shive": ((24, 3), (0.5, 0.35, 0.15))}
BLUE = (9, 7), (0.05, 0.2, 0.7)


def particles(kind, count, seed, gamma=2.2, pulp=(0.8, 0.78, 0.7)):
    rng, (axes, colour) = np.random.default_rng(seed), kind
    light = np.full((200, 80 * count, 3), pulp, np.float32)
    for place in range(count):
        size = np.rint(np.multiply(axes, rng.uniform(0.8, 1.3, 2))).astype(int)
        shade = np.multiply(colour, rng.uniform(0.8, 1.2)).tolist()
        cv2.ellipse(light, (40 + 80 * place, 100), size, rng.uniform(0, 180), 0, 360, shade, -1)
    stored = 255 * cv2.GaussianBlur(light, (0, 0), 0.6) ** (1 / gamma)
    pixels = (stored + rng.normal(0.5, 1, stored.shape)).astype(np.uint8)
    return count_sheet(Image(pixels, 255, 600, gamma=gamma), CountSettings()).particles


@pytest.fixture(scope="module")
def examples():
    made = [example_of(each, name) for name in KINDS for each in particles(KINDS[name], 10, 0)]
    return json.loads(json.dumps(made))


def test_ten_examples_a_type_carry_over_to_another_pulp_and_another_gamma(examples):
    model = train_from_examples(examples)
    assert (model.gamma, model.dpi, model.colour) == (2.2, pytest.approx(600), True)
    for gamma, pulp in (2.2, (0.7, 0.66, 0.55)), (1.0, (0.8, 0.78, 0.7)):
        for name, kind in (*KINDS.items(), ("unknown", BLUE)):
            assert model.classify(particles(kind, 20, 1, gamma, pulp)) == [name] * 20


def test_the_last_label_holds_and_a_short_type_is_named(examples):
    with pytest.raises(ModelError, match="bark has 9"):
        train_from_examples([*examples, examples[0] | {"type": "shive"}])
    with pytest.raises(ModelError, match="300 to 600 dpi"):
        train_from_examples([*examples[1:], examples[0] | {"dpi": 300}])
