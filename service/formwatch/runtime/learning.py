"""Learning a reference while the service runs."""

import threading
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from formwatch.config import CameraConfig
from formwatch.core.clock import Instant
from formwatch.errors import FormwatchError, ModelError
from formwatch.formation.learning import learn_model
from formwatch.formation.sample import Samples
from formwatch.runtime.pipeline import PipelineOutput
from formwatch.runtime.recorder import joined
from formwatch.runtime.records import Records
from formwatch.runtime.references import References
from formwatch.runtime.worker_process import WorkerProcess
from formwatch.storage.marks import MarkedSamples
from formwatch.storage.models import Origin
from formwatch_drivers.frame import Frame


@dataclass(frozen=True, slots=True)
class TrainingJob:
    """A request to learn a reference, and its progress."""

    camera: str
    grade: str
    """The grade that owns the reference."""
    who: str
    seconds: float | None
    """Of live frames; null when learning from marked history."""
    extend: bool = False
    confirmed: bool = False
    shared_with: Sequence[str] = ()
    """The other grades that this reference judges, through `same_model_as`."""
    state: Literal["collecting", "fitting", "done", "failed", "aborted"] = "collecting"
    progress: float = 0.0
    message: str | None = None
    version: int | None = None

    @property
    def running(self) -> bool:
        return self.state in ("collecting", "fitting")


class Learning:
    """Runs one training job. The old reference stays in force until a new one is stored."""

    def __init__(
        self,
        job: TrainingJob,
        camera: CameraConfig,
        references: References,
        records: Records,
        worker: WorkerProcess,
    ) -> None:
        self.job = job
        self._camera = camera
        self._references = references
        self._records = records
        self._worker = worker
        self._lock = threading.Lock()
        self._storing = False
        self._n_invalid = 0
        self._start_s: float | None = None
        self._parts: list[Samples] = []
        self._remarks: list[str] = []
        if job.shared_with:
            grades = ", ".join(job.shared_with)
            self._remarks.append(
                f"this is the reference of grade {job.grade}, shared with {grades}"
            )

    def start(self, marked: MarkedSamples | None) -> None:
        """Learn from marked history, or else from the frames that `add` will bring."""
        job = self.job
        source = "marked history" if marked else f"{job.seconds:g} s of frames"
        confirmed = ", confirmed in spite of any alarm" if job.confirmed else ""
        self.job = replace(job, message="; ".join(self._remarks) or None)
        detail = "; ".join([f"grade {job.grade}, from {source}{confirmed}", *self._remarks])
        self._journal("learning started", detail)
        if marked:
            self._remarks += [f"ignored: {reason}" for reason in marked.ignored]
            self._start_fit(marked.samples, None, [mark.period for mark in marked.used])

    def add(self, output: PipelineOutput, samples: Samples | None, now: Instant) -> None:
        seconds, time_s = self.job.seconds, output.frame.time_s
        if self.job.state != "collecting" or seconds is None:
            return
        if self._start_s is None or not (output.context.learning or self.job.extend):
            self._start_s = time_s  # This window's frames are from before the request.
            return
        if samples and self._parts and (mismatch := self._parts[0].spec.mismatch(samples.spec)):
            self.abort(f"the frames changed: {mismatch}")
            return
        self._n_invalid += output.window.n_frames - (len(samples.rows) if samples else 0)
        self._parts += [samples] if samples else []
        self.job = replace(self.job, progress=min(1.0, (time_s - self._start_s) / seconds))
        if self.job.progress < 1:
            return
        if not self._parts:
            self._end("failed", f"every frame was invalid ({output.invalid})")
            return
        for result in output.window.results.values():
            self._remarks += result.reference_warnings
        collected, self._parts = joined(self._parts), []
        unix_times_s = collected.times_s - time_s + now.unix_s
        self._start_fit(replace(collected, times_s=unix_times_s), output.frame, [])

    def abort(self, why: str, who: str | None = None) -> None:
        with self._lock:
            if self.job.running and not self._storing:
                self._end("aborted", why, who=who)
                self._parts = []

    def _start_fit(
        self, samples: Samples, frame: Frame | None, periods: list[tuple[float, float]]
    ) -> None:
        self.job = replace(self.job, state="fitting", progress=1.0)
        arguments = samples, frame, periods
        threading.Thread(target=self._fit, args=arguments, name="learn", daemon=True).start()

    def _fit(
        self, samples: Samples, frame: Frame | None, periods: list[tuple[float, float]]
    ) -> None:
        job = self.job
        origin: Origin = "extended" if job.extend else "learnt" if job.seconds else "marked history"
        try:
            if job.extend:
                samples = self._extended(samples, periods)
            model = self._worker.run(
                learn_model,
                samples.rows,
                samples.times_s,
                samples.spec,
                grade=job.grade,
                source=self._camera.source,
                settings=self._camera.chart,
            )
            old = self._references.in_force.get(job.grade)
            if old and not old.model.spec.mismatch(model.spec):
                model = replace(model, examples=old.model.examples)
            with self._lock:
                self._storing = self.job.running
            if self._storing:
                version = self._references.add(model, job.grade, origin, job.who, frame)
                counts = (
                    f"{len(samples.rows)} valid frames, "
                    f"{len(model.left_out)} left out as outliers, {self._n_invalid} invalid"
                )
                self._end("done", "; ".join([counts, *self._remarks]), version.version)
        except FormwatchError as error:
            with self._lock:
                if self.job.running:
                    self._end("failed", str(error))

    def _extended(self, new: Samples, periods: list[tuple[float, float]]) -> Samples:
        """Add the old reference's samples, except those of periods that `new` covers again."""
        old = self._references.in_force[self.job.grade].model
        if mismatch := old.spec.mismatch(new.spec):
            raise ModelError(f"cannot extend the model: {mismatch}")
        kept = np.ones(len(old.times_s), bool)
        for start_s, end_s in periods:
            kept &= (old.times_s < start_s) | (old.times_s > end_s)
        return joined([Samples(old.spec, old.samples[kept], old.times_s[kept]), new])

    def _end(
        self,
        state: Literal["done", "failed", "aborted"],
        message: str,
        version: int | None = None,
        who: str | None = None,
    ) -> None:
        self.job = replace(self.job, state=state, message=message, version=version)
        self._journal(f"learning {state}", message, who)

    def _journal(self, action: str, detail: str, who: str | None = None) -> None:
        self._records.journal(who or self.job.who, "model", action, detail, self.job.camera)
