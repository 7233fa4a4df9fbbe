"""The GenICam driver on virtual producers: throughput, the hand-over's cost, and recovery.

Takes about three minutes, and needs `.ci/fetch-tlsimu` to have run.
"""

import multiprocessing
import os
import statistics
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from contextlib import closing
from pathlib import Path

import numpy as np
import psutil

from benchmarks.harness import Service, wait_for
from benchmarks.targets import finish, report
from formwatch_drivers.frame import Frame
from formwatch_drivers.genicam import GenicamCamera, GenicamSettings
from formwatch_drivers.genicam.handover import Receiver, Sender
from tests.drivers.genicam.rig import TLSIMU, VIKY, acquisition_processes

WIDTH, HEIGHT, FPS = 768, 576, 200
STREAM_S = 60
KILLS = 100


def bare_harvesters_fps():
    """viky pauses for a whole period after drawing each frame, so it runs a little slow."""
    from harvesters.core import Harvester

    with Harvester() as harvester:
        harvester.add_file(str(VIKY))
        harvester.update()
        with harvester.create(0) as acquirer:
            nodes = acquirer.remote_device.node_map
            nodes.PixelFormat.value, nodes.Width.value, nodes.Height.value = "Mono8", WIDTH, HEIGHT
            nodes.AcquisitionFrameRate.value = FPS
            acquirer.start()
            times_s = []
            for _ in range(5 * FPS):
                with acquirer.fetch(timeout=5):
                    times_s.append(time.perf_counter())
    return (len(times_s) - 1) / (times_s[-1] - times_s[0])


def throughput():
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        bare_fps = pool.submit(bare_harvesters_fps).result()
    with closing(GenicamCamera(GenicamSettings(VIKY, width=WIDTH, height=HEIGHT, fps=FPS))) as viky:
        viky.open()
        start_s = viky.read(60).time_s
        cpu_s, delays_s = time.process_time(), []
        while (time_s := viky.read(5).time_s) - start_s < STREAM_S:
            delays_s.append(time.perf_counter() - time_s)
        cpu_s, losses = time.process_time() - cpu_s, viky.losses
    report(f"viky set to {FPS} fps, through bare harvesters", bare_fps, "fps")
    report(f"viky set to {FPS} fps, through the driver", len(delays_s) / STREAM_S, "fps")
    report(f"frames lost in {STREAM_S} s", losses.missed + losses.incomplete, at_most=0)
    report(
        "the reading process's CPU a frame, supervision included", 1e3 * cpu_s / len(delays_s), "ms"
    )
    report("from the producer's buffer to the reader, median", 1e3 * np.median(delays_s), "ms")


def send(handles, count, pause_s, cpu_s):
    sender = Sender(handles)
    # As many pictures as the producer has buffers, so that none is in the processor's cache.
    frames = [Frame(np.full((HEIGHT, WIDTH), n, np.uint8), 255) for n in range(32)]
    total_s = 0
    for n in range(count):
        while True:
            start_s = time.thread_time()
            if sender.put(frames[n % len(frames)]):
                break
            os.sched_yield()
        total_s += time.thread_time() - start_s
        if pause_s:
            time.sleep(pause_s)
    cpu_s.value = total_s


def handover_ms(count, pause_s):
    """Add up the CPU time of both ends."""
    fork = multiprocessing.get_context("fork")
    sender_cpu_s = fork.Value("d")
    with closing(Receiver()) as receiver:
        sender = fork.Process(target=send, args=(receiver.handles, count, pause_s, sender_cpu_s))
        sender.start()
        start_s = time.thread_time()
        for _ in range(count):
            receiver.take(10)
        receiver_cpu_s = time.thread_time() - start_s
        sender.join()
    return 1e3 * (sender_cpu_s.value + receiver_cpu_s) / count


def handover():
    for name, count, pause_s in ("back to back", 2000, 0), (f"at {FPS} fps", 400, 1 / FPS):
        cost_ms = statistics.median(handover_ms(count, pause_s) for _ in range(5))
        report(
            f"hand-over of {WIDTH}×{HEIGHT}, CPU of both ends, {name}", cost_ms, "ms", at_most=0.2
        )


def outage_s(service, end):
    """Give the seconds from ending the acquisition process to a new one's frame being scored."""
    reconnects = service.metric("camera_reconnects_total")
    (process,) = acquisition_processes(service.process.pid)
    start_s = time.perf_counter()
    end(process)
    wait_for(lambda: service.metric("camera_reconnects_total") > reconnects)
    scored = service.metric("frames_scored_total")
    wait_for(lambda: service.metric("frames_scored_total") > scored)
    return time.perf_counter() - start_s


def recovery(folder):
    # viky's pictures are nearly all white, which the service rightly refuses to score. TLSimu's
    # ramps are valid frames, and a model of simulated paper scores them like any others.
    for arguments in ("simulate", "frames", "good"), ("fit", "good", "-o", "model.json"):
        command = [sys.executable, "-m", "formwatch", *arguments]
        subprocess.run(command, cwd=folder, check=True, stdout=subprocess.DEVNULL)
    config = f"""
        [cameras.wire]
        driver = "genicam"
        producer = '{TLSIMU}'
        md_axis = "vertical"
        model = "model.json"
        width = {WIDTH}
        height = {HEIGHT}
        trigger = "Software"
        fps = 60
    """
    with Service(folder, config) as service:
        wait_for(lambda: service.metric("frames_scored_total"))
        served = psutil.Process(service.process.pid)
        outages_s, memory_mb, files = [], [], []
        for _ in range(KILLS):
            outages_s.append(outage_s(service, psutil.Process.kill))
            memory_mb.append(service.memory_mb())
            files.append(served.num_fds())
        report("scoring again after a kill, median", statistics.median(outages_s), "s")
        report(f"scoring again after a kill, worst of {KILLS}", max(outages_s), "s", at_most=5)
        for name, values, unit, most in (
            ("memory", memory_mb, "MB", 5),
            ("open files", files, "", 2),
        ):
            growth = statistics.median(values[-10:]) - statistics.median(values[10:20])
            report(f"growth of the service's {name} over the kills", growth, unit, at_most=most)

        def freeze(process):
            start_s = time.perf_counter()
            process.suspend()
            wait_for(lambda: service.metric("camera_up") == 0)
            report("camera down after a freeze", time.perf_counter() - start_s, "s", at_most=2)

        wait_for(lambda: service.metric("camera_up"))
        report("scoring again after a freeze", outage_s(service, freeze), "s", at_most=5)


if __name__ == "__main__":
    handover()
    throughput()
    with tempfile.TemporaryDirectory() as scratch:
        recovery(Path(scratch))
    finish()
