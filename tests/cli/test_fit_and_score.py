import json
import shutil
import subprocess
import sys
from itertools import cycle, islice
from pathlib import Path

import numpy as np
import pytest
import tifffile

from benchmarks.line import Line
from formwatch.formation.model_file import load_model
from formwatch_drivers.images import encode_image, list_images, read_frame, write_image
from formwatch_drivers.simulated import Conditions, independent_frames
from tests.lab.formation_scenes import on_bed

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
    same = {name: alone[name] for name in ("file", "bit_depth_source")}
    assert [record | same for record in records] == [alone] * len(versions)


@pytest.mark.parametrize("method", ["default", "paper"])
def test_a_fitted_model_serves_a_camera(fit, sheets, method):
    line = Line(fps=20, live=False)
    line.set(reference=load_model(fit(sheets / "good", "--method", method)), reference_id=1)
    for name in "good", "poor":
        frames = [read_frame(path) for path in list_images(sheets / name)]
        readings = line.feed(islice(cycle(frames), 160))
        assert ("formation" in readings[-1].alarms) is (name == "poor")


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
        "formwatch.formation.scoring, formwatch.analyzers.formation, formwatch.formation.model_file"
    )
    listed = subprocess.check_output(
        [sys.executable, "-c", f"import sys, {modules}; print(*sys.modules)"]
    )
    assert not {b"sklearn", b"scipy.stats", b"scipy.special"} & set(listed.split())


def gamma_encoded(pixels):
    return np.rint(255 * (pixels / 255) ** (1 / 2.2)).astype(np.uint8)


def test_stacks_padded_bits_and_gamma_get_the_verdict_of_plain_files(
    cli, fit, score, sheets, tmp_path
):
    model = fit(sheets / "good", "--pixel-size-mm", 0.2)
    good, poor = (read_frame(sheets / name / "0.png").pixels for name in ("good", "poor"))
    folder = tmp_path / "new"
    folder.mkdir()
    tifffile.imwrite(folder / "1.tif", np.stack([good, poor]), imagej=True, truncate=True)
    write_image(folder / "2.tif", 4 * (good * np.uint16(4) + good % 4))
    write_image(folder / "3.png", gamma_encoded(poor), gamma=2.2)
    (folder / "4.pdf").write_bytes(b"%PDF")
    records = score(model, folder)
    assert [(r["page"], r["abnormal"]) for r in records] == [
        (1, False),
        (2, True),
        (None, False),
        (None, True),
    ]
    indices = [record["formation_index"] for record in records]
    assert indices[2:] == pytest.approx(indices[:2], rel=0.02)
    assert "4.pdf was not read" in cli("score", model, folder).stderr


def test_a_gamma_given_to_fit_holds_for_score(fit, score, sheets, tmp_path):
    (tmp_path / "encoded").mkdir()
    for path in list_images(sheets / "good"):
        write_image(tmp_path / "encoded" / path.name, gamma_encoded(read_frame(path).pixels))
    linear = load_model(fit(sheets / "good", "--dpi", 127)).formation_index
    model = fit(tmp_path / "encoded", "--dpi", 127, "--gamma", 2.2)
    assert load_model(model).formation_index == pytest.approx(linear, rel=0.01)
    (record,) = score(model, tmp_path / "encoded" / "0.png")
    assert (record["gamma"], record["gamma_source"], record["abnormal"]) == (
        2.2,
        "reference",
        False,
    )


def test_a_format_1_model_reads_files_as_linear_whatever_their_tags(score, tmp_path):
    model = Path(__file__).parents[1] / "formats/1/formation.json"
    spec = load_model(model).spec
    (frame,) = independent_frames(1, width=spec.width, height=spec.height)
    write_image(tmp_path / "1.png", frame.pixels)
    write_image(tmp_path / "2.png", frame.pixels, dpi=300, gamma="sRGB")
    plain, tagged = score(model, tmp_path)
    assert tagged["q"] == plain["q"] > 0


def test_dim_frames_of_one_camera_get_one_bit_depth(fit, score, sheets, tmp_path):
    (tmp_path / "dim").mkdir()
    for number, path in enumerate(list_images(sheets / "good")):
        light = read_frame(path).pixels / read_frame(path).pixels.max()
        pixels = np.rint(100 + (900 + 2 * number) * light).astype(np.uint16)
        write_image(tmp_path / "dim" / path.name, pixels)
    records = score(fit(tmp_path / "dim", "--black-level", 100), tmp_path / "dim")
    assert {(r["bit_depth"], r["abnormal"]) for r in records} == {(12, False)}


def test_a_scan_at_another_resolution_is_refused(cli, fit, sheets, tmp_path):
    (tmp_path / "scans").mkdir()
    for path in list_images(sheets / "good"):
        write_image(tmp_path / "scans" / path.name, read_frame(path).pixels, dpi=150)
    write_image(tmp_path / "finer.png", read_frame(path).pixels, dpi=300)
    done = cli("score", fit(tmp_path / "scans"), tmp_path / "finer.png")
    assert (done.returncode, "the pixel size is 0.0846" in done.stderr) == (1, True)


@pytest.mark.parametrize("bed", ["black", "light table"])
def test_round_sheets_are_judged_by_their_paper(fit, score, tmp_path, bed):
    for name, count in {"good": 10, "poor": 2}.items():
        (tmp_path / name).mkdir()
        frames = independent_frames(count, Conditions(name), count, width=448, height=448)
        for number, frame in enumerate(frames):
            write_image(tmp_path / name / f"{number}.png", on_bed(frame, "round", bed, number))
    model = fit(*list_images(tmp_path / "good")[:8], "--pixel-size-mm", 0.2)
    records = score(model, *list_images(tmp_path / "good")[8:], tmp_path / "poor")
    assert [record["abnormal"] for record in records] == [False, False, True, True]
    assert records[0]["formation_index"] == pytest.approx(3.5, rel=0.08)
    assert 45 < records[0]["paper_percent"] < 64


@pytest.mark.parametrize(
    ("conditions", "advice"),
    [({"fault": "fouling"}, "window"), ({"streak_percent": 8}, "streak"), ({}, None)],
)
def test_fit_warns_of_a_fixed_pattern(cli, tmp_path, conditions, advice):
    (tmp_path / "in").mkdir()
    for number, frame in enumerate(independent_frames(8, Conditions(**conditions))):
        write_image(tmp_path / "in" / f"{number}.png", frame.pixels)
    done = cli("fit", tmp_path / "in", "-o", tmp_path / "m.json", "--pixel-size-mm", 0.2)
    assert done.returncode == 0
    assert ("fixed pattern" in done.stderr and advice in done.stderr) if advice else not done.stderr
