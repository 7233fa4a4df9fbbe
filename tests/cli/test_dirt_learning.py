import csv
import json
import re
import shutil
from collections import Counter

import numpy as np
import pytest

from formwatch.cli.output import Format
from formwatch.cli.simulate_sheets import sheets as simulate_sheets
from formwatch.dirt.settings import CountSettings
from formwatch.lab.synthesis.library import Sheet, read_library
from formwatch.lab.synthesis.simulated import plan_sheets
from formwatch.lab.training.examples import examples_of
from formwatch_drivers.images import read_image, write_image

TYPES = ["bark", "plastic", "sand", "shive"]
DPI = 300


@pytest.fixture(scope="module")
def sheets(tmp_path_factory):
    folder = tmp_path_factory.mktemp("sheets")
    simulate_sheets(folder, particles=32, dpi=DPI, output_format=Format.JSON)
    return folder


@pytest.fixture
def two_types(sheets, tmp_path):
    """A small folder that a test may spoil."""
    for name in "bark", "plastic":
        (tmp_path / "two" / name).mkdir(parents=True)
        shutil.copy(sheets / name / "hardwood-1.png", tmp_path / "two" / name / "1.png")
    return tmp_path / "two"


@pytest.fixture
def dirt(cli):
    def run(*arguments):
        result = cli("dirt", *arguments, "--format", "json")
        assert result.returncode == 0, result.stderr
        return json.loads(result.stdout)

    return run


def truth_of(folder):
    sheets = json.loads((folder / "truth.json").read_text())["sheets"]
    return {sheet["file"]: sheet["particles"] for sheet in sheets}


def test_a_newcomer_trains_on_simulated_sheets_and_counts_the_mixed_ones(dirt, sheets, tmp_path):
    (trained,) = dirt("train", sheets, "-o", tmp_path / "model.json")
    assert (trained["types"], trained["colour"]) == (TYPES, True)
    verdicts = Counter()
    for sheet in dirt("count", sheets, "--model", tmp_path / "model.json"):
        truth = truth_of(sheets)[sheet["file"].removeprefix(f"{sheets}/")]
        assert sheet["count"] == pytest.approx(len(truth), rel=0.07)
        for found in sheet["particles"]:
            real = min(truth, key=lambda p: np.hypot(p["x"] - found["x"], p["y"] - found["y"]))
            verdicts[real["type"] == found["type"]] += 1
    assert verdicts[True] > 0.85 * 96


def test_a_seed_always_gives_the_same_sheets_and_another_gives_others(sheets):
    written = read_image(sheets / "bark" / "hardwood-1.png").pixels
    same, other = (plan_sheets(1, 32, seed)[0].scan(DPI)[0] for seed in (0, 1))
    assert np.array_equal(written, same)
    assert not np.array_equal(written, other)


def test_synth_gives_the_coverage_and_mix_and_a_mask_that_counting_confirms(dirt, sheets, tmp_path):
    mix = "--mix", "bark=3", "--mix", "shive=1"
    (made,) = dirt("synth", sheets, "-o", tmp_path, "--sheets", 1, "--coverage-ppm", 8000, *mix)
    assert made["ppm"] == pytest.approx(8000, rel=0.02)
    labels = json.loads((tmp_path / "truth.json").read_text())["labels"]
    mask = read_image(tmp_path / "masks" / "sheet-1.png").pixels
    assert set(np.unique(mask)) == {0, labels["bark"], labels["shive"]}
    assert (mask == labels["bark"]).sum() / (mask > 0).sum() == pytest.approx(0.75, abs=0.02)
    (counted,) = dirt("count", tmp_path)
    assert counted["count"] == pytest.approx(made["count"], abs=2)
    assert counted["ppm"] == pytest.approx(made["ppm"], rel=0.03)


def test_turned_copies_on_semisynthetic_sheets_share_a_fold(dirt, two_types, tmp_path):
    made = tmp_path / "made"
    dirt("synth", two_types, "-o", made, "--coverage-ppm", 6000)
    library = read_library(made, lambda paths: [Sheet.read(p, CountSettings()) for p in paths])
    names = [entry.name for entry in library.accepted]
    assert len(names) > 3 * len(set(names))
    assert len(set(zip(names, examples_of(library).folds, strict=True))) == len(set(names))
    (trained,) = dirt("train", made, "-o", tmp_path / "model.json", "--classifier", "lda")
    assert trained["accuracy"] > 0.9


