import json
from datetime import UTC, datetime

import numpy as np
import pytest

from formwatch.analyzers.base import CameraSetup
from formwatch.analyzers.streaks import StreakAnalyzer, StreakSettings
from formwatch.analyzers.streaks.detection import band_finder
from formwatch.core.alarm_rules import NotJudged
from tests.analyzers.streaks.bench import Bench, sensor_faults, streaks_of

NO_SHEET = {"edge_percent": 100, "edge_light_percent": 150}


def test_two_drawn_bands_of_any_shape_are_measured_under_any_lamp():
    rng = np.random.default_rng(0)
    finder, x_mm = band_finder(400, 0.4, 4), 0.4 * (np.arange(400) + 0.5)
    right = []
    for index in range(100):
        centres, widths = rng.uniform([30, 105], [55, 130]), rng.uniform(2, 30, 2)
        heights = rng.uniform(0.03, 0.2, 2) * rng.choice([-1, 1], 2)
        distance = abs(x_mm[:, None] - centres) / (widths / 2)
        shapes = 0.5 ** (distance**2) if index % 2 else np.clip(0.5 + 4 * (1 - distance), 0, 1)
        lamp = 4 * np.log(np.cos(np.arctan((x_mm - rng.uniform(60, 100)) / 200)))
        profile = finder.without_lamp(shapes @ heights + lamp + rng.normal(0, 0.0005, 400))
        bands = sorted(finder.find(profile, 0.015, 0.0005), key=lambda band: band.centre_mm)
        right.append(
            [band.centre_mm for band in bands] == pytest.approx(centres, abs=0.5)
            and [band.width_mm for band in bands] == pytest.approx(widths, rel=0.12)
            and [band.height for band in bands] == pytest.approx(heights, rel=0.12)
        )
        # Only two wide bands can be mistaken, for the gaps beside them.
        assert right[-1] or (bands and widths.sum() > 30)
    assert sum(right) >= 96


@pytest.mark.parametrize(
    ("pixel_size_mm", "md_axis", "percent", "width_mm"),
    [(0.2, "vertical", -3, 2), (0.5, "horizontal", 3, 30), (0.3, "horizontal", -20, 12)],
)
def test_a_streak_is_placed_on_the_web_and_is_not_fouling(
    pixel_size_mm, md_axis, percent, width_mm
):
    geometry = {"md_axis": md_axis, "cd_position_mm": 1200, "region": (16, 32, 360, 250)}
    bench = Bench(pixel_size_mm, fps=40, **geometry)
    started = datetime.now(UTC)
    windows = bench.run(5, formation="poor", streak_percent=percent, streak_width_mm=width_mm)
    (streak,) = streaks_of(windows[-1])
    assert streak.cd_mm == pytest.approx(1200 + 0.4 * bench.across_mm, abs=1)
    assert streak.width_mm == pytest.approx(width_mm, rel=0.15)
    assert streak.contrast_percent == pytest.approx(percent, rel=0.1)
    assert not (streak.wandering or streak.may_be_fouling or sensor_faults(windows))
    assert abs((streak.since - started).total_seconds()) < 60
    assert bench.alarm_after_s(windows)
    result = windows[-1].results["streaks"]
    assert "streak at 12" in result.reference_warnings[0]
    profile = result.details["cd_profile"]
    peak = np.abs(profile.look_through_percent).argmax()
    peak_mm = profile.first_cd_mm + peak * profile.step_mm
    assert peak_mm == pytest.approx(streak.cd_mm, abs=width_mm / 2)


def test_a_faint_streak_is_listed_without_an_alarm_until_it_ends():
    bench = Bench()
    windows = bench.run(3.5, streak_percent=2)
    assert len(streaks_of(windows[-1])) == 1
    assert bench.alarm_after_s(windows) is None
    values = bench.run(2)[-1].results["streaks"].values
    assert (values["streak_count"], values["streak_contrast_percent"]) == (0, 0)


def test_a_wandering_streak_is_one_streak():
    windows = Bench().run(4, streak_percent=-5, streak_wander_mm=12)
    assert len({streak.since for window in windows for streak in streaks_of(window)}) == 1
    assert streaks_of(windows[-1])[0].wandering


