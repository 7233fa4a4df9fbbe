"""The running service: every camera, the alarm list and the machine's state, under one lock."""

import threading
import time
from collections.abc import Iterator
from concurrent.futures import Future
from contextlib import contextmanager
from dataclasses import replace
from typing import get_args

from formwatch.config import Config
from formwatch.core.clock import Instant, Lasting
from formwatch.core.names import Priority
from formwatch.errors import NotFoundError
from formwatch.runtime.alarms import SERVICE, Alarm, AlarmList
from formwatch.runtime.apart import Apart
from formwatch.runtime.machine import MachineUpdate, Reel
from formwatch.runtime.records import Records, State
from formwatch.runtime.snapshot import AlarmView, MachineView, Snapshot
from formwatch.runtime.station import Station
from formwatch.storage.reels import ReelRun
from formwatch.storage.trials import TrialStore

_TICK_S = 0.1
_STALE_S = 2.0
_DISK_WELL_S = 5.0
_STOP_S = 1.0
_HALTS = {"sheet_break": "sheet break", "stopped": "stop"}


class Monitor:
    """A thread of its own brings everything up to date each tick, and publishes a snapshot."""

    def __init__(self, config: Config, records: Records, trials: TrialStore) -> None:
        self.config = config
        self.records = records
        self.trials = trials
        self.machine = records.restored.machine
        self.alarms = AlarmList(records.restored.alarms, config.priorities, self._hear_alarm)
        self.stations: dict[str, Station] = {}
        self.learner = Apart()
        self.scanner = Apart()
        self.exporter = Apart()
        self._disk_well = Lasting()
        self._lock = threading.RLock()
        self._stop = threading.Event()
        self._thread = threading.Thread(target=self._run, name="monitor", daemon=True)
        self._snapshot: Snapshot

    @property
    def snapshot(self) -> Snapshot:
        snapshot = self._snapshot
        return (
            snapshot if self.records.clock.now() - snapshot.made < _STALE_S else snapshot.stalled()
        )

    def station(self, name: str) -> Station:
        if name not in self.stations:
            raise NotFoundError(f"no camera {name!r}; there is {', '.join(self.stations)}")
        return self.stations[name]

    def start(self) -> None:
        for station in self.stations.values():
            station.pipeline.start()
        self.records.note(SERVICE, "service", "started")
        with self.changing() as now:
            for alarm in self.alarms.saved.alarms:
                if alarm.camera and alarm.camera not in self.stations:
                    self.alarms.judge(alarm.camera, alarm.kind, None, now)
        self._thread.start()

    def stop(self) -> None:
        deadline_s = time.monotonic() + _STOP_S
        self._stop.set()
        self._thread.join(_STOP_S)
        for station in self.stations.values():
            station.pipeline.ask_to_stop()
        for apart in self.learner, self.scanner, self.exporter:
            apart.close()
        self.records.note(SERVICE, "service", "stopped")
        self.commit()
        for station in self.stations.values():
            station.pipeline.join(deadline_s)

    @contextmanager
    def changing(self) -> Iterator[Instant]:
        """Hold the lock while making a change, which the snapshot then shows at once."""
        with self._lock:
            now = self.records.clock.now()
            yield now
            self._update(now)

    def refresh(self) -> None:
        with self._lock:
            self._update(self.records.clock.now())

    def commit(self) -> Future[None]:
        """Store everything so far. The future ends when it is on disk, or has failed."""
        with self._lock:
            memories = {name: station.memory for name, station in self.stations.items()}
            state = State(self.records.clock.now(), self.machine, self.alarms.saved, memories)
            return self.records.commit(state)

    def tell(self, update: MachineUpdate, who: str) -> None:
        """Take the machine's state from the DCS."""
        with self.changing() as now:
            old, new = self.machine, self.machine.updated(update, self.config.machine, now)
            self.machine = new
            if new.grade != old.grade:
                self.records.note(who, "machine", "grade change", new.grade)
                for station in self.stations.values():
                    station.jobs.abort_live_learning("the grade changed")
            if new.reel and new.reel != old.reel:
                self.records.note(who, "machine", "new reel", str(new.reel.number))
            if old.reel and new.reel != old.reel:
                for name in self.stations:
                    run = self.reel_run(old.reel, name, now, closed=True)
                    self.records.close_reel(run, old.reel.serial, self.config.record_name(name))
            was, halt = old.halt(self.config.machine), new.halt(self.config.machine)
            if was and was != halt:
                self.records.note(who, "machine", f"{_HALTS[was]} ended")
            if halt and was != halt:
                self.records.note(who, "machine", _HALTS[halt])

    def unlink(self, who: str) -> None:
        with self.changing():
            self.machine = self.machine.unlinked()
            self.records.note(who, "machine", "DCS no longer expected")

    def reel_run(self, reel: Reel, camera: str, now: Instant, *, closed: bool) -> ReelRun:
        simulated = self.stations[camera].pipeline.camera.simulated
        span = (reel.started.utc, now.utc, now - reel.started)
        return ReelRun(str(reel.number), camera, simulated, *span, closed)

    def close_second(self) -> None:
        """Bring everything up to date, and store a row for each camera."""
        with self.changing() as now:
            self._update(now)
            stations = self.stations.values()
            self.records.keep_seconds([each.close_second(self.machine, now) for each in stations])
        self.commit()

    def _run(self) -> None:
        # Rows are stamped half-way through a second, so that jitter never puts two in one.
        row_due_s = time.monotonic() + (0.5 - time.time()) % 1
        while not self._stop.wait(min(_TICK_S, row_due_s - time.monotonic())):
            if (late_s := time.monotonic() - row_due_s) >= 0:
                row_due_s += 1 + late_s // 1
                self.close_second()
            else:
                self.refresh()
                if self.records.has_news:
                    self.commit()

    def _update(self, now: Instant) -> None:
        config, writer = self.config.machine, self.records.history.writer
        if self.machine.halt(config):
            self.machine = replace(self.machine, disturbed=now)
        self.machine = machine = self.machine.aged(config, now)
        silence = f"the DCS has been silent for over {config.link_timeout_s:g} s"
        self.alarms.judge(None, "link", silence if machine.link_lost else None, now)
        failure = writer.failure
        if self._disk_well.exceeds(_DISK_WELL_S, failure is None, now) or failure:
            self.alarms.judge(None, "storage", failure, now)
        self.alarms.expire_shelves(now)
        for station in self.stations.values():
            station.update(machine, now)
        alarms = [self.describe(alarm, now) for alarm in self.alarms.saved.alarms]
        self._snapshot = Snapshot(
            now,
            {name: station.view(machine, now) for name, station in self.stations.items()},
            tuple(sorted(alarms, key=lambda a: (-get_args(Priority).index(a.priority), -a.id))),
            MachineView.of(machine, now),
            writer.dropped,
            alive=writer.thread.is_alive()
            and not any(station.pipeline.stalled for station in self.stations.values()),
        )

    def describe(self, alarm: Alarm, now: Instant) -> AlarmView:
        camera = self.config.cameras.get(alarm.camera or "", self.config)
        return AlarmView.of(alarm, camera.source != "camera", now)

    def _hear_alarm(self, alarm: Alarm, action: str, who: str, detail: str) -> None:
        self.records.note(who, alarm.kind, action, detail, alarm.camera, alarm.id)
        station = self.stations.get(alarm.camera or "")
        if action == "raised" and station and station.frame:
            self.records.keep_picture(alarm.id, station.frame)
