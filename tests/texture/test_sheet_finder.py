import cv2
import numpy as np
import pytest

from formwatch.texture.sheet_finder import find_sheets

PIXEL_MM = 0.2


def flocs(shape, sizes_mm, seed):
    rng = np.random.default_rng(seed)
    field = 0
    for size in sizes_mm:
        small = rng.standard_normal([round(n * PIXEL_MM / size) + 2 for n in shape], np.float32)
        field = field + cv2.resize(small, shape[::-1], interpolation=cv2.INTER_CUBIC)
    return field / field.std()


def scene(bed, sheets, formation=0.0, size_mm=(120, 90), shadow=0.0, seed=0):
    """Return the light, and each sheet's mask. A sheet is centre, size (mm), angle and light."""
    shape = round(size_mm[1] / PIXEL_MM), round(size_mm[0] / PIXEL_MM)
    light, masks = np.full(shape, bed, np.float32), []
    for centre, size, angle, level in sheets:
        mask = np.zeros(shape, np.uint8)
        box = np.divide(centre, PIXEL_MM), np.broadcast_to(size, 2) / PIXEL_MM, angle
        if np.isscalar(size):
            cv2.ellipse(mask, box, 1, -1)
        else:
            cv2.fillConvexPoly(mask, cv2.boxPoints(box).round().astype(np.int32), 1)
        light *= 1 - shadow * cv2.GaussianBlur(np.roll(mask, 2, 0).astype(np.float32), (0, 0), 3)
        paper = level * (1 + formation * flocs(shape, (0.5, 1.5, 4), seed))
        light = np.where(mask, paper, light)
        masks = [*(earlier & (mask == 0) for earlier in masks), mask > 0]
    noise = np.random.default_rng(seed).normal(0, 0.002, shape)
    return (cv2.GaussianBlur(light, (0, 0), 0.7) + noise).clip(0, 1).astype(np.float32), masks


def assert_found(light, masks, least=0.9):
    layout = find_sheets(light, PIXEL_MM)
    assert layout.background is not None
    assert len(layout.sheets) == len(masks)
    for truth in masks:
        found = max((s.mask(light.shape) for s in layout.sheets), key=lambda m: (m & truth).sum())
        assert (found & truth).sum() > least * truth.sum()
        assert (found & ~truth).sum() < 0.02 * truth.sum()


PLACES = {
    "corner": ((25, 20), (50, 40), 0),
    "side": ((20, 45), (40, 50), 0),
    "strip": ((20, 45), (40, 100), 0),
    "band": ((60, 45), (40, 100), 0),
    "most of the bed": ((55, 41), (110, 82), 0),
    "skewed": ((60, 45), (70, 50), 17),
    "skewed and cut": ((60, 45), (118, 88), 4),
    "round": ((50, 45), 70, 0),
    "round and cut": ((60, 45), 125, 0),
    "small": ((80, 30), (25, 25), 30),
}


@pytest.mark.parametrize("place", PLACES)
@pytest.mark.parametrize(
    ("bed", "paper", "formation"),
    [
        (0.92, 0.2, 0),
        (0.88, 0.76, 0),
        (0.01, 0.76, 0),
        (0.01, 0.2, 0.02),
        (0.4, 0.85, 0.01),
        (1.0, 0.4, 0.12),
        (0.0, 0.4, 0.15),
    ],
)
def test_a_sheet_is_found_wherever_it_lies_and_whatever_its_shade(place, bed, paper, formation):
    assert_found(*scene(bed, [(*PLACES[place], paper)], formation))


@pytest.mark.parametrize("formation", [0, 0.02])
@pytest.mark.parametrize("bed", [0.01, 0.92])
@pytest.mark.parametrize("gap_mm", [-5, 0, 3, 20])
def test_sheets_of_different_shades_are_apart_even_when_they_touch(bed, formation, gap_mm):
    sheets = [((20, 25), (40, 50), 0, 0.76), ((60 + gap_mm, 35), (40, 50), 0, 0.25)]
    assert_found(*scene(bed, sheets, formation))


@pytest.mark.parametrize(("formation", "shadow"), [(0.01, 0), (0, 0.4), (0.01, 0.4)])
@pytest.mark.parametrize("place", ["corner", "skewed", "round"])
def test_a_sheet_with_the_shade_of_the_lid_shows_by_texture_or_shadow(place, formation, shadow):
    assert_found(*scene(0.85, [(*PLACES[place], 0.85)], formation, shadow=shadow), least=0.85)


