import cv2
import numpy as np
import pytest

from tests.dirt.drawn_sheets import BLEACHED, UNBLEACHED, areas, count, paper, speck

DPI, SIDE = 150, 800
PIXEL_M2 = (0.0254 / DPI) ** 2


def on_bed(bed, x=400, y=400, radius=360, pulp=BLEACHED, shadow=0.0):
    """Give a round handsheet with a speck 3 mm from its rim, and the true areas of both."""
    rows, columns = np.ogrid[:SIDE, :SIDE]
    disc = np.hypot(columns - x, rows - y) <= radius
    shade = cv2.GaussianBlur(np.roll(disc, 1, axis=0).astype(np.float32), (0, 0), 1.5)
    scene = paper(SIDE, np.broadcast_to(bed, 3), 0, 0.005) * (1 - shadow * shade[..., None])
    scene[disc] = paper(SIDE, pulp, formation=0.01)[disc]
    aslant = (radius - 18) / 2**0.5
    return scene, speck(scene, x + aslant, y + aslant, 1.5, DPI), disc.sum() * PIXEL_M2


BEDS = {
    "black": {"bed": 12},
    "grey": {"bed": 120},
    "white": {"bed": 252},
    "white, with a shadow": {"bed": 252, "shadow": 0.5},
    "the same, with a shadow on one side": {"bed": BLEACHED, "shadow": 0.5},
    "nearly the same": {"bed": (238, 234, 222)},
    "white, under brown pulp": {"bed": 252, "pulp": UNBLEACHED},
    "only in the corners": {"bed": 12, "radius": 430},
    "white, only in the corners": {"bed": 252, "radius": 400},
    "larger than the sheet": {"bed": 252, "x": 220, "y": 220, "radius": 200},
    "under half a sheet": {"bed": 252, "x": 30},
}


@pytest.mark.parametrize("bed", BEDS)
def test_the_bed_is_neither_dirt_nor_inspected(bed):
    scene, drawn, sheet_m2 = on_bed(**BEDS[bed])
    counted = count(scene, DPI)
    assert areas(counted) == pytest.approx([drawn], rel=0.1)
    assert 0.94 * sheet_m2 < counted.tally.inspected_m2 <= sheet_m2


def test_two_sheets_of_different_pulps_are_both_inspected():
    one, other = on_bed(12), on_bed(12, pulp=UNBLEACHED)
    counted = count(np.hstack([one[0], other[0]]), DPI)
    assert counted.tally.count == 2
    assert counted.tally.inspected_m2 == pytest.approx(2 * one[2], rel=0.04)


@pytest.mark.parametrize("strip", [np.s_[:, :30], np.s_[:1], np.s_[:, -1:]])
def test_a_strip_of_bed_along_one_side_is_not_dirt(strip):
    sheet = paper(SIDE)
    drawn = speck(sheet, 400, 400, 1.5, DPI)
    sheet[strip] = 12
    assert areas(count(sheet, DPI, blur=0.1)) == pytest.approx([drawn])
