"""Turning what happens into history, without waiting for the disk."""

import logging
from concurrent.futures import Future
from dataclasses import dataclass, field
from functools import partial

from pydantic import TypeAdapter

from formwatch.core.clock import Clock, Instant
from formwatch.runtime.alarms import SavedAlarms
from formwatch.runtime.machine import Machine
from formwatch.runtime.pictures import look_through
from formwatch.storage.history import History
from formwatch.storage.journal import Entry, Subject, add_entry, add_picture
from formwatch.storage.readings import Second, add_seconds
from formwatch.storage.reels import ReelRun, close_reel
from formwatch_drivers.frame import Frame

log = logging.getLogger(__name__)


@dataclass(frozen=True, slots=True)
class ChartMemory:
    """What lets a fresh chart carry on an alarm that a small step raised."""

    model_id: int
    values: tuple[float, ...]


@dataclass(frozen=True, slots=True)
class State:
    """What survives a restart."""

    saved: Instant | None = None
    machine: Machine = Machine()
    alarms: SavedAlarms = SavedAlarms()
    memories: dict[str, ChartMemory | None] = field(default_factory=dict)


_STATE = TypeAdapter(State)


class Records:
    def __init__(self, history: History) -> None:
        self.history = history
        self.restored = history.recall("state", _STATE) or State()
        self.clock = Clock(self.restored.saved)
        self.has_news = False
        """Whether the journal has entries that are not yet committed."""

    def note(
        self,
        who: str,
        subject: Subject,
        action: str,
        detail: str = "",
        camera: str | None = None,
        alarm_id: int | None = None,
    ) -> None:
        """Add to the journal and the log. Safe from any thread."""
        words = f"{camera or ''} {subject} {action} ({who}): {detail}"
        log.info("%s", words.strip(": "))
        entry = Entry(self.clock.now().utc, who, subject, action, detail, camera, alarm_id)
        self.history.writer.add_event(partial(add_entry, entry=entry))
        self.has_news = True

    def keep_picture(self, alarm_id: int, frame: Frame) -> None:
        self.history.writer.keep_latest(
            f"picture {alarm_id}", lambda db: add_picture(db, alarm_id, look_through(frame))
        )

    def keep_seconds(self, seconds: list[Second]) -> None:
        self.history.writer.add_reading(partial(add_seconds, seconds=seconds))

    def close_reel(self, run: ReelRun, serial: int, camera_key: str) -> None:
        self.history.writer.add_event(lambda db: close_reel(db, run, serial, camera_key))

    def commit(self, state: State) -> Future[None]:
        self.has_news = False
        self.history.remember("state", _STATE, state)
        return self.history.writer.commit()
