import json
import subprocess
import sys
from functools import reduce
from operator import getitem
from pathlib import Path

import cv2
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from formwatch.dirt.count import count_sheet
from formwatch.dirt.descriptors import COLUMNS, describe
from formwatch.dirt.model import load_dirt_model, save_dirt_model
from formwatch.dirt.settings import CountSettings
from formwatch.errors import ModelError
from formwatch_drivers.images import Image

# One file for each kind of rule, as format 1 first wrote them, trained on `drawn` discs and bars.
# They stand for the models that mills have, and must never be made again.
FORMAT_1 = sorted(Path(__file__).parents[1].glob("formats/1/dirt-*.json"))
FORMAT_2 = sorted(Path(__file__).parents[1].glob("formats/2/dirt-*.json"))
BROWN, BLUE, GREEN = (110, 70, 40), (50, 80, 150), (20, 160, 30)


def drawn(half_length, half_width, colour, angle=30, seed=0):
    pixels = np.full((300, 300, 3), 230, np.uint8)
    cv2.ellipse(pixels, (150, 150), (half_length, half_width), angle, 0, 360, colour, -1)
    noise = np.random.default_rng(seed).integers(0, 8, pixels.shape, np.uint8)
    (particle,) = count_sheet(Image(pixels + noise, 255, 600), CountSettings()).particles
    return particle


@pytest.mark.parametrize("path", FORMAT_1 + FORMAT_2, ids=lambda path: path.stem)
def test_each_format_still_opens_and_gives_the_same_answers(path, tmp_path):
    model = load_dirt_model(path)
    particles = [drawn(10, 9, BROWN), drawn(35, 4, BLUE), drawn(10, 9, GREEN), drawn(90, 3, BROWN)]
    assert model.classify(particles * 70) == ["disc", "bar", "unknown", "unknown"] * 70
    assert model.classify([]) == []
    save_dirt_model(model, tmp_path / "again.json")
    assert load_dirt_model(tmp_path / "again.json") == model


def test_a_format_1_model_goes_on_reading_scans_as_it_was_trained(tmp_path):
    save_dirt_model(load_dirt_model(FORMAT_1[0]), tmp_path / "saved.json")
    assert json.loads((tmp_path / "saved.json").read_text())["version"] == 2
    pixels = np.full((300, 300, 3), 230, np.uint8)
    cv2.ellipse(pixels, (150, 150), (10, 9), 30, 0, 360, BROWN, -1)
    linear = count_sheet(Image(pixels, 255, 600), CountSettings()).record()
    for path in FORMAT_1[0], tmp_path / "saved.json":
        image = Image(pixels, 255, 600, gamma="sRGB")
        record = count_sheet(image, CountSettings(), load_dirt_model(path)).record()
        assert (record["gamma"], record["gamma_source"]) == (1, "model")
        assert record["black_area_mm2"] == linear["black_area_mm2"]
        assert "train the model again" in record["warning"]


def test_a_model_file_may_begin_with_a_byte_order_mark(tmp_path):
    (tmp_path / "bom.json").write_text(FORMAT_1[0].read_text(), "utf-8-sig")
    assert load_dirt_model(tmp_path / "bom.json") == load_dirt_model(FORMAT_1[0])


def test_our_features_of_a_plain_bar_are_what_geometry_says():
    bar = drawn(60, 10, BROWN, angle=0)
    values = dict(zip(COLUMNS, np.exp(describe([bar], COLUMNS)[0]), strict=True))
    assert values["thickness_mm"] == pytest.approx(21 * 25.4 / 600, rel=0.06)
    assert values["roughness"] == pytest.approx(1, abs=0.06)
    assert values["core_brightness"] == pytest.approx(82 / 233, abs=0.02)
    assert values["red_tint"] == pytest.approx(113.5 / 73.5, rel=0.03)
    assert values["blue_loss"] == pytest.approx(190 / 160, rel=0.01)


def test_hues_either_side_of_red_are_near_each_other():
    reds = [drawn(10, 9, (150, 40, 46)), drawn(10, 9, (150, 46, 40))]
    assert np.ptp(describe(reds, ["hue_cos", "hue_sin"]), axis=0).max() < 0.15


def test_images_that_it_cannot_judge_are_refused():
    model = load_dirt_model(FORMAT_1[0])
    model.check(625, colour=True)
    with pytest.raises(ModelError, match="grey"):
        model.check(600, colour=False)
    with pytest.raises(ModelError, match="600 dpi and these images are 127 dpi"):
        model.check(127, colour=True)


@pytest.mark.parametrize(
    ("spoil", "complaint"),
    [
        (lambda text: text[:500], "cut short"),
        (lambda text: "[" * 100_000, "not a dirt model"),
        (lambda text: text.replace("dirt-model", "formation-model"), "not a dirt model"),
        (lambda text: text.replace('"version":1', '"version":3'), "upgrade formwatch"),
        (lambda text: text.replace('"dpi":600.0', '"dpi":NaN'), "finite"),
        (lambda text: text.replace('"dpi"', '"code":"","dpi"'), "model.code"),
        (lambda text: text.replace("taper", "smell"), "needs the feature 'smell'"),
        (lambda text: text.replace('"disc"', '"disc","ring"'), "must be 3×"),
    ],
)
def test_a_bad_file_is_refused_with_the_reason(tmp_path, spoil, complaint):
    (tmp_path / "bad.json").write_text(spoil(FORMAT_1[0].read_text()))
    with pytest.raises(ModelError, match=complaint):
        load_dirt_model(tmp_path / "bad.json")


@settings(max_examples=300)
@given(st.sampled_from(FORMAT_1), st.randoms(use_true_random=True))
def test_a_damaged_file_is_refused_or_still_classifies(tmp_path_factory, path, random):
    content = json.loads(path.read_text())
    keys = ["model", "rule"] if random.random() < 0.5 else ["model"]
    while isinstance(node := reduce(getitem, keys, content), dict | list) and random.random() < 0.8:
        keys.append(random.choice(list(node if isinstance(node, dict) else range(len(node)))))
    junk = random.choice([None, -1, 0, 7, 10**30, 1e300, 1e-300, "", [], [[]], [0.5], {}, True])
    reduce(getitem, keys[:-1], content)[keys[-1]] = junk
    damaged = tmp_path_factory.getbasetemp() / "damaged.json"
    damaged.write_text(json.dumps(content))
    try:
        model = load_dirt_model(damaged)
    except ModelError as error:
        assert "\n" not in str(error)
    else:
        assert set(model.predict(np.eye(len(model.features)))) <= {0, 1, 2}


def test_classifying_imports_no_scikit_learn():
    code = (
        "import sys, pathlib, formwatch.dirt.model as m;"
        "m.load_dirt_model(pathlib.Path(sys.argv[1]));"
        "sys.exit(bool({'sklearn', 'scipy.stats'} & set(sys.modules)))"
    )
    assert subprocess.run([sys.executable, "-c", code, FORMAT_1[0]], timeout=120).returncode == 0
