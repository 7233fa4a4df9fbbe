"""What the spectrum analyzer measures. Its alarm is in test_periodic_alarm.py."""

import json
import math
from dataclasses import asdict

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from benchmarks.md_profiles import Machine, recorded, sine, spectrum_of
from formwatch.analyzers.base import CameraSetup, Context
from formwatch.analyzers.chain import AnalyzerChain
from formwatch.analyzers.measuring import FrameMeter
from formwatch.analyzers.spectrum import SpectrumAnalyzer, SpectrumSettings
from formwatch.analyzers.spectrum.frame_clock import recover_clock
from formwatch.core.geometry import CameraGeometry, MachineElement
from formwatch_drivers.simulated import Conditions, SimulatedCamera

ROLLS = {"large roll": MachineElement(0.224), "small roll": MachineElement(0.115)}


def machine(**fields):
    return Machine(**{"pixel_size_mm": 0.5, "length_px": 240} | fields)


def wavelengths(results):
    return sorted(peak.wavelength_mm for peak in spectrum_of(results).peaks)


@pytest.mark.parametrize("speed_m_min", [480, 800, 960])
def test_the_real_record_gives_its_rolls_and_no_alias(outside_data, speed_m_min):
    record = np.loadtxt(outside_data / "paper_machine" / "md_transmission.csv")
    running = machine(speed_m_min=speed_m_min, elements=ROLLS)
    spectrum = spectrum_of(running.run(3180 / speed_m_min * 60, recorded(record)))
    found = {(peak.element, peak.harmonic): peak.wavelength_mm for peak in spectrum.peaks}
    assert len(spectrum.peaks) == len(found)
    # The long peak is broad: the record's own periodogram is high from 32.5 to 36.6 m. At
    # 960 m/min the frames show so little of it that it is at the detection limit.
    if speed_m_min < 960 or (None, None) in found:
        assert 32_500 < found.pop((None, None)) < 36_600
    assert found == {
        ("large roll", 1): pytest.approx(703, rel=0.01),
        ("large roll", 2): pytest.approx(351.6, rel=0.01),
        ("small roll", 1): pytest.approx(363, rel=0.01),
    }


@pytest.mark.parametrize("wavelength_mm", [2.1, 17, 61, 190, 363, 1500, 24_000, 95_000])
def test_a_sine_is_measured(wavelength_mm):
    results = machine().run(40, sine(4, wavelength_mm))
    (peak,) = spectrum_of(results).peaks
    assert peak.wavelength_mm == pytest.approx(wavelength_mm, rel=0.01)
    assert peak.frequency_hz == pytest.approx(800_000 / 60 / wavelength_mm, rel=0.01)
    assert peak.amplitude_percent == pytest.approx(4, rel=0.05)
    assert peak.kind == ("barring" if wavelength_mm < 200 else "pulsation")
    assert not spectrum_of(results).unresolved
    assert results[-1][1].values["periodic_percent"] == peak.amplitude_percent


@settings(max_examples=8)
@given(
    st.floats(1, 4.5).map(lambda exponent: 10**exponent),
    st.sampled_from([0.2, 3, 12, 25, 60, 200]),
    st.floats(300, 1800),
    st.sampled_from([-1, 1]),
)
def test_no_alias_is_given_a_wavelength(wavelength_mm, fps, speed_m_min, direction):
    running = machine(fps=fps, speed_m_min=speed_m_min, direction=direction, elements=ROLLS)
    for found_mm in wavelengths(running.run(1200 / fps, sine(3, wavelength_mm))):
        assert found_mm == pytest.approx(wavelength_mm, rel=0.05)


def test_the_curves_have_the_peak_once_and_are_json():
    spectrum = spectrum_of(machine().run(40, sine(2, 363)))
    assert (np.diff(spectrum.wavelength_mm) > 0).all()
    high = np.array(spectrum.amplitude_percent) > 0.8
    assert np.array(spectrum.wavelength_mm)[high] == pytest.approx([363], rel=0.01)
    assert (spectrum.min_wavelength_mm, spectrum.max_wavelength_mm) == (2, 100_000)
    assert len(json.dumps(asdict(spectrum), allow_nan=False)) < 10_000


def test_a_pump_and_its_harmonic_are_named():
    running = machine(elements={"fan pump": MachineElement(frequency_hz=24.6)})
    repeat_mm = 800_000 / 60 / 24.6
    peaks = spectrum_of(running.run(20, sine(2, repeat_mm), sine(1, repeat_mm / 3))).peaks
    assert [(peak.element, peak.harmonic) for peak in peaks] == [("fan pump", 1), ("fan pump", 3)]


