import json
import pickle

import cv2
import numpy as np
import pytest

from formwatch.dirt.api import count_dirt
from formwatch.dirt.totals import batch_total, recount
from formwatch.errors import FormwatchError
from formwatch_drivers.images import read_image
from tests.dirt.scenes import BLACK_LID, BROWN, CREAM, SPECK_MM2, WHITE, WHITE_LID, Scene


def assert_counted(result, scene, area_mm2):
    found = np.array([(each.x, each.y) for each in result.particles]) / scene.px
    assert result.count == len(scene.specks)
    assert max(np.hypot(*(found - place).T).min() for place in scene.specks) < 0.25
    assert result.area_mm2 == pytest.approx(result.count * SPECK_MM2, rel=0.08)
    assert 1e6 * result.inspected_m2 == pytest.approx(area_mm2, rel=0.08)


@pytest.mark.parametrize(
    ("lid", "sheets", "area_mm2", "scanner"),
    [
        (WHITE_LID, [((25, 20), (50, 40), BROWN)], 2000, {}),
        (0.88, [((75, 40), (50, 40), WHITE)], 2000, {"noise": 1.5}),
        (WHITE_LID, [((40, 30), (35, 35), BROWN, 20)], 1225, {"jpeg": 85}),
        (BLACK_LID, [((22, 20), (44, 40), WHITE), ((75, 30), 44, CREAM)], 3280, {}),
        (WHITE_LID, [((20, 25), (40, 50), CREAM), ((60, 25), (40, 50), BROWN)], 4000, {}),
    ],
)
def test_every_sheet_is_inspected_and_the_lid_is_not(lid, sheets, area_mm2, scanner):
    scene = Scene((100, 60), lid)
    for sheet in sheets:
        scene.sheet(*sheet)
    result = scene.count(**scanner)
    assert_counted(result, scene, area_mm2)
    assert [sheet.count for sheet in result.sheets] == [5] * len(sheets)
    outlined = sum(cv2.contourArea(np.float32(sheet.outline)) for sheet in result.sheets)
    assert outlined / scene.px**2 == pytest.approx(area_mm2, rel=0.08)


@pytest.mark.parametrize("lid", [BLACK_LID, WHITE_LID])
@pytest.mark.parametrize("name", ["c_3", "e_2"])
def test_real_paper_is_found_askew_on_a_lid(outside_data, name, lid):
    scene = Scene((64, 48), lid, dpi=254)
    stored = read_image(outside_data / "paper_scans" / "mypaint" / f"mamurk_{name}.png").pixels
    light = (stored[:480, :640, 1] / 255) ** 2.2
    scene.sheet((32, 24), (48, 34), CREAM, 8, texture=light / light.mean())
    assert_counted(scene.count(), scene, 48 * 34)


@pytest.mark.parametrize(("gamma", "dpi"), [(1, 300), (1.8, 600), (2.2, 300), (2.2, 1200)])
def test_contrast_and_black_area_are_in_light(gamma, dpi):
    scene = Scene((20, 16), dpi=dpi).sheet((10, 8), (20, 16), contrast=0.18)
    result = count_dirt(scene.pixels(gamma), dpi, gamma=gamma)
    assert_counted(result, scene, 320)
    assert result.black_area_mm2 == pytest.approx(5 * 0.18 * SPECK_MM2, rel=0.08)
    assert [each.contrast for each in result.particles] == pytest.approx([0.18] * 5, abs=0.015)
    assert (result.gamma, result.gamma_source) == (gamma, "option")


@pytest.mark.parametrize(
    ("dpi", "width", "share", "x_mm", "turned"),
    [(300, 2, 0.7, 32, False), (300, 1, 0.9, 32, True), (600, 3, 0.3, 25, False)],
)
def test_a_scanner_line_is_reported_apart_and_hides_no_speck(dpi, width, share, x_mm, turned):
    scene = Scene(dpi=dpi).sheet()
    column = round(x_mm * scene.px)
    scene.light[:, column : column + width] *= share
    result = count_dirt(scene.pixels().T if turned else scene.pixels(), dpi)
    (line,) = result.scanner_lines
    assert line["y" if turned else "x"] == pytest.approx(column + width / 2, abs=3)
    assert (result.count, result.area_mm2) == (5, pytest.approx(5 * SPECK_MM2, rel=0.08))


def test_a_scanner_line_across_the_lid_or_aslant_is_not_dirt():
    on_lid, aslant = Scene((80, 60)).sheet((40, 30), 50, BROWN), Scene().sheet()
    on_lid.light[:, 530:532] *= 0.6
    cv2.line(aslant.light, (370, 0), (385, 472), 0.5, 2)
    for scene, area_mm2 in (on_lid, 1963), (aslant, 2000):
        result = scene.count()
        assert_counted(result, scene, area_mm2)
        assert result.scanner_line_count == 1


@pytest.mark.parametrize("size_mm", [(60, 40), (80, 60)], ids=["all paper", "with the lid"])
@pytest.mark.parametrize("lid", [BLACK_LID, WHITE_LID])
def test_punch_holes_are_reported_apart(lid, size_mm):
    scene = Scene(size_mm, lid).sheet((30, 20), (60, 40))
    result = scene.disc(8, 32, 6, lid).disc(52, 32, 6, lid).count()
    assert_counted(result, scene, 2400 - 57)
    assert [hole.diameter_mm for hole in result.holes] == pytest.approx([6, 6], abs=0.7)


