"""The condition of the `periodic` alarm, and the baseline behind it."""

import json

import numpy as np
import pytest

from benchmarks.md_profiles import Machine, alarm_levels, sine
from formwatch.analyzers.base import Context
from formwatch.core.geometry import MachineElement

ROLL_MM = 1000 * np.pi * 0.6


@pytest.fixture
def machine():
    elements = {"couch roll": MachineElement(0.6)}
    context = Context(grade="80 g", reference_id=1)
    return Machine(fps=30, pixel_size_mm=1, length_px=192, elements=elements, context=context)


def conditions(results):
    return {each.cause: each for each in results[-1][1].alarms["periodic"]}


def test_a_new_pulsation_alarms_within_a_minute_and_clears(machine):
    assert alarm_levels(machine.run(40)).max() == 0
    pulsation = conditions(machine.run(57, sine(0.5, ROLL_MM)))["pulsation"]
    assert pulsation.level > 1
    assert "period 1.89 m" in pulsation.message
    assert "matches couch roll" in pulsation.message
    assert conditions(machine.run(60))["pulsation"].level < 0.5


def test_a_strong_pulsation_alarms_even_if_it_was_always_there(machine):
    results = machine.run(8, sine(8, 5000))
    assert conditions(results)["pulsation"].level > 2
    assert results[-1][1].reference_warnings


def test_barring_is_named_within_a_second(machine):
    machine.run(10)
    results = machine.run(1, sine(4, 25))
    assert results[-1][1].values["barring_wavelength_mm"] == pytest.approx(25, rel=0.01)
    later = conditions(machine.run(60, sine(4, 25)))
    assert later["barring"].message.startswith("barring of 4")
    assert "period 25 mm" in later["barring"].message
    assert later["pulsation"].level == 0


def test_normal_peaks_stay_normal_at_another_speed(machine):
    for speed_m_min in 800, 960, 950:
        machine.speed_m_min = speed_m_min
        pump = sine(1, speed_m_min * 1000 / 60 / 3.1)
        results = machine.run(60, sine(1.5, ROLL_MM), sine(1, 14), pump)
        assert alarm_levels(results).max() < 1
        assert len(results[-1][1].details["spectrum"].peaks) == 3


def test_a_peak_that_bars_hid_from_the_first_search_is_normal(machine):
    # From frame to frame, the bars show at 7.3 Hz and the roll at 7.07 Hz.
    results = machine.run(60, sine(1.2, 800 / 0.06 / 427.3), sine(1.2, ROLL_MM))
    assert len(results[-1][1].details["spectrum"].peaks) == 2
    assert alarm_levels(results).max() < 1


def test_bars_that_stood_still_in_the_picture_are_normal_at_another_speed():
    machine = Machine(fps=30, pixel_size_mm=1, length_px=192, fouling=0.003)
    wavelength_mm = 800 / 0.06 / (30 * 30)
    machine.run(10, sine(0.8, wavelength_mm))
    machine.speed_m_min = 841
    results = machine.run(10, sine(0.8, wavelength_mm))
    assert results[-1][1].values["barring_percent"] == pytest.approx(0.8, rel=0.1)
    assert alarm_levels(results).max() < 1
    assert conditions(machine.run(10, sine(1.6, wavelength_mm)))["barring"].level > 1


def test_the_bars_of_a_pump_are_normal_just_after_a_speed_step(machine):
    for speed_m_min in 800, 640, 930, 720, 1010:
        machine.speed_m_min = speed_m_min
        assert alarm_levels(machine.run(7, sine(0.8, speed_m_min / 0.06 / 910))).max() < 1


def test_two_normal_waves_that_merge_after_a_speed_step_stay_normal(machine):
    waves = sine(1.2, 4790), sine(1.2, 5700)
    for speed_m_min, duration_s in (660, 40), (680, 10), (640, 10), (670, 10):
        machine.speed_m_min = speed_m_min
        assert alarm_levels(machine.run(duration_s, *waves)).max() < 1


def test_peaks_that_only_a_long_segment_shows_are_normal_too(machine):
    results = machine.run(90, sine(1.5, 70_000), sine(1.5, 3000), sine(1, 3200))
    assert len(results[-1][1].details["spectrum"].peaks) == 3
    assert alarm_levels(results).max() < 1


def test_slow_growth_is_not_learnt_even_over_restarts(machine):
    for percent in np.geomspace(0.8, 1.6, 10):
        results = machine.run(40, sine(percent, ROLL_MM))
        machine.state = json.loads(json.dumps(machine.state, allow_nan=False))
        machine.restart()
    assert conditions(results)["pulsation"].level > 1


def test_the_baseline_belongs_to_the_grade_and_its_reference(machine):
    def level(grade, reference_id, *variations):
        machine.context = Context(grade=grade, reference_id=reference_id)
        return conditions(machine.run(20, *variations))["pulsation"].level

    assert level("80 g", 1) == 0
    assert level("90 g", 2, sine(1.5, ROLL_MM)) < 1
    assert level("80 g", 1, sine(1.5, ROLL_MM)) > 1
    assert level("80 g", 3, sine(1.5, ROLL_MM)) < 1


def test_nothing_is_shown_or_called_normal_until_it_can_be_seen(machine):
    machine.run(40, sine(1, ROLL_MM))
    running = machine.context
    machine.context = Context(grade="80 g", reference_id=1, suppressed=True)
    assert not any(result.values or result.alarms for _, result in machine.run(5))
    machine.context = running
    results = machine.run(2)
    assert conditions(results)["pulsation"].level is None
    assert "periodic_percent" not in results[-1][1].values


@pytest.mark.parametrize("state", [[], {"format": 2}, {"format": 1, "baselines": {"a": {}}}])
def test_a_damaged_state_is_reported_and_learnt_again(machine, state, caplog):
    machine.state = state
    machine.restart()
    assert "learnt again" in caplog.text
    assert conditions(machine.run(10))["pulsation"].level == 0
