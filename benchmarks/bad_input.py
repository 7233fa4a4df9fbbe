"""Damaged and oversized images, models and configurations, under a cap on memory and time.

A command may succeed, since not all damage matters, or refuse in a line for each file.
"""

import json
import random
import re
import resource
import struct
import subprocess
import sys
import tempfile
import zlib
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import cv2
import numpy as np

from benchmarks.targets import finish, report

GIGABYTES, SECONDS = 2, 30
ROOT = Path(__file__).parents[1]
ODD_VALUES = [None, True, -1, 0, 1e308, 1e-308, 10**30, "", "x" * 5000, [], [[]], {}]
ODD_SETTINGS = ["nan", "inf", "-1", "0", "1e99", "true", '""', '"\\u0000"', "[]", "{}"]
# Reads the file as `serve` does, without opening the cameras or the port that it names.
READ_CONFIG = "camera", "check", "no-such-camera", "--config"

rng = random.Random(0)


def formwatch(*arguments):
    """Return what went wrong in a command, or None."""
    command = [sys.executable, "-m", "formwatch", *map(str, arguments)]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        resource.prlimit(process.pid, resource.RLIMIT_DATA, (GIGABYTES * 2**30,) * 2)
        try:
            printed, errors = process.communicate(timeout=SECONDS)
        except subprocess.TimeoutExpired:
            process.kill()
            return f"{arguments}: too slow"
    unclear = [line for line in errors.splitlines() if not line.startswith(b"formwatch: ")]
    unclear += re.findall(rb".*\b(?:nan|inf)\b.*", printed)
    if unclear or process.returncode not in (0, 1, 2):
        return f"{arguments}: status {process.returncode}, {unclear[-3:]}"
    return None


def damaged(content, count):
    """Cut a file short, or change a few bytes, most often in its header."""
    for _ in range(count):
        copy = bytearray(content)
        if rng.random() < 0.25:
            del copy[rng.randrange(len(copy)) :]
        else:
            for _ in range(rng.randint(1, 4)):
                reach = rng.choice([40, 200, len(copy)])
                copy[rng.choice([1, 1, -1]) * rng.randrange(reach)] = rng.randrange(256)
        yield bytes(copy)


def png_claiming(width, height, depth=8, colour=0):
    def chunk(kind, data):
        return (
            struct.pack(">I", len(data)) + kind + data + struct.pack(">I", zlib.crc32(kind + data))
        )

    header = chunk(b"IHDR", struct.pack(">IIBBBBB", width, height, depth, colour, 0, 0, 0))
    data = chunk(b"IDAT", zlib.compress(bytes(99)))
    return b"\x89PNG\r\n\x1a\n" + header + data + chunk(b"IEND", b"")


def with_odd_values(content, count):
    """Put something odd at one place in a JSON file, or take that place out."""
    for _ in range(count):
        parent = whole = json.loads(content)
        while True:
            key = rng.choice(list(parent) if isinstance(parent, dict) else range(len(parent)))
            if not (parent[key] and isinstance(parent[key], dict | list)) or rng.random() < 0.15:
                break
            parent = parent[key]
        parent[key] = rng.choice(ODD_VALUES)
        if rng.random() < 0.15:
            del parent[key]
        yield json.dumps(whole).encode()


def with_odd_settings(content, count):
    places = list(re.finditer(rb"(?m)^\w+ = (.*)$", content))
    for place in rng.choices(places, k=count):
        yield content[: place.start(1)] + rng.choice(ODD_SETTINGS).encode() + content[place.end() :]


def write(folder, contents, suffix=""):
    folder.mkdir()
    paths = []
    for number, content in enumerate(contents):
        paths.append(folder / f"{number}{suffix}")
        paths[-1].write_bytes(content)
    return paths


def main(scratch):
    noise = np.random.default_rng(0).normal(180, 4, (160, 192, 3))
    picture = cv2.circle(noise, (90, 80), 9, (60, 50, 40), -1).astype(np.uint8)
    good = scratch / "good.png"
    cv2.imwrite(good, picture)
    formation, dirt = (ROOT / "tests/formats/1" / n for n in ("formation.json", "dirt-linear.json"))

    images = [
        png_claiming(*size) for size in ((2**31 - 1, 1), (50_000,) * 2, (17_000, 17_000, 16, 6))
    ]
    images += [b"", b"P5 99999999 99999999 255\n", bytes(200_000_000)]
    for suffix in ".png", ".tif", ".bmp", ".jpg", ".ppm":
        images += damaged(cv2.imencode(suffix, picture)[1].tobytes(), 300)
    write(scratch / "images", images, ".png")
    dpi = "--dpi", 600
    readers = ("signature",), ("measure", *dpi), ("score", formation), ("dirt", "count", *dpi)
    commands = [(*reader, scratch / "images") for reader in readers]

    oversized = [b"[" * 1_000_000, b"a = " + b"[" * 100_000, b" " * 200_000_000]
    config = ROOT / "config" / "jai-a10-cl.toml"
    for sample, make_odd, command in [
        (formation, with_odd_values, lambda path: ("score", path, good)),
        (dirt, with_odd_values, lambda path: ("dirt", "count", good, "--dpi=600", "--model", path)),
        (config, with_odd_settings, lambda path: (*READ_CONFIG, path)),
    ]:
        content = sample.read_bytes()
        spoilt = [*oversized, *damaged(content, 20), *make_odd(content, 120)]
        commands += map(command, write(scratch / sample.stem, spoilt))

    with ThreadPoolExecutor(2) as pool:
        faults = [fault for fault in pool.map(lambda each: formwatch(*each), commands) if fault]
    print(*faults, sep="\n")
    report("images, each through four commands", len(images))
    report("models and configurations", len(commands) - len(readers))
    report(
        f"crashes, unclear errors, or over {GIGABYTES} GB or {SECONDS} s", len(faults), at_most=0
    )


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        main(Path(folder))
    finish()
