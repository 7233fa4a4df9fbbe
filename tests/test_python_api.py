import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import formwatch
from formwatch_drivers.images import write_image
from formwatch_drivers.simulated import Conditions, independent_frames
from tests.lab.formation_scenes import BEDS, SHAPES, on_bed

ROOT = Path(__file__).parents[1]


def images(count, seed, **conditions):
    frames = independent_frames(count, Conditions(**conditions), seed, width=384, height=288)
    return [frame.pixels for frame in frames]


def test_every_public_name_loads_on_first_use():
    assert all(getattr(formwatch, name) for name in formwatch.__all__)
    assert f'version = "{formwatch.__version__}"' in (ROOT / "pyproject.toml").read_text()
    code = "import sys, formwatch; assert 'numpy' not in sys.modules"
    subprocess.run([sys.executable, "-c", code], check=True)


def test_the_documented_recipe_holds_when_the_lamp_drops():
    recipe = re.search(r"```python\n(.*?)```", (ROOT / "docs/python.md").read_text(), re.DOTALL)[1]
    dimmed = [*images(10, 1, light_percent=98), *images(10, 2, light_percent=80)]
    names = {"good_images": images(30, 0), "new_images": dimmed + images(5, 3, formation="poor")}
    exec(recipe, names)
    assert names["abnormal"].tolist() == [False] * 20 + [True] * 5


def test_the_index_of_a_sine_wave_is_its_coefficient_of_variation():
    y, x = np.indices((640, 640)) * 0.2
    noise = np.random.default_rng(0).normal(0, 0.003, x.shape)
    light = 0.5 * (1 + 0.06 * np.sin(2 * np.pi * (x + y) / 3.2) + noise)
    assert formwatch.measure(light, 0.2).formation_index == pytest.approx(6 / 2**0.5, rel=0.03)


@pytest.fixture(scope="module")
def handsheet():
    return next(independent_frames(1, seed=5, width=512, height=442, pixel_size_mm=0.4))


@pytest.mark.parametrize("bed", BEDS)
@pytest.mark.parametrize("kind", SHAPES)
def test_a_cut_sheet_gives_the_index_of_the_full_frame(handsheet, kind, bed):
    whole = formwatch.measure(handsheet, 0.4)
    cut = formwatch.measure(on_bed(handsheet, kind, bed), 0.4)
    assert cut.formation_index == pytest.approx(whole.formation_index, rel=0.03)
    assert 0.4 < cut.area_mm2 / whole.area_mm2 < 0.7


def test_a_transparent_patch_is_not_measured(handsheet):
    erased = np.dstack([handsheet.pixels, np.full_like(handsheet.pixels, 255)])
    erased[100:200, 100:250] = 0
    whole, rest = (formwatch.measure(each, 0.4) for each in (handsheet, erased))
    assert rest.formation_index == pytest.approx(whole.formation_index, rel=0.03)


def test_any_kind_of_array_or_file_gives_the_same_index(tmp_path):
    (grey,) = images(1, 0)
    write_image(tmp_path / "a.png", grey, dpi=127, gamma=1)
    encoded = np.rint(255 * (grey / 255) ** (1 / 2.2)).astype(np.uint8)
    kinds = grey / 255, grey * 1.0, grey / grey.mean(), grey.astype(int), np.dstack([grey] * 3)
    results = [
        *(formwatch.measure(each, 0.2) for each in kinds),
        formwatch.measure(encoded, 0.2, gamma=2.2),
        formwatch.measure(grey + 20.0, 0.2, black_level=20),
        formwatch.measure(grey * np.uint16(3) + 64, 0.2, black_level=64, bit_depth=12),
        formwatch.measure(str(tmp_path / "a.png")),
        formwatch.measure(formwatch.read_image(tmp_path / "a.png")),
    ]
    expected = formwatch.measure(grey, 0.2)
    table = pd.DataFrame(results)
    assert list(table.formation_index) == pytest.approx([expected.formation_index] * 10, rel=0.01)
    assert list(pd.DataFrame(expected.bands).columns) == ["from_mm", "to_mm", "value"]
    assert expected.signature_names[::5] == ["cH1", "cD2", "cV4", "cA5"]
    assert expected.feature_names[0] == "cH3"


def test_an_image_with_no_paper_has_no_figures():
    result = formwatch.measure(np.full((200, 200), 2, np.uint8), 0.2)
    assert (result.valid, result.reason, result.formation_index) == (False, "dark", None)
    assert np.isnan(result.signature).all()
    assert formwatch.measure(images(1, 0, fault="sheet_break")[0], 0.2).reason == "no_sheet"
    with pytest.raises(ValueError, match="pixel_size_mm"):
        formwatch.measure(images(1, 0)[0])


def test_a_loaded_model_scores_arrays(cli, tmp_path):
    (tmp_path / "good").mkdir()
    for number, pixels in enumerate(images(10, 0)):
        write_image(tmp_path / "good" / f"{number}.png", pixels)
    cli("fit", tmp_path / "good", "-o", tmp_path / "m.json", "--pixel-size-mm", 0.2)
    model = formwatch.load_model(str(tmp_path / "m.json"))
    scores = pd.DataFrame(map(model.score, images(1, 1) + images(1, 2, formation="poor")))
    assert list(scores.abnormal) == [False, True]
    assert formwatch.load_model(ROOT / "tests/formats/1/dirt-linear.json").types
