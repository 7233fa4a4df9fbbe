"""Things that are found at one moment, such as a hole, and totals that add up over time."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any, Protocol, Self

from formwatch.core.signals import Signal, Value
from formwatch_drivers.frame import Frame


@dataclass(frozen=True, slots=True)
class EventType:
    """A list of events, served at `GET /{name}`. Each event gets its time, camera and reel."""

    name: str
    description: str
    fields: tuple[Signal, ...]


@dataclass(frozen=True, slots=True)
class Event:
    type: EventType
    frame_time_s: float
    values: Mapping[str, Value]
    picture: Frame | None = None
    """A small copy of the part of the frame that shows it."""


@dataclass(frozen=True, slots=True)
class Counter:
    """One series of a Prometheus counter, in base units."""

    name: str
    """Without the `formwatch_` prefix and the `_total` suffix."""
    description: str
    value: float
    labels: tuple[tuple[str, str], ...] = ()


class Totals(Protocol):
    """A frozen dataclass of counts. The runtime sums it for each reel, and since the start."""

    def __add__(self, other: Self) -> Self: ...

    def record(self) -> dict[str, Any]:
        """Return the figures for a reel report, ready for JSON."""

    def counters(self) -> Iterable[Counter]:
        """Return the figures for Prometheus."""
