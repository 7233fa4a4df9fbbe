"""One camera's two threads: one takes frames, the other judges them. Neither touches the disk."""

import threading
import time
from bisect import bisect_left
from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from formwatch.dirt.live import LiveDirt
from formwatch.dirt.tally import Tally
from formwatch.errors import FormwatchError
from formwatch.formation.assessment import Assessment
from formwatch.formation.feature_spec import FeatureSpec
from formwatch.formation.model import FormationModel
from formwatch.formation.watch import FormationWatch
from formwatch.runtime.frame_queue import FrameQueue
from formwatch_drivers.camera import Camera, Losses
from formwatch_drivers.errors import CameraError
from formwatch_drivers.frame import Frame

LATENCY_BUCKETS_S = (0.0005, 0.001, 0.002, 0.003, 0.005, 0.01, 0.02, 0.05, 0.1, 0.25, 1.0)
_POLL_S = 0.1
_STALLED_S = 5.0


@dataclass(frozen=True, eq=False)
class Orders:
    """Start the chart afresh, with this model. Each instance is a new start."""

    model: FormationModel | None = None
    memory: tuple[float, ...] | None = None


@dataclass(frozen=True, slots=True)
class Window:
    """What the worker hands on, a few times a second."""

    orders: Orders
    assessment: Assessment
    frame: Frame
    """The last of the window."""
    spec: FeatureSpec
    samples: list[NDArray[np.float64]]
    times_s: list[float]
    invalid: int
    dirt: Tally | None


@dataclass(frozen=True, slots=True)
class Counts:
    acquired: int
    scored: int
    unscored: int
    invalid: int
    dropped: int
    losses: Losses
    latencies: tuple[int, ...]
    """Frames in each of LATENCY_BUCKETS_S, and then beyond the last."""
    latency_sum_s: float

    @property
    def in_flight(self) -> int:
        return self.acquired - self.scored - self.unscored - self.invalid - self.dropped


@dataclass(slots=True)
class _Gathered:
    spec: FeatureSpec | None = None
    samples: list[NDArray[np.float64]] = field(default_factory=list)
    times_s: list[float] = field(default_factory=list)
    invalid: int = 0
    dirt: Tally | None = None


class Pipeline:
    def __init__(
        self, name: str, camera: Camera, watch: FormationWatch, dirt: LiveDirt | None
    ) -> None:
        self.camera = camera
        self.orders = Orders()
        """Taken up between two frames."""
        self._watch = watch
        self._dirt = dirt
        self._queue = FrameQueue(drops=camera.paced)
        self._windows: deque[Window] = deque(maxlen=256)
        self._gathered = _Gathered()
        self._camera_fault: str | None = None
        self._frame_fault: str | None = None
        self._acquired = self._scored = self._unscored = self._invalid = 0
        self._latencies = [0] * (len(LATENCY_BUCKETS_S) + 1)
        self._latency_sum_s = 0.0
        self._worked_s = time.monotonic()
        self._stop = threading.Event()
        self._threads = [
            threading.Thread(target=self._acquire, name=f"{name}-camera", daemon=True),
            threading.Thread(target=self._work, name=f"{name}-worker", daemon=True),
        ]

    @property
    def fault(self) -> str | None:
        """Say why no usable frames are coming, if that is known."""
        return self._camera_fault or self._frame_fault

    @property
    def stalled(self) -> bool:
        working = time.monotonic() - self._worked_s < _STALLED_S
        return not (working and all(thread.is_alive() for thread in self._threads))

    @property
    def counts(self) -> Counts:
        # A frame is acquired before it is anything else, so that count is read last.
        ended = (self._scored, self._unscored, self._invalid, self._queue.dropped)
        latencies = tuple(self._latencies)
        return Counts(self._acquired, *ended, self.camera.losses, latencies, self._latency_sum_s)

    def take_windows(self) -> Iterator[Window]:
        return (self._windows.popleft() for _ in range(len(self._windows)))

    def start(self) -> None:
        self._worked_s = time.monotonic()
        for thread in self._threads:
            thread.start()

    def ask_to_stop(self) -> None:
        self._stop.set()
        self._queue.close()

    def join(self, deadline_s: float) -> None:
        for thread in self._threads:
            if thread.is_alive():
                thread.join(max(0, deadline_s - time.monotonic()))

    def _acquire(self) -> None:
        try:
            while not self._stop.is_set():
                try:
                    frame = self.camera.read(_POLL_S)
                except CameraError as error:
                    self._camera_fault = str(error)
                    self._stop.wait(_POLL_S)
                    continue
                if frame:
                    self._camera_fault = None
                    self._acquired += 1
                    self._queue.put(frame, time.perf_counter())
        finally:
            self.camera.close()

    def _work(self) -> None:
        orders = None
        while not self._stop.is_set():
            self._worked_s = time.monotonic()
            if not (queued := self._queue.get(_POLL_S)):
                continue
            if orders is not self.orders:
                orders = self.orders
                self._watch.use(orders.model, orders.memory)
                self._gathered = _Gathered()
            frame, received_s = queued
            try:
                self._judge(frame, orders)
                self._frame_fault = None
            except FormwatchError as error:
                self._invalid += 1
                self._frame_fault = str(error)
            latency_s = time.perf_counter() - received_s
            self._latencies[bisect_left(LATENCY_BUCKETS_S, latency_s)] += 1
            self._latency_sum_s += latency_s

    def _judge(self, frame: Frame, orders: Orders) -> None:
        invalid, sample, spec, scored, assessment = self._watch.add(frame)
        if spec is not self._gathered.spec and spec != self._gathered.spec:
            self._gathered = _Gathered(spec)
        gathered = self._gathered
        if sample is not None:
            gathered.samples.append(sample)
            gathered.times_s.append(frame.time_s)
            if self._dirt:
                dirt = self._dirt.add(frame)
                gathered.dirt = gathered.dirt + dirt if gathered.dirt else dirt
        if invalid:
            gathered.invalid += 1
            self._invalid += 1
        elif scored:
            self._scored += 1
        else:
            self._unscored += 1
        if assessment:
            found = (gathered.samples, gathered.times_s, gathered.invalid, gathered.dirt)
            self._windows.append(Window(orders, assessment, frame, spec, *found))
            self._gathered = _Gathered(spec)
