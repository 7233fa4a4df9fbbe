"""Turning what happens into history, without waiting for the disk."""

import json
import logging
from concurrent.futures import Future
from dataclasses import dataclass, field, replace
from functools import partial
from sqlite3 import Connection
from typing import Any

from pydantic import TypeAdapter
from pydantic_core import to_json

from formwatch.alarms.alarm_list import SavedAlarms
from formwatch.core.clock import Clock, Instant
from formwatch.core.events import Event
from formwatch.core.names import SERVICE
from formwatch.runtime.machine import Machine, Reel
from formwatch.runtime.pictures import encode_jpeg
from formwatch.storage.events import EventPlace, add_detail, add_event
from formwatch.storage.history import History
from formwatch.storage.journal import Entry, add_entry, add_picture
from formwatch.storage.process import add_process_second
from formwatch.storage.readings import Second, add_seconds
from formwatch.storage.reel_sums import add_to_reels, load_sums
from formwatch.storage.reels import ReelRun, close_reel
from formwatch.storage.web_variation import add_to_web
from formwatch_drivers.frame import Frame

log = logging.getLogger(__name__)


@dataclass(frozen=True, slots=True)
class SavedState:
    """The part of the monitor's state that survives a restart."""

    saved: Instant | None = None
    machine: Machine = Machine()
    alarms: SavedAlarms = SavedAlarms()
    learning: dict[str, dict[str, Any]] = field(default_factory=dict)
    """The learning job that is running on each camera."""


_STATE = TypeAdapter(SavedState)


class Records:
    def __init__(self, history: History) -> None:
        self.history = history
        self.has_uncommitted_entries = False
        try:
            self.restored = _STATE.validate_json(history.saved_state.get("state", "{}"))
            self.clock = Clock(self.restored.saved)
        except ValueError:
            self.restored, self.clock = SavedState(), Clock()
            lost = "the stored alarm list and machine state are damaged, and start empty"
            self.journal(SERVICE, "service", "state lost", lost, level=logging.ERROR)

    def journal(
        self,
        who: str,
        subject: str,
        action: str,
        detail: str = "",
        camera: str | None = None,
        alarm_id: int | None = None,
        level: int = logging.INFO,
    ) -> None:
        """Add to the journal and the log. Safe from any thread."""
        log.log(level, "%s", f"{camera or ''} {subject} {action} ({who}): {detail}".strip(": "))
        entry = Entry(self.clock.now().utc, who, subject, action, detail, camera, alarm_id)
        self.history.writer.add_event(partial(add_entry, entry=entry))
        self.has_uncommitted_entries = True

    def store_picture(self, alarm_id: int, frame: Frame) -> None:
        self.history.writer.keep_latest(
            f"picture {alarm_id}", lambda db: add_picture(db, alarm_id, encode_jpeg(frame))
        )

    def store_seconds(self, seconds: list[Second], process: dict[str, float | None]) -> None:
        def write(db: Connection) -> None:
            add_seconds(db, seconds)
            add_to_reels(db, seconds)
            add_to_web(db, seconds)
            if any(value is not None for value in process.values()):
                add_process_second(db, seconds[0].unix_s, process)

        self.history.writer.add_reading(write)

    def store_event(
        self, event: Event, place: EventPlace, camera_key: str, reel: Reel | None, at: Instant
    ) -> None:
        def write(db: Connection) -> None:
            located = place
            if reel:
                reel_m = load_sums(db, reel.serial, camera_key).length_m(at - reel.started)
                located = replace(
                    place, reel=str(reel.number), reel_serial=reel.serial, reel_m=reel_m
                )
            add_event(db, event, located, encode_jpeg(event.picture) if event.picture else None)

        self.history.writer.add_reading(write)

    def store_detail(self, name: str, camera_key: str, unix_s: float, value: object) -> None:
        self.history.writer.add_reading(
            lambda db: add_detail(db, name, camera_key, unix_s, to_json(value, inf_nan_mode="null"))
        )

    def store_analyzer_state(self, key: str, state: Any) -> None:
        self.history.save_state(key, lambda: json.dumps(state).encode())

    def analyzer_state(self, key: str) -> Any:
        """Return what was stored before this start, or None. Raise ValueError if it is damaged."""
        return json.loads(self.history.saved_state.get(key, "null"))

    def close_reel(self, run: ReelRun, serial: int, camera_key: str) -> None:
        self.history.writer.add_event(lambda db: close_reel(db, run, serial, camera_key))

    def commit(self, state: SavedState) -> Future[None]:
        self.has_uncommitted_entries = False
        self.history.save_state("state", lambda: _STATE.dump_json(state))
        return self.history.writer.commit()