@pytest.mark.parametrize("bed", [0.01, 0.92])
def test_two_sheets_may_span_the_bed(bed):
    assert_found(*scene(bed, [((25, 45), (50, 99), 0, 0.76), ((95, 45), (50, 99), 0, 0.3)]))


@pytest.mark.parametrize("width", [10, 60])
def test_a_dark_strip_beside_the_lid_is_not_a_sheet(width):
    light, masks = scene(0.92, [(*PLACES["skewed"], 0.5)])
    light[:, :width] = 0.03
    assert_found(light, masks)


def test_a_dark_frame_around_the_lid_does_not_make_the_lid_a_sheet():
    light, masks = scene(0.92, [(*PLACES["skewed"], 0.3)])
    light[:15] = light[-15:] = light[:, :15] = light[:, -15:] = 0.02
    assert_found(light, masks)


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("level", [0.3, 0.9])
@pytest.mark.parametrize("vignette", [0, 0.35])
@pytest.mark.parametrize(("fine", "clouds"), [(0.04, 0), (0.15, 0), (0.03, 0.2), (0.003, 0.1)])
def test_poor_cloudy_or_clipped_paper_has_no_background(fine, clouds, vignette, level, seed):
    shape = 432, 576
    y, x = np.ogrid[-1:1:432j, -1:1:576j]
    paper = 1 + fine * flocs(shape, (0.5, 1.5, 4), seed) + clouds * flocs(shape, (12, 30), seed)
    light = (level * paper * (1 - vignette * (x * x + y * y))).clip(0, 1)
    assert find_sheets((255 * light).astype(np.uint8), PIXEL_MM).background is None


@pytest.mark.parametrize(
    ("mark", "formation"),
    [
        (((60, 45), 22, 0, 0.07), 0),
        (((60, 45), 22, 0, 0.5), 0),
        (((60, 45), (50, 25), 0, 0.9), 0.02),
        (((60, 45), (20, 100), 0, 0.6), 0.04),
    ],
)
def test_a_blot_a_label_or_a_streak_is_not_a_sheet_on_a_bed(mark, formation):
    light, _ = scene(0.7, [mark])
    light *= 1 + formation * flocs(light.shape, (0.5, 1.5, 4), 0)
    assert find_sheets(light, PIXEL_MM).background is None


@pytest.mark.parametrize("bed", [0.01, 0.3, 0.92])
@pytest.mark.parametrize("diameter_mm", [5, 8])
def test_punch_holes_are_found_and_a_round_blot_is_not_one(bed, diameter_mm):
    marks = [((25, y), diameter_mm, 0, bed) for y in (25, 65)] + [((70, 45), 6, 0, 0.1)]
    light, _ = scene(bed, [((60, 45), (95, 70), 2, 0.7), *marks], 0.01)
    (sheet,) = find_sheets(light, PIXEL_MM).sheets
    found = sorted((hole.y * PIXEL_MM, hole.x * PIXEL_MM, hole.diameter_mm) for hole in sheet.holes)
    assert found == [pytest.approx((y, 25, diameter_mm), abs=0.7) for y in (25, 65)]
    assert not sheet.mask(light.shape)[125, 125]


def test_the_outline_and_the_box_are_in_the_pixels_of_the_picture():
    light, _ = scene(0.01, [((50, 40), (60, 40), 0, 0.7)])
    encoded = (255 * light ** (1 / 2.2)).astype(np.uint8)
    (sheet,) = find_sheets(encoded, PIXEL_MM, np.linspace(0, 1, 256) ** 2.2).sheets
    assert sheet.box == pytest.approx((100, 100, 300, 200), abs=6)
    assert sheet.area_mm2 == pytest.approx(2400, rel=0.05)
    assert sheet.mask(light.shape, margin_mm=2).sum() == pytest.approx(280 * 180, rel=0.06)


@pytest.mark.parametrize("shape", [(1, 1), (3, 500), (16, 16, 3), (200, 200)])
@pytest.mark.parametrize("level", [0, 200])
def test_a_blank_picture_of_any_size_is_one_sheet(shape, level):
    (sheet,) = find_sheets(np.full(shape, level, np.uint8), PIXEL_MM).sheets
    assert sheet.box == (0, 0, shape[1], shape[0])
