import cv2
import numpy as np
import pytest

from benchmarks.drawn_defects import draw, expose, paper, run
from formwatch.analyzers.base import CameraSetup
from formwatch.analyzers.chain import AnalyzerChain
from formwatch.analyzers.defects import DefectAnalyzer
from formwatch.analyzers.defects.settings import DefectSettings
from formwatch.analyzers.measuring import FrameMeter
from formwatch.analyzers.registry import ANALYZERS
from formwatch.core.geometry import CameraGeometry
from formwatch_drivers.frame import Frame
from formwatch_drivers.images import list_images, read_frame
from formwatch_drivers.simulated import Conditions, SimulatedCamera

SHAPE = 288, 384
GEOMETRY = CameraGeometry(0.2)


def scenes(count, pixel_size_mm=0.2, contrast=0.05, seed=0):
    rng = np.random.default_rng(seed)
    return [paper(rng, SHAPE, pixel_size_mm, contrast) for _ in range(count)]


@pytest.mark.parametrize("pixel_size_mm", [0.1, 0.2, 0.5])
@pytest.mark.parametrize(("md_axis", "full_scale"), [("vertical", 255), ("horizontal", 4095)])
def test_holes_are_sized_and_placed(pixel_size_mm, md_axis, full_scale):
    areas_px = np.array([1, 3, 20, 100]) * max(1 / pixel_size_mm**2, 9)
    pictures = scenes(9, pixel_size_mm)
    for scene, area_px in zip(pictures[::2], areas_px, strict=False):
        draw(scene, 200.3, 150.6, area_px, 2.0, stretch=1.5)
    pixels = [expose(each, full_scale, 10) for each in pictures]
    region = (16, 8, 368, 280)
    if md_axis == "horizontal":
        pixels, region = [each.T for each in pixels], (8, 16, 280, 368)
    found = run(pixels, CameraGeometry(pixel_size_mm, md_axis, 10, 1200, region), full_scale)
    values = [event.values for event in found.events]
    assert [each["kind"] for each in values] == ["hole"] * 4
    areas_mm2 = [each["area_mm2"] for each in values]
    assert areas_mm2 == pytest.approx(areas_px * pixel_size_mm**2, rel=0.1)
    assert [each["cd_mm"] for each in values] == pytest.approx(
        [1200 + 200.3 * pixel_size_mm] * 4, abs=0.3 * pixel_size_mm
    )
    assert values[-1]["md_size_mm"] / values[-1]["cd_size_mm"] == pytest.approx(1.5, rel=0.1)
    assert found.flagged == [True, False] * 4 + [False]
    assert all(max(event.picture.pixels.shape) <= 128 for event in found.events)


def test_spots_are_named_and_small_dark_ones_are_left_to_the_dirt_count():
    pictures = scenes(3)
    draw(draw(draw(pictures[1], 60, 60, 300, 1.4), 200, 200, 500, 0.5), 300, 80, 40, 0.2)
    found = run(map(expose, pictures), GEOMETRY)
    assert found.totals.counts == (0, 1, 1)
    assert found.results[0].alarms["hole"][0].level == 0


def test_a_hole_in_a_streak_and_one_just_before_a_break_are_found():
    pictures = scenes(30)
    for scene in pictures:
        scene[:, 100:160] *= 1.3
    draw(pictures[20], 130, 100, 200, 2.3), draw(pictures[28], 300, 100, 200, 2.3)
    pictures[29] *= 0
    found = run(map(expose, pictures), GEOMETRY)
    assert [event.values["area_mm2"] for event in found.events] == pytest.approx([8, 8], rel=0.1)


def test_the_alarm_follows_the_largest_hole_of_the_window():
    pictures = [np.roll(scene, 7 * i, 1) for i, scene in enumerate(scenes(4) * 30)]
    pictures[3] = draw(pictures[3].copy(), 100, 100, 500, 2.0)
    settings = DefectSettings(alarm_area_mm2=5, window_s=1)
    results = run(map(expose, pictures), GEOMETRY, settings=settings).results
    levels = [result.alarms["hole"][0].level for result in results]
    assert levels[:3] == pytest.approx([4] * 3, rel=0.05)
    assert levels[4:] == [0, 0]
    assert "CD 20 mm" in results[0].alarms["hole"][0].message
    assert results[2].values["holes_per_min"] == pytest.approx(60)


@pytest.mark.parametrize(
    "conditions",
    [
        {"formation": "bad", "degree": 2},
        {"fault": "droplet"},
        {"fault": "droplet", "severity": 3},
        {"fault": "seam", "severity": 70},
        {"fault": "window_speck", "severity": 30},
        {"fault": "fouling", "severity": 15},
        {"fault": "tilted_lamp", "severity": 80},
        {"streak_percent": -40, "streak_wander_mm": 10},
        {"edge_percent": 20},
    ],
    ids=str,
)
def test_other_faults_are_not_defects_and_are_not_hidden(conditions):
    camera = SimulatedCamera(width=384, height=288)
    pictures = [camera.render(i / 60).pixels for i in range(10)]
    camera.conditions = Conditions(**conditions)
    pictures += [camera.render(i / 60).pixels for i in range(10, 60)]
    found = run(pictures, GEOMETRY)
    assert found.totals.counts == (0, 0, 0)
    assert sum(found.flagged) <= 2


