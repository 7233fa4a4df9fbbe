from typing import get_args, get_type_hints

import numpy as np
import pytest
from scipy import ndimage

from formwatch_drivers.simulated import CONTROLS, Conditions, SimulatedCamera, independent_frames
from tests.drivers.simulated.measuring import SIZE, change_percent, live, log_bands


def film(times_s, picture=SIZE, **conditions):
    camera = SimulatedCamera(wander=0, bit_depth=12, **picture)
    camera.conditions = Conditions(**conditions)
    return np.array([camera.render(time_s).pixels for time_s in times_s], float)


def effect(times_s=(0,), picture=SIZE, **conditions):
    """Return the relative change in light, against the same fibres without the conditions."""
    return film(times_s, picture, **conditions) / film(times_s, picture) - 1


def test_every_choice_has_a_label():
    for name, kind in get_type_hints(Conditions).items():
        if CONTROLS[name].choices:
            assert tuple(CONTROLS[name].choices) == get_args(kind)


def test_a_new_fault_or_class_starts_at_its_typical_size():
    before = Conditions("poor", 2, "defocus", 9, streak_percent=4)
    assert before.updated({"fault": "fouling"}) == Conditions(
        "poor", 2, "fouling", streak_percent=4
    )
    assert before.updated({"formation": "bad", "degree": 3}).degree == 3


def test_conditions_can_be_combined_at_their_extremes():
    rng = np.random.default_rng(0)
    for pixel_size_mm in 0.02, 0.3, 2:
        camera = SimulatedCamera(width=33, height=47, pixel_size_mm=pixel_size_mm)
        for index in range(60):
            drawn = {
                name: rng.choice([*control.choices] or [control.minimum, control.maximum])
                for name, control in CONTROLS.items()
                if name != "severity"
            }
            if drawn["fault"] != "disconnect":
                camera.conditions = Conditions(**drawn | {"step_octave": index % 6 + 1})
                assert camera.render(index / 7).pixels.shape == (47, 33)


@pytest.mark.parametrize(("md_axis", "along"), [("vertical", 0), ("horizontal", 1)])
def test_a_streak_has_its_contrast_width_position_and_wander(md_axis, along):
    streak = {"streak_percent": -6, "streak_width_mm": 4, "streak_wander_mm": 5}
    profiles = effect([0, 2.5], SIZE | {"md_axis": md_axis}, **streak).mean(axis=1 + along)
    for profile, shift_mm in zip(profiles, (0, 5), strict=True):
        inside_mm = 0.2 * (np.flatnonzero(profile < -0.03) + 0.5)
        assert profile.min() == pytest.approx(-0.06, abs=0.002)
        assert 0.2 * len(inside_mm) == pytest.approx(4, abs=0.21)
        assert inside_mm.mean() == pytest.approx(0.4 * 0.2 * len(profile) + shift_mm, abs=0.11)


@pytest.mark.parametrize("wavelength_mm", [7, 36_600])
def test_periodic_variation_runs_with_the_web(wavelength_mm):
    times_s = np.array([3, 3.21, 4.007])
    rows = effect(times_s, periodic_percent=5, periodic_wavelength_mm=wavelength_mm).mean(axis=2)
    along_mm = 800_000 / 60 * times_s[:, None] - 0.2 * np.arange(288)
    assert rows == pytest.approx(0.05 * np.sin(2 * np.pi * along_mm / wavelength_mm), abs=0.002)


@pytest.mark.parametrize(("defect", "sign"), [("hole", 1), ("light_spot", 1), ("dark_spot", -1)])
def test_defects_have_their_size_and_period(defect, sign):
    changed = sign * effect(np.arange(9) / 4, defect=defect, defect_period_s=1) > 0.25
    expected = [np.pi * 5**2 * (index % 4 == 0) for index in range(9)]
    assert changed.sum(axis=(1, 2)) * 0.2**2 == pytest.approx(expected, rel=0.04)


