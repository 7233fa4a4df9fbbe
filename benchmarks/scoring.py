"""What `formwatch score` and the watch cost beyond decoding and the signature. Simulated frames."""

import os
import subprocess
import sys
import tempfile
from dataclasses import replace
from itertools import count
from pathlib import Path

from benchmarks.sensor_faults import Line
from benchmarks.targets import finish, race, report
from formwatch.formation.model_file import dump_model
from formwatch.texture.signature import measure
from formwatch_drivers.images import write_frame
from formwatch_drivers.simulated import SimulatedCamera

FILES = 10_000
DECODE = """
import os, sys, cv2, numpy as np
from concurrent.futures import ThreadPoolExecutor
def decode(entry):
    cv2.imdecode(np.fromfile(entry.path, np.uint8), cv2.IMREAD_ANYDEPTH | cv2.IMREAD_ANYCOLOR)
list(ThreadPoolExecutor(os.cpu_count()).map(decode, os.scandir(sys.argv[1])))
"""


def python(*arguments):
    subprocess.run([sys.executable, *map(str, arguments)], check=True, stdout=subprocess.DEVNULL)


def command_line(model, frames, scratch):
    model_path, folder = scratch / "model.json", scratch / "frames"
    model_path.write_bytes(dump_model(model))
    folder.mkdir()
    for index in range(FILES):
        if index < len(frames):
            write_frame(folder / f"{index}.png", frames[index])
        else:
            os.link(folder / f"{index % len(frames)}.png", folder / f"{index}.png")
    score = ("-m", "formwatch", "score", "--format=json", model_path)
    seconds = race(
        {
            "one": lambda: python(*score, folder / "0.png"),
            "folder": lambda: python(*score, folder),
            "decode": lambda: python("-c", DECODE, folder),
        },
        rounds=3,
    )
    report("score one image, start to finish", seconds["one"], "s", at_most=1.5)
    report(f"score {FILES} PNG files", seconds["folder"], "s")
    report(
        "... against decoding them alone", seconds["folder"] / seconds["decode"], "×", at_most=1.3
    )


def watch(line, frames):
    clock = count(1000)

    def add():
        for frame in frames:
            line.watch.add(replace(frame, time_s=next(clock) / 60))

    def measure_only():
        for frame in frames:
            measure(replace(frame, time_s=0).pixels, frame.full_scale)

    seconds = race({"watch": add, "measure": measure_only}, rounds=51)
    report("the watch, a frame", 1e6 * seconds["watch"] / len(frames), "µs")
    beyond_s = seconds["watch"] - seconds["measure"]
    report("... of which beyond the corrected signature", 1e6 * beyond_s / len(frames), "µs")


if __name__ == "__main__":
    line, camera = Line(), SimulatedCamera(seed=1)
    frames = [camera.render(index / 60) for index in range(60)]
    watch(line, frames)
    with tempfile.TemporaryDirectory() as scratch:
        command_line(line.model, frames, Path(scratch))
    finish()
