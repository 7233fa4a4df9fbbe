import json
import shutil
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest

from formwatch.formation.feature_spec import Optics
from formwatch.formation.model_file import load_model
from formwatch.formation.settings import ChartSettings
from formwatch.formation.watch import FormationWatch
from formwatch_drivers.images import encode_image, list_images, read_frame, write_image
from formwatch_drivers.simulated import Conditions, independent_frames

SIZE = {"width": 256, "height": 192}


@pytest.fixture(scope="module")
def sheets(tmp_path_factory):
    folder = tmp_path_factory.mktemp("sheets")
    for seed, (name, count) in enumerate({"good": 24, "poor": 6, "cloudy": 6}.items()):
        (folder / name).mkdir()
        for index, frame in enumerate(independent_frames(count, Conditions(name), seed, **SIZE)):
            write_image(folder / name / f"{index}.png", frame.pixels)
    (folder / "good" / "Thumbs.db").write_bytes(b"stray")
    return folder


@pytest.fixture
def fit(cli, tmp_path):
    def run(*arguments):
        done = cli("fit", *arguments, "-o", tmp_path / "model.json")
        assert done.returncode == 0, done.stderr
        return tmp_path / "model.json"

    return run


@pytest.fixture
def score(cli):
    return lambda *arguments: json.loads(cli("score", *arguments, "--format", "json").stdout)


def share_abnormal(records):
    return np.mean([record["abnormal"] is True for record in records])


@pytest.mark.parametrize("reference", ["crazing", "patches", "rolled-in_scale"])
def test_tells_real_textures_apart(fit, score, outside_data, reference):
    folder = outside_data / "steel_textures"
    model = fit(folder / reference)
    others = [path for path in folder.iterdir() if path.name != reference]
    assert share_abnormal(score(model, folder / reference)) <= 0.04
    assert share_abnormal(score(model, *others)) >= 0.95


@pytest.mark.parametrize("method", ["default", "paper"])
def test_the_same_pixels_get_the_same_verdict_in_any_file(fit, score, sheets, tmp_path, method):
    model = fit(sheets / "good", "--method", method, "--black-level", 4)
    pixels = read_frame(sheets / "poor" / "0.png").pixels
    deep = pixels.astype(np.uint16)
    versions = {
        "a.BMP": pixels,
        "b.pgm": pixels,
        "colour.png": np.dstack([pixels] * 3),
        "stretched.tif": deep * 257,
        "shifted.png": deep << 8,
    }
    (tmp_path / "versions").mkdir()
    for name, version in versions.items():
        write_image(tmp_path / "versions" / name, version)
    (alone,) = score(model, sheets / "poor" / "0.png")
    assert alone["abnormal"]
    records = score(model, tmp_path / "versions")
    assert [record | {"file": alone["file"]} for record in records] == [alone] * len(versions)


@pytest.mark.parametrize("method", ["default", "paper"])
def test_a_fitted_model_serves_a_camera(fit, sheets, method):
    watch = FormationWatch(Optics(0.2), ChartSettings())
    watch.use(load_model(fit(sheets / "good", "--method", method)))
    for start_s, name in enumerate(["good", "poor"]):
        frames = [read_frame(path) for path in list_images(sheets / name)]
        looped = (replace(frames[i % len(frames)], time_s=3 * start_s + i / 20) for i in range(60))
        verdicts = [seen.assessment.alarm for seen in map(watch.add, looped) if seen.assessment]
        assert verdicts[-1] is (name == "poor")


def test_a_subfolder_per_class_names_classes(fit, score, sheets, tmp_path):
    model = fit(sheets, "--pixel-size-mm", 0.2)
    for name, expected in (
        ("good", "good"),
        ("poor", "poor"),
        ("cloudy", "cloudy"),
        ("bad", "unknown"),
    ):
        (frame,) = independent_frames(1, Conditions(name, 1 + (name == "bad")), 50, **SIZE)
        write_image(tmp_path / "new.png", frame.pixels)
        (record,) = score(model, tmp_path / "new.png")
        assert record["formation_class"] == expected
        assert (" mm up " in (record["diagnosis"] or "")) is (name != "good")


def test_invalid_images_get_a_reason_and_no_verdict(fit, score, sheets, tmp_path):
    model = fit(sheets / "good")
    for fault, reason in (
        ("strobe", "dark"),
        ("saturation", "saturated"),
        ("sheet_break", "no_sheet"),
    ):
        (frame,) = independent_frames(1, Conditions(fault=fault), **SIZE)
        write_image(tmp_path / "new.png", frame.pixels)
        (record,) = score(model, tmp_path / "new.png")
        assert (record["valid"], record["reason"]) == (False, reason)
        assert record["t2"] is record["abnormal"] is None


def test_images_that_the_model_cannot_judge_fail_by_name(cli, fit, sheets, tmp_path):
    model, good = fit(sheets / "good"), sheets / "good" / "0.png"
    pixels = read_frame(good).pixels
    (tmp_path / "lossy.jpg").write_bytes(encode_image(pixels, ".jpg"))
    write_image(tmp_path / "small.png", pixels[:100])
    done = cli(
        "score", model, tmp_path / "lossy.jpg", tmp_path / "small.png", good, "--format=json"
    )
    lossy, small, fine = json.loads(done.stdout)
    assert done.returncode == 1
    assert "JPEG" in lossy["error"]
    assert "256×100" in small["error"]
    assert fine["abnormal"] is False


def test_fit_tells_what_it_left_out(cli, sheets, tmp_path):
    folder = shutil.copytree(sheets / "good", tmp_path / "good")
    write_image(folder / "dark.png", np.zeros((192, 256), np.uint8))
    write_image(folder / "odd.png", next(independent_frames(1, Conditions("bad"), **SIZE)).pixels)
    (record,) = json.loads(cli("fit", folder, "-o", tmp_path / "m", "--format=json").stdout)
    assert record["frames"] == 24
    assert record["left_out"] == [
        {"file": str(folder / "dark.png"), "reason": "dark"},
        {"file": str(folder / "odd.png"), "reason": "outlier"},
    ]


def test_a_bad_reference_or_option_gets_one_line_and_no_model(cli, sheets, tmp_path):
    good, one = sheets / "good", sheets / "good" / "0.png"
    write_image(tmp_path / "small.png", read_frame(one).pixels[:100])
    for arguments, status, message in (
        ([one], 1, "at least 4"),
        ([one] * 9, 1, "identical"),
        ([good, tmp_path / "small.png"], 1, "small.png does not match"),
        ([good, sheets / "poor"], 1, "mixes two states"),
        ([tmp_path / "gone"], 1, "No such file"),
        ([good, "--components", 30], 1, "components"),
        ([sheets, "--reference", "fine"], 2, "cloudy, good, poor"),
        ([good, "--levels", 8], 2, "256×192"),
        ([good, "--wavelet", "db99"], 2, "db99"),
        ([good, "--pixel-size-mm", "nan"], 2, "pixel size"),
    ):
        done = cli("fit", *arguments, "-o", tmp_path / "model.json")
        assert (done.returncode, done.stderr.count("\n")) == (status, 1), done.stderr
        assert message in done.stderr
        assert not (tmp_path / "model.json").exists()


def test_scoring_and_watching_import_no_statistics_library():
    modules = (
        "formwatch.formation.scoring, formwatch.formation.watch, formwatch.formation.model_file"
    )
    listed = subprocess.check_output(
        [sys.executable, "-c", f"import sys, {modules}; print(*sys.modules)"]
    )
    assert not {b"sklearn", b"scipy.stats", b"scipy.special"} & set(listed.split())