@pytest.mark.parametrize(
    ("dpi", "depth", "pitch_mm", "angle"),
    [(300, 0.12, 1.5, 0), (600, 0.3, 0.6, 0.4), (200, 0.2, 2.5, 1)],
)
def test_a_wire_mark_is_taken_out(dpi, depth, pitch_mm, angle):
    scene = Scene(dpi=dpi).sheet(contrast=0.35)
    along = scene.x * np.cos(angle) + scene.y * np.sin(angle) + 0.1 * np.sin(scene.y / 8)
    across = scene.y * np.cos(angle) - scene.x * np.sin(angle)
    scene.light *= 1 + depth * np.prod(np.sin(2 * np.pi / pitch_mm * np.stack([along, across])), 0)
    result = scene.count()
    assert_counted(result, scene, 2000)
    assert not result.contrast_raised
    assert result.sheets[0].wire_mark_percent == pytest.approx(50 * depth, rel=0.15)


def test_a_raised_limit_is_stated_for_the_scan_and_for_the_batch():
    rough, smooth = Scene(), Scene().sheet().count()
    rough = rough.sheet(shade=CREAM, contrast=0.2, texture=rough.flocs(0.06)).count()
    assert (smooth.warning, rough.count, rough.contrast_raised) == (None, 0, True)
    assert f"rose from 10% to {100 * rough.min_contrast:.3g}%" in rough.warning
    total = batch_total([smooth, rough, {"error": "damaged"}])
    assert (total["count"], total["contrast_raised"], total["scans_not_counted"]) == (5, True, 1)
    assert "on 1 of 2 sheets" in total["warning"] and "1 of 3 scans" in total["warning"]


@pytest.mark.parametrize("method", ["default", "paper"])
def test_what_is_transparent_is_not_inspected(method):
    grey = Scene().sheet().pixels()
    alpha = np.full_like(grey, 255)
    grey[200:260, 240:360] = alpha[200:260, 240:360] = 0
    result = count_dirt(np.dstack([grey, grey, grey, alpha]), 300, method=method)
    assert (result.count, 1e6 * result.inspected_m2) == (5, pytest.approx(1948, abs=15))


def test_equivalent_black_area_covers_its_own_range_of_sizes():
    scene = Scene((30, 20), dpi=1200).sheet((15, 10), (30, 20))
    for x, area_mm2 in (4, 0.01), (10, 0.03), (15, 4):
        scene.disc(x, 10, 2 * np.sqrt(area_mm2 / np.pi), 0.1 * WHITE)
    result = scene.count()
    assert (result.count, result.eba_count) == (6, 6)
    assert result.eba_mm2 == pytest.approx(0.9 * (5 * SPECK_MM2 + 0.03), rel=0.03)
    assert scene.count(min_area_mm2=1).eba_mm2 == pytest.approx(result.eba_mm2, rel=1e-3)
    assert Scene(dpi=150).sheet().count().eba_count is None


def test_totals_follow_an_edited_list_as_a_new_count_would():
    scene, label = Scene((80, 60)).sheet((40, 30), 50, CREAM), (0, 0, 400, 300)
    record = json.loads(json.dumps(scene.count(grammage_g_m2=200)))
    assert recount(record) == record
    edited, counted = recount(record, leave_out=[label]), scene.count(exclude=[label])
    assert edited["count"] == counted.count == 4
    assert edited["inspected_m2"] == pytest.approx(counted.inspected_m2, rel=0.01)
    assert recount(edited, leave_out=[label])["ppm"] == edited["ppm"]
    first, *_ = record["particles"]
    alone = recount(record, [first | {"type": "bark"}])
    assert (alone["eba_mm2"], alone["types"][0]["count"]) == (first["black_area_mm2"], 1)


def test_count_dirt_takes_arrays_as_users_hold_them():
    scene = Scene((20, 16)).sheet((10, 8), (20, 16))
    light = cv2.GaussianBlur(scene.light, (0, 0), 0.6)
    for array in scene.pixels(), light, (4095 * light).astype(np.uint16):
        result = pickle.loads(pickle.dumps(count_dirt(array, 300)))
        assert result.black_area_mm2 == pytest.approx(5 * 0.9 * SPECK_MM2, rel=0.03)
    for array in light * 255, light[0], np.zeros((0, 0), np.uint8):
        with pytest.raises(FormwatchError, match="the image must"):
            count_dirt(array, 300)


def test_a_16_bit_scan_with_no_gamma_is_not_a_plain_zero():
    pixels = Scene().sheet(shade=CREAM, contrast=0.18).pixels().astype(np.uint16) * 257
    assert "No gamma" in count_dirt(pixels, 300).warning
    told = count_dirt(pixels, 300, gamma=2.2)
    assert (told.count, told.warning) == (5, None)
    assert count_dirt(pixels >> 4, 300).warning is None  # A camera's 12 bits are linear.


def test_an_overexposed_sheet_and_an_empty_bed_are_warned_of():
    assert "overexposed" in Scene(lid=1.1).sheet(size=(40, 30), shade=1.05).count().warning
    assert "may be the lid" in Scene().count().warning
    assert Scene(lid=1.1).sheet(size=(36, 28), shade=CREAM).count().warning is None


def test_a_label_is_warned_of_until_it_is_left_out():
    result = Scene().sheet().disc(25, 20, 9, BROWN).count()
    assert "If it is a label" in result.warning
    assert recount(result, leave_out=[(220, 160, 150, 150)])["warning"] is None
