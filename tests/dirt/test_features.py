import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays
from scipy import stats
from skimage import color, draw, measure

from formwatch.dirt.features import FEATURE_NAMES, particle_features, shape_features
from formwatch.texture.sheet_finder.circles import fit_circle

MASKS = arrays(bool, array_shapes(min_dims=2, max_dims=2, max_side=14), fill=st.nothing()).filter(
    np.any
)


def assert_as_scikit_image(mask):
    (region,) = measure.regionprops(mask.astype(int), spacing=0.5)
    expected = {
        "area_mm2": region.area,
        "convex_area_mm2": region.area_convex,
        "perimeter_mm": max(region.perimeter, 0.5),
        "max_diameter_mm": region.feret_diameter_max,
        "solidity": region.solidity,
        "eccentricity": region.eccentricity,
        "extent": region.extent,
    }
    features = shape_features(mask, 0.5)
    assert {name: features[name] for name in expected} == pytest.approx(expected, abs=1e-6)
    assert all(map(math.isfinite, features.values()))


@given(MASKS)
def test_any_mask_agrees_with_scikit_image(mask):
    assert_as_scikit_image(mask)


@pytest.mark.parametrize("turn", [0, 0.3, 1, 2.5])
def test_an_ellipse_has_its_axes_for_diameters(turn):
    mask = np.zeros((130, 130), bool)
    mask[draw.ellipse(65, 65, 20, 60, rotation=turn)] = True
    features = shape_features(mask)
    assert_as_scikit_image(mask)
    assert features["min_diameter_mm"] == pytest.approx(40, abs=1.5)
    assert features["aspect_ratio"] == pytest.approx(3, rel=0.03)
    assert features["roundness"] == pytest.approx(1 / 3, rel=0.03)


def test_a_ribbon_has_its_length_and_width_straight_or_bent():
    straight = shape_features(np.ones((20, 400), bool))
    assert (straight["length_mm"], straight["width_mm"]) == pytest.approx((400, 20), rel=0.01)
    assert (straight["elongation"], straight["curl"]) == pytest.approx((20, 1), rel=0.02)
    assert straight["form_factor"] == pytest.approx(4 * math.pi * 8000 / 840**2, rel=0.02)
    assert straight["coarseness"] == pytest.approx(840**2 / (4 * math.pi * 8000), rel=0.02)
    bent = np.zeros((210, 210), bool)
    bent[:20] = bent[:, :20] = True
    assert shape_features(bent)["length_mm"] == pytest.approx(400, rel=0.01)
    assert shape_features(bent)["curl"] == pytest.approx(210 * 2**0.5 / 400, rel=0.02)


@pytest.mark.parametrize("colour", [(200, 60, 60), (60, 200, 90), (90, 60, 200)])
def test_hue_is_averaged_round_the_circle(colour):
    rng = np.random.default_rng(0)
    pixels = (colour + rng.integers(-40, 40, (20, 20, 3))).astype(np.uint8)
    mask = rng.random((20, 20)) < 0.5
    features, hues = particle_features(mask, pixels, 255, 1), 360 * color.rgb2hsv(pixels)[mask, 0]
    assert tuple(features) == FEATURE_NAMES and len(features) == 19
    assert features["mean_hue_deg"] == pytest.approx(stats.circmean(hues, 360), abs=1e-3)
    assert features["hue_std_deg"] == pytest.approx(stats.circstd(hues, 360), abs=1e-3)
    assert features["mean_intensity"] == pytest.approx(
        (pixels[mask] @ [299, 587, 114]).mean() / 255e3
    )


def test_grey_has_no_hue():
    features = particle_features(np.ones((3, 3), bool), np.full((3, 3), 341, np.uint16), 1023, 1)
    assert [features[name] for name in FEATURE_NAMES[-3:]] == [pytest.approx(1 / 3), None, None]


def test_a_circle_is_recovered_from_half_of_it():
    rows, columns = np.ogrid[:60, :140]
    arc = fit_circle(abs(np.hypot(columns - 70, rows - 59.5) - 50) < 1)
    assert (arc.x, arc.y, arc.radius, arc.degrees) == pytest.approx((70, 59.5, 50, 180), abs=0.5)