@pytest.mark.parametrize(
    ("fields", "words"), [({"speed_error": None}, "speed"), ({"fps": 1}, "rate")]
)
def test_without_speed_or_coverage_one_frame_is_all_there_is(fields, words):
    running = machine(**fields)
    spectrum = spectrum_of(running.run(1200 / running.fps, sine(2, 12.4), sine(5, 5030)))
    assert [peak.wavelength_mm for peak in spectrum.peaks] == pytest.approx([12.4], rel=0.01)
    assert [peak.amplitude_percent for peak in spectrum.unresolved] == pytest.approx([5], rel=0.1)
    assert spectrum.max_wavelength_mm == 40
    assert words in spectrum.note


def test_frames_dropped_in_a_pattern_make_no_side_lines():
    running = machine(dropped=0)
    times_s, profiles = running.profiles(40, sine(8, 3000))
    kept = np.arange(len(times_s)) % 5 != 0
    results = running.feed(times_s[kept], profiles[kept])
    assert wavelengths(results) == pytest.approx([3000], rel=0.01)
    assert not spectrum_of(results).unresolved


def test_mains_ripple_in_the_lamp_gets_no_wavelength():
    running = machine(jitter_s=0)
    times_s, profiles = running.profiles(40)
    ripple = 1 + 0.02 * np.sin(2 * np.pi * 100 * times_s)
    spectrum = spectrum_of(running.feed(times_s, profiles * ripple[:, None]))
    assert not spectrum.peaks
    assert [peak.apparent_hz for peak in spectrum.unresolved] == pytest.approx([20], rel=0.01)


def test_bars_that_stand_still_in_the_picture_are_found():
    (peak,) = spectrum_of(machine(speed_m_min=720, fouling=0.002).run(5, sine(3, 20))).peaks
    assert (peak.wavelength_mm, peak.amplitude_percent) == pytest.approx((20, 3), rel=0.05)


def test_the_moire_of_a_fine_wire_gets_no_wavelength():
    spectrum = spectrum_of(machine().run(5, sine(0.6, 0.601)))
    assert not spectrum.peaks
    assert len(spectrum.unresolved) == 1


def test_a_step_of_the_lamp_and_a_new_smudge_make_no_peak():
    running = machine()
    times_s, profiles = running.profiles(80)
    profiles[2000:] *= 0.6
    profiles[3000:] *= 1 - 0.1 * np.exp(-(((np.arange(240) - 100) / 10) ** 2))
    results = running.feed(times_s, profiles)
    assert not any(result.values.get("periodic_percent") for _, result in results)
    assert results[-1][1].values["periodic_percent"] == 0


@pytest.mark.parametrize("dropped", [0, 0.4])
def test_the_clock_is_recovered_from_arrival_times(dropped):
    rng = np.random.default_rng(0)
    ticks = np.flatnonzero(rng.random(2000) >= dropped)
    clock = recover_clock(1e6 + ticks / 59.94 + rng.uniform(0, 0.009, len(ticks)))
    assert clock.period_s == pytest.approx(1 / 59.94, rel=1e-4)
    assert (clock.ticks == ticks - ticks[0]).all()


@pytest.mark.parametrize(("md_axis", "web_runs"), [("vertical", "down"), ("horizontal", "right")])
def test_the_simulators_pictures_through_the_chain(md_axis, web_runs):
    setup = CameraSetup(CameraGeometry(0.5, md_axis), elements={"couch": MachineElement(0.1)})
    analyzer = SpectrumAnalyzer(setup, SpectrumSettings(web_runs=web_runs))
    chain = AnalyzerChain(FrameMeter(setup), [analyzer])
    chain.next_context = Context(speed_m_min=800)
    camera = SimulatedCamera(width=192, height=192, pixel_size_mm=0.5, md_axis=md_axis)
    camera.conditions = Conditions(periodic_percent=5, periodic_wavelength_mm=100 * math.pi)
    windows = [chain.add(camera.render(index / 60))[1] for index in range(361)]
    (peak,) = windows[-1].results["spectrum"].details["spectrum"].peaks
    assert (peak.element, peak.amplitude_percent) == ("couch", pytest.approx(5, rel=0.1))


def test_settings_that_cannot_work_are_refused():
    setup = CameraSetup(CameraGeometry(0.2, "horizontal"))
    with pytest.raises(ValueError, match="md_axis"):
        SpectrumAnalyzer.is_enabled(setup, SpectrumSettings(web_runs="down"))
    with pytest.raises(ValueError, match="max_percent"):
        SpectrumSettings(min_percent=5)
    assert SpectrumAnalyzer.is_enabled(setup, None)
    assert not SpectrumAnalyzer.is_enabled(setup, SpectrumSettings(enabled=False))
