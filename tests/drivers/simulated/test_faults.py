from typing import get_args

import numpy as np
import pytest
from scipy import ndimage

from formwatch_drivers.simulated import Conditions, Fault, SimulatedCamera
from formwatch_drivers.simulated.conditions import FAULTS
from tests.drivers.simulated.measuring import SIZE, change_percent, live, log_bands


def relative_light(count=1, **conditions):
    return live(count, **conditions) / live(count)


@pytest.mark.parametrize(
    ("conditions", "light"),
    [
        ({"fault": "dim_lamp", "severity": 20}, 0.8),
        ({"fault": "strobe"}, 0.01),
        ({"pulse_delay_us": 300}, 0.01),
        ({"pulse_delay_us": 198, "pulse_width_us": 4}, 0.5),
    ],
)
def test_the_light_follows_the_lamp_and_the_pulse(conditions, light):
    assert relative_light(**conditions).mean() == pytest.approx(light, abs=0.005)


def test_pulses_are_missed_at_the_stated_rate():
    dark = live(200, fault="missed_strobe", severity=25).mean(axis=(1, 2)) < 5
    assert dark.mean() == pytest.approx(0.25, abs=0.08)


def test_a_tilt_is_stated_from_edge_to_edge():
    profile = relative_light(fault="tilted_lamp", severity=25)[0].mean(axis=0)
    assert profile[[0, -1]] == pytest.approx([0.875, 1.125], abs=0.005)


def test_saturation_clips_most_of_the_frame():
    camera = SimulatedCamera(bit_depth=10, **SIZE)
    camera.conditions = Conditions(fault="saturation")
    assert (camera.render(0).pixels == 1023).mean() > 0.6


def test_noise_grows_as_the_root_of_the_light():
    def noise(dimmed):
        # Strong defocus leaves little but noise between neighbours.
        picture = live(fault="defocus", severity=16, pulse_delay_us=195 + 5 * dimmed)[0]
        return np.diff(picture).var() / 2 - 1 / 12

    assert noise(0.5) / noise(0) == pytest.approx(0.5, abs=0.05)


@pytest.mark.parametrize("percent", [2, 8])
def test_smudges_have_their_size_and_stay_put_over_any_paper(percent):
    window = live(2, formation="poor", fault="fouling", severity=percent) / live(
        2, formation="poor"
    )
    assert window[0].std() / window[0].mean() == pytest.approx(percent / 100, rel=0.1)
    assert np.corrcoef(window[0].ravel(), window[1].ravel())[0, 1] > 0.95


@pytest.mark.parametrize("sigma_px", [1, 4])
def test_defocus_is_a_gaussian_blur(sigma_px):
    blurred = ndimage.gaussian_filter(live()[0], sigma_px)
    assert (live(fault="defocus", severity=sigma_px)[0] - blurred).std() < 0.0125 * blurred.mean()


def test_motion_blur_is_the_travel_during_the_pulse():
    # 1200 m/min for 90 µs is 1.8 mm, or nine pixels.
    smeared = ndimage.uniform_filter1d(live()[0], 9, axis=0)
    difference = live(speed_m_min=1200, pulse_width_us=90)[0] - smeared
    assert difference.std() < 0.0125 * smeared.mean()


@pytest.mark.parametrize("fault", ["new_wire", "worn_wire"])
def test_another_wire_changes_the_wire_mark_alone(fault):
    change = change_percent(4, fault=fault)
    assert abs(change[:2]).max() > 5
    assert abs(change[2:]).max() < 1


def test_bare_wire_is_brighter_and_has_weave_but_no_flocs():
    bare, paper = live(fault="sheet_break"), live()
    assert bare.mean() == pytest.approx(1.5 * paper.mean(), rel=0.02)
    change = (log_bands(bare) - log_bands(paper))[0]
    assert change[0] > 0
    assert (change[3:] < -2).all()


@pytest.mark.parametrize(("fault", "frames"), [("seam", 1), ("droplet", 4)])
def test_a_passing_thing_shows_at_once_then_every_three_seconds(fault, frames):
    camera = SimulatedCamera(wander=0, **SIZE)
    camera.conditions = Conditions(fault=fault, severity=50 if fault == "seam" else 10)
    darkest = [camera.render(7 + index / 10 + 1e-9 * index).pixels.min() for index in range(60)]
    expected = [index for index in range(60) if index % 30 < frames]
    assert np.flatnonzero(np.array(darkest) < 68).tolist() == expected


def test_specks_come_at_their_rate_and_size():
    pictures = live(40, dirt_per_m2=1000, dirt_area_mm2=1)
    dark = pictures < 0.65 * np.median(pictures)
    count = sum(ndimage.label(picture)[1] for picture in dark)
    assert count / (40 * 384 * 288 * 0.2**2 / 1e6) == pytest.approx(1000, rel=0.2)
    assert dark.sum() * 0.2**2 / count == pytest.approx(1, rel=0.15)


def test_a_speck_on_the_window_stays_put():
    pictures = live(10, fault="window_speck", severity=2)
    assert (pictures.max(axis=0) < 0.7 * pictures.mean()).sum() * 0.2**2 == pytest.approx(
        2, rel=0.25
    )


@pytest.mark.parametrize("fault", [f for f in get_args(Fault) if f != "disconnect"])
@pytest.mark.parametrize("pixel_size_mm", [0.02, 2])
def test_every_fault_renders_at_its_extremes(fault, pixel_size_mm):
    camera = SimulatedCamera(width=33, height=47, pixel_size_mm=pixel_size_mm)
    for severity in 0, 0.001, FAULTS[fault].maximum:
        camera.conditions = Conditions(
            "bad", 3, fault, severity, 3000, 100, step_percent=100, dirt_per_m2=1000
        )
        assert camera.render(0).pixels.shape == (47, 33)
