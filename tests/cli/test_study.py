import json
import re
import shutil

import numpy as np
import pytest

from formwatch_drivers.images import encode_image, write_frame, write_image
from formwatch_drivers.simulated import Conditions, independent_frames

ODD_NAME = "<b>$x^{ & _"
SIZE = {"width": 385, "height": 289}


@pytest.fixture(scope="module")
def made(tmp_path_factory):
    folder = tmp_path_factory.mktemp("study")
    kinds = [("Good", "good", 6), (ODD_NAME, "poor", 4), (ODD_NAME, "cloudy", 4)]
    for seed, (name, formation, count) in enumerate(kinds):
        (folder / name).mkdir(exist_ok=True)
        frames = independent_frames(count, Conditions(formation, 1.5), seed, **SIZE)
        for index, frame in enumerate(frames):
            write_frame(folder / name / f"{formation}{index}.png", frame)
    return folder


@pytest.fixture
def folder(made, tmp_path):
    return shutil.copytree(made, tmp_path / "images")


def test_a_study_gives_one_page_and_its_figures_despite_bad_files(cli, folder, tmp_path):
    (folder / "Good/cut.png").write_bytes(b"\x89PNG")
    write_image(folder / "Good/dark.png", np.zeros((289, 385), np.uint8))
    shutil.copy(folder / "Good/good0.png", folder / "Good/twin.png")
    done = cli("study", folder, "-o", tmp_path / "r.html", "--trials", 30, "--format", "json")

    assert done.returncode == 1
    assert len(done.stderr.splitlines()) == 3
    assert all(name in done.stderr for name in ("cut.png", "dark.png: dark", "twin.png: a copy"))

    figures = json.loads((tmp_path / "r.json").read_text())
    assert figures["labels"] == ["Good"] * 6 + [ODD_NAME] * 8
    for printed in json.loads(done.stdout):
        findings = figures["methods"][printed["method"]]
        assert printed["tpr"] == findings["monte_carlo"]["tpr"] > 0.9
        assert len(findings["chart"]["t2"]) == 4 * 14
        letters = [name[-1] for name in findings["structure"]["subclasses"][6:]]
        assert letters == list("AAAABBBB")

    page = (tmp_path / "r.html").read_text()
    sources = re.findall(r'(?:src|href)="(.{10})', page)
    assert sources == ["data:image"] * (3 + 7)
    assert ODD_NAME not in page
    assert "&lt;b&gt;$x^{ &amp; _" in page


def test_the_smallest_study_replaces_an_earlier_one(cli, folder, tmp_path):
    for path in [*folder.glob("Good/*")][3:] + [*(folder / ODD_NAME).iterdir()][1:]:
        path.unlink()
    (tmp_path / "r.json").write_text('{"format": "formwatch-study", "version": 0}')
    done = cli("study", folder, "-o", tmp_path / "r.html", "--trials", 2, "--levels", 1)
    assert (done.returncode, done.stderr) == (0, "")
    assert json.loads((tmp_path / "r.json").read_text())["methods"]["paper"]["classifier"] is None


@pytest.mark.parametrize(
    ("spoil", "status", "cause"),
    [
        (lambda folder: (folder / "Good").rename(folder / "fine"), 2, "--reference"),
        (lambda folder: (folder.parent / "r.json").write_text("{}"), 2, "is not a study"),
        (lambda folder: shutil.rmtree(folder / ODD_NAME), 1, "another class"),
        (lambda folder: add(folder, "small.png", width=300, height=289), 1, "frame size"),
        (lambda folder: add(folder, "lossy.jpg", **SIZE), 1, "JPEG"),
    ],
)
def test_a_study_that_would_mislead_is_refused(cli, folder, tmp_path, spoil, status, cause):
    spoil(folder)
    done = cli("study", folder, "-o", tmp_path / "r.html")
    assert (done.returncode, done.stderr.count("\n")) == (status, 1)
    assert cause in done.stderr
    assert not (tmp_path / "r.html").exists()


def test_a_trials_labels_are_shown_and_accepted_as_typed(cli, folder, tmp_path):
    (folder / "Good").rename(folder / "J%2FW 1.000")
    (folder / ODD_NAME).rename(folder / "filler 5%20g")
    done = cli("study", folder, "-o", tmp_path / "r.html", "--trials=2", "--reference=J/W 1.000")
    assert done.returncode == 0
    labels = json.loads((tmp_path / "r.json").read_text())["labels"]
    assert set(labels) == {"J/W 1.000", "filler 5%20g"}


def add(folder, name, **size):
    (frame,) = independent_frames(1, seed=9, **size)
    (folder / ODD_NAME / name).write_bytes(encode_image(frame.pixels, name[-4:]))
