import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from benchmarks import dirt_specks
from formwatch.dirt.blobs import UncountableError
from formwatch.dirt.count import count_sheet
from formwatch.dirt.settings import CountSettings
from formwatch.errors import FormwatchError
from formwatch_drivers.images import Image, read_image
from tests.dirt.drawn_sheets import BLEACHED, UNBLEACHED, areas, count, paper, scan, speck

ACROSS = np.linspace(-1, 1, 700, dtype=np.float32)
SHADINGS = {
    "none": np.ones((1, 1)),
    "ramp": 0.7 + 0.3 * ACROSS[None],
    "vignette": 1 - 0.3 * (ACROSS[None] ** 2 + ACROSS[:, None] ** 2),
    "gutter": 1 - 0.5 * np.exp(-6 * (ACROSS[None] + 1)),
}


@pytest.mark.parametrize("shading", SHADINGS)
@pytest.mark.parametrize(("colour", "formation"), [(BLEACHED, 0.015), (UNBLEACHED, 0.05)])
def test_shading_and_formation_are_not_dirt_and_hide_none(shading, colour, formation):
    sheet, light = paper(700, colour, formation), SHADINGS[shading][..., None]
    assert count(sheet * light, 300).particles == ()
    drawn = [speck(sheet, x, 350, 0.5, 300) for x in (20, 350, 680)]
    assert areas(count(sheet * light, 300)) == pytest.approx(drawn, rel=0.1)


@pytest.mark.parametrize("dpi", [150, 300, 600, 1250])
def test_clean_real_papers_give_nothing(outside_data, dpi):
    paths = sorted((outside_data / "paper_scans" / "mypaint").glob("*.png"))
    counts = [count_sheet(read_image(path), CountSettings(dpi=dpi)).tally.count for path in paths]
    assert counts == [0] * 7


@pytest.mark.parametrize("dpi", [150, 300, 600, 1250])
def test_each_real_fibre_is_one_particle(outside_data, dpi):
    assert dirt_specks.whole_fibres(dpi) == 2


def test_clear_real_specks_are_found(outside_data):
    sheet = read_image(outside_data / "paper_scans" / "mypaint" / "mamurk_a_1.png")
    totals = dirt_specks.score(sheet, list(dirt_specks.transmittances()), 600, False, 0)
    assert totals["found"] == totals["clear"] > 10
    assert totals["false"] == 0


@pytest.mark.parametrize("blur", [0.3, 1, 2])
def test_blur_does_not_change_areas_or_what_is_too_small(blur):
    sheet = paper(700)
    drawn = [
        speck(sheet, 60 + 110 * i, 350, a, 1250) for i, a in enumerate([0.03, 0.05, 0.1, 1, 3])
    ]
    assert areas(count(sheet, 1250, blur)) == pytest.approx(drawn[1:], rel=0.05)


@given(x=st.floats(0, 202), y=st.floats(40, 160), dpi=st.sampled_from([600, 900, 1250]))
def test_a_speck_is_found_once_anywhere_but_in_a_corner(x, y, dpi):
    sheet = paper(203)
    drawn = speck(sheet, x, y, 0.4, dpi)
    (particle,) = count(sheet, dpi).particles
    rows, columns = np.nonzero(sheet[..., 0] < 100)
    assert particle.area_mm2 == pytest.approx(drawn, rel=0.06)
    assert (particle.x, particle.y) == pytest.approx((columns.mean(), rows.mean()), abs=0.5)


@pytest.mark.parametrize("colour", [(45, 32, 24), (185, 180, 170)])
@pytest.mark.parametrize("area_mm2", [25, 400])
def test_a_large_blot_is_whole_and_does_not_hide_a_speck(area_mm2, colour):
    sheet = paper(700)
    drawn = [speck(sheet, 60, 60, 0.5, 300), speck(sheet, 380, 380, area_mm2, 300, colour)]
    assert areas(count(sheet, 300)) == pytest.approx(drawn, rel=0.06)


@pytest.mark.parametrize(
    ("pulp", "plastic"),
    [(BLEACHED, (195, 232, 250)), (BLEACHED, (240, 232, 160)), (UNBLEACHED, (175, 205, 235))],
)
def test_plastic_no_darker_than_the_pulp_is_found_by_its_colour(pulp, plastic):
    sheet = paper(400, pulp)
    drawn = speck(sheet, 200, 200, 0.5, 600, plastic)
    assert areas(count(sheet, 600)) == pytest.approx([drawn], rel=0.12)


def test_a_pale_speck_is_measured_through_coarse_grain():
    sheet = paper(600, formation=0)
    drawn = speck(sheet, 300, 300, 0.3, 1250, np.multiply(BLEACHED, 0.75))
    sheet += np.random.default_rng(1).normal(0, 12, (600, 600, 1))
    assert areas(count(sheet, 1250, blur=0.1)) == pytest.approx([drawn], rel=0.15)


