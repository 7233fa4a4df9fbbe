"""The running service on simulated frames: throughput, latency, memory and time to alarm."""

import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

from benchmarks.harness import SIMULATED, Service, replay_config, wait_for
from benchmarks.signature import favour_the_peers, with_pywavelets
from benchmarks.targets import finish, report
from formwatch_drivers.images import list_images, read_frame


def pywavelets_rate(folder, seconds=10):
    frames = [read_frame(path).pixels for path in list_images(folder)]
    favour_the_peers()
    done, start = 0, time.perf_counter()
    while (taken := time.perf_counter() - start) < seconds:
        with_pywavelets(frames[done % len(frames)], "db4")
        done += 1
    return done / taken


def throughput(folder):
    with Service(folder, replay_config(folder)) as service:
        for camera in ("c0", "c1"):
            service.reading_when(camera, state="normal")
        rate = service.frames_per_s(20)
        assert service.metric("frames_invalid_total") == service.metric("frames_dropped_total") == 0
    with ProcessPoolExecutor(2) as pool:
        peer = sum(pool.map(pywavelets_rate, [folder / "frames"] * 2))
    report("two replay cameras at fps = 0, scored", rate, "frames/s", at_least=2300)
    report("bare PyWavelets, in two processes", peer, "frames/s")
    report("the service against that", rate / peer, "×", at_least=9)


def at_60_fps(folder):
    Service(folder / "warm").__enter__().stop()
    start = time.perf_counter()
    with Service(folder) as service:
        service.reading_when(state="normal")
        report(
            "from the command to the first verdict, new data folder",
            time.perf_counter() - start,
            "s",
        )
        time.sleep(60)
        lost = service.metric("frames_dropped_total") + service.metric("frames_missed_total")
        report("60 fps for a minute: frames dropped or missed", lost, at_most=0)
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
        service.reading_when("c15", state="normal")
        report("sixteen replay cameras at 60 fps, scored", service.frames_per_s(30), "frames/s")
        report("  frames dropped", service.metric("frames_dropped_total"), at_most=0)
        report("  p99 frame latency, under", service.latency_s(0.99) * 1e3, "ms")
        report("  memory, with the frames being replayed", service.memory_mb(), "MB")


def with_live_dirt(folder):
    with Service(folder, f"{SIMULATED}dirt = {{}}") as service:
        service.simulate(dirt_per_m2=50)
        time.sleep(20)
        report(
            "60 fps with live dirt: frames dropped",
            service.metric("frames_dropped_total"),
            at_most=0,
        )
        report("  p99 frame latency, under", service.latency_s(0.99) * 1e3, "ms", at_most=5)


if __name__ == "__main__":
    for measure in (throughput, at_60_fps, with_live_dirt, sixteen_cameras):
        with tempfile.TemporaryDirectory() as scratch:
            measure(Path(scratch))
    finish()
