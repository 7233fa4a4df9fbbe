import numpy as np
import pytest

from tests.analyzers.streaks.bench import Bench, sensor_faults, streaks_of


def edge_values(windows):
    return windows[-1].results["edge"].values


def index(windows):
    return np.mean([window.results["formation"].values["formation_index"] for window in windows])


@pytest.mark.parametrize(
    ("percent", "light", "md_axis"),
    [(55, 300, "vertical"), (-20, 150, "horizontal"), (-30, 5, "vertical"), (3, 150, "vertical")],
)
def test_the_edge_is_placed_and_only_the_paper_is_judged(percent, light, md_axis):
    bench = Bench(fps=30, md_axis=md_axis, cd_position_mm=500, region=(8, 4, 376, 284))
    before = bench.run(2)
    windows = bench.run(3, edge_percent=percent, edge_light_percent=light)
    true_mm = 500 + bench.across_mm * (-percent / 100 if percent < 0 else 1 - percent / 100)
    assert edge_values(windows)["edge_cd_mm"] == pytest.approx(true_mm, abs=0.5)
    assert abs(percent) - 3 < edge_values(windows)["left_out_percent"] < abs(percent) + 15
    assert index(windows[2:]) == pytest.approx(index(before), rel=0.04)
    assert not sensor_faults(windows)
    assert not any(map(streaks_of, windows))
    assert sum(len(window.results["edge"].journal) for window in windows) == 1


def test_a_reference_of_the_whole_picture_still_judges_the_paper():
    bench = Bench(fps=30)
    bench.learn(10)
    bench.run(2)
    assert not any(window.alarms for window in bench.run(4, edge_percent=30))
    assert "formation" in bench.run(5, edge_percent=30, formation="poor")[-1].alarms


def test_a_narrow_web_has_a_width():
    bench = Bench(fps=20)
    bench.gain = np.where(np.arange(384) < 50, 0.05, 1)
    values = edge_values(bench.run(1, edge_percent=25))
    assert (values["edge_cd_mm"], values["web_width_mm"]) == pytest.approx((15, 71.4), abs=0.5)


@pytest.mark.parametrize("covered", [np.s_[:70, 290:], np.s_[-50:], np.s_[:60, 150:230]])
def test_a_part_of_the_machine_is_left_out(covered):
    bench = Bench(fps=20)
    bench.gain = np.ones((288, 384))
    bench.gain[covered] = 0.03
    values = edge_values(bench.run(1))
    x, y, width, height = bench.analyzers["edge"].select_region(bench.camera.render(1))
    assert bench.gain[y : y + height, x : x + width].min() == 1
    assert values["left_out_percent"] < 40
    assert "edge_cd_mm" not in values


@pytest.mark.parametrize(
    "conditions",
    [
        {"fault": "saturation", "severity": 130},
        {"fault": "fouling", "severity": 30},
        {"fault": "tilted_lamp", "severity": 120},
        {"fault": "defocus", "severity": 8, "light_percent": 20},
        {"streak_percent": -85, "streak_width_mm": 25},
        {"contrast": 0.3, "defect": "hole", "defect_size_mm": 40},
        {"defect": "hole", "defects_per_m2": 300},
    ],
)
def test_no_fault_is_hidden_by_leaving_it_out(conditions):
    assert not edge_values(Bench(fps=20).run(1, **conditions)).get("left_out_percent")


def test_the_whole_picture_is_judged_again_when_the_edge_has_gone():
    bench = Bench(fps=8)
    windows = bench.run(1, edge_percent=62)
    assert windows[-1].results["edge"].status.quality == "uncertain"
    assert edge_values(bench.run(14)) == {"left_out_percent": 0}
