"""Memory over five million frames, replayed at full speed while a client reads and writes."""

import sys
import tempfile
import time

from benchmarks.harness import Service, replay_config
from benchmarks.targets import finish, report

FRAMES = int(sys.argv[1]) if len(sys.argv) > 1 else 5_000_000
WARM_UP = 250_000


def main(folder):
    memory_mb, reel = [], 0
    with Service(folder, replay_config(folder, width=256, height=192)) as service:
        while (scored := service.metric("frames_scored_total")) < WARM_UP + FRAMES:
            reel += 1
            service.ask("PUT", "machine", {"reel": reel // 10, "speed_m_min": 900})
            service.get("cameras/c0/detail")
            service.get("cameras/c1/history", last_s=60)
            for path in "cameras/c0/picture", "cameras/c0/spectrum", "defects", "profile", "reels":
                service.call("GET", path)
            if scored > WARM_UP:
                memory_mb.append(service.memory_mb())
            time.sleep(1)
    report("memory after warming up, frames of 256×192", memory_mb[0], "MB")
    report(
        f"most growth over {FRAMES:,} more frames", max(memory_mb) - memory_mb[0], "MB", at_most=10
    )
    half = memory_mb[len(memory_mb) // 2]
    report("  growth over the second half", memory_mb[-1] - half, "MB")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(scratch)
    finish()
