"""Each feature through the command line and HTTP, from small inputs to ten times the usual.

Simulated images, and a warm compile cache.
"""

import os
import tempfile
import time
from functools import partial
from pathlib import Path

import cv2
import numpy as np

from benchmarks.harness import Service
from benchmarks.targets import COMMAND, finish, in_new_process, race, report
from formwatch.dirt.count import count_sheet
from formwatch.dirt.settings import CountSettings
from formwatch.lab.synthesis.simulated import plan_sheets
from formwatch_drivers.frame import Frame
from formwatch_drivers.images import read_image, write_frame, write_image
from formwatch_drivers.simulated import independent_frames

FRAMES = 8


def show(name, *arguments, at_most=None):
    in_new_process(COMMAND, *arguments)  # Compiles any kernel that it needs.
    seconds, megabytes = cost = np.array(in_new_process(COMMAND, *arguments))
    report(f"{name} ({megabytes:.0f} MB)", seconds, "s", at_most=at_most)
    return cost


def ten_times(name, usual, large):
    for what, ratio in zip(("time", "memory"), large / usual, strict=True):
        report(f"  {what} at ten times the {name}", ratio, "times", at_most=10)


def frames(scratch, width, height, bit_depth):
    """Write frames of any size, by tiling sheets of the usual one."""
    folder = scratch / f"{width}-{bit_depth}"
    folder.mkdir()
    for number, sheet in enumerate(independent_frames(FRAMES, bit_depth=bit_depth)):
        pixels = np.tile(sheet.pixels, (height // 576 + 1, width // 768 + 1))[:height, :width]
        write_frame(folder / f"{number}.png", Frame(pixels.copy(), sheet.full_scale))
    return folder


def formation(scratch):
    model, costs = scratch / "model.json", {}
    for size in (200, 200, 8), (768, 576, 16), (2430, 1820, 8), (6144, 4096, 16), (768, 576, 8):
        folder, name = frames(scratch, *size), "{}×{}, {} bits".format(*size)
        show(f"fit, {FRAMES} of {name}", "fit", folder, "-o", model)
        costs[size] = show(f"score, {FRAMES} of {name}", "score", model, folder)
        show(f"signature, one of {name}", "signature", folder / "0.png")
    ten_times("pixels", costs[768, 576, 8], costs[2430, 1820, 8])
    for wavelet in "haar", "sym8", "db4":
        show(f"fit, {wavelet}", "fit", folder, "-o", model, "--wavelet", wavelet)
        show(f"score one image, {wavelet}", "score", model, folder / "0.png", at_most=1.5)

    many = {count: scratch / str(count) for count in (1000, 10_000)}
    for count, links in many.items():
        links.mkdir()
        for number in range(count):
            os.link(folder / f"{number % FRAMES}.png", links / f"{number}.png")
    for command in ("signature",), ("score", model):
        costs = [show(f"{command[0]}, {n} files", *command, links) for n, links in many.items()]
        ten_times("files", *costs)


def dirt(scratch):
    (plan,) = (each for each in plan_sheets(1, 100, 0) if each.file == "mixed-hardwood-1.png")
    sheet = plan.scan(600)[0]
    scans = {
        "200×200": sheet[:200, :200].copy(),
        "2 megapixels": sheet,
        "20 megapixels": cv2.copyMakeBorder(
            sheet, 0, len(sheet), 0, 4 * len(sheet), cv2.BORDER_REFLECT
        ),
        "2 megapixels in 16 bits": sheet * np.uint16(257),
    }
    costs = {}
    with Service(scratch / "service") as service:
        for name, pixels in scans.items():
            path = scratch / "scan.png"
            write_image(path, pixels, 600)
            costs[name] = show(f"dirt count, {name}", "dirt", "count", path)
            seconds = race(
                {
                    "Python": lambda path=path: count_sheet(
                        read_image(path), CountSettings()
                    ).record(),
                    "HTTP": partial(service.ask, "POST", "dirt/count", content=path.read_bytes()),
                },
                rounds=3,
            )
            for interface, taken in seconds.items():
                report(f"  through {interface}, decoding included", taken, "s")
    ten_times("pixels", costs["2 megapixels"], costs["20 megapixels"])


def routes(scratch):
    with Service(scratch / "service") as service:
        service.reading_when(state="normal")
        time.sleep(10)
        camera = "/api/v1/cameras/wire"
        paths = (camera, f"{camera}/detail", f"{camera}/picture", f"{camera}/history?last_s=60")
        calls = {
            f"GET {path}": partial(service.http.get, path)
            for path in (*paths, "/api/v1/alarms", "/metrics", "/openapi.json", "/")
        }
        calls["PUT /api/v1/machine"] = partial(service.ask, "PUT", "machine", {"speed_m_min": 800})
        for name, seconds in race(calls, rounds=51).items():
            report(name, 1e3 * seconds, "ms")


if __name__ == "__main__":
    show("--help", "--help", at_most=0.3)
    show("dirt count --help", "dirt", "count", "--help", at_most=0.3)
    for measure in formation, dirt, routes:
        with tempfile.TemporaryDirectory() as folder:
            measure(Path(folder))
    finish()
