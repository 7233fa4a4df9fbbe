"""The declaration of an alarm, and the condition that an analyzer reports for it."""

from dataclasses import dataclass
from typing import Literal

Priority = Literal["low", "medium", "high"]
AlarmScope = Literal["paper", "camera", "service"]
"""An alarm on the `paper` is suppressed during a sheet break, a stop and the settling time.
A `service` alarm belongs to no camera."""

PRESENT = 2.0
"""The level of a condition that is simply true."""


@dataclass(frozen=True, slots=True)
class AlarmRule:
    """When a kind of alarm is raised, when it returns to normal, and what the operator does."""

    kind: str
    label: str
    description: str
    """When it is active."""
    advice: str
    priority: Priority = "medium"
    scope: AlarmScope = "paper"
    on_delay_s: float = 0.0
    off_delay_s: float = 0.0
    deadband: float = 0.0
    """The share by which the limit is lowered while the alarm is active."""
    judged_by: str | None = None
    """The name of a value. While that is not known, an inactive alarm is shown as not known."""
    out_of_limits: bool = False
    """Whether it sets the camera's `alarm` tag, and counts as out of limits in reel reports."""
    blocks_learning: bool = False
    modbus_register: int | None = None


@dataclass(frozen=True, slots=True)
class Condition:
    """How near one cause of an alarm is to its limit.

    An analyzer only reports this. The delays, the deadband and the alarm's state are in `alarms`.
    """

    level: float | None
    """The value divided by its limit, so that above 1 is abnormal. None if it is not known."""
    message: str = ""
    """What is wrong. The alarm keeps the message that raised it, and that of its highest level."""
    cause: str = ""
    """Separates several faults of one kind, such as `lamp` and `focus`. Each is its own alarm."""


@dataclass(frozen=True, slots=True)
class NotJudged:
    """States that nothing can judge a kind of alarm with the present grade or configuration.

    A standing alarm of that kind is closed, and the journal gives the reason.
    """

    reason: str


def present_if(message: str | None, cause: str = "") -> list[Condition]:
    """Return the conditions of a fault that is either present, with a message, or absent."""
    return [Condition(PRESENT, message, cause)] if message else []
