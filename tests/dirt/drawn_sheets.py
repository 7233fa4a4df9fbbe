"""Sheets drawn with known specks, for the tests of the count."""

import cv2
import numpy as np

from formwatch.dirt.count import count_sheet
from formwatch.dirt.settings import CountSettings
from formwatch_drivers.images import Image

BLEACHED, UNBLEACHED, BARK = (228, 224, 212), (160, 122, 84), (45, 32, 24)


def paper(side, colour=BLEACHED, formation=0.015, grain=0.01, seed=0):
    rng = np.random.default_rng(seed)
    flocs = cv2.GaussianBlur(rng.standard_normal((side, side), np.float32), (0, 0), 3)
    light = (
        1 + formation * flocs / flocs.std() + grain * rng.standard_normal((side, side), np.float32)
    )
    return light[..., None] * np.float32(colour)


def speck(sheet, x, y, area_mm2, dpi, colour=BARK):
    """Draw a disc, and give the area of the pixels that it took."""
    rows, columns = np.ogrid[: len(sheet), : sheet.shape[1]]
    pixel_mm2 = (25.4 / dpi) ** 2
    disc = np.pi * ((columns - x) ** 2 + (rows - y) ** 2) * pixel_mm2 <= area_mm2
    sheet[disc] = colour
    return disc.sum() * pixel_mm2


def scan(sheet, blur=0.7):
    return cv2.GaussianBlur(sheet, (0, 0), blur).round().clip(0, 255).astype(np.uint8)


def count(sheet, dpi, blur=0.7, **settings):
    return count_sheet(Image(scan(sheet, blur), 255, dpi), CountSettings(**settings))


def areas(counted):
    return sorted(particle.area_mm2 for particle in counted.particles)
