import numpy as np
import pytest

from formwatch_drivers.simulated import Conditions, SimulatedCamera, independent_frames
from formwatch_drivers.simulated.wander import Wander
from tests.drivers.simulated.measuring import SIZE, change_percent, flattened, live, log_bands


def test_live_frames_have_the_level_and_scatter_of_independent_sheets():
    spliced, fresh = log_bands(live(150)), log_bands(flattened(independent_frames(150, **SIZE)))
    assert (abs(spliced.mean(axis=0) - fresh.mean(axis=0)) < 0.5 * fresh.std(axis=0)).all()
    assert spliced.std(axis=0) == pytest.approx(fresh.std(axis=0), rel=0.3)


def test_no_live_frame_resembles_another():
    pictures = live(120)[:, ::3, ::3].reshape(120, -1)
    assert abs(np.median(np.corrcoef(pictures))) < 0.01
    assert (np.corrcoef(pictures) - np.eye(120)).max() < 0.5


def test_the_classes_differ_at_floc_scales_and_hardly_at_the_wire_marks():
    poor, cloudy, bad, better = (
        change_percent(formation=name) for name in ("poor", "cloudy", "bad", "better")
    )
    assert (poor.argmax(), cloudy.argmax()) == (3, 5)
    assert (bad[2:] > poor[2:]).all()
    assert (better[2:] < -10).all()
    assert abs(np.array([poor, cloudy, bad, better])[:, :2]).max() < 8


def test_degree_runs_from_good_paper_to_the_class():
    changes = [change_percent(4, formation="poor", degree=degree)[3] for degree in (0, 0.5, 1)]
    assert changes == pytest.approx([0, changes[2] / 2, changes[2]], abs=4)


@pytest.mark.parametrize(("octave", "percent"), [(1, 5), (3, -10), (4, 30), (5, 7), (6, 50)])
def test_a_step_shows_in_its_own_octave_alone(octave, percent):
    expected = percent * (np.arange(1, 7) == octave)
    change = change_percent(30, step_octave=octave, step_percent=percent)
    assert change == pytest.approx(expected, abs=0.3 + 0.12 * abs(percent))


@pytest.mark.parametrize(("md_axis", "along"), [("vertical", 0), ("horizontal", 1)])
def test_flocs_are_stretched_along_md(md_axis, along):
    (frame,) = independent_frames(1, Conditions("bad"), md_axis=md_axis, **SIZE)
    pixels = frame.pixels.astype(float)
    assert pixels.shape == (288, 384)
    steps = [(pixels - np.roll(pixels, 11, axis)).std() for axis in (along, 1 - along)]
    assert steps[0] < 0.95 * steps[1]


def test_paper_is_the_same_in_millimetres_at_another_pixel_size():
    fine = flattened(independent_frames(16, **SIZE))
    coarse = flattened(independent_frames(16, pixel_size_mm=0.4, **SIZE))
    # A level's coefficients double with each halving of the resolution.
    expected = log_bands(fine).mean(axis=0)[2:5] - np.log(2)
    assert log_bands(coarse).mean(axis=0)[1:4] == pytest.approx(expected, abs=0.06)


def test_wander_has_its_stated_size_memory_and_correlation():
    lags_s = np.array([0, 5, 300, 20_000])
    times_s = (1e6 * np.arange(20_000)[:, None] + lags_s).ravel()
    changes = Wander(1).at(times_s).reshape(-1, 4, 6)
    expected = np.exp(-lags_s[:, None] / [10, 600, 28_800]) @ np.square([0.005, 0.01, 0.01])
    assert (changes * changes[:, :1]).mean(axis=(0, 2)) == pytest.approx(expected, abs=5e-6)
    apart = abs(np.subtract.outer(range(6), range(6)))
    assert np.corrcoef(changes[:, 0].T) == pytest.approx(0.7**apart, abs=0.03)


def test_wander_carries_on_from_call_to_call():
    wander = Wander(5, scale=2)
    in_parts = np.vstack([wander.at([0, 1]), wander.at([2.5])])
    assert in_parts == pytest.approx(2 * Wander(5).at([0, 1, 2.5]))


def test_live_frames_wander_as_the_model_says():
    def bands(wander):
        camera = SimulatedCamera(wander=wander, **SIZE)
        return log_bands(flattened(camera.render(1e6 * index) for index in range(150)))

    wandering = bands(1) - bands(0)
    assert wandering.std(axis=0) == pytest.approx(0.015, rel=0.25)
    assert np.diagonal(np.corrcoef(wandering.T), 1) == pytest.approx(0.7, abs=0.15)
