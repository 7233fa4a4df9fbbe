"""What `formwatch score` costs beyond decoding. Simulated frames."""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

from benchmarks.targets import finish, race, report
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


def command_line(frames, scratch):
    model_path, folder = scratch / "model.json", scratch / "frames"
    folder.mkdir()
    for index in range(FILES):
        if index < len(frames):
            write_frame(folder / f"{index}.png", frames[index])
        else:
            os.link(folder / f"{index % len(frames)}.png", folder / f"{index}.png")
    good = [folder / f"{index}.png" for index in range(len(frames))]
    python("-m", "formwatch", "fit", *good, "-o", model_path, "--pixel-size-mm", 0.2)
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


if __name__ == "__main__":
    camera = SimulatedCamera(seed=1)
    with tempfile.TemporaryDirectory() as scratch:
        command_line([camera.render(index / 60) for index in range(60)], Path(scratch))
    finish()
