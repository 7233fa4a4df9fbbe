"""Deriving a camera's status and quality, and so which of its values may be shown."""

from collections.abc import Sequence
from dataclasses import dataclass

from formwatch.analyzers.base import StatusReport
from formwatch.core.names import Quality, Status
from formwatch.core.signals import Requirement
from formwatch.runtime.machine import Halt
from formwatch.runtime.snapshot import STALLED

_HALTS: dict[Halt, tuple[Status, str]] = {
    "sheet_break": (Status.SHEET_BREAK, "sheet break, says the DCS"),
    "stopped": (Status.STOPPED, "the machine is stopped"),
}


@dataclass(frozen=True, slots=True)
class StatusInputs:
    reports: Sequence[StatusReport] | None = None
    """Those of the latest window, or None if there is no recent window."""
    is_current: bool = True
    """Whether that window was analysed for the present grade and reference, after settling."""
    stalled: bool = False
    camera_fault: str | None = None
    no_trigger: str | None = None
    """The camera's message if it works, but the machine is not triggering it."""
    halt: Halt | None = None
    settling_s: float = 0.0
    """The time that is left."""
    learning_grade: str | None = None


@dataclass(frozen=True, slots=True)
class CameraStatus:
    status: Status
    quality: Quality
    reason: str | None
    has_frames: bool = True

    def satisfies(self, requirement: Requirement) -> bool:
        if requirement == "verdict":
            return self.status.has_verdict
        if requirement == "paper":
            return self.quality != "bad"
        return requirement == "nothing" or self.has_frames


def derive_status(inputs: StatusInputs) -> CameraStatus:
    """Return the first reason for having no verdict, or else the verdict."""
    reports = inputs.reports
    if inputs.stalled:
        return CameraStatus(Status.STALLED, "bad", STALLED, has_frames=False)
    if inputs.camera_fault:
        return CameraStatus(Status.CAMERA_DOWN, "bad", inputs.camera_fault, has_frames=False)
    if inputs.halt and (reports is not None or inputs.no_trigger):
        status, reason = _HALTS[inputs.halt]
        return CameraStatus(status, "bad", reason, has_frames=reports is not None)
    if inputs.no_trigger:
        return CameraStatus(Status.STOPPED, "bad", inputs.no_trigger, has_frames=False)
    if reports is None:
        return CameraStatus(Status.STARTING, "bad", "waiting for the first frames", False)
    for report in reports:
        if report.quality == "bad" and report.status:
            return CameraStatus(report.status, "bad", report.reason)
    if waiting := _why_no_verdict(inputs, reports):
        return CameraStatus(waiting[0], "uncertain", waiting[1])
    doubts = "; ".join(dict.fromkeys(r.reason or "" for r in reports if r.quality != "good"))
    status = max(report.status for report in reports if report.status is not None)
    return CameraStatus(status, "uncertain" if doubts else "good", doubts or None)


def _why_no_verdict(
    inputs: StatusInputs, reports: Sequence[StatusReport]
) -> tuple[Status, str | None] | None:
    stated = [(report.status, report.reason) for report in reports if report.status is not None]
    status, reason = max(stated, key=lambda each: each[0], default=(Status.STARTING, None))
    needs_reference = status in (Status.NO_MODEL, Status.MODEL_MISMATCH)
    if inputs.learning_grade and needs_reference:
        return Status.LEARNING, f"learning the reference for grade {inputs.learning_grade}"
    if inputs.settling_s > 0 and not (status == Status.NO_MODEL and inputs.is_current):
        return (
            Status.SETTLING,
            f"settling after a break or a change: {inputs.settling_s:.0f} s left",
        )
    if not inputs.is_current:
        return Status.STARTING, "waiting for frames of this grade and reference"
    return None if status.has_verdict else (status, reason)
