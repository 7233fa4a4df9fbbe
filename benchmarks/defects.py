"""Holes and spots: recall, area, false defects and time. All pictures are simulated or drawn.

`--frames 1000000` runs the full test for false defects, which takes about an hour.
"""

import argparse
import itertools

import numpy as np

from benchmarks.drawn_defects import draw, expose, paper, run
from benchmarks.targets import finish, race, report
from formwatch.core.geometry import CameraGeometry
from formwatch_drivers.simulated import Conditions, SimulatedCamera, independent_frames

PIXEL_SIZES_MM = 0.1, 0.2, 0.5
CLASSES = "good", "poor", "cloudy"
SHAPE = 576, 768


def holes(pixel_size_mm, light, name):
    """Draw holes from the smallest size up, on paper of 4 to 7% variation."""
    rng = np.random.default_rng(1)
    smallest_px = max(1 / pixel_size_mm**2, 9)
    pictures, truth = [], []
    for index in range(40):
        scene = paper(rng, SHAPE, pixel_size_mm, rng.uniform(0.04, 0.07))
        for column in range(10 * (index % 2 == 0)):
            x, y = 38 + 76 * column + rng.uniform(-5, 5), rng.uniform(40, 536)
            area_px = smallest_px * (1, 1, 2, 5, 12)[column % 5]
            draw(scene, x, y, area_px, light, rng.uniform(0.7, 1.5))
            truth.append((index, x * pixel_size_mm, area_px * pixel_size_mm**2))
        pictures.append(expose(scene))
    # Short runs keep the holes within the quota of events.
    events = [
        (start + round(60 * event.frame_time_s), event.values)
        for start in range(0, len(pictures), 10)
        for event in run(pictures[start : start + 10], CameraGeometry(pixel_size_mm)).events
    ]
    errors = np.array(
        [
            abs(values["area_mm2"] / area_mm2 - 1)
            for (index, cd_mm, area_mm2), (frame, values) in itertools.product(truth, events)
            if frame == index and values["kind"] == "hole" and abs(values["cd_mm"] - cd_mm) < 1
        ]
    )
    label = f"{len(truth)} {name} holes at {pixel_size_mm} mm"
    report(f"{label}: recall", len(errors) / len(truth), at_least=0.99)
    report(f"{label}: mean area error", 100 * errors.mean(), "%", at_most=10)
    report(f"{label}: area within 10%", 100 * np.mean(errors <= 0.1), "%")


def false_defects(n_frames):
    """The live simulator splices one large sheet. Fresh sheets are slower, and independent."""
    counts = {"spliced": 0, "fresh": 0, "log-normal": 0}
    each = n_frames // (len(PIXEL_SIZES_MM) * len(CLASSES))
    sizes = {"spliced": each - 2 * (each // 30), "fresh": each // 30, "log-normal": each // 30}
    rng = np.random.default_rng(2)
    for seed, (size_mm, name) in enumerate(itertools.product(PIXEL_SIZES_MM, CLASSES), 100):
        camera = SimulatedCamera(seed=seed, pixel_size_mm=size_mm)
        camera.conditions = conditions = Conditions(formation=name)
        fresh = independent_frames(sizes["fresh"], conditions, seed, pixel_size_mm=size_mm)
        sources = {
            "spliced": (camera.render(i / 60).pixels for i in range(sizes["spliced"])),
            "fresh": (frame.pixels for frame in fresh),
            "log-normal": (
                expose(paper(rng, SHAPE, size_mm, 0.06)) for _ in range(sizes["log-normal"])
            ),
        }
        for source, pictures in sources.items():
            counts[source] += sum(run(pictures, CameraGeometry(size_mm)).totals.counts)
    for source, count in counts.items():
        frames = sizes[source] * len(PIXEL_SIZES_MM) * len(CLASSES)
        report(f"false defects in {frames} {source} frames", count, at_most=frames // 10**6)


def flood():
    camera, pictures = SimulatedCamera(), {}
    for per_m2 in 0, 5000:
        camera.conditions = Conditions(defect="hole", defect_size_mm=2, defects_per_m2=per_m2)
        pictures[per_m2] = [camera.render(0.5 + i / 60).pixels for i in range(60)]
    seconds = race({n: lambda n=n: run(pictures[n], CameraGeometry(0.2)) for n in pictures}, 3)
    report("signature and defects, clean paper", 1e3 * seconds[0] / 60, "ms/frame")
    report("signature and defects, 88 holes a frame", 1e3 * seconds[5000] / 60, "ms/frame")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--frames", type=int, default=6300, help="to search for false defects")
    n_frames = parser.parse_args().frames
    for pixel_size_mm in PIXEL_SIZES_MM:
        holes(pixel_size_mm, 2.0, "unclipped")
        holes(pixel_size_mm, 3.0, "clipped")
    flood()
    false_defects(n_frames)
    finish()


if __name__ == "__main__":
    main()
