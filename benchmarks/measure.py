"""`formwatch measure`: the error on cut sheets, its intervals, and its speed. Simulated images."""

from itertools import product

import cv2
import numpy as np

import formwatch
from benchmarks.targets import finish, race, report
from formwatch.formation.feature_spec import Optics
from formwatch.lab.formation.measuring import measure_sheets
from formwatch.lab.formation.pictures import sheet_pictures
from formwatch.lab.formation.ranking import MeasuredSheet, rank_samples
from formwatch_drivers.frame import Frame
from formwatch_drivers.images import Image, as_image
from formwatch_drivers.simulated import Conditions, independent_frames
from tests.lab.formation_scenes import BEDS, SHAPES, on_bed

# A standard handsheet is 159 mm across, and so is the round sheet in a picture of 177 mm.
VIEWS = {0.1: (2048, 1770), 0.2: (1024, 885), 0.4: (512, 442)}
PAPERS = ("good", "poor", "cloudy", "bad")
A4_AT_600_DPI = 7016, 4961


def frames(count, paper, seed, pixel_size_mm=0.2, size=(768, 576)):
    view = {"width": size[0], "height": size[1], "pixel_size_mm": pixel_size_mm}
    return independent_frames(count, Conditions(paper), seed, **view)


def cut_sheets(name, views, seeds):
    errors = []
    for (pixel_size_mm, size), paper, seed in product(views.items(), PAPERS, seeds):
        (frame,) = frames(1, paper, seed, pixel_size_mm, size)
        whole = formwatch.measure(frame, pixel_size_mm).formation_index
        for kind, bed in product(SHAPES, BEDS):
            cut = formwatch.measure(on_bed(frame, kind, bed, seed), pixel_size_mm)
            errors.append(100 * (cut.formation_index / whole - 1))
    report(f"{name}: mean error of {len(errors)} cut sheets", np.mean(errors), "%")
    report(f"{name}: worst error", np.abs(errors).max(), "%", at_most=3)


def intervals(count=120):
    sheets = []
    for frame in frames(count, "good", 7):
        image = as_image(frame)
        ((result, area),) = measure_sheets(image, Optics(0.2))
        sheets.append(MeasuredSheet("", result, sheet_pictures(image, area, 0.2)))
    truth = np.mean([sheet.formation.formation_index for sheet in sheets])
    for size in 1, 3:
        groups = [sheets[start : start + size] for start in range(0, count, size)]
        samples = rank_samples(dict(enumerate(groups)))
        covered = np.mean([abs(each.formation_index - truth) <= each.margin for each in samples])
        report(f"95% intervals of {size} sheet(s) that hold the true index", 100 * covered, "%")


def speed():
    (frame,) = frames(1, "good", 0, 25.4 / 600, (1240, 1754))
    height, width = A4_AT_600_DPI
    pixels = cv2.copyMakeBorder(frame.pixels, 0, height - 1754, 0, width - 1240, cv2.BORDER_REFLECT)
    scenes = {"all paper": pixels, "skewed on black": on_bed(Frame(pixels, 255), "skewed", "black")}
    encode = np.rint(255 * np.linspace(0, 1, 256) ** (1 / 2.2)).astype(np.uint8)
    for name, scene in scenes.items():
        grey = cv2.LUT(scene, encode)
        for kind, stored in {"grey": grey, "RGB": cv2.merge([grey] * 3)}.items():
            image = Image(stored, 255, 600, gamma="sRGB")
            seconds = race({"measure": lambda image=image: formwatch.measure(image)}, rounds=5)
            report(f"A4 at 600 dpi, sRGB {kind}, {name}", seconds["measure"], "s", at_most=0.3)


if __name__ == "__main__":
    speed()
    cut_sheets("handsheet size, 0.1 to 0.4 mm pixels", VIEWS, range(100, 102))
    cut_sheets("768×576 at 0.2 mm", {0.2: (768, 576)}, range(100, 105))
    intervals()
    finish()
