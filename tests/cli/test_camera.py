import json
from pathlib import Path

import numpy as np
import pytest

from formwatch.config import load_config
from formwatch_drivers.frame import Frame
from formwatch_drivers.genicam import Feature
from formwatch_drivers.images import list_images, read_frame, write_frame
from tests.drivers.genicam.rig import VIKY


@pytest.fixture(autouse=True)
def config(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("GENICAM_GENTL64_PATH", str(VIKY.parent))
    Path("dark").mkdir()
    for n, pixels in enumerate(np.random.default_rng(0).integers(28, 37, (8, 64, 64), np.uint16)):
        write_frame(Path(f"dark/{n}.png"), Frame(pixels, 1023))
    Path("mill.toml").write_text("""
        [cameras.viky]
        driver = "genicam"
        md_axis = "vertical"
        width = 200
        fps = 100
        silence_s = 30
        [cameras.absent]
        driver = "genicam"
        md_axis = "vertical"
        serial_number = "77"
        [cameras.dark]
        driver = "replay"
        path = "dark"
        fps = 0
        loop = false
    """)


def result_of(done):
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)


def test_list(cli):
    devices = result_of(cli("camera", "list", "--format", "json"))
    assert [(each["index"], each["serial_number"], each["access"]) for each in devices] == [
        (0, "0", "free"),
        (1, "1", "free"),
        (2, "2", "free"),
    ]


def test_check_reports_advises_and_saves_a_picture(cli):
    (report,) = result_of(
        cli("camera", "check", "viky", "--config=mill.toml", "--seconds=0.2", "--format=json")
    )
    assert (report["width"], report["height"], report["simulated"]) == (200, 400, False)
    assert {"gamma", "gain_auto", "exposure_auto", "turned_off"} <= set(report)
    assert report["saturated_percent"] > 90  # viky's picture is a ball on white.
    assert any("saturated" in line for line in report["advice"])
    assert read_frame(Path(report["picture"])).pixels.shape == (400, 200)


def test_check_measures_the_black_level(cli):
    done = cli("camera", "check", "dark", "--config=mill.toml", "--seconds=0.1", "--capped")
    assert "- set black_level = 32 in the configuration" in done.stdout


def test_a_recording_reads_back_exactly(cli):
    arguments = "camera", "record", "dark", "--config=mill.toml", "-o", "out", "--frames=3"
    (summary,) = result_of(cli(*arguments, "--interval-s=0.03", "--format=json"))
    assert summary["frames"] == 3
    for path, source in zip(list_images(Path("out")), (0, 2, 4), strict=True):
        frame = read_frame(path)
        assert frame.full_scale == 1023
        np.testing.assert_array_equal(frame.pixels, read_frame(Path(f"dark/{source}.png")).pixels)
    again = cli(*arguments)
    assert (again.returncode, "not empty" in again.stderr) == (2, True)


def test_a_recording_that_is_cut_short_fails_and_keeps_its_frames(cli):
    done = cli("camera", "record", "dark", "--config=mill.toml", "-o", "out")
    assert (done.returncode, len(list_images(Path("out")))) == (1, 8)


@pytest.mark.parametrize(
    ("name", "status", "message"),
    [
        ([], 2, "name the camera; mill.toml has viky, absent, dark"),
        (["wire"], 2, "no camera named wire"),
        (["absent"], 1, "no device has serial number 77"),
    ],
)
def test_a_failure_is_one_line(cli, name, status, message):
    done = cli("camera", "check", *name, "--config=mill.toml")
    (line,) = done.stderr.splitlines()
    assert (done.returncode, message in line) == (status, True)


def test_the_shipped_configuration_keeps_its_features_in_order():
    path = Path(__file__).parents[2] / "config" / "jai-a10-cl.toml"
    settings = load_config(path).cameras["wire"].settings
    assert (settings.serial_library.name, settings.serial_commands) == ("libclseremc.so", ("TR=2",))
    assert settings.features[0] == Feature("CameraControlMethod", "RG", "device")
    assert settings.features[-1] == Feature("LineSource", "Device0Strobe", "interface")