def test_a_flood_is_counted_beyond_the_quota_and_does_not_hide_bad_paper():
    rng = np.random.default_rng(3)
    pictures = scenes(20) + scenes(21, contrast=0.08, seed=1)
    for index, scene in enumerate(pictures[:-1]):
        for column in range(12):
            draw(scene, 20 + 30 * column, 20 + 80 * (index % 3) + rng.uniform(0, 50), 50, 2.3)
    found = run(map(expose, pictures), GEOMETRY)
    assert found.totals.holes == 480 == len(found.events) + found.totals.unlisted
    assert 0 < len(found.events) < 200
    assert not any(found.flagged[10:])
    assert np.mean(found.variations[10:20]) == pytest.approx(0.05, rel=0.1)
    assert np.mean(found.variations[25:]) == pytest.approx(0.08, rel=0.1)


@pytest.mark.parametrize(("travel_px", "in_view_percent"), [(100, 100), (576, 50)])
def test_each_hole_of_a_moving_web_counts_once(travel_px, in_view_percent):
    web = paper(np.random.default_rng(4), (9 * travel_px + 288, 384), 0.2)
    draw(web, 150, 4 * travel_px + 200, 400, 2.0)
    pictures = [expose(web[top : top + 288]) for top in range(0, 10 * travel_px, travel_px)]
    totals = run(pictures, GEOMETRY, speed_m_min=travel_px * 0.2e-3 * 3600).totals
    assert (totals.holes, totals.largest_hole_mm2) == (1, pytest.approx(16, rel=0.05))
    assert totals.in_view_percent == pytest.approx(in_view_percent)
    assert totals.inspected_m2 == pytest.approx(10 * min(travel_px, 288) * 384 * 0.04e-6)


def test_paper_too_bright_for_a_hole_to_show_is_not_called_clean():
    found = run((expose(each, exposure=0.9) for each in scenes(3)), GEOMETRY)
    assert (found.totals.record()["holes"], found.results[0].values) == (None, {})


def test_real_paper_shows_only_the_hole_that_is_drawn_on_it(outside_data):
    for path in list_images(outside_data / "paper_scans" / "mypaint")[:4]:
        scan = cv2.resize(read_frame(path).pixels.astype(np.float32), (512, 512))
        pictures = [np.rot90(scan / scan.mean(), turns).copy() for turns in range(4)]
        draw(pictures[2], 100, 300, 100, 2.2)
        assert run(map(expose, pictures), GEOMETRY).totals.counts == (1, 0, 0), path


def test_a_flood_of_holes_does_not_move_the_formation_index():
    camera, setup, indices = SimulatedCamera(width=384, height=288), CameraSetup(GEOMETRY), []
    names = "defects", "image_quality", "formation"
    analyzers = [kind(setup) for kind in ANALYZERS if kind.name in names]
    chain = AnalyzerChain(FrameMeter(setup), analyzers)
    for i in range(161):
        if i == 60:
            camera.conditions = Conditions(defect="hole", defect_size_mm=2, defects_per_m2=5000)
        if window := chain.add(camera.render(i / 60))[1]:
            indices.append(window.results["formation"].values["formation_index"])
    assert indices[3:] == pytest.approx([indices[2]] * 5, rel=0.04)


@pytest.mark.parametrize(("pixel_size_mm", "n_holes"), [(0.5, 20), (0.5, 120)])
def test_a_flood_of_holes_is_not_a_dirty_window(pixel_size_mm, n_holes):
    rng, setup = np.random.default_rng(5), CameraSetup(CameraGeometry(pixel_size_mm), live=False)
    names = "defects", "image_quality", "formation"
    analyzers = [kind(setup) for kind in ANALYZERS if kind.name in names]
    chain, windows = AnalyzerChain(FrameMeter(setup), analyzers), []
    papers = [expose(each) for each in scenes(23, pixel_size_mm)]
    for i in range(200):
        pixels = papers[i % len(papers)].copy()
        for y, x in rng.integers(5, np.array(SHAPE) - 12, (n_holes * (i >= 60), 2)):
            pixels[y : y + 6, x : x + 6] = 255
        if window := chain.add(Frame(pixels, 255, i / 60))[1]:
            windows.append(window.results)
    assert windows[-1]["image_quality"].status is None
    first, last = (windows[i]["formation"].values["formation_index"] for i in (2, -1))
    assert last == pytest.approx(first, rel=0.05)


def test_it_needs_the_pixel_size():
    assert DefectAnalyzer.is_enabled(CameraSetup(GEOMETRY), None)
    assert not DefectAnalyzer.is_enabled(CameraSetup(GEOMETRY), DefectSettings(enabled=False))
    assert not DefectAnalyzer.is_enabled(CameraSetup(), None)
    with pytest.raises(ValueError, match="pixel_size_mm"):
        DefectAnalyzer.is_enabled(CameraSetup(), DefectSettings())