def test_a_long_thin_shive_that_fades_in_the_middle_is_one_particle():
    sheet = paper(900, formation=0.005)
    sheet[400:405, 50:850] = np.multiply(BLEACHED, 0.6)
    sheet[400:405, 440:460] = np.multiply(BLEACHED, 0.88)
    (shive,) = count(sheet, 1250).particles
    assert shive.features["max_diameter_mm"] == pytest.approx(800 * 25.4 / 1250, rel=0.01)
    assert shive.mask.sum() == pytest.approx(5 * 780, rel=0.05)


def test_specks_close_together_or_in_one_faint_stain_are_apart():
    sheet = paper(400, formation=0.003)
    speck(sheet, 200, 200, 2, 1250, np.multiply(BLEACHED, 0.93))
    drawn = [speck(sheet, x, 200, 0.2, 1250) for x in (184, 216)]
    assert areas(count(sheet, 1250)) == pytest.approx(drawn, rel=0.05)


def test_a_sheet_thick_with_dirt_keeps_its_limits():
    sheet = paper(600)
    for place in range(400):
        cv2.circle(sheet, (15 + place % 20 * 30, 15 + place // 20 * 30), 6, (60, 60, 60), -1)
    counted = count(sheet, 300)
    assert (counted.tally.count, counted.min_contrast) == (400, 0.1)


def test_equivalent_black_area_weighs_by_the_light_taken():
    sheet = paper(400, (200, 200, 200))
    drawn = speck(sheet, 200, 200, 2, 600, (120, 120, 120))
    (particle,) = count(sheet, 600, blur=0.1).particles
    assert particle.black_area_mm2 == pytest.approx(0.4 * drawn, rel=0.03)
    assert particle.contrast == pytest.approx(0.4, abs=0.015)
    assert count(sheet, 600, min_contrast=0.5).particles == ()


@pytest.mark.parametrize("dpi", [300, 1250])
@pytest.mark.parametrize("channels", [slice(None), 1])
def test_eight_and_sixteen_bits_agree(dpi, channels):
    sheet = paper(400)
    for i in range(5):
        speck(sheet, 50 + 70 * i, 200, 0.3, dpi, np.multiply(BLEACHED, 0.15 * (i + 1)))
    pixels = scan(sheet)[..., channels]
    narrow, wide = (
        count_sheet(image, CountSettings()).record()["particles"]
        for image in (Image(pixels, 255, dpi), Image(pixels * np.uint16(257), 65535, dpi))
    )
    assert len(narrow) == 5
    assert wide == [pytest.approx(particle, abs=1e-4) for particle in narrow]


def test_an_excluded_label_is_neither_counted_nor_inspected():
    sheet = paper(600)
    sheet[50:300, 100:500] = 150
    cv2.polylines(sheet, [np.array([(200, 100), (300, 100), (230, 250)])], False, (40, 40, 40), 4)
    drawn = speck(sheet, 300, 450, 1, 300)
    counted = count(sheet, 300, exclude=((90, 40, 420, 270),))
    assert areas(counted) == pytest.approx([drawn], rel=0.05)
    assert counted.tally.inspected_m2 == pytest.approx((600**2 - 420 * 270) * (0.0254 / 300) ** 2)


def test_the_published_method_finds_plain_dirt_but_falls_for_shading():
    sheet = paper(700)
    drawn = speck(sheet, 350, 350, 5, 300)
    assert areas(count(sheet, 300, blur=0.1, method="paper")) == pytest.approx([drawn], rel=0.02)
    sheet[:, 500:] *= np.linspace(1, 0.6, 200)[:, None]
    assert count(sheet, 300, method="paper").tally.area_mm2 > 50 * drawn


RNG = np.random.default_rng(0)


@pytest.mark.parametrize(
    ("pixels", "settings", "cause"),
    [
        (np.full((99, 99), 200), {}, "--dpi"),
        (np.full((9, 99), 200), {"dpi": 300}, "too small"),
        (np.zeros((99, 99)), {"dpi": 300}, "too dark"),
        (RNG.integers(0, 256, (300, 300)), {"dpi": 300}, "too uneven"),
        (np.full((99, 99), 200), {"dpi": 300, "exclude": ((0, 0, 999, 999),)}, "nothing"),
    ],
)
def test_what_cannot_be_counted_is_refused_with_its_cause(pixels, settings, cause):
    with pytest.raises(FormwatchError, match=cause):
        count_sheet(Image(pixels.astype(np.uint8), 255), CountSettings(**settings))


def test_countless_specks_are_refused(monkeypatch):
    monkeypatch.setattr("formwatch.dirt.count.MAX_PARTICLES", 50)
    pixels = np.full((300, 300), 220, np.uint8)
    pixels[np.ix_(*[np.arange(300) % 20 < 3] * 2)] = 20
    with pytest.raises(UncountableError, match="over 50"):
        count_sheet(Image(pixels, 255, 300), CountSettings())


def test_hatching_is_refused_before_its_crops_fill_the_memory():
    rows, columns = np.ogrid[:2000, :2000]
    pixels = np.where((rows + columns) % 24 == 0, 20, 220).astype(np.uint8)
    with pytest.raises(UncountableError, match="exclude"):
        count_sheet(Image(pixels, 255, 300), CountSettings())