def test_a_slow_camera_finds_a_streak():
    bench = Bench(fps=0.2)
    assert bench.alarm_after_s(bench.run(150, streak_percent=-3))


@pytest.mark.parametrize(
    "conditions",
    [
        {"fault": "droplet"},
        {"fault": "tilted_lamp", "severity": 80, "formation": "bad", "periodic_percent": 10},
        {"defect": "hole", "defect_size_mm": 40, "defect_period_s": 1},
    ],
)
def test_other_things_are_no_streak(conditions):
    bench = Bench(fps=25)
    bench.run(6)
    assert not any(map(streaks_of, bench.run(4, **conditions)))


def test_smudges_are_never_only_a_streak_also_while_they_are_wiped_off():
    bench = Bench(fps=25)
    windows = bench.run(6) + bench.run(5, fault="fouling", severity=8) + bench.run(3)
    assert all(streak.may_be_fouling for window in windows for streak in streaks_of(window))
    assert "fouling" in sensor_faults(windows)
    assert not streaks_of(windows[-1])


def test_a_streak_behind_smudges_is_called_both():
    bench = Bench(fps=30)
    windows = bench.run(6, streak_percent=-20, fault="fouling", severity=6)
    (condition,) = windows[-1].results["streaks"].alarms["streak"]
    assert condition.level > 1
    assert "streak" in condition.message and "smudge" in condition.message


def test_a_line_that_stays_with_no_sheet_is_on_the_window_also_after_a_restart():
    both = {"fault": "window_line", "streak_percent": -5}
    bench = Bench(fps=40)
    assert len(streaks_of(bench.run(2, **both)[-1])) == 2
    states = [w.results["streaks"].state for w in bench.run(2, **both, **NO_SHEET)]
    restarted = Bench(fps=40)
    restarted.analyzers["streaks"].restore(json.loads(json.dumps(next(filter(None, states)))))
    for each in bench, restarted:
        last = each.run(2, **both)[-1]
        (streak,) = streaks_of(last)
        assert streak.cd_mm == pytest.approx(0.4 * bench.across_mm, abs=1)
        assert last.results["streaks"].alarms["window_line"][0].level > 1


def test_real_cd_structure_raises_the_limit_but_does_not_hide_a_new_streak(outside_data):
    path = outside_data / "paper_machine" / "cd_transmission.csv"
    strip = np.loadtxt(path, delimiter=",").mean(axis=1)
    strip = 1 + 0.01 * (strip - strip.mean()) / strip.std()
    bench = Bench(0.4, fps=40)
    bench.gain = np.interp(4750 + np.arange(384) / 2, np.arange(len(strip)), strip)
    windows = bench.run(6)
    assert not any(map(streaks_of, windows))
    assert windows[-1].results["streaks"].values["streak_limit_percent"] > 4
    assert bench.alarm_after_s(bench.run(5, streak_percent=3, streak_width_mm=3))


def test_many_strong_streaks_are_not_normal_structure():
    bench = Bench(fps=40)
    bench.gain = 1 - 0.2 * (np.arange(384) % 24 < 9)
    assert bench.alarm_after_s(bench.run(4.5))


def test_nothing_is_known_without_a_pixel_size_or_without_light():
    assert isinstance(Bench(None).run(0.5)[0].results["streaks"].alarms["streak"], NotJudged)
    dark = Bench().run(1, fault="strobe")[-1].results["streaks"]
    assert not dark.values and not dark.alarms


def test_the_settings_apply_and_are_checked():
    assert not StreakAnalyzer.is_enabled(CameraSetup(), StreakSettings(enabled=False))
    assert StreakAnalyzer(CameraSetup(), StreakSettings(on_delay_s=9)).rules[0].on_delay_s == 9
    with pytest.raises(ValueError, match="max_contrast_percent"):
        StreakSettings(max_contrast_percent=0)


def test_the_curve_of_the_lamp_is_not_roughness_of_the_paper():
    across = np.linspace(-1, 1, 64)
    paper = 0.001 * np.random.default_rng(0).standard_normal(64)
    finder = band_finder(64, 0.4, 4)
    assert finder.roughness(paper - 0.12 * across**2) == pytest.approx(finder.roughness(paper))
