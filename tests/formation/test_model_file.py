import codecs
import json
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from pydantic import TypeAdapter

from formwatch.errors import ModelError
from formwatch.formation.feature_spec import FeatureSpec, Optics
from formwatch.formation.learning import learn_model
from formwatch.formation.model_file import MAX_BYTES, dump_model, load_model, parse_model
from formwatch.formation.sample import columns_of, pad_samples


@pytest.fixture(scope="module")
def model(spec, made_up_samples):
    samples = made_up_samples(30)
    samples[7, :16] += 1
    examples = {"good": samples[:5], "=poor": made_up_samples(3, 0.3)}
    times_s = 1.8e9 + np.arange(30) / 60
    return learn_model(samples, times_s, spec, grade="80 g/m²", source="camera", examples=examples)


def test_a_model_comes_back_exactly(model):
    again = parse_model(dump_model(model), "m")
    assert dump_model(again) == dump_model(model)
    assert (again.spec, again.grade, again.left_out) == (model.spec, "80 g/m²", (7,))
    assert np.array_equal(again.samples, model.samples)
    assert np.array_equal(again.times_s, model.times_s)
    assert again.pca.q(model.samples[:, :16]) == pytest.approx(model.pca.q(model.samples[:, :16]))


def test_a_file_of_version_1_still_opens():
    model = load_model(Path(__file__).parents[1] / "formats" / "1" / "formation.json")
    assert model.spec == FeatureSpec(192, 160, optics=Optics(0.2), levels=4)
    assert list(model.examples) == ["good", "poor"]
    assert model.formation_index == pytest.approx(3.656, abs=1e-4)  # as 0.1.0 gives it
    assert not model.pca.abnormal(model.samples[:, :13]).any()
    assert model.pca.abnormal(model.examples["poor"][:, :13]).all()


def test_version_1_is_saved_as_version_2_with_every_number_kept():
    data = (Path(__file__).parents[1] / "formats" / "1" / "formation.json").read_bytes()
    old = json.loads(data)
    new = json.loads(dump_model(parse_model(codecs.BOM_UTF8 + data, "m")))
    assert (new["version"], new["pca"], new["times_s"]) == (2, old["pca"], old["times_s"])
    assert [row[:-10] for row in new["samples"]] == old["samples"]
    assert (new["spec"]["wire_levels"], new["spec"]["gamma"]) == (2, 1.0)


def test_history_rows_of_format_1_can_be_learnt_together_with_new_ones(spec, made_up_samples):
    stored = '{"width":768,"height":576,"optics":{"pixel_size_mm":0.2},"levels":5}'
    assert TypeAdapter(FeatureSpec).validate_json(stored) == spec
    rows, mark = made_up_samples(30), columns_of(spec).mark
    rows[:, mark] = 0.02
    mixed = [pad_samples(spec, row[: mark.start] if i < 20 else row) for i, row in enumerate(rows)]
    first, second = (
        learn_model(each, range(30), spec, grade="", source="camera") for each in (rows, mixed)
    )
    assert second.formation_index == pytest.approx(first.formation_index)


def test_a_long_reference_makes_a_small_file(spec, made_up_samples):
    model = learn_model(made_up_samples(20_000), range(20_000), spec, grade="", source="camera")
    assert len(dump_model(model)) < 2**20


@pytest.mark.parametrize(
    ("place", "value", "message"),
    [
        (["version"], 3, "version 3"),
        (["format"], "formwatch dirt model", "a dirt model"),
        (["samples", 0, 0], float("nan"), "finite|less than|greater than"),
        (["samples", 0, 0], 1e6, "out of range"),
        (["samples", 1], [1.0], "do not fit"),
        (["samples"], [], "at least 4"),
        (["times_s"], [0], "do not fit"),
        (["examples", "good", 0], [], "do not fit"),
        (["pca", "q_limit"], 0, "q_limit"),
        (["pca", "mean"], [0], "do not fit"),
        (["pca", "loadings", 0, 0], 5, "orthonormal"),
        (["spec", "levels"], 99, "levels"),
        (["spec", "wavelet"], "db99", "wavelet"),
        (["spec", "optics", "pixel_size_mm"], -1, "pixel size"),
        (["source"], None, "source"),
    ],
)
def test_damage_is_named_in_one_line(model, place, value, message):
    content = part = json.loads(dump_model(model))
    for key in place[:-1]:
        part = part[key]
    part[place[-1]] = value
    with pytest.raises(ModelError, match=f"^m.json .*({message})") as refusal:
        parse_model(json.dumps(content).encode(), "m.json")
    assert "\n" not in str(refusal.value)


@pytest.mark.parametrize(
    "data",
    [b"", b"[]", b'{"format": "formw', b"\x89PNG\xff", b"[" * 100_000, b" " * (MAX_BYTES + 1)],
    ids=["empty", "list", "truncated", "binary", "nested", "oversized"],
)
def test_what_is_no_model_is_refused(data):
    with pytest.raises(ModelError, match=r"^m\.json is"):
        parse_model(data, "m.json")


def test_a_missing_file_is_named(tmp_path):
    with pytest.raises(ModelError, match=r"gone\.json: No such file"):
        load_model(tmp_path / "gone.json")


def test_a_spec_round_trips_and_names_what_differs(spec):
    adapter = TypeAdapter(FeatureSpec)
    assert adapter.validate_json(adapter.dump_json(spec)) == spec
    for change, message in (
        ({"width": 320}, "320×576"),
        ({"width": 640, "optics": Optics()}, "640×576"),
        ({"wire_levels": 1}, "levels"),
        ({"lossy": True}, "JPEG"),
        ({"optics": Optics(0.5)}, "pixel size"),
        ({"optics": Optics(0.2, black_level=16)}, "black level"),
        ({"levels": 4}, "levels"),
    ):
        assert message in spec.mismatch(replace(spec, **change))
    assert spec.mismatch(replace(spec, full_scale=1023, optics=Optics())) is None
