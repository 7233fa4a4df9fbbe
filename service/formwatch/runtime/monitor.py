"""The running service: every camera, the alarm list and the machine's state, under one lock."""

import logging
import threading
import time
from collections.abc import Iterator
from concurrent.futures import Future
from contextlib import contextmanager
from dataclasses import asdict, fields, replace
from typing import get_args

from formwatch.alarms.alarm_list import Alarm, AlarmList
from formwatch.alarms.evaluator import RuleEvaluator
from formwatch.config import Config
from formwatch.core.alarm_rules import Condition, Priority, present_if
from formwatch.core.clock import Instant
from formwatch.core.names import SERVICE
from formwatch.core.service_declarations import LINK_RULE, SPEED_RULE, STORAGE_RULE
from formwatch.runtime.channel import CameraChannel
from formwatch.runtime.machine import Machine, Reel
from formwatch.runtime.process_values import ProcessValues
from formwatch.runtime.records import Records, SavedState
from formwatch.runtime.snapshot import AlarmView, Snapshot
from formwatch.runtime.worker_process import WorkerProcess
from formwatch.storage.folder import DataFolder
from formwatch.storage.reels import ReelRun

_TICK_S = 0.1
_STALE_S = 2.0
_RESUMING_S = 5.0
_STOP_S = 1.0
_HALTS = {"sheet_break": "sheet break", "stopped": "stop"}
_START_STEP_S, _START_SPAN_S = 0.25, 4.0


