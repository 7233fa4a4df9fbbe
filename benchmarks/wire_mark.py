"""The wire mark's pitch, angle and strength, against sines of known size. All simulated.

Each sine is averaged over the area of a pixel, and added to random flocs and sensor noise.
"""

import time

import numpy as np
from scipy import ndimage

from benchmarks.targets import finish, report
from formwatch.analyzers.base import CameraSetup, MeasuredFrame, Window
from formwatch.analyzers.wire_mark import WireMarkAnalyzer
from formwatch.core.geometry import CameraGeometry
from formwatch_drivers.frame import Frame

SIDE_PX = 128


def marked_frame(rng, pixel_size_mm, md_axis, pitch_mm, angle_deg, percent):
    """Return a frame of flocs and sensor noise, with one wave of a wire."""
    angle = np.radians(angle_deg)
    md, cd = pixel_size_mm / pitch_mm * np.array([np.cos(angle), np.sin(angle)])
    rows, columns = np.ogrid[:SIDE_PX, :SIDE_PX]
    wave = np.sinc(md) * np.sinc(cd) * np.cos(2 * np.pi * (md * rows + cd * columns + rng.random()))
    flocs, noise = rng.standard_normal((2, SIDE_PX, SIDE_PX))
    flocs = ndimage.gaussian_filter(flocs, 0.8 / pixel_size_mm, mode="wrap")
    light = 140 * (1 + percent / 100 * wave + 0.04 * flocs / flocs.std() + 0.02 * noise)
    pixels = np.rint(light if md_axis == "vertical" else light.T).astype(np.uint8)
    return Frame(pixels, 255)


def analyse(frames, pixel_size_mm, md_axis="vertical", settings=None):
    """Pass the frames a second apart, and return the result after each."""
    analyzer = WireMarkAnalyzer(CameraSetup(CameraGeometry(pixel_size_mm, md_axis)), settings)
    results = []
    for second, frame in enumerate(frames):
        timed = Frame(frame.pixels, frame.full_scale, float(second))
        analyzer.process(MeasuredFrame(timed, (0, 0), None, None, None))
        results.append(analyzer.flush(Window(1.0, 1)))
    return results


def main():
    rng = np.random.default_rng(0)
    for pixel_size_mm in 0.1, 0.15, 0.2, 0.25, 0.3, 0.4, 0.5:
        errors, count = [], 100
        for _ in range(count):
            md_axis = rng.choice(["vertical", "horizontal"])
            wave = rng.uniform(0.5, 1.55), rng.uniform(-65, 105), rng.uniform(1, 4)
            frames = [marked_frame(rng, pixel_size_mm, md_axis, *wave) for _ in range(4)]
            values = analyse(frames, pixel_size_mm, md_axis)[-1].values
            if pitch_mm := values.get("wire_mark_pitch_mm"):
                errors.append((pitch_mm / wave[0] - 1, values["wire_mark_angle_deg"] - wave[1]))
        name = f"pixels of {pixel_size_mm} mm, pitches of 0.5 to 1.55 mm"
        report(f"{name}: given a pitch", 100 * len(errors) / count, "%")
        if errors:
            pitch, angle = np.abs(errors).max(axis=0)
            report(f"{name}: largest error of the pitch", 100 * pitch, "%", at_most=1)
            report(f"{name}: largest error of the angle", angle, "°")
    frames = [marked_frame(rng, 0.2, "vertical", 0.7, 0, 2) for _ in range(400)]
    start_s = time.thread_time()
    analyse(frames, 0.2)
    report("CPU time a frame, at 60 fps", (time.thread_time() - start_s) / 400 / 60 * 1e6, "µs")


if __name__ == "__main__":
    main()
    finish()
