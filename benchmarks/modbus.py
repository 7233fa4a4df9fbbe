"""Modbus TCP under load, and ranking a stored day of process variables, while frames are judged.

The real service watches a simulated camera at 60 frames a second. Ten clients read at 10 Hz, one
writes 200 variables each second, one sends malformed requests and one stops in mid-request.

    python -m benchmarks.modbus [--seconds N] [--small]
"""

import argparse
import asyncio
import json
import re
import struct
import tempfile
import time
from contextlib import closing, suppress
from pathlib import Path

import numpy as np

from benchmarks.harness import SIMULATED, Service
from benchmarks.targets import finish, report
from formwatch.storage.history import History
from formwatch.storage.readings import Second, add_seconds
from formwatch.storage.series import SUMMARY_STEPS_S

CLIENTS, RATE_HZ, DAY_S, LAG_S = 10, 10, 86_400, 300
NAMES = [f"v{number}" for number in range(200)]
TABLES = '[modbus]\nport = 0\nwrite_from = ["127.0.0.1"]\n' + "".join(
    f"[process.{name}]\n" for name in NAMES
)
READ = struct.pack(">BHH", 4, 0, 124)
# A request holds at most 123 registers, so 200 variables take four.
WRITES = [
    struct.pack(">BHHB50f", 16, address, 100, 200, *range(50)) for address in (100, 200, 300, 400)
]


def framed(request):
    return struct.pack(">HHHB", 1, 0, len(request) + 1, 1) + request


async def ask_regularly(port, requests, rate_hz, seconds, phase):
    """Return the time of each answer from when its request was due, so that a backlog counts."""
    reader, writer = await asyncio.open_connection("127.0.0.1", port)
    first, waits = time.perf_counter() + 0.5 + phase / rate_hz, []
    with closing(writer):
        for number in range(seconds * rate_hz):
            due = first + number / rate_hz
            await asyncio.sleep(due - time.perf_counter())
            for request in requests:
                writer.write(framed(request))
                (length,) = struct.unpack(">4xH", await reader.readexactly(6))
                answer = await reader.readexactly(length)
                assert answer[1] == request[0], f"refused: {answer.hex()}"
            waits.append(time.perf_counter() - due)
    return waits


async def send_malformed(port, seconds, rng):
    """Send a read with a wrong length, and then random bytes, on a new connection each time."""
    for _ in range(seconds * RATE_HZ):
        _, writer = await asyncio.open_connection("127.0.0.1", port)
        with closing(writer), suppress(ConnectionError):
            writer.write(framed(READ[: rng.integers(1, len(READ))]) + rng.bytes(40))
            await asyncio.sleep(1 / RATE_HZ)


async def load(port, seconds):
    """Return the waits of the readers and of the writer."""
    rng = np.random.default_rng(0)
    _, silent = await asyncio.open_connection("127.0.0.1", port)
    with closing(silent):
        silent.write(framed(READ)[:-2])
        _, writes, *reads = await asyncio.gather(
            send_malformed(port, seconds, rng),
            ask_regularly(port, WRITES, 1, seconds, 0),
            *(ask_regularly(port, [READ], RATE_HZ, seconds, p) for p in rng.random(CLIENTS)),
        )
    return np.ravel(reads), writes


def fill_day(db, end_s):
    """Store random walks, and an index that follows v7. Row by row, a day would take too long."""
    rng, times_s = np.random.default_rng(0), np.arange(end_s - DAY_S, end_s)
    walks = rng.standard_normal((DAY_S + LAG_S, len(NAMES) + 1), "f4").cumsum(axis=0)
    index = 4 + (0.65 * walks[:DAY_S, 7] + walks[:DAY_S, -1]) / 1000
    rows = zip(times_s.tolist(), index.tolist(), strict=True)
    add_seconds(db, (Second("wire", t, {"formation_index": x}, True) for t, x in rows))
    db.execute("INSERT INTO process_names VALUES (1, ?)", [json.dumps(NAMES)])
    for step_s in (1, *SUMMARY_STEPS_S):
        means = walks[LAG_S:, :-1].reshape(-1, step_s, len(NAMES)).mean(axis=1).astype("<f4")
        counts = [] if step_s == 1 else [np.full(len(NAMES), step_s, "<u2").tobytes()]
        db.executemany(
            f"INSERT INTO process_{step_s} VALUES (NULL, ?, 1, ?{', ?' * len(counts)})",
            (
                (t, row.tobytes(), *counts)
                for t, row in zip(times_s[::step_s].tolist(), means, strict=True)
            ),
        )


def frames_lost(service):
    return service.metric("frames_dropped_total") + service.metric("frames_missed_total")


def main(folder):
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=int, default=20)
    parser.add_argument("--small", action="store_true", help="frames of 384×288, not 768×576")
    options = parser.parse_args()
    service = Service(folder, SIMULATED + "width = 384\nheight = 288\n" * options.small + TABLES)
    end_s = int(time.time()) // 300 * 300
    history = History(service.data_dir / "demonstration" / "history.sqlite", 1e10)
    with closing(history.writer):
        history.run(fill_day, end_s)
    with service:
        service.reading_when(state="normal")
        port = int(re.search(r"Modbus TCP is at \S+ port (\d+)", service.log)[1])
        lost = frames_lost(service)
        reads, writes = asyncio.run(load(port, options.seconds))
        assert service.get("machine")["process"]["v199"]["value"] == 49
        report(f"{CLIENTS} clients at {RATE_HZ} Hz: median answer", np.median(reads) * 1e3, "ms")
        report("  p99 answer", np.quantile(reads, 0.99) * 1e3, "ms", at_most=5)
        report("  writing 200 variables, median", np.median(writes) * 1e3, "ms")
        report("  frames dropped or missed", frames_lost(service) - lost, at_most=0)

        lost, acquired = frames_lost(service), service.metric("frames_acquired_total")
        for label, length_s, at_most in (
            ("a day, the first request, which starts a process", DAY_S, 2),
            ("a day", DAY_S, 2),
            ("six hours, by the second", DAY_S // 4, None),
        ):
            start = time.perf_counter()
            first = service.get("cameras/wire/causes", start=end_s - length_s, end=end_s)["causes"][
                0
            ]
            report(
                f"ranking 200 variables: {label}", time.perf_counter() - start, "s", at_most=at_most
            )
            assert (first["name"], first["significant"]) == ("v7", True), first
        time.sleep(1.5)  # The counts are published once a second.
        report("  frames meanwhile", service.metric("frames_acquired_total") - acquired)
        report("  frames dropped or missed", frames_lost(service) - lost, at_most=0)
        report("p99 frame latency through all of that, under", service.latency_s(0.99) * 1e3, "ms")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch))
    finish()
