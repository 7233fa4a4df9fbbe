import subprocess
import sys

import numpy as np
import pytest

from formwatch_drivers.errors import CameraError
from formwatch_drivers.simulated import Conditions, SimulatedCamera, independent_frames
from tests.drivers.contract import CameraContract
from tests.drivers.simulated.measuring import SIZE


class TestSimulated(CameraContract):
    @pytest.fixture(params=[8, 10])
    def camera(self, request):
        return SimulatedCamera(bit_depth=request.param, fps=500, **SIZE)


@pytest.mark.parametrize(
    "picture",
    [
        lambda seed: SimulatedCamera(seed=seed, **SIZE).render(0).pixels,
        lambda seed: next(independent_frames(1, seed=seed, **SIZE)).pixels,
    ],
)
def test_the_seed_decides_the_frames(picture):
    assert np.array_equal(picture(1), picture(1))
    assert not np.array_equal(picture(1), picture(2))


def test_depth_and_black_level_change_only_the_counts():
    shallow = SimulatedCamera(**SIZE).render(0)
    deep = SimulatedCamera(bit_depth=10, black_level=64, **SIZE).render(0)
    assert (deep.pixels - 64) / (1023 - 64) == pytest.approx(shallow.pixels / 255, abs=0.003)


def test_a_frozen_camera_repeats_its_picture_while_time_goes_on():
    camera = SimulatedCamera(**SIZE)
    last = camera.render(0)
    camera.conditions = Conditions(fault="freeze")
    frozen = camera.render(1)
    assert np.array_equal(frozen.pixels, last.pixels)
    assert frozen.time_s == 1


def test_a_disconnected_camera_says_so_and_comes_back():
    camera = SimulatedCamera(fps=0, **SIZE)
    camera.open()
    camera.conditions = Conditions(fault="disconnect")
    for _ in range(2):
        with pytest.raises(CameraError, match="disconnected"):
            camera.read(0)
    camera.conditions = Conditions()
    assert camera.read(0) and camera.read(0)
    assert camera.losses.reconnects == 1


@pytest.mark.parametrize(
    "nonsense",
    [
        {"formation": "lumpy"},
        {"fault": "fire"},
        {"degree": float("nan")},
        {"severity": 99, "fault": "defocus"},
        {"step_octave": 7},
    ],
)
def test_nonsense_conditions_are_named(nonsense):
    with pytest.raises(ValueError, match=next(iter(nonsense))):
        Conditions(**nonsense)


@pytest.mark.parametrize(
    "nonsense", [{"width": 5}, {"bit_depth": 7}, {"black_level": 255}, {"fps": -1}]
)
def test_nonsense_settings_are_named(nonsense):
    with pytest.raises(ValueError, match=next(iter(nonsense))):
        SimulatedCamera(**nonsense)


def test_naming_conditions_does_not_import_numpy():
    code = "import sys, formwatch_drivers.simulated; sys.exit('numpy' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], timeout=60).returncode == 0
