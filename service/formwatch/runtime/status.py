"""From all that is known of a camera, its status, its quality, and which numbers to believe."""

from dataclasses import dataclass, replace

from formwatch.core.names import Quality, Status
from formwatch.formation.assessment import Assessment, Invalid
from formwatch.runtime.machine import Halt
from formwatch.runtime.snapshot import STALLED

OUTDATED = "the wire mark has changed, so the reference is outdated: learn a new one"
_INVALID: dict[Invalid, str] = {
    "dark": "the frames are dark",
    "saturated": "the frames are saturated",
    "frozen": "the picture is frozen",
    "no_sheet": "sheet break: the camera sees no paper",
}


@dataclass(frozen=True, slots=True)
class Situation:
    assessment: Assessment | None = None
    grade: str = ""
    stalled: bool = False
    camera_down: str | None = None
    halt: Halt | None = None
    settling_s: float = 0.0
    """The time left."""
    has_model: bool = True
    learning: bool = False


@dataclass(frozen=True, slots=True)
class Finding:
    status: Status
    quality: Quality
    reason: str | None
    believed: Assessment = Assessment()


def without_verdict(assessment: Assessment) -> Assessment:
    return replace(
        assessment,
        t2=None,
        t2_limit=None,
        q=None,
        q_limit=None,
        alarm=None,
        better=False,
        diagnosis=None,
        formation_class=None,
        contributions=(),
    )


def find(now: Situation) -> Finding:
    """Give the first reason for having no verdict, or else the verdict."""
    seen = now.assessment
    if now.stalled:
        return Finding(Status.STALLED, "bad", STALLED)
    if now.camera_down:
        return Finding(Status.CAMERA_DOWN, "bad", now.camera_down)
    if seen is None:
        return Finding(Status.STARTING, "bad", "waiting for the first frames")

    light = Assessment(brightness=seen.brightness)
    faults = "; ".join(fault.message for fault in seen.sensor)
    if now.halt == "sheet_break":
        return Finding(Status.SHEET_BREAK, "bad", "sheet break, says the DCS", light)
    if now.halt == "stopped":
        return Finding(Status.STOPPED, "bad", "the machine is stopped", light)
    if seen.invalid == "no_sheet":
        return Finding(Status.SHEET_BREAK, "bad", _INVALID[seen.invalid], light)
    if seen.invalid:
        return Finding(Status.SENSOR_FAULT, "bad", faults or _INVALID[seen.invalid], light)
    if any(fault.quality == "bad" for fault in seen.sensor):
        return Finding(Status.SENSOR_FAULT, "bad", faults, light)

    if waiting := _why_no_verdict(now, seen, faults):
        return Finding(waiting[0], "uncertain", waiting[1], without_verdict(seen))
    status = Status.ALARM if seen.alarm else Status.BETTER if seen.better else Status.NORMAL
    doubt = faults or (OUTDATED if seen.reference_outdated else None)
    return Finding(status, "uncertain" if doubt else "good", doubt, seen)


def _why_no_verdict(now: Situation, seen: Assessment, faults: str) -> tuple[Status, str] | None:
    if now.learning and (seen.mismatch or not now.has_model):
        return Status.LEARNING, f"learning the reference for grade {now.grade}"
    if not now.has_model:
        return Status.NO_MODEL, f"no model for grade {now.grade}: learn one while the paper is good"
    if now.settling_s > 0:
        return Status.SETTLING, f"settling after a break or a change: {now.settling_s:.0f} s left"
    if seen.mismatch:
        return Status.MODEL_MISMATCH, f"the model does not fit: {seen.mismatch}"
    if seen.alarm is None:
        return (
            (Status.SENSOR_FAULT, faults) if faults else (Status.STARTING, "the chart is filling")
        )
    return None
