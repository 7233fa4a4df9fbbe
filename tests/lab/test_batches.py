"""The confidence interval of a dirt area, and the pyramid of tiles."""

import cv2
import numpy as np
import pytest

from formwatch.lab.batches.tiles import tile_path, write_tiles
from formwatch.lab.batches.verdict import area_interval
from formwatch_drivers.images import Image


def test_equal_areas_give_garwoods_lower_end_and_at_least_his_upper_end():
    low, high = area_interval([0.5] * 10)
    assert low == pytest.approx(0.5 * 4.795, rel=1e-3)
    assert high >= 0.5 * 18.390


@pytest.mark.parametrize("mean_count", [5, 50])
def test_the_interval_covers_the_true_area(mean_count):
    rng, spread = np.random.default_rng(0), 0.7
    truth = mean_count * np.exp(spread**2 / 2)
    draws = [rng.lognormal(0, spread, rng.poisson(mean_count)).tolist() for _ in range(1000)]
    covered = [low <= truth <= (high or np.inf) for low, high in map(area_interval, draws)]
    assert 0.94 <= np.mean(covered) <= 0.995


def test_tiles_show_linear_12_bit_colour_as_srgb_at_every_level(tmp_path):
    pixels = np.full((700, 1301, 3), 2048, np.uint16)
    pixels[600:, 1200:] = 4095, 0, 0
    assert write_tiles(Image(pixels, 4095), tmp_path)["levels"] == 3
    for place, shape in ((0, 2, 1), (188, 277)), ((2, 0, 0), (175, 326)):
        tile = cv2.imread(tile_path(tmp_path, *place), cv2.IMREAD_COLOR_RGB)
        assert tile.shape[:2] == shape
        assert tile[0, 0].tolist() == pytest.approx([188] * 3, abs=2)
        assert tile[-2, -2].tolist() == pytest.approx([255, 0, 0], abs=8)