class Monitor:
    """Its thread brings everything up to date at each tick, and publishes a snapshot."""

    def __init__(self, config: Config, records: Records, folder: DataFolder) -> None:
        self.config = config
        self.records = records
        self.folder = folder
        self.machine = records.restored.machine
        self.process = ProcessValues(config)
        self.alarms = AlarmList(records.restored.alarms, self._record_alarm)
        self.channels: dict[str, CameraChannel] = {}
        self.learner = WorkerProcess()
        self.scanner = WorkerProcess()
        self.reporter = WorkerProcess(max_workers=2)
        speed_rule = replace(SPEED_RULE, on_delay_s=config.machine.link_timeout_s)
        rules = LINK_RULE, speed_rule, STORAGE_RULE
        self._rules = RuleEvaluator(None, rules, self.alarms, config.priorities)
        self._updated: Instant | None = None
        self._resumed: Instant | None = None
        self._listening_s = 0.0
        self._lock = threading.RLock()
        self._stop = threading.Event()
        self._thread = threading.Thread(target=self._run, name="monitor", daemon=True)
        self._snapshot: Snapshot

    @property
    def snapshot(self) -> Snapshot:
        snapshot = self._snapshot
        is_fresh = self.records.clock.now() - snapshot.made < _STALE_S
        return snapshot if is_fresh else snapshot.stalled()

    def channel(self, name: str) -> CameraChannel:
        self._snapshot.camera(name)
        return self.channels[name]

    def start(self) -> None:
        # A camera's first frames cost far more than later ones, so cameras start in turn.
        step_s = min(_START_STEP_S, _START_SPAN_S / len(self.channels))
        for number, channel in enumerate(self.channels.values()):
            channel.pipeline.start(number * step_s)
        self.records.journal(SERVICE, "service", "started")
        with self.changing():
            evaluators = self._rules, *(channel.rules for channel in self.channels.values())
            judged = {alarm.key for rules in evaluators for alarm in rules.active()}
            for alarm in self.alarms:
                if alarm.key not in judged:
                    self.alarms.deactivate(alarm.key, "it is no longer in the configuration")
        self._thread.start()

    def stop(self) -> None:
        deadline_s = time.monotonic() + _STOP_S
        self._stop.set()
        self._thread.join(_STOP_S)
        for channel in self.channels.values():
            channel.pipeline.ask_to_stop()
        self.records.journal(SERVICE, "service", "stopped")
        self.commit()
        self.records.history.writer.close()
        for worker in self.learner, self.scanner, self.reporter:
            worker.close()
        for channel in self.channels.values():
            channel.pipeline.join(deadline_s)

    @contextmanager
    def changing(self) -> Iterator[Instant]:
        """Hold the lock while making a change, which the snapshot then shows at once."""
        with self._lock:
            now = self.records.clock.now()
            yield now
            self._update(now)

    def refresh(self) -> None:
        with self.changing():
            pass

    def commit(self) -> Future[None]:
        """Store everything so far. The future ends when it is on disk, or has failed."""
        with self._lock:
            learning = {
                name: asdict(channel.jobs.learning.job)
                for name, channel in self.channels.items()
                if channel.jobs.learning and channel.jobs.is_learning
            }
            now = self.records.clock.now()
            return self.records.commit(SavedState(now, self.machine, self.alarms.saved, learning))

    def set_machine(self, new: Machine, who: str, now: Instant) -> None:
        """Replace the machine's state, and record what changed. Call it while `changing`."""
        old, self.machine = self.machine, new
        if new.grade != old.grade:
            self.records.journal(who, "machine", "grade change", new.grade)
            for channel in self.channels.values():
                channel.jobs.abort_live_learning("the grade changed")
        if new.reel and new.reel != old.reel:
            self.records.journal(who, "machine", "new reel", str(new.reel.number))
        if old.reel and new.reel != old.reel:
            for name in self.channels:
                run = self.reel_run(old.reel, name, now, closed=True)
                self.records.close_reel(run, old.reel.serial, self.config.record_name(name))
        was, halt = old.halt(self.config.machine), new.halt(self.config.machine)
        if was and was != halt:
            detail = "the DCS's signal is too old, or is not true" if who == SERVICE else ""
            self.records.journal(who, "machine", f"{_HALTS[was]} ended", detail)
        if halt and was != halt:
            self.records.journal(who, "machine", _HALTS[halt])

    def reel_run(self, reel: Reel, camera: str, now: Instant, *, closed: bool) -> ReelRun:
        duration_s = now - reel.started
        clock_stepped = abs(now.unix_s - reel.started.unix_s - duration_s) > 1
        start = now + -duration_s if clock_stepped else reel.started
        simulated = self.channels[camera].pipeline.camera.simulated
        return ReelRun(str(reel.number), camera, simulated, start.utc, now.utc, duration_s, closed)

    def close_second(self) -> None:
        """Bring everything up to date, and store a row for each camera."""
        with self._lock:
            with self.changing() as now:
                for channel in self.channels.values():
                    channel.beat()
            snapshot, reel = self._snapshot, self.machine.reel
            seconds = [
                channel.recorder.close_second(snapshot.cameras[name], reel, now)
                for name, channel in self.channels.items()
            ]
            process = {name: each.value for name, each in snapshot.machine.process.items()}
            self.records.store_seconds(seconds, process)
        self.commit()

    def describe(self, alarm: Alarm, now: Instant) -> AlarmView:
        source = self.config.cameras.get(alarm.camera or "", self.config).source
        until = (now + (alarm.shelved_until - now)).utc if alarm.shelved_until else None
        shown = {key.name: getattr(alarm, key.name, None) for key in fields(AlarmView)}
        shown.update(simulated=source != "camera", since=alarm.since.utc, shelved_until=until)
        return AlarmView(**shown)  # type: ignore[arg-type]

    def _run(self) -> None:
        # Rows are stamped half-way through a second, so that jitter never puts two in one.
        row_due_s = time.monotonic() + (0.5 - time.time()) % 1
        while not self._stop.wait(min(_TICK_S, row_due_s - time.monotonic())):
            if (late_s := time.monotonic() - row_due_s) >= 0:
                row_due_s += 1 + late_s // 1
                self.close_second()
            else:
                self.refresh()
                if self.records.has_uncommitted_entries:
                    self.commit()

    def _update(self, now: Instant) -> None:
        elapsed_s, self._updated = now - (self._updated or now), now
        if elapsed_s > _STALE_S:
            paused = f"the service did not run for {elapsed_s:.0f} s, and judged no paper"
            self.records.journal(SERVICE, "service", "paused", paused, level=logging.WARNING)
            elapsed_s, self._listening_s, self._resumed = 0.0, 0.0, now
            for channel in self.channels.values():
                channel.forget_results()
        resuming = self._resumed is not None and now - self._resumed < _RESUMING_S
        self._listening_s += elapsed_s
        self._judge_service(elapsed_s, now)
        self.alarms.expire_shelves(now)
        for channel in self.channels.values():
            channel.update(self.machine, elapsed_s, resuming, now)
        alarms = [self.describe(alarm, now) for alarm in self.alarms]
        writer = self.records.history.writer
        self._snapshot = Snapshot(
            now,
            {name: channel.view(self.machine, now) for name, channel in self.channels.items()},
            tuple(sorted(alarms, key=lambda a: (-get_args(Priority).index(a.priority), -a.id))),
            self.machine.view(self.process.view(now), now),
            writer.dropped,
            alive=writer.thread.is_alive()
            and not any(channel.pipeline.stalled for channel in self.channels.values()),
        )

    def _judge_service(self, elapsed_s: float, now: Instant) -> None:
        config = self.config.machine
        machine = self.machine.aged(config, self._listening_s, now)
        silent = f"the DCS has been silent for over {config.link_timeout_s:g} s"
        self._rules.evaluate(
            "link", present_if(silent if machine.link_lost else None), elapsed_s, now
        )
        stopped = machine.says_stopped(config) and not machine.sheet_break
        contradicted = stopped and any(channel.sees_paper for channel in self.channels.values())
        wrong = f"the DCS says {machine.speed_m_min} m/min, but the cameras see running paper"
        self._rules.evaluate("speed", present_if(wrong if contradicted else None), elapsed_s, now)
        is_wrong = stopped and self.alarms.is_active((None, "speed", ""))
        self.set_machine(replace(machine, speed_is_wrong=is_wrong), SERVICE, now)
        self._rules.evaluate("storage", self._storage_conditions(), elapsed_s, now)

    def _storage_conditions(self) -> list[Condition]:
        history = self.records.history
        failure = history.writer.failure
        found = present_if(failure and f"{failure}; free or repair the disk")
        found += present_if(history.loss, "deleted")
        for cause, problem in history.folder.problems.items():
            found += present_if(problem, cause)
        for name, channel in self.channels.items():
            for grade, problem in channel.references.problems.items():
                found += present_if(problem, f"model of {name}, {grade}")
        return found

    def _record_alarm(self, alarm: Alarm, action: str, who: str, detail: str) -> None:
        level = logging.WARNING if action == "raised" else logging.INFO
        self.records.journal(who, alarm.kind, action, detail, alarm.camera, alarm.id, level)
        channel = self.channels.get(alarm.camera or "")
        if action == "raised" and channel and channel.frame:
            self.records.store_picture(alarm.id, channel.frame)
