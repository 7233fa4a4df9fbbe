"""The service's vocabulary, shared by its configuration, its records and its interfaces."""

from enum import IntEnum
from typing import Annotated, Literal

from pydantic import StringConstraints

DEFAULT_GRADE = "default"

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
Priority = Literal["low", "medium", "high"]
AlarmKind = Literal[
    "formation",
    "index_limit",
    "dirt",
    "camera",
    "sensor",
    "reference",
    "unmonitored",
    "link",
    "storage",
]

PRIORITIES: dict[AlarmKind, Priority] = {
    "formation": "high",
    "index_limit": "high",
    "dirt": "medium",
    "camera": "medium",
    "sensor": "medium",
    "reference": "low",
    "unmonitored": "medium",
    "link": "medium",
    "storage": "low",
}

BANDS = {
    "band_0p25_0p5_mm": 0.25,
    "band_0p5_1_mm": 0.5,
    "band_1_2_mm": 1.0,
    "band_2_4_mm": 2.0,
    "band_4_8_mm": 4.0,
    "band_8_16_mm": 8.0,
}
"""The tag of each octave band, and the floc size in millimetres at which it starts."""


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
