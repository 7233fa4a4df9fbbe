from dataclasses import replace

import numpy as np
import pytest

from formwatch.errors import FormwatchError
from formwatch.runtime.commissioning import check_dark, check_light
from formwatch_drivers.frame import Frame
from formwatch_drivers.simulated import SimulatedCamera
from formwatch_drivers.simulated.conditions import Conditions


def film(count=6, **conditions):
    camera = SimulatedCamera(width=384, height=288)
    camera.conditions = Conditions(**conditions)
    return [camera.render(n / 60) for n in range(count)]


def scaled(frame, gain):
    return replace(frame, pixels=(frame.pixels * gain).astype(np.uint8))


def advice(frames, expected_fps=60):
    return list(check_light(frames, 0).advice(expected_fps))


@pytest.mark.parametrize("formation", ["good", "poor", "cloudy", "bad"])
def test_a_well_set_camera_needs_no_advice_whatever_the_paper(formation):
    assert advice(film(formation=formation)) == []


@pytest.mark.parametrize(
    ("conditions", "words"),
    [
        ({"fault": "strobe"}, "is dark"),
        ({"fault": "dim_lamp", "severity": 70}, "is dim"),
        ({"fault": "saturation"}, "saturated"),
        ({"fault": "defocus", "severity": 3}, "soft"),
        ({"fault": "freeze"}, "same picture"),
    ],
)
def test_each_fault_gets_its_own_advice_and_no_other(conditions, words):
    (line,) = advice(film(**conditions))
    assert words in line


def test_figures_are_those_of_the_pixels():
    frames = film()
    check = check_light(frames, black_level=10)
    mean = np.mean([frame.pixels for frame in frames])
    assert check.brightness_percent == pytest.approx(100 * (mean - 10) / 245, rel=0.01)
    assert check.fps == pytest.approx(60)
    assert "60 frames a second came, not 100" in advice(frames, expected_fps=100)[0]


def test_sharpness_falls_with_blur_though_the_noise_stays():
    blurs = [0, 1, 2, 6]
    values = [check_light(film(2, fault="defocus", severity=s), 0).sharpness for s in blurs]
    assert values == sorted(values, reverse=True)


def test_a_missed_flash_is_told_from_flicker():
    frames = film(10)
    missed = [scaled(frame, 0.01 if n == 4 else 1) for n, frame in enumerate(frames)]
    (line,) = advice(missed)
    assert "no flash" in line
    flickering = [scaled(frame, 1 - 0.2 * (n % 2)) for n, frame in enumerate(frames)]
    assert check_light(flickering, 0).flicker_percent == pytest.approx(100 / 9, rel=0.05)
    (line,) = advice(flickering)
    assert "unsteady" in line


@pytest.mark.parametrize(
    ("level", "configured", "words"),
    [(32, 0, ["set black_level = 32"]), (32, 32, []), (0, 1, ["clipped"]), (500, 0, ["cap the"])],
)
def test_the_black_level(level, configured, words):
    pixels = np.random.default_rng(0).normal(level, 3, (3, 64, 64)).round().clip(0)
    check = check_dark(Frame(frame.astype(np.uint16), 1023) for frame in pixels)
    assert check.black_level == pytest.approx(pixels.mean())
    for word, line in zip(words, check.advice(configured), strict=True):
        assert word in line


def test_what_cannot_be_judged_is_refused():
    with pytest.raises(FormwatchError, match="8×8 is too small"):
        check_light([Frame(np.ones((8, 8), np.uint8), 255)], 0)
    with pytest.raises(FormwatchError, match="black_level is 300"):
        check_light(film(1), 300)


@pytest.mark.parametrize("pixel_size_mm", [0.04, 1])
def test_a_good_picture_needs_no_advice_at_any_pixel_size(pixel_size_mm):
    camera = SimulatedCamera(pixel_size_mm=pixel_size_mm, width=512, height=512)
    check = check_light([camera.render(index / 60) for index in range(4)], 0, pixel_size_mm)
    assert list(check.advice(60, pixel_size_mm)) == []
