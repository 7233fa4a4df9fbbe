"""Saving labelled frames for a trial, from a thread of its own."""

import threading
from dataclasses import dataclass, replace
from queue import SimpleQueue
from typing import Literal

from formwatch.core.clock import Instant
from formwatch.errors import FormwatchError
from formwatch.runtime.pipeline import Window
from formwatch.runtime.records import Records
from formwatch.storage.trials import TrialStore
from formwatch_drivers.frame import Frame
from formwatch_drivers.images import encode_frame


@dataclass(frozen=True, slots=True)
class RecordingJob:
    """What was asked for, and how it is going."""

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

    def __init__(self, take: RecordingJob, store: TrialStore, records: Records) -> None:
        self.take = take
        self._store = store
        self._records = records
        self._handed: SimpleQueue[tuple[Frame, Instant] | str] = SimpleQueue()
        self._due_s = float("-inf")
        self._note("recording started")
        threading.Thread(target=self._save, name="record", daemon=True).start()

    @property
    def running(self) -> bool:
        return self.take.state == "recording"

    def add(self, window: Window, now: Instant) -> None:
        frame = window.frame
        is_valid = window.times_s[-1:] == [frame.time_s]
        if self.running and is_valid and frame.time_s >= self._due_s and self._handed.empty():
            # Windows close a frame early or late, and that must not cost a whole window.
            self._due_s = frame.time_s + 0.9 * self.take.interval_s
            self._handed.put((frame, now))

    def abort(self, why: str) -> None:
        if self.running:
            self._handed.put(why)

    def _save(self) -> None:
        take = self.take
        try:
            for saved in range(1, take.frames + 1):
                handed = self._handed.get()
                if isinstance(handed, str):
                    self.take = replace(self.take, state="aborted", message=handed)
                    break
                frame, now = handed
                name = f"{take.camera}-{now.utc:%Y%m%dT%H%M%S%fZ}-{saved}.png"
                self._store.add(take.trial, take.label, name, encode_frame(frame, ".png"))
                self.take = replace(self.take, saved=saved)
            else:
                self.take = replace(self.take, state="done")
        except FormwatchError as error:
            self.take = replace(self.take, state="failed", message=str(error))
        self._note(f"recording {self.take.state}")

    def _note(self, action: str) -> None:
        take = self.take
        detail = f"{take.trial}, {take.label}: {take.saved} of {take.frames} frames"
        detail += f"; {take.message}" if take.message else ""
        self._records.note(take.who, "trial", action, detail, take.camera)
