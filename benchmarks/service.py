"""The running service on simulated frames: throughput, latency, memory and time to alarm.

    python -m benchmarks.service [--against CHECKOUT]

`--against` also measures formation alone in a checkout of an earlier release, in the same run.
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path

from benchmarks.harness import SIMULATED, Service, replay_config, wait_for
from benchmarks.signature import favour_the_peers, with_pywavelets
from benchmarks.targets import finish, report
from formwatch_drivers.images import list_images, read_frame

FORMATION_ONLY = "".join(
    f"{name}.enabled = false\n" for name in ("edge", "defects", "streaks", "spectrum", "wire_mark")
)
EARLIER_RATE = """
import sys
from benchmarks.harness import Service, replay_config
with Service(sys.argv[1], replay_config(sys.argv[1])) as service:
    service.reading_when("c1", state="normal")
    print(service.frames_per_s(10))
"""


def pywavelets_rate(folder, seconds=5):
    frames = [read_frame(path).pixels for path in list_images(folder)]
    favour_the_peers()
    done, start = 0, time.perf_counter()
    while (taken := time.perf_counter() - start) < seconds:
        with_pywavelets(frames[done % len(frames)], "db4")
        done += 1
    return done / taken


def replay_rate(folder, **options):
    with Service(folder, replay_config(folder, **options)) as service:
        service.ask("PUT", "machine", {"speed_m_min": 800})  # The spectrum needs it.
        for camera in ("c0", "c1"):
            service.reading_when(camera, state="normal")
        rate = service.frames_per_s(10)
        assert service.metric("frames_invalid_total") == service.metric("frames_dropped_total") == 0
    return rate


def throughput(folder):
    rate = replay_rate(folder)
    with ProcessPoolExecutor(2) as pool:
        peer = sum(pool.map(pywavelets_rate, [folder / "frames"] * 2))
    report("two replay cameras at fps = 0, every analyzer on", rate, "frames/s", at_least=3500)
    report("bare PyWavelets, in two processes", peer, "frames/s")
    report("the service against that", rate / peer, "×", at_least=10)


def formation_only(folder, checkout):
    rate = replay_rate(folder / "now", tables=FORMATION_ONLY)
    report("the same with formation alone", rate, "frames/s")
    if checkout:
        packages = os.pathsep.join(
            str(checkout.absolute() / part) for part in ("service", "drivers")
        )
        command = [sys.executable, "-c", EARLIER_RATE, folder / "earlier"]
        environment = os.environ | {"PYTHONPATH": packages}
        earlier = float(subprocess.check_output(command, cwd=checkout, env=environment))
        report("  in the earlier release", earlier, "frames/s")
        report("  now against that", rate / earlier, "×", at_least=0.9)


def first_start(folder):
    start = time.perf_counter()
    with Service(folder, env={"NUMBA_CACHE_DIR": str(folder / "kernels")}) as service:
        service.reading_when(state="normal")
        report(
            "first verdict of a first start, with compiling",
            time.perf_counter() - start,
            "s",
            at_most=8,
        )


def at_60_fps(folder):
    Service(folder / "warm").__enter__().stop()
    start = time.perf_counter()
    with Service(folder, f"{SIMULATED}dirt = {{}}") as service:
        service.simulate(dirt_per_m2=50)
        service.reading_when(state="normal")
        report(
            "from the command to the first verdict, new data folder",
            time.perf_counter() - start,
            "s",
        )
        time.sleep(30)
        lost = service.metric("frames_dropped_total") + service.metric("frames_missed_total")
        report("60 fps for 30 s: frames dropped or missed", lost, at_most=0)
        report("  median frame latency, under", service.latency_s(0.5) * 1e3, "ms")
        report("  p99 frame latency, under", service.latency_s(0.99) * 1e3, "ms", at_most=5)
        report("  memory", service.memory_mb(), "MB", at_most=400)
        start = time.perf_counter()
        service.simulate(formation="poor")
        service.reading_when(alarm=True)
        wait_for(lambda: service.metric("alarm_active") == 1)
        report(
            "poor paper to alarm, in REST and /metrics", time.perf_counter() - start, "s", at_most=3
        )
        start = time.perf_counter()
        service.simulate(fault="disconnect")
        service.reading_when(quality="bad")
        report("lost camera to bad quality", time.perf_counter() - start, "s", at_most=2)
        start = time.perf_counter()
    report("SIGTERM to exit", time.perf_counter() - start, "s", at_most=2)


def sixteen_cameras(folder):
    with Service(folder, replay_config(folder, cameras=16, fps=60, count=32)) as service:
        service.ask("PUT", "machine", {"speed_m_min": 800})
        # Clients ask at their usual rates: one that polls without a pause would take a whole core.
        for second in range(30):
            time.sleep(1)
            states = {reading["state"] for reading in service.get("cameras")}
            if second % 5 == 0:
                service.http.get("/metrics")
        assert states == {"normal"}
        scored = service.metric("frames_scored_total")
        report("sixteen replay cameras at 60 fps, for 30 s from the start", scored, "frames")
        report("  frames dropped", service.metric("frames_dropped_total"), at_most=0)
        report("  p99 frame latency, under", service.latency_s(0.99) * 1e3, "ms", at_most=10)
        report("  memory, with the frames being replayed", service.memory_mb(), "MB", at_most=1000)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--against", type=Path)
    alone = partial(formation_only, checkout=parser.parse_args().against)
    for measure in (throughput, alone, first_start, at_60_fps, sixteen_cameras):
        with tempfile.TemporaryDirectory() as scratch:
            measure(Path(scratch))
    finish()
