import json
from types import SimpleNamespace

import pytest
from pydantic import TypeAdapter
from scipy import stats

from formwatch.dirt.settings import CountSettings
from formwatch.dirt.tally import Tally, poisson_interval


def tally(areas, pixel_size_mm=0.02, kind="bark", **settings):
    particles = [SimpleNamespace(area_mm2=a, black_area_mm2=a / 2, type=kind) for a in areas]
    return Tally.of(particles, 0.02, pixel_size_mm, CountSettings(**settings))


def test_figures_per_square_metre_and_per_kilogram():
    record = tally([0.04, 0.15, 0.31, 5.5]).record(grammage_g_m2=50)
    assert [each["count"] for each in record["classes"]] == [1, 2, 0, 0, 1]
    expected = {"count_per_m2": 200, "ppm": 300, "black_ppm": 150, "count_per_kg": 4000}
    assert {name: record[name] for name in expected} == pytest.approx(expected)
    assert record["area_mm2_per_kg"] == pytest.approx(6000)
    assert tally([1]).record()["count_per_kg"] is None


def test_a_class_that_the_pixels_cannot_resolve_is_unknown_and_stays_so_in_a_sum():
    coarse = tally([0.2], pixel_size_mm=0.2, kind="sand")
    assert [each.count for each in coarse.classes] == [None, 1, 0, 0, 0]
    both = sum([tally([0.1, 0.3]), coarse, Tally()], Tally())
    assert [each.count for each in both.classes] == [None, 2, 0, 0, 0]
    assert (both.count, both.inspected_m2, both.type_counts) == (3, 0.04, {"bark": 2, "sand": 1})


def test_classes_begin_at_the_minimum_and_unlike_ones_are_not_added():
    larger = tally([0.35], min_area_mm2=0.3)
    assert [each.from_mm2 for each in larger.classes] == [0.3, 0.4, 1, 5]
    assert [each.count for each in (tally([0.5]) + larger).classes] == [None, 1, 0, 0]


def test_nothing_inspected_is_unknown_not_clean():
    assert Tally().ppm is None
    assert json.loads(json.dumps(Tally().record(60), allow_nan=False))["count_per_m2"] is None


def test_a_tally_survives_being_stored():
    adapter, original = TypeAdapter(Tally), tally([0.2, 2], pixel_size_mm=0.2)
    assert adapter.validate_json(adapter.dump_json(original)) == original


def test_the_interval_leaves_two_and_a_half_percent_on_each_side():
    low, high = poisson_interval(10)
    assert (stats.poisson.sf(9, low), stats.poisson.cdf(10, high)) == pytest.approx((0.025, 0.025))
    assert poisson_interval(0) == pytest.approx((0, 3.689), abs=1e-3)
