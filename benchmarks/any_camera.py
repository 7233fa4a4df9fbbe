"""The verdict and the index on cameras drawn at random, with default settings. All simulated.

Pixels are 0.03 to 1 mm, frames 256×192 to 5 megapixels, and rates 0.2 to 200 a second. The paper's
contrast, the light, the bit depth and the MD axis vary too. Give a number to draw more cameras.
"""

import sys

import numpy as np
from threadpoolctl import threadpool_limits

from benchmarks.line import Line
from benchmarks.targets import finish, report
from formwatch.core.names import Status
from formwatch_drivers.simulated import Conditions

MIN_VIEW_MM = 20
PIXEL_SIZES_MM = (0.03, 0.05, 0.07, 0.1, 0.15, 0.2, 0.3, 0.4, 0.5)


def random_line(seed, max_pixels=5e6, max_pixels_per_s=6e7):
    """Return a line whose camera is drawn at random, within a budget for the simulator."""
    rng = np.random.default_rng(seed)

    def draw(low, high):
        return float(np.exp(rng.uniform(np.log(low), np.log(max(low, high)))))

    max_height = (max_pixels * 3 / 4) ** 0.5
    pixel_size_mm = draw(max(0.03, MIN_VIEW_MM / max_height), 1)
    height = round(draw(max(192, MIN_VIEW_MM / pixel_size_mm), max_height))
    width = round(height * 4 / 3)
    camera = {
        "fps": draw(0.2, min(200, max_pixels_per_s / (width * height))),
        "pixel_size_mm": pixel_size_mm,
        "width": width,
        "height": height,
        "bit_depth": int(rng.choice([8, 12])),
        "md_axis": str(rng.choice(["vertical", "horizontal"])),
    }
    line = Line(seed=seed, **camera)
    line.base = Conditions(contrast=draw(0.5, 2), light_percent=draw(50, 120))
    return line, camera | {"contrast": line.base.contrast, "light": line.base.light_percent}


def failures(line):
    """Yield what the analyzers get wrong on this line."""
    frame_s = 1 / line.fps

    def run(duration_s, **conditions):
        return line.run(duration_s + 4 * frame_s, **conditions)

    line.learn(max(4, 40 * frame_s))
    good = run(3)
    if any(each.alarms or each.faults for each in good) or good[-1].status != Status.NORMAL:
        yield "good paper is not normal"
    if any(each.alarms for each in run(4, fault="worn_wire", severity=100) + run(2)):
        yield "a doubled wire mark raises the formation alarm"
    broken = run(2, fault="sheet_break")
    if broken[-1].status != Status.SHEET_BREAK or any(each.alarms for each in broken + run(2)):
        yield "a sheet break is missed, or raises the formation alarm"
    if not run(3, formation="poor")[-1].alarms:
        yield "poor paper raises no alarm in 3 s and four frames"


def mean_index(pixel_size_mm, **conditions):
    line = Line(fps=6, pixel_size_mm=pixel_size_mm, wander=0)
    return np.mean([each["formation_index"] for each in line.run(5, **conditions)])


def main(n_cameras):
    wrong = 0
    for seed in range(n_cameras):
        line, camera = random_line(seed)
        for failure in failures(line):
            wrong += 1
            print("   ", failure, camera)
    report(f"wrong verdicts on {n_cameras} random cameras", wrong, at_most=0)

    indices = {
        name: np.array([mean_index(size, formation=name) for size in PIXEL_SIZES_MM])
        for name in ("good", "poor")
    }
    for name, each in indices.items():
        spread = 100 * (each.max() / each.min() - 1)
        report(f"range of {name} paper's index, pixels of 0.03 to 0.5 mm", spread, "%", at_most=5)
    doubled = [mean_index(size, fault="worn_wire", severity=100) for size in PIXEL_SIZES_MM]
    change = 100 * np.abs(doubled / indices["good"] - 1).max()
    report("largest change of the index by a doubled wire mark", change, "%", at_most=2)


if __name__ == "__main__":
    with threadpool_limits(1):
        main(int(sys.argv[1]) if len(sys.argv) > 1 else 6)
    finish()
