"""What frames cost before anything looks at them: simulated, replayed, and read from files."""

import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import cv2
import numpy as np
import psutil
import tifffile

from benchmarks.targets import finish, race, report
from formwatch_drivers.images import read_frame, write_image
from formwatch_drivers.replay import ReplayCamera
from formwatch_drivers.simulated import SimulatedCamera, independent_frames

LOAD_SCAN = """
import pathlib, sys, time
from formwatch_drivers.images import read_image
def peak():
    return 1024 * int(open("/proc/self/status").read().split("VmHWM:")[1].split()[0])
before, start = peak(), time.perf_counter()
image = read_image(pathlib.Path(sys.argv[1]))
print(time.perf_counter() - start, (peak() - before) / image.pixels.nbytes)
"""


def resident_mb():
    return psutil.Process().memory_info().rss / 1e6


def play(camera, count):
    for _ in range(count):
        camera.read(1)


def live():
    SimulatedCamera(width=32, height=32).open()  # loads Numba and the kernels
    before_mb, start = resident_mb(), time.perf_counter()
    camera = SimulatedCamera()
    camera.open()
    report("simulator: start, kernels loaded", time.perf_counter() - start, "s", at_most=1)
    start, cpu = time.perf_counter(), time.process_time()
    play(camera, 300)
    share = (time.process_time() - cpu) / (time.perf_counter() - start)
    report("simulator: 768×576 at 60 fps", share, "cores", at_most=0.25)
    report("simulator: memory of one camera", resident_mb() - before_mb, "MB", at_most=80)

    cameras = [SimulatedCamera(seed=seed, fps=0) for seed in range(16)]
    start = time.perf_counter()
    with ThreadPoolExecutor(16) as pool:
        list(pool.map(play, cameras, [100] * 16))
    report("simulator: sixteen unpaced cameras", 1600 / (time.perf_counter() - start), "frames/s")
    report("simulator: memory of sixteen more", resident_mb() - before_mb, "MB")

    start = time.perf_counter()
    count = sum(1 for _ in independent_frames(100))
    report("simulator: an independent sheet", 1e3 * (time.perf_counter() - start) / count, "ms")


def files(folder):
    for bits, extension in (8, ".png"), (8, ".tif"), (8, ".bmp"), (10, ".png"), (10, ".pgm"):
        path = folder / f"{bits}{extension}"
        write_image(path, next(independent_frames(1, bit_depth=bits)).pixels)
        flags = cv2.IMREAD_ANYDEPTH | cv2.IMREAD_ANYCOLOR
        times = race(
            {
                "ours": lambda path=path: read_frame(path),
                "bare": lambda path=path, flags=flags: cv2.imdecode(np.fromfile(path, "u1"), flags),
            },
            rounds=101,
        )
        name = f"read_frame, {bits}-bit {extension}: beyond OpenCV's {1e3 * times['bare']:.2f} ms"
        report(name, 1e3 * (times["ours"] - times["bare"]), "ms")

    camera = ReplayCamera(folder, fps=0)
    camera.open()
    taken_s = race({"replay": lambda: play(camera, 10_000)})["replay"]
    report("replay: a frame of a short loop", taken_s * 100, "µs", at_most=10)


def scans(folder):
    (frame,) = independent_frames(1)
    a4 = np.dstack([np.tile(frame.pixels, (26, 14))[:14_616, :10_335]] * 3)
    for name, write in ("plain.tif", tifffile.imwrite), ("scan.png", write_image):
        write(folder / name, a4)
        printed = subprocess.check_output([sys.executable, "-c", LOAD_SCAN, folder / name])
        (folder / name).unlink()
        taken_s, peak = map(float, printed.split())
        report(f"read_image, 151 megapixels in colour, {name}", taken_s, "s")
        report("    its peak memory", peak, "× pixels", at_most=1.1)


if __name__ == "__main__":
    live()
    with tempfile.TemporaryDirectory() as scratch:
        files(Path(scratch))
        scans(Path(scratch))
    finish()
