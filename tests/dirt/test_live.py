from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest

from formwatch.dirt.live import LiveDirt, prepare
from formwatch.dirt.settings import CountSettings
from formwatch.dirt.tally import Tally
from formwatch.texture.signature import measure
from formwatch_drivers.frame import Frame
from formwatch_drivers.simulated import Conditions, independent_frames


def frames(count=8, **conditions):
    return list(independent_frames(count, Conditions(**conditions), seed=5, width=512, height=384))


def watch(pictures, black_level=0, model=None, screened=True):
    live = LiveDirt(0.2, black_level, CountSettings(), model)
    tallies = (
        live.add(frame, measure(frame.pixels, frame.full_scale, black_level) if screened else None)
        for frame in pictures
    )
    return sum(tallies, Tally())


def with_speck(frame, top, left, side=4, light=0.3):
    pixels = frame.pixels.copy()
    place = np.s_[top : top + side, left : left + side]
    pixels[place] = pixels[place] * light
    return replace(frame, pixels=pixels)


@pytest.fixture(scope="module")
def clean():
    return frames(30)


@pytest.fixture(scope="module")
def dirty(clean):
    return [with_speck(frame, 20 + 11 * i, 30 + 15 * i) for i, frame in enumerate(clean)]


@pytest.mark.parametrize(
    "conditions",
    [
        {"formation": "poor"},
        {"formation": "bad"},
        {"formation": "cloudy"},
        {"fault": "worn_wire", "severity": 300},
        {"fault": "droplet"},
        {"fault": "droplet", "severity": 4},
        {"fault": "seam"},
        {"fault": "seam", "severity": 60},
    ],
    ids=str,
)
def test_formation_wire_drops_and_seams_are_not_dirt(conditions):
    tally = watch(frames(**conditions))
    assert tally.count == 0
    assert tally.inspected_m2 == pytest.approx(8 * 512 * 384 * 0.04e-6, rel=0.06)


def test_passing_specks_are_each_counted_in_their_class(dirty):
    tally = watch(dirty)
    assert [each.count for each in tally.classes] == [None, 0, 30, 0, 0]
    assert tally.area_mm2 == pytest.approx(30 * 0.64, rel=0.02)


@pytest.mark.parametrize(("side", "light"), [(2, 0.5), (2, 0.66), (4, 0.72), (70, 0.3)])
def test_screening_changes_no_count(clean, side, light):
    pictures = [
        with_speck(frame, 20 + 9 * i, 30 + 13 * i, side, light) if i % 3 == 2 else frame
        for i, frame in enumerate(clean)
    ]
    ours, full = watch(pictures), watch(pictures, screened=False)
    assert (ours.count, ours.area_mm2) == pytest.approx((full.count, full.area_mm2))
    assert ours.inspected_m2 == pytest.approx(full.inspected_m2, rel=0.01)
    assert full.count > 0


def test_depth_and_black_level_change_nothing(dirty):
    deep = [Frame(4 * frame.pixels.astype(np.uint16) + 200, 1220) for frame in dirty]
    ours, theirs = watch(deep, black_level=200), watch(dirty)
    assert (ours.count, ours.black_area_mm2) == pytest.approx((30, theirs.black_area_mm2), rel=0.01)


@pytest.mark.parametrize(("side", "light"), [(4, 0.3), (4, 0.72), (70, 0.3)])
def test_a_speck_on_the_window_is_counted_once_at_most(dirty, side, light):
    assert 30 <= watch([with_speck(frame, 280, 60, side, light) for frame in dirty]).count <= 31


def test_a_wiped_window_is_inspected_again(clean):
    fouled = [with_speck(frame, 100, 100) for frame in clean]
    assert watch([*fouled, *clean, fouled[0]]).count == 2


@pytest.mark.parametrize("level", [0, 255])
def test_a_dark_or_clipped_frame_is_not_taken_for_clean_paper(level):
    assert watch([Frame(np.full((384, 512), level, np.uint8), 255)]).ppm is None


def test_a_model_is_asked_about_grey_frames_and_names_the_types(dirty):
    asked = []
    model = SimpleNamespace(
        check=lambda dpi, colour: asked.append((round(dpi), colour)),
        classify=lambda particles: ["bark"] * len(particles),
    )
    assert watch(dirty[:3], model=model).type_counts == {"bark": 3}
    assert asked == [(127, False)]


def test_preparing_goes_all_the_way_to_a_particle():
    assert len(prepare(np.uint8)) == 1
