"""Names and status codes that the configuration, the records and the outputs share."""

from enum import IntEnum
from typing import Annotated, Literal

from pydantic import StringConstraints

DEFAULT_GRADE = "default"
SERVICE = "formwatch"
"""The name under which the journal records what no person did."""

Identifier = Annotated[str, StringConstraints(pattern=r"^[A-Za-z0-9][A-Za-z0-9_-]{0,39}$")]
"""The name of a camera or a token: safe in a URL and as a file name."""
Name = Annotated[
    str,
    StringConstraints(
        strip_whitespace=True, min_length=1, max_length=80, pattern=r"^[^\x00-\x1f\x7f-\x9f]+$"
    ),
]
"""The name of a grade, a reel or a trial: any one line of text."""
Note = Annotated[str, StringConstraints(max_length=500, pattern=r"^[^\x00-\x1f\x7f-\x9f]*$")]

Role = Literal["dcs", "operator", "engineer"]
Quality = Literal["good", "uncertain", "bad"]


class Status(IntEnum):
    """A camera's state as one number. From 10 up there is no verdict, and the number says why."""

    NORMAL = 0
    ALARM = 1
    BETTER = 2
    STARTING = 10
    NO_MODEL = 11
    LEARNING = 12
    MODEL_MISMATCH = 13
    SHEET_BREAK = 20
    STOPPED = 21
    SETTLING = 22
    SENSOR_FAULT = 30
    CAMERA_DOWN = 31
    STALLED = 32

    @property
    def has_verdict(self) -> bool:
        return self < Status.STARTING
