"""The service under many clients, with a month of made-up history behind it."""

import asyncio
import random
import re
import subprocess
import tempfile
import time
from contextlib import closing
from pathlib import Path

import numpy as np

from benchmarks.harness import Service
from benchmarks.targets import finish, race, report
from formwatch.storage.history import History
from formwatch.storage.readings import Second, add_seconds
from formwatch.storage.series import STORED

CLIENTS, RATE_HZ, SECONDS, DAY_S = 50, 10, 30, 86_400
REQUEST = b"GET /api/v1/cameras/wire HTTP/1.1\r\nHost: localhost\r\n\r\n"


async def poll(port, waits):
    """Time each answer from when its request was due, so that a backlog counts too."""
    reader, writer = await asyncio.open_connection("127.0.0.1", port)
    first = time.perf_counter() + 0.5 + random.random() / RATE_HZ
    for number in range(SECONDS * RATE_HZ):
        due = first + number / RATE_HZ
        await asyncio.sleep(due - time.perf_counter())
        writer.write(REQUEST)
        head = await reader.readuntil(b"\r\n\r\n")
        assert head.startswith(b"HTTP/1.1 200")
        await reader.readexactly(int(re.search(rb"content-length: (\d+)", head)[1]))
        waits.append(time.perf_counter() - due)
    writer.close()


async def poll_together(port):
    waits = []
    await asyncio.gather(*(poll(port, waits) for _ in range(CLIENTS)))
    return np.array(waits)


def start_prometheus(folder, port):
    (folder / "prometheus.yml").write_text(
        "scrape_configs: [{job_name: formwatch, scrape_interval: 1s, "
        f"static_configs: [{{targets: ['127.0.0.1:{port}']}}]}}]"
    )
    command = ["prometheus", "--config.file=prometheus.yml", "--storage.tsdb.path=tsdb"]
    command.append("--web.listen-address=127.0.0.1:0")
    return subprocess.Popen(command, cwd=folder, stderr=subprocess.DEVNULL)


def fill_month(path):
    path.parent.mkdir(parents=True)
    history, rng = History(path, 1e10), np.random.default_rng(0)
    labels = {"grade": "default", "status": 0, "alarm": False}
    means = [name for name, signal in STORED.items() if signal.type is float]
    with closing(history.writer):
        for start_s in time.time() - DAY_S * np.arange(30, 0, -1):
            rows = enumerate(rng.random((DAY_S, len(means))).tolist())
            history.run(
                add_seconds,
                (
                    Second("wire", start_s + n, labels | dict(zip(means, row, strict=True)), True)
                    for n, row in rows
                ),
            )


def main(folder):
    random.seed(0)
    service = Service(folder)
    fill_month(service.data_dir / "demonstration" / "history.sqlite")
    with service:
        service.reading_when(state="normal")
        with start_prometheus(folder, service.port) as prometheus:
            time.sleep(8)  # It takes a few seconds to find its target.
            try:
                waits = asyncio.run(poll_together(service.port))
            finally:
                prometheus.terminate()
        report(
            f"{CLIENTS} clients at {RATE_HZ} Hz, and Prometheus: median answer",
            np.median(waits) * 1e3,
            "ms",
        )
        report("  p99 answer", np.quantile(waits, 0.99) * 1e3, "ms", at_most=20)
        report("  p99 frame latency, under", service.latency_s(0.99) * 1e3, "ms", at_most=5)

        spans = {
            "a minute": 60,
            "an hour": 3600,
            "4 hours": 14_000,
            "3 days": 290_000,
            "30 days": 30 * DAY_S,
        }
        trends = {
            name: lambda span=span: service.call(
                "GET", f"cameras/wire/history?last_s={span}"
            ).raise_for_status()
            for name, span in spans.items()
        }
        for name, seconds in race(trends).items():
            report(f"trend of {name}, in 1,000 points", seconds * 1e3, "ms", at_most=200)
        start = time.perf_counter()
        day = service.call("GET", f"cameras/wire/history?last_s={DAY_S}&points={DAY_S}&format=csv")
        assert day.text.count("\n") > 0.99 * DAY_S
        report("a day of seconds as CSV", time.perf_counter() - start, "s")
        lost = service.metric("frames_dropped_total") + service.metric("frames_missed_total")
        report("frames dropped or missed through all of that", lost, at_most=0)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch))
    finish()
