import json

import numpy as np
import pytest

from formwatch_drivers.images import list_classes, list_images, read_frame

SMALL = "--width", 96, "--height", 64


def test_frames_are_written_at_the_depth_asked_for(cli, tmp_path):
    done = cli("simulate", "frames", tmp_path / "a/b", "--count", 3, "--bit-depth", 10, *SMALL)
    frames = [read_frame(path) for path in list_images(tmp_path / "a/b")]
    assert done.returncode == 0
    assert [(frame.pixels.shape, frame.full_scale) for frame in frames] == [((64, 96), 1023)] * 3


def test_each_class_gets_a_subfolder_and_fibres_of_its_own(cli, tmp_path):
    options = "--classes", "--count", 1, "--degree", 0, "--format", "json"
    done = cli("simulate", "frames", tmp_path, *options, *SMALL)
    classes = list_classes(tmp_path)
    assert {record["formation"] for record in json.loads(done.stdout)} == set(classes)
    assert set(classes) == {"good", "poor", "cloudy", "bad"}
    assert not np.array_equal(*(read_frame(classes[name][0]).pixels for name in ("good", "poor")))


def test_any_condition_can_be_set(cli, tmp_path):
    streak = "--set", "streak_percent=-50", "--set", "streak_position_percent=75"
    cli("simulate", "frames", tmp_path, "--count", 1, *streak, "--set=streak_width_mm=1", *SMALL)
    (path,) = list_images(tmp_path)
    assert read_frame(path).pixels.mean(axis=0).argmin() == pytest.approx(71.5, abs=1.5)


@pytest.mark.parametrize(
    "option",
    [
        ("--width", 3),
        ("--degree", "nan"),
        ("--fault", "disconnect"),
        ("--set", "colour=red"),
        ("--set", "contrast=high"),
        ("--set", "formation=lumpy"),
    ],
)
def test_nonsense_is_one_line_and_makes_nothing(cli, tmp_path, option):
    done = cli("simulate", "frames", tmp_path / "new", *option)
    assert (done.returncode, done.stderr.count("\n")) == (2, 1)
    assert not (tmp_path / "new").exists()


def test_a_folder_in_use_is_left_alone(cli, tmp_path):
    (tmp_path / "good-0001.png").write_text("mine")
    assert cli("simulate", "frames", tmp_path, *SMALL).returncode == 2
    assert (tmp_path / "good-0001.png").read_text() == "mine"
