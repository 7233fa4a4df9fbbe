"""Speed and memory of the dirt count: an A4 scan at 1250 dpi, and live frames.

The scan is a real paper texture, tiled, with 1,000 drawn specks. The peers are handed a threshold
that suits it. They do not look for the sheet, undo the sRGB curve or correct the shading.
"""

import os
import tempfile
import time
from pathlib import Path

import cv2
import numpy as np
from skimage import color, measure, util
from threadpoolctl import threadpool_limits

from benchmarks.targets import COMMAND, OUTSIDE_DATA, finish, in_new_process, race, report
from formwatch.dirt.count import count_sheet
from formwatch.dirt.live import LiveDirt, prepare
from formwatch.dirt.settings import CountSettings
from formwatch_drivers.images import Image, read_image, write_image
from formwatch_drivers.simulated import Conditions, SimulatedCamera

DPI, HEIGHT, WIDTH, PARTICLES = 1250, 14616, 10335, 1000
SMALLEST_PIXELS, PEER_THRESHOLD = 97, 160
PROPERTIES = (
    *("centroid", "area", "area_convex", "perimeter", "feret_diameter_max", "axis_minor_length"),
    *("solidity", "eccentricity", "extent", "intensity_mean", "intensity_std"),
)

COUNT_ALONE = """
import numpy
pixels = numpy.load(sys.argv[1])
before = peak()
from formwatch.dirt.count import CountSettings, Image, count_sheet
count_sheet(Image(pixels, 255, 1250, gamma="sRGB"), CountSettings()).record()
"""


def a4_scan():
    tile = read_image(OUTSIDE_DATA / "paper_scans" / "mypaint" / "mamurk_e_2.png").pixels
    pixels = np.pad(tile, [(0, HEIGHT - len(tile)), (0, WIDTH - tile.shape[1]), (0, 0)], "wrap")
    rng = np.random.default_rng(0)
    for place in range(PARTICLES):
        centre = np.array([place % 25 * 410, place // 25 * 364]) + rng.integers(160, 220, 2)
        radius, stretch = 7 * 6 ** rng.random() ** 2, 3 ** rng.random() ** 2
        axes = round(radius * stretch), round(max(radius / stretch, 3))
        colour = rng.integers(20, 120, 3).tolist()
        cv2.ellipse(pixels, centre, axes, rng.uniform(0, 180), 0, 360, colour, -1, cv2.LINE_AA)
    return pixels


def with_formwatch(pixels):
    return count_sheet(Image(pixels, 255, DPI, gamma="sRGB"), CountSettings()).record()["count"]


def with_scikit_image(pixels):
    grey = color.rgb2gray(util.img_as_float32(pixels))
    regions = measure.regionprops(measure.label(grey < PEER_THRESHOLD / 255), grey)
    large = [region for region in regions if region.area >= SMALLEST_PIXELS]
    return len([[region[name] for name in PROPERTIES] for region in large])


def dark_pixels(pixels):
    grey = cv2.cvtColor(pixels, cv2.COLOR_RGB2GRAY)
    return cv2.threshold(grey, PEER_THRESHOLD, 255, cv2.THRESH_BINARY_INV, dst=grey)[1]


def with_opencv(pixels):
    _, _, stats, _ = cv2.connectedComponentsWithStats(dark_pixels(pixels))
    return int((stats[1:, cv2.CC_STAT_AREA] >= SMALLEST_PIXELS).sum())


def with_opencv_contours(pixels):
    outlines, _ = cv2.findContours(dark_pixels(pixels), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
    return sum(cv2.contourArea(outline) >= SMALLEST_PIXELS for outline in outlines)


def scans():
    pixels = a4_scan()
    ways = with_formwatch, with_scikit_image, with_opencv, with_opencv_contours
    counts = {}
    seconds = race({way: lambda way=way: counts.update({way: way(pixels)}) for way in ways}, 3)
    for way in ways:
        report(f"A4 at 1250 dpi {way.__name__}, finding {counts[way]}", seconds[way], "s")
    ours = seconds[with_formwatch]
    report("particles miscounted", abs(counts[with_formwatch] - PARTICLES), at_most=0)
    report("speed over scikit-image", seconds[with_scikit_image] / ours, "x", at_least=10)
    report("speed over OpenCV components, count only", seconds[with_opencv] / ours, "x", at_least=2)
    report("speed over OpenCV contours, count only", seconds[with_opencv_contours] / ours, "x")
    with tempfile.TemporaryDirectory() as folder:
        np.save(Path(folder, "scan.npy"), pixels)
        _, peak = in_new_process(COUNT_ALONE, Path(folder, "scan.npy"))
        report("memory beyond the decoded image, libraries included", peak, "MB", at_most=400)
        for name in "scan.png", "scan.tif":
            write_image(Path(folder, name), pixels, DPI)
            taken, peak = in_new_process(
                COMMAND, "dirt", "count", Path(folder, name), "--format=json"
            )
            report(f"whole command on {name}", taken, "s")
            report(f"whole command on {name}, peak", peak, "MB")
        batch(Path(folder, "scan.png"))


def batch(scan):
    """Count ten such scans with one command."""
    folder = scan.parent / "batch"
    folder.mkdir()
    for number in range(10):
        (folder / f"{number}.png").hardlink_to(scan)
    before = os.times()
    taken, peak = in_new_process(COMMAND, "dirt", "count", folder, "--format=json")
    after = os.times()
    busy = sum(after[2:4]) - sum(before[2:4])
    report("ten scans, whole command", taken, "s")
    report("ten scans, cores kept busy", busy / taken, at_least=1.6)
    report("ten scans, peak", peak, "MB", at_most=2000)


def live_frames():
    for bit_depth, dirt_per_m2 in (8, 0), (8, 200), (10, 200):
        camera = SimulatedCamera(bit_depth=bit_depth)
        camera.conditions = Conditions(dirt_per_m2=dirt_per_m2)
        frames = [camera.render(index / 60) for index in range(200)]
        prepare(frames[0].pixels.dtype)
        live, taken = LiveDirt(0.2, 0, CountSettings()), []
        for frame in frames:
            start = time.perf_counter()
            live.add(frame)
            taken.append(time.perf_counter() - start)
        name = f"live 768x576, {bit_depth} bits, {dirt_per_m2} specks/m², simulated"
        report(f"{name}: median", 1000 * np.median(taken), "ms", at_most=1)


if __name__ == "__main__":
    cv2.setNumThreads(1)
    with threadpool_limits(1):
        live_frames()
        scans()
    finish()
