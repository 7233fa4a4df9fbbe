"""One camera's two threads: one takes frames, the other analyses them. Neither uses the disk."""

import threading
import time
from bisect import bisect_left
from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass

from formwatch.analyzers.base import Context, Window
from formwatch.analyzers.chain import AnalyzerChain
from formwatch.errors import FormwatchError
from formwatch.formation.feature_spec import FeatureSpec
from formwatch.formation.model import FormationModel
from formwatch.runtime.frame_queue import FrameQueue
from formwatch.runtime.snapshot import LATENCY_BUCKETS_S, FrameCounts
from formwatch_drivers.camera import Camera
from formwatch_drivers.errors import CameraError
from formwatch_drivers.frame import Frame

_POLL_S = 0.1
_STALLED_S = 5.0
_MAX_WAITING_WINDOWS = 256


@dataclass(frozen=True, slots=True)
class PipelineOutput:
    """A window of results, as the worker hands it to the monitor."""

    window: Window
    context: Context
    frame: Frame
    """The last frame of the window."""
    invalid: str | None
    """Why that frame is invalid, if it is."""


class Pipeline:
    def __init__(self, name: str, camera: Camera, chain: AnalyzerChain) -> None:
        self.camera = camera
        self.chain = chain
        self._queue = FrameQueue(drops=camera.paced)
        self._outputs: deque[PipelineOutput] = deque(maxlen=_MAX_WAITING_WINDOWS)
        self._camera_fault: FormwatchError | None = None
        self._frame_fault: FormwatchError | None = None
        self._acquired = self._scored = self._unscored = self._invalid = 0
        self._latencies = [0] * (len(LATENCY_BUCKETS_S) + 1)
        self._latency_sum_s = 0.0
        self._fit: tuple[object, object, bool] = None, None, False
        self._worked_s = time.monotonic()
        self._delay_s = 0.0
        self._stop = threading.Event()
        self._threads = [
            threading.Thread(target=self._acquire, name=f"{name}-camera", daemon=True),
            threading.Thread(target=self._work, name=f"{name}-worker", daemon=True),
        ]

    @property
    def fault(self) -> FormwatchError | None:
        """Why no usable frames are coming, if that is known."""
        return self._camera_fault or self._frame_fault

    @property
    def stalled(self) -> bool:
        working = time.monotonic() - self._worked_s < _STALLED_S
        return not (working and all(thread.is_alive() for thread in self._threads))

    @property
    def counts(self) -> FrameCounts:
        # A frame is acquired before it is anything else, so that count is read last.
        ended = (self._scored, self._unscored, self._invalid, self._queue.dropped)
        latencies = tuple(self._latencies), self._latency_sum_s
        return FrameCounts(self._acquired, *ended, self.camera.losses, *latencies)

    def take_outputs(self) -> Iterator[PipelineOutput]:
        return (self._outputs.popleft() for _ in range(len(self._outputs)))

    def start(self, delay_s: float = 0) -> None:
        """Start the threads. The camera is first read after `delay_s`."""
        self._delay_s = delay_s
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
            self._stop.wait(self._delay_s)
            while not self._stop.is_set():
                try:
                    frame = self.camera.read(_POLL_S)
                except CameraError as error:
                    self._camera_fault = error
                    self._stop.wait(_POLL_S)
                    continue
                if frame:
                    self._camera_fault = None
                    self._acquired += 1
                    self._queue.put(frame, time.perf_counter())
        finally:
            self.camera.close()

    def _work(self) -> None:
        while not self._stop.is_set():
            self._worked_s = time.monotonic()
            if not (queued := self._queue.get(_POLL_S)):
                continue
            frame, received_s = queued
            try:
                self._analyse(frame)
                self._frame_fault = None
            except FormwatchError as error:
                self._invalid += 1
                self._frame_fault = error
            latency_s = time.perf_counter() - received_s
            self._latencies[bisect_left(LATENCY_BUCKETS_S, latency_s)] += 1
            self._latency_sum_s += latency_s

    def _analyse(self, frame: Frame) -> None:
        measured, window = self.chain.add(frame)
        context = self.chain.context
        if measured.invalid:
            self._invalid += 1
        elif self._fits(context.reference, measured.spec):
            self._scored += 1
        else:
            self._unscored += 1
        if window:
            self._outputs.append(PipelineOutput(window, context, frame, measured.invalid))

    def _fits(self, reference: FormationModel | None, spec: FeatureSpec) -> bool:
        """Return whether the reference can judge such frames. The last answer is reused."""
        if reference is not self._fit[0] or spec is not self._fit[1]:
            self._fit = reference, spec, reference is not None and not reference.spec.mismatch(spec)
        return self._fit[2]