def test_entries_ticked_on_the_review_page_are_left_out(dirt, two_types, tmp_path):
    dirt("synth", two_types, "-o", tmp_path / "first", "--sheets", 0)
    names = re.findall(r'value="(bark/[^"]+)"', (tmp_path / "first" / "library.html").read_text())
    (two_types / "rejected.txt").write_text("\r\n".join(names[:12]) + "\n\n")
    dirt("synth", two_types, "-o", tmp_path / "second", "--sheets", 1, "--coverage-ppm", 9000)
    used = {placed["source"] for placed in truth_of(tmp_path / "second")["sheet-1.png"]}
    assert used & set(names) == set(names[12:])
    assert (tmp_path / "second" / "library.html").read_text().count('" checked>') == 12


def test_the_review_page_keeps_names_as_text(dirt, two_types, tmp_path):
    (two_types / "bark").rename(two_types / '"><img src=x>')
    dirt("synth", two_types, "-o", tmp_path / "made", "--sheets", 0)
    assert "<img src=x>" not in (tmp_path / "made" / "library.html").read_text()


def test_a_turned_copy_of_a_sheet_is_left_out(cli, two_types, tmp_path):
    turned = np.rot90(read_image(two_types / "bark" / "1.png").pixels).copy()
    write_image(two_types / "bark" / "2.png", turned, DPI)
    result = cli("dirt", "train", two_types, "-o", tmp_path / "m.json", "--classifier", "lda")
    assert result.returncode == 0
    assert "2.png is left out, being a copy of" in result.stderr


def test_evaluate_gives_the_papers_tables_in_every_format(cli, dirt, two_types):
    (tables,) = dirt("evaluate", two_types)
    names = {"1-nn", "3-nn", "5-nn", "naive-bayes", "lda", "svm", "gmm-em", "gmm-fj"}
    assert names < {row["classifier"] for row in tables["classifiers"]}
    counts = {row["type"]: row["count"] for row in tables["synthesis"]}
    assert all(sum(row["called"].values()) == counts[row["type"]] for row in tables["confusion"])
    rows = csv.DictReader(cli("dirt", "evaluate", two_types, "--format", "csv").stdout.splitlines())
    assert {row["table"] for row in rows} == set(tables) - {"folder"}
    assert "(Table 7)" in cli("dirt", "evaluate", two_types).stdout


def test_evaluate_shows_what_a_model_calls_a_type_it_never_saw(dirt, sheets, two_types, tmp_path):
    dirt("train", two_types, "-o", tmp_path / "model.json", "--classifier", "lda")
    (tables,) = dirt("evaluate", sheets, "--model", tmp_path / "model.json")
    called = {row["type"]: row["called"] for row in tables["confusion"]}
    assert called["bark"]["bark"] > 70
    assert called["shive"]["unknown"] > 48


def rewrite(change, dpi=DPI):
    def spoil(folder):
        path = folder / "plastic" / "1.png"
        write_image(path, change(read_image(path).pixels), dpi)

    return spoil


@pytest.mark.parametrize(
    ("spoil", "complaint"),
    [
        (lambda folder: shutil.rmtree(folder / "bark"), "from 2 to 24 dirt types"),
        (shutil.rmtree, "cannot read the folder"),
        (lambda folder: (folder / "bark").rename(folder / "unknown"), "is kept for"),
        (lambda folder: (folder / "bark" / "2.png").write_bytes(b"torn"), "2.png"),
        (lambda folder: (folder / "rejected.txt").write_text("\nbark"), "line 2"),
        (rewrite(np.copy, dpi=None), "--dpi"),
        (rewrite(np.copy, dpi=600), "at 600 dpi"),
        (rewrite(lambda pixels: pixels[..., [1, 1, 1]].copy()), "is grey"),
        (rewrite(lambda pixels: pixels[:200, :200].copy()), "at least 10"),
    ],
)
def test_train_names_what_is_wrong_and_writes_nothing(cli, two_types, tmp_path, spoil, complaint):
    spoil(two_types)
    result = cli("dirt", "train", two_types, "-o", tmp_path / "model.json")
    assert result.returncode != 0
    assert complaint in result.stderr
    assert not (tmp_path / "model.json").exists()


@pytest.mark.parametrize(
    ("arguments", "complaint"),
    [
        (["synth", ".", "-o", "bark"], "not empty"),
        (["synth", ".", "-o", "made"], "taken for a dirt type"),
        (["synth", ".", "-o", "../made", "--mix", "sand=1"], "no 'sand'"),
        (["synth", ".", "-o", "../made", "--mix", "bark=nan"], "bark=2"),
        (["train", ".", "-o", "m.json", "--classifier", "oracle"], "gmm-fj"),
        (["train", ".", "-o", "bark/1.png"], "would overwrite"),
    ],
)
def test_wrong_usage_exits_with_2(cli, two_types, monkeypatch, arguments, complaint):
    monkeypatch.chdir(two_types)
    result = cli("dirt", *arguments)
    assert (result.returncode, result.stderr.count("\n")) == (2, 1)
    assert complaint in result.stderr
