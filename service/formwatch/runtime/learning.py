"""Learning a reference while the service runs."""

import threading
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from formwatch.config import CameraConfig
from formwatch.core.clock import Instant
from formwatch.errors import FormwatchError, ModelError
from formwatch.formation.learning import learn_model
from formwatch.formation.model import FormationModel
from formwatch.formation.sample import Samples
from formwatch.runtime.apart import Apart
from formwatch.runtime.pipeline import Window
from formwatch.runtime.records import Records
from formwatch.runtime.references import References
from formwatch.storage.models import Origin
from formwatch_drivers.frame import Frame


@dataclass(frozen=True, slots=True)
class TrainingJob:
    """What was asked for, and how it is going."""

    camera: str
    grade: str
    who: str
    seconds: float | None
    """Of live frames; null when learning from marked history."""
    extend: bool = False
    confirmed: bool = False
    state: Literal["collecting", "fitting", "done", "failed", "aborted"] = "collecting"
    progress: float = 0.0
    message: str | None = None
    version: int | None = None

    @property
    def running(self) -> bool:
        return self.state in ("collecting", "fitting")


class Learning:
    """One lesson. The old model stays in force until a new one is stored."""

    def __init__(
        self,
        lesson: TrainingJob,
        camera: CameraConfig,
        references: References,
        records: Records,
        apart: Apart,
    ) -> None:
        self.lesson = lesson
        self._camera = camera
        self._references = references
        self._records = records
        self._apart = apart
        self._changing = threading.Lock()
        self._storing = False
        self._invalid = 0
        self._first: Window | None = None
        self._rows: list[NDArray[np.float64]] = []
        self._times_s: list[float] = []
        what = f"{lesson.seconds:g} s of frames" if lesson.seconds else "marked history"
        confirmed = ", confirmed in spite of any alarm" if lesson.confirmed else ""
        self._note("learning started", f"grade {lesson.grade}, from {what}{confirmed}")

    def add(self, window: Window, now: Instant) -> None:
        if self.lesson.state != "collecting" or self.lesson.seconds is None:
            return
        first = self._first = self._first or window
        if mismatch := first.spec.mismatch(window.spec):
            self.abort(f"the frames changed: {mismatch}")
            return
        if window is first:
            return  # Its frames are from before the request.
        self._invalid += window.invalid
        if window.samples:
            self._rows.append(np.array(window.samples))
            self._times_s += window.times_s
        progress = min(1.0, (window.frame.time_s - first.frame.time_s) / self.lesson.seconds)
        self.lesson = replace(self.lesson, progress=progress)
        if progress == 1 and not self._rows:
            self._end("failed", f"every frame was invalid ({window.assessment.invalid})")
        elif progress == 1:
            times_s = np.array(self._times_s) - self._times_s[0] + now.unix_s - self.lesson.seconds
            self.fit(Samples(window.spec, np.vstack(self._rows), times_s), window.frame)
            self._rows, self._times_s = [], []

    def fit(self, samples: Samples, frame: Frame | None) -> None:
        self.lesson = replace(self.lesson, state="fitting", progress=1.0)
        threading.Thread(target=self._fit, args=(samples, frame), name="learn", daemon=True).start()

    def abort(self, why: str, who: str | None = None) -> None:
        with self._changing:
            if self.lesson.running and not self._storing:
                self._end("aborted", why, who=who)
                self._rows, self._times_s = [], []

    def _fit(self, samples: Samples, frame: Frame | None) -> None:
        lesson = self.lesson
        origin: Origin = "learnt" if lesson.seconds else "marked history"
        try:
            if lesson.extend:
                origin, samples = "extended", self._joined(samples)
            model = self._apart.run(
                learn_model,
                samples.rows,
                samples.times_s,
                samples.spec,
                grade=lesson.grade,
                source=self._camera.source,
                settings=self._camera.chart,
            )
            with self._changing:
                self._storing = self.lesson.running
            if self._storing:
                version = self._references.add(
                    self._with_examples(model), lesson.grade, origin, lesson.who, frame
                )
                told = (
                    f"{len(samples.rows)} valid frames, {len(model.left_out)} left out as outliers"
                )
                self._end("done", f"{told}, {self._invalid} invalid", version.version)
        except FormwatchError as error:
            with self._changing:
                if self.lesson.running:
                    self._end("failed", str(error))

    def _with_examples(self, model: FormationModel) -> FormationModel:
        """Keep the labelled formation classes of the model being replaced."""
        old = self._references.in_force.get(self.lesson.grade)
        if old is None or old.model.spec.mismatch(model.spec):
            return model
        return replace(model, examples=old.model.examples)

    def _joined(self, new: Samples) -> Samples:
        old = self._references.in_force[self.lesson.grade].model
        if mismatch := old.spec.mismatch(new.spec):
            raise ModelError(f"cannot extend the model: {mismatch}")
        rows, times_s = np.vstack([old.samples, new.rows]), np.append(old.times_s, new.times_s)
        return Samples(new.spec, rows, times_s)

    def _end(
        self,
        state: Literal["done", "failed", "aborted"],
        message: str,
        version: int | None = None,
        who: str | None = None,
    ) -> None:
        self.lesson = replace(self.lesson, state=state, message=message, version=version)
        self._note(f"learning {state}", message, who)

    def _note(self, action: str, detail: str, who: str | None = None) -> None:
        self._records.note(who or self.lesson.who, "model", action, detail, self.lesson.camera)
