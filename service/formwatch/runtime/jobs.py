"""When a camera may learn or record, and what cancels that."""

from formwatch.alarms.alarm_list import Alarm
from formwatch.core.clock import Instant
from formwatch.core.names import Status
from formwatch.errors import ConflictError
from formwatch.formation.sample import Samples
from formwatch.runtime.learning import Learning, TrainingJob
from formwatch.runtime.pipeline import PipelineOutput
from formwatch.runtime.recording import Recording
from formwatch.runtime.status import CameraStatus

_NO_PAPER = (Status.CAMERA_DOWN, Status.STALLED, Status.SHEET_BREAK, Status.STOPPED)


class Jobs:
    """A camera's latest learning and recording. Use it under the monitor's lock."""

    def __init__(self) -> None:
        self.learning: Learning | None = None
        self.recording: Recording | None = None
        self._no_paper: str | None = None
        self._settling: str | None = None
        self._alarm: str | None = None

    @property
    def is_learning(self) -> bool:
        return self.learning is not None and self.learning.job.running

    @property
    def is_collecting(self) -> bool:
        """Whether live frames are being collected for a reference that replaces the old one."""
        job = self.learning.job if self.learning else None
        return job is not None and job.state == "collecting" and not job.extend

    def require_can_learn(self, job: TrainingJob) -> None:
        if self.is_learning:
            raise ConflictError(f"{job.camera} is already learning: wait, or cancel that")
        if job.seconds and (hindrance := self._no_paper or self._settling):
            raise ConflictError(f"cannot learn now: {hindrance}")
        if self._alarm and not job.confirmed:
            raise ConflictError(f'{self._alarm}; to learn all the same, send "confirm": true')

    def require_can_record(self, camera: str) -> None:
        if self.recording and self.recording.running:
            raise ConflictError(f"{camera} is already recording: wait, or cancel that")
        if self._no_paper:
            raise ConflictError(f"cannot record now: {self._no_paper}")

    def add(self, output: PipelineOutput, samples: Samples | None, now: Instant) -> None:
        if self.learning:
            self.learning.add(output, samples, now)
        if self.recording:
            self.recording.add(output, now)

    def check(self, state: CameraStatus, suppressed: bool, alarm: Alarm | None) -> None:
        """Cancel learning and recording after a break, a grade change or a camera fault."""
        self._no_paper = state.reason if state.status in _NO_PAPER else None
        self._settling = "the machine is settling after a break or a change" if suppressed else None
        self._alarm = f"the {alarm.kind} alarm is active ({alarm.message})" if alarm else None
        if self.recording and self._no_paper:
            self.recording.abort(self._no_paper)
        confirmed = self.learning and self.learning.job.confirmed
        if why := self._no_paper or self._settling or (None if confirmed else self._alarm):
            self.abort_live_learning(why)

    def abort_live_learning(self, why: str) -> None:
        if self.learning and self.learning.job.seconds:
            self.learning.abort(why)
