import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from benchmarks.wire_mark import analyse, marked_frame
from formwatch.analyzers.base import CameraSetup, Context, MeasuredFrame, Window
from formwatch.analyzers.wire_mark import WireMarkAnalyzer, WireMarkSettings
from formwatch.core.geometry import CameraGeometry
from formwatch_drivers.simulated import Conditions, SimulatedCamera


def measure(pixel_size_mm, *wave, md_axis="vertical", settings=None):
    rng = np.random.default_rng(0)
    frames = [marked_frame(rng, pixel_size_mm, md_axis, *wave) for _ in range(4)]
    return analyse(frames, pixel_size_mm, md_axis, settings)[-1]


@given(
    st.floats(0.1, 0.5),
    st.floats(0.5, 1.5),
    st.floats(-65, 105),
    st.sampled_from(["vertical", "horizontal"]),
)
def test_the_pitch_is_right_or_said_to_be_unresolved(pixel_size_mm, pitch_mm, angle_deg, md_axis):
    values = measure(pixel_size_mm, pitch_mm, angle_deg, 2, md_axis=md_axis).values
    if values["wire_mark_state"] == "measured":
        assert values["wire_mark_pitch_mm"] == pytest.approx(pitch_mm, rel=0.01)
        assert values["wire_mark_angle_deg"] == pytest.approx(angle_deg, abs=1)
    else:
        assert pixel_size_mm > 0.24
        assert values["wire_mark_state"] == "unresolved"
        assert values.get("wire_mark_pitch_mm") is None


def test_a_coarse_wire_is_resolved_by_large_pixels_once_its_size_is_known():
    assert "min_pitch_mm" in measure(0.5, 1.3, 0, 2).details["wire_mark"].note
    result = measure(0.5, 1.3, 0, 2, settings=WireMarkSettings(min_pitch_mm=1.1))
    assert result.values["wire_mark_pitch_mm"] == pytest.approx(1.3, rel=0.01)


def test_the_strength_is_the_amplitude_in_the_picture():
    expected = 3 * np.sinc(0.2 / 0.83)
    assert measure(0.2, 0.83, 0, 3).values["wire_mark_percent"] == pytest.approx(expected, rel=0.03)
    assert measure(0.2, 0.83, 0, 0).values == {"wire_mark_percent": 0, "wire_mark_state": "none"}


def test_the_simulators_wire_is_followed_as_it_wears():
    camera = SimulatedCamera(width=160, height=160)
    frames = [camera.render(0) for _ in range(4)]
    camera.conditions = Conditions(fault="worn_wire", severity=100)
    results = analyse(frames + [camera.render(0) for _ in range(8)], 0.2)
    new, worn = results[3].values, results[-1].values
    assert worn["wire_mark_pitch_mm"] == pytest.approx(0.67, rel=0.01)
    assert worn["wire_mark_percent"] == pytest.approx(2 * new["wire_mark_percent"], rel=0.06)


@pytest.mark.parametrize(("invalid", "suppressed"), [("dark", False), (None, True)])
def test_an_old_result_is_not_shown(invalid, suppressed):
    analyzer = WireMarkAnalyzer(CameraSetup(CameraGeometry(0.2)))
    frame = marked_frame(np.random.default_rng(0), 0.2, "vertical", 0.7, 0, 2)
    for _ in range(4):
        analyzer.process(MeasuredFrame(frame, (0, 0), None, None, None))
    assert analyzer.flush(Window(1.0, 4)).values
    analyzer.context = Context(suppressed=suppressed)
    for _ in range(7):
        analyzer.process(MeasuredFrame(frame, (0, 0), None, None, invalid))
        result = analyzer.flush(Window(1.0, 1))
    assert not result.values
