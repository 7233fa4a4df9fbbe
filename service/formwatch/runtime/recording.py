"""Saving labelled frames for a trial, from a thread of its own."""

import threading
from dataclasses import dataclass, replace
from queue import SimpleQueue
from typing import Literal

from formwatch.core.clock import Instant
from formwatch.errors import FormwatchError
from formwatch.runtime.pipeline import PipelineOutput
from formwatch.runtime.records import Records
from formwatch.storage.trials import TrialStore
from formwatch_drivers.frame import Frame
from formwatch_drivers.images import encode_frame


@dataclass(frozen=True, slots=True)
class RecordingJob:
    """A request to record frames, and its progress."""

    camera: str
    trial: str
    label: str
    frames: int
    interval_s: float
    who: str
    state: Literal["recording", "done", "failed", "aborted"] = "recording"
    saved: int = 0
    message: str | None = None


class Recording:
    """Takes a valid frame at each interval. If the disk is slow, it takes them further apart."""

    def __init__(self, job: RecordingJob, store: TrialStore, records: Records) -> None:
        self.job = job
        self._store = store
        self._records = records
        self._queue: SimpleQueue[tuple[Frame, Instant] | str] = SimpleQueue()
        self._due_s = float("-inf")
        self._note("recording started")
        threading.Thread(target=self._save, name="record", daemon=True).start()

    @property
    def running(self) -> bool:
        return self.job.state == "recording"

    def add(self, output: PipelineOutput, now: Instant) -> None:
        frame, is_valid = output.frame, output.invalid is None
        if self.running and is_valid and frame.time_s >= self._due_s and self._queue.empty():
            # Windows close a frame early or late, and that must not cost a whole window.
            self._due_s = frame.time_s + 0.9 * self.job.interval_s
            self._queue.put((frame, now))

    def abort(self, why: str) -> None:
        if self.running:
            self._queue.put(why)

    def _save(self) -> None:
        job = self.job
        try:
            for saved in range(1, job.frames + 1):
                item = self._queue.get()
                if isinstance(item, str):
                    self.job = replace(self.job, state="aborted", message=item)
                    break
                frame, now = item
                name = f"{job.camera}-{now.utc:%Y%m%dT%H%M%S%fZ}-{saved}.png"
                self._store.add(job.trial, job.label, name, encode_frame(frame, ".png"))
                self.job = replace(self.job, saved=saved)
            else:
                self.job = replace(self.job, state="done")
        except FormwatchError as error:
            self.job = replace(self.job, state="failed", message=str(error))
        self._note(f"recording {self.job.state}")

    def _note(self, action: str) -> None:
        job = self.job
        detail = f"{job.trial}, {job.label}: {job.saved} of {job.frames} frames"
        detail += f"; {job.message}" if job.message else ""
        self._records.journal(job.who, "trial", action, detail, job.camera)