def test_random_defects_come_at_their_rate():
    holes = {"defect_size_mm": 1, "defect_period_s": 0, "defects_per_m2": 1000}
    count = sum(ndimage.label(p > 0.5)[1] for p in effect(range(40), defect="hole", **holes))
    assert count / (40 * 384 * 288 * 0.2**2 / 1e6) == pytest.approx(1000, rel=0.2)


@pytest.mark.parametrize(("percent", "beyond"), [(25, np.s_[290:]), (-25, np.s_[:94])])
def test_there_is_no_paper_beyond_the_edge(percent, beyond):
    profile = effect(edge_percent=percent, edge_light_percent=150)[0].mean(axis=0)
    assert profile[beyond].mean() == pytest.approx(0.5, abs=0.03)
    assert (profile > 0.25).mean() == pytest.approx(0.25, abs=0.005)


@pytest.mark.parametrize(("period_s", "pattern"), [(0, "..x.x..x.x"), (0.5, "xx...xx...")])
def test_bad_paper_comes_and_goes(period_s, pattern):
    upset = {"formation": "bad", "intermittent_percent": 40, "intermittent_period_s": period_s}
    differs = effect(np.arange(10) / 10, **upset).any(axis=(1, 2))
    assert "".join(".x"[int(each)] for each in differs) == pattern


def test_contrast_light_and_flicker_have_their_sizes():
    assert change_percent(3, contrast=1.5)[2:] == pytest.approx([50] * 4, abs=2)
    assert effect(light_percent=30).mean() == pytest.approx(-0.7, abs=0.002)
    light = live(100, flicker_percent=3).mean(axis=(1, 2))
    assert light.std() / light.mean() == pytest.approx(0.03, rel=0.2)


def test_a_stuck_double_buffer_repeats_two_frames_in_turn():
    frames = film(range(6), fault="stuck_buffer")
    assert np.array_equal(frames[:4], frames[2:])
    assert not np.array_equal(frames[0], frames[1])


def test_the_wire_mark_has_its_pitch_and_angle():
    (wire,) = film([0], fault="sheet_break", wire_pitch_mm=0.9, wire_angle_deg=10)
    spectrum = abs(np.fft.fft2(wire - ndimage.gaussian_filter(wire, 8), (2048, 2048)))[:1024]
    md, cd = np.fft.fftfreq(2048, 0.2)[[*np.unravel_index(spectrum.argmax(), spectrum.shape)]]
    assert 1 / np.hypot(md, cd) == pytest.approx(0.9, rel=0.003)
    assert np.degrees(np.arctan2(cd, md)) == pytest.approx(10, abs=0.2)


def test_frames_overlap_when_the_web_moves_less_than_a_frame():
    # 300 m/min for 5 ms is 25 mm, or 125 rows.
    pictures = film(np.arange(4) / 200, speed_m_min=300)
    flocs = ndimage.gaussian_filter(pictures / film([0], contrast=0.1), (0, 2, 2))
    assert np.corrcoef(flocs[1:, 125:].ravel(), flocs[:-1, :-125].ravel())[0, 1] > 0.95


@pytest.mark.parametrize(
    ("fine_mm", "binning", "formation"), [(0.04, 5, "poor"), (0.25, 4, "cloudy")]
)
def test_binned_small_pixels_show_the_same_paper_as_large_pixels(fine_mm, binning, formation):
    def pictures(pixel_size_mm, side, count):
        size = {"width": side, "height": side, "pixel_size_mm": pixel_size_mm}
        # High contrast hides the sensor's noise, which binning lowers.
        return film(range(count), size, formation=formation, contrast=2.5)

    fine = pictures(fine_mm, 128 * binning, 24)
    binned = fine.reshape(24, 128, binning, 128, binning).mean(axis=(2, 4))
    expected = log_bands(pictures(fine_mm * binning, 128, 100), 4).mean(axis=0)[:4]
    assert log_bands(binned, 4).mean(axis=0)[:4] == pytest.approx(expected, abs=0.06)


def test_every_independent_frame_shows_the_passing_marks():
    conditions = Conditions(fault="seam", severity=80, defect="hole")
    for frame in independent_frames(3, conditions, **SIZE):
        assert frame.pixels.min() < 50
        assert frame.pixels.max() == 255
