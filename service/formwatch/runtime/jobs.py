"""When a camera may learn or record, and what cuts that short."""

from formwatch.config import CameraConfig
from formwatch.core.clock import Instant
from formwatch.core.names import Status
from formwatch.errors import ConflictError
from formwatch.formation.sample import Samples
from formwatch.runtime.alarms import AlarmList
from formwatch.runtime.apart import Apart
from formwatch.runtime.conditions import FORMATION
from formwatch.runtime.learning import Learning, TrainingJob
from formwatch.runtime.pipeline import Window
from formwatch.runtime.recording import Recording, RecordingJob
from formwatch.runtime.records import Records
from formwatch.runtime.references import References
from formwatch.runtime.status import Finding
from formwatch.storage.trials import TrialStore


class Jobs:
    """A camera's latest learning and recording. Used under the monitor's lock."""

    def __init__(
        self,
        camera: str,
        config: CameraConfig,
        references: References,
        alarms: AlarmList,
        records: Records,
        apart: Apart,
    ) -> None:
        self.learning: Learning | None = None
        self.recording: Recording | None = None
        self._camera = camera
        self._config = config
        self._references = references
        self._alarms = alarms
        self._records = records
        self._apart = apart
        self._no_frames: str | None = None
        self._disturbed: str | None = None

    @property
    def is_learning(self) -> bool:
        return self.learning is not None and self.learning.lesson.running

    def learn(self, lesson: TrainingJob, marked: Samples | None = None) -> TrainingJob:
        """Start learning from the frames to come, or from the samples given."""
        if self.is_learning:
            raise ConflictError(f"{self._camera} is already learning: wait, or cancel that")
        if lesson.extend and lesson.grade not in self._references.in_force:
            raise ConflictError(f"grade {lesson.grade!r} has no model to extend")
        if marked is None and (hindrance := self._no_frames or self._disturbed):
            raise ConflictError(f"cannot learn now: {hindrance}")
        if not lesson.confirmed and (alarm := self._standing_alarm()):
            raise ConflictError(f'{alarm}; to learn all the same, send "confirm": true')
        self.learning = Learning(lesson, self._config, self._references, self._records, self._apart)
        if marked:
            self.learning.fit(marked, None)
        return self.learning.lesson

    def record(self, take: RecordingJob, store: TrialStore) -> RecordingJob:
        if self.recording and self.recording.running:
            raise ConflictError(f"{self._camera} is already recording: wait, or cancel that")
        if self._no_frames:
            raise ConflictError(f"cannot record now: {self._no_frames}")
        self.recording = Recording(take, store, self._records)
        return self.recording.take

    def add(self, window: Window, now: Instant) -> None:
        for job in (self.learning, self.recording):
            if job:
                job.add(window, now)

    def check(self, finding: Finding, suppressed: bool) -> None:
        """Stop whatever the state of things has spoilt."""
        stopped = (Status.CAMERA_DOWN, Status.STALLED, Status.SHEET_BREAK, Status.STOPPED)
        self._no_frames = finding.reason if finding.status in stopped else None
        self._disturbed = (
            "the machine is settling after a break or a change" if suppressed else None
        )
        if self.recording and self._no_frames:
            self.recording.abort(self._no_frames)
        lesson = self.learning.lesson if self.learning else None
        if lesson and lesson.running and lesson.seconds:
            alarm = None if lesson.confirmed else self._standing_alarm()
            if why := self._no_frames or self._disturbed or alarm:
                self.abort_live_learning(why)

    def abort_live_learning(self, why: str) -> None:
        if self.learning and self.learning.lesson.seconds:
            self.learning.abort(why)

    def _standing_alarm(self) -> str | None:
        alarm = self._alarms.active(self._camera, *FORMATION, "sensor")
        return f"the {alarm.kind} alarm is active ({alarm.message})" if alarm else None
