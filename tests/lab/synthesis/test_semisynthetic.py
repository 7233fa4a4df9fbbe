import cv2
import numpy as np
import pytest
from scipy import ndimage, stats

from formwatch.dirt.count import count_sheet
from formwatch.dirt.settings import CountSettings
from formwatch.errors import UsageError
from formwatch.lab.synthesis.f_test import FTest
from formwatch.lab.synthesis.fidelity import recount, summarise
from formwatch.lab.synthesis.filling import fill_holes
from formwatch.lab.synthesis.library import Entry
from formwatch.lab.synthesis.placing import claim_place
from formwatch.lab.synthesis.scatter import Background
from formwatch.lab.synthesis.semisynthetic import draw
from formwatch.lab.synthesis.simulated import plan_sheets
from formwatch.lab.synthesis.stamp import Stamp
from formwatch_drivers.images import Image

DPI = 400
SETTINGS = CountSettings()


@pytest.fixture(scope="module")
def mixed():
    (plan,) = (each for each in plan_sheets(1, 120, 0) if each.file == "mixed-softwood_d1-1.png")
    image = Image(plan.scan(DPI)[0], 255, DPI)
    return image, count_sheet(image, SETTINGS)


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def test_a_cleared_sheet_has_no_dirt_and_is_otherwise_untouched(mixed, rng):
    image, count = mixed
    background = Background.of(image, count, SETTINGS, rng)
    assert count_sheet(background.image, SETTINGS).particles == ()
    assert background.f_test.passed
    assert (background.image.pixels != image.pixels).any(axis=2).mean() < 0.04


def test_filling_continues_a_pattern(rng):
    stripes = np.tile(np.uint8([200, 200, 210, 220, 210]), (80, 16))
    box, pixels, clean = np.s_[30:45, 30:50], stripes.copy(), np.ones((80, 80), bool)
    pixels[box] = clean[box] = 0
    fill_holes(pixels, [(box, np.ones((15, 20), bool))], clean, 600, rng)
    assert (pixels == stripes)[box].mean() > 0.9


def test_the_f_test_is_the_textbooks_for_independent_pixels(rng):
    generated, original = rng.normal(0, 1.03, (500, 8)), rng.normal(0, 1, (500, 8))
    test = FTest.of(generated, original)
    ratio = np.mean(generated**2) / np.mean(original**2)
    assert test.variance_ratio == pytest.approx(ratio)
    below = stats.f.cdf(ratio, 4000, 4000)
    assert test.p_value == pytest.approx(2 * min(below, 1 - below), abs=0.03)


def test_the_f_test_passes_correlated_texture_against_itself_but_not_a_bland_copy(rng):
    pairs = ndimage.gaussian_filter1d(rng.normal(size=(200, 2, 60, 100)), 4)
    assert np.mean([FTest.of(one, other).passed for one, other in pairs]) > 0.94
    assert np.mean([FTest.of(0.7 * one, other).passed for one, other in pairs]) < 0.02


def test_turning_keeps_area_and_darkness(mixed, rng):
    for stamp in map(Stamp.of, mixed[1].particles):
        turned = stamp.turned(rng.uniform(0, 360))
        assert turned.mask.sum() == stamp.mask.sum()
        assert (1 - turned.light).sum() == pytest.approx((1 - stamp.light).sum(), rel=0.01)


def test_a_quarter_turn_is_a_quarter_turn(mixed):
    longest = max(mixed[1].particles, key=lambda each: each.features["aspect_ratio"])
    before, after = (
        cv2.moments(Stamp.of(longest).turned(degrees).mask.astype(np.uint8)) for degrees in (0, 90)
    )
    assert after["mu20"] == pytest.approx(before["mu02"], rel=0.15)


@pytest.mark.parametrize("kind", ["colour", "grey", "16-bit"])
def test_synthesis_keeps_count_and_area(mixed, rng, kind):
    image = {
        "colour": mixed[0],
        "grey": Image(mixed[0].pixels[..., 1].copy(), 255, DPI),
        "16-bit": Image(mixed[0].pixels * np.uint16(257), 65535, DPI),
    }[kind]
    kept = summarise([recount(image, count_sheet(image, SETTINGS), SETTINGS, rng)])
    assert kept["count"] > 110
    assert abs(kept["count_change"]) <= 0.01
    assert abs(kept["area_change"]) <= 0.02


def test_particles_never_touch_and_stay_on_the_sheet(mixed, rng):
    image, count = mixed
    rows, columns = np.indices(image.pixels.shape[:2]) - len(image.pixels) / 2
    bed = np.hypot(rows, columns) > 0.45 * len(image.pixels)
    handsheet = Image(np.where(bed[..., None], np.uint8(15), image.pixels), 255, DPI)
    background = Background.of(handsheet, count_sheet(handsheet, SETTINGS), SETTINGS, rng)
    entries = [Entry("", "dirt", particle) for particle in count.particles] * 3
    mask, truth = background.scatter(entries, {"dirt": 9}, rng)
    assert (
        ndimage.label(ndimage.binary_dilation(mask, iterations=2))[1] == len(truth) == len(entries)
    )
    assert not mask[bed].any()
    assert background.image.pixels[mask == 9].mean() < 0.7 * np.median(image.pixels)


@pytest.mark.parametrize("area_mm2", [0, 5, 300])
def test_drawing_meets_the_area_and_uses_the_whole_stock_before_repeating(mixed, rng, area_mm2):
    stock = [Entry(str(index), "", each) for index, each in enumerate(mixed[1].particles)]
    drawn = draw(stock, area_mm2, rng)
    total = sum(entry.particle.area_mm2 for entry in drawn)
    assert total == pytest.approx(area_mm2, rel=0.05)
    assert len({entry.name for entry in drawn}) == min(len(drawn), len(stock))


@pytest.mark.parametrize("side", [8, 11])
def test_a_full_sheet_is_refused(rng, side):
    free = np.ones((10, 10), bool)
    claim_place(free, np.ones((8, 8), bool), rng)
    with pytest.raises(UsageError, match="no room"):
        claim_place(free, np.ones((side, side), bool), rng)
