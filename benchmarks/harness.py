"""The real service in a process of its own, on loopback. For benchmarks and system tests."""

import os
import re
import signal
import subprocess
import sys
import time
from collections import Counter
from datetime import UTC, datetime
from pathlib import Path

import httpx
import psutil
from prometheus_client.parser import text_string_to_metric_families

TOKEN = "harness-token"
SIMULATED = '[cameras.wire]\ndriver = "simulated"\n'


def wait_for(condition, timeout_s=60, every_s=0.05):
    """Return the condition's first true result."""
    deadline = time.monotonic() + timeout_s
    while not (result := condition()):
        if time.monotonic() > deadline:
            raise TimeoutError(f"still not so after {timeout_s} s")
        time.sleep(every_s)
    return result


class Service:
    """`with Service(folder, toml) as service`. It can be stopped, killed and started again."""

    command = "serve"

    def __init__(self, folder, config=SIMULATED, *, port=0, env=None, verify=True):
        self.folder = Path(folder)
        self.folder.mkdir(parents=True, exist_ok=True)
        self.data_dir = self.folder / "data"
        self.port = port
        self._verify = verify
        self._env = os.environ | {"FORMWATCH_TOKEN": TOKEN} | (env or {})
        (self.folder / "formwatch.toml").write_text(config, "utf-8")

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *_):
        self.stop()

    @property
    def log(self):
        return (self.folder / "log").read_text("utf-8")

    def start(self):
        """Return when it answers. A restart keeps the port."""
        command = [sys.executable, "-m", "formwatch", self.command, "--port", str(self.port)]
        command += ["--config", self.folder / "formwatch.toml", "--data-dir", self.data_dir]
        with (self.folder / "log").open("w") as log:
            self.process = subprocess.Popen(command, stdout=log, stderr=log, env=self._env)

        def listening():
            if self.process.poll() is not None:
                raise RuntimeError(f"the service ended: {self.log}")
            return re.search(r"listening on (http\S+:(\d+))", self.log)

        self.url, port = wait_for(listening, 180).groups()
        self.port = int(port)
        self.http = httpx.Client(
            base_url=self.url,
            headers={"Authorization": f"Bearer {TOKEN}"},
            timeout=120,
            verify=self._verify,
            trust_env=False,
        )

    def stop(self, how=signal.SIGTERM):
        """Return its exit status."""
        self.process.send_signal(how)
        try:
            return self.process.wait(30)
        finally:
            self.process.kill()
            self.http.close()

    def call(self, method, path, body=None, **options):
        return self.http.request(method, f"/api/v1/{path}", json=body, **options)

    def ask(self, method, path, body=None, **options):
        """Return the JSON of an answer that must be a success."""
        response = self.call(method, path, body, **options)
        assert response.is_success, f"{method} {path}: {response.status_code} {response.text}"
        return response.json()

    def get(self, path, **parameters):
        """`start` and `end` may be Unix times."""
        for name in parameters.keys() & {"start", "end"}:
            parameters[name] = datetime.fromtimestamp(parameters[name], UTC).isoformat()
        return self.ask("GET", path, params=parameters)

    def simulate(self, camera="wire", **conditions):
        self.ask("PUT", f"cameras/{camera}/simulator", conditions)

    def reading_when(self, camera="wire", timeout_s=60, **wanted):
        """Wait for a reading with these values, such as `state="normal"`."""
        reading = {}

        def matches():
            reading.update(self.get(f"cameras/{camera}"))
            return all(reading[name] == value for name, value in wanted.items())

        try:
            wait_for(matches, timeout_s)
        except TimeoutError:
            raise TimeoutError(f"wanted {wanted}, but the reading is {reading}") from None
        return reading

    def samples(self):
        families = text_string_to_metric_families(self.http.get("/metrics").text)
        return [sample for family in families for sample in family.samples]

    def metric(self, name, **labels):
        """Add up the series of `formwatch_NAME` that have these labels; None if there are none."""
        values = [
            sample.value
            for sample in self.samples()
            if sample.name == f"formwatch_{name}" and labels.items() <= sample.labels.items()
        ]
        return sum(values) if values else None

    def memory_mb(self):
        return psutil.Process(self.process.pid).memory_info().rss / 1e6

    def latency_s(self, share):
        """Return the bucket's bound below which this share of frames was judged."""
        buckets = Counter()
        for sample in self.samples():
            if sample.name == "formwatch_frame_latency_seconds_bucket":
                buckets[float(sample.labels["le"])] += sample.value
        return min(bound for bound, n in buckets.items() if n >= share * buckets[float("inf")])

    def frames_per_s(self, seconds):
        """Measure the rate of scoring, on the service's own clock."""

        def progress():
            while True:
                before, scored = self.get("cameras")[0]["time"], self.metric("frames_scored_total")
                if self.get("cameras")[0]["time"] == before:
                    return scored, datetime.fromisoformat(before).timestamp()

        first, start_s = progress()
        time.sleep(seconds)
        last, end_s = progress()
        return (last - first) / (end_s - start_s)


def replay_config(folder, cameras=2, fps=0, count=64, tables="dirt = {}\n", **camera):
    """Write simulated frames and fit a model to them. Return the TOML that replays them.

    By default every analyzer is on.
    """
    from formwatch_drivers.images import write_frame
    from formwatch_drivers.simulated import independent_frames

    frames, model = Path(folder, "frames"), Path(folder, "model.json")
    frames.mkdir(parents=True)
    for number, frame in enumerate(independent_frames(count, **camera)):
        write_frame(frames / f"{number}.png", frame)
    fit = [sys.executable, "-m", "formwatch", "fit", frames, "-o", model, "--pixel-size-mm=0.2"]
    subprocess.run(fit, check=True, capture_output=True)
    table = f"driver = 'replay'\npath = '{frames}'\nmodel = '{model}'\npixel_size_mm = 0.2\n"
    return "".join(
        f"[cameras.c{number}]\n{table}{tables}fps = {fps}\n" for number in range(cameras)
    )
