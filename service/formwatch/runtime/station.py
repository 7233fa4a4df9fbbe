"""One camera: from its pipeline's windows and the machine's state to its alarms and its reading."""

import math
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from formwatch.config import Config
from formwatch.core.clock import Instant
from formwatch.core.names import BANDS, Status
from formwatch.formation.assessment import Assessment
from formwatch.formation.feature_spec import FeatureSpec
from formwatch.runtime.alarms import SERVICE, AlarmList
from formwatch.runtime.conditions import FORMATION, Conditions
from formwatch.runtime.dirt_window import DirtWindow
from formwatch.runtime.jobs import Jobs
from formwatch.runtime.machine import Machine
from formwatch.runtime.pipeline import Orders, Pipeline, Window
from formwatch.runtime.records import ChartMemory, Records
from formwatch.runtime.references import Reference, References
from formwatch.runtime.snapshot import CameraView, Reading
from formwatch.runtime.status import Finding, Situation, find, without_verdict
from formwatch.storage.readings import COLUMNS, Second
from formwatch_drivers.frame import Frame

_FIRST_FRAME_S = 10.0
_HEARTBEAT_WRAP = 2**24  # Up to here a DCS's 32-bit float holds every whole number.
_SUPPRESSING = (Status.SHEET_BREAK, Status.STOPPED, Status.SETTLING)


class Station:
    """Used under the monitor's lock."""

    def __init__(
        self,
        name: str,
        config: Config,
        pipeline: Pipeline,
        references: References,
        jobs: Jobs,
        alarms: AlarmList,
        records: Records,
    ) -> None:
        self.name = name
        self.pipeline = pipeline
        self.references = references
        self.jobs = jobs
        self.memory = records.restored.memories.get(name)
        self._config = config
        self._camera = config.cameras[name]
        self._alarms = alarms
        self._records = records
        self._conditions = Conditions(name, config, alarms)
        self._dirt = DirtWindow(self._camera.dirt.window_s) if self._camera.dirt else None
        self._reference: Reference | None = None
        self._orders: Orders | None = None
        """None while the chart's verdicts are not to be believed."""
        self._window: Window | None = None
        self._window_due: Instant | None = None
        self._break_seen: Instant | None = None
        self._sample: tuple[FeatureSpec, NDArray[np.float64]] | None = None
        self._heartbeat = 0
        self._finding = find(Situation())

    @property
    def frame(self) -> Frame | None:
        return self._window.frame if self._window else None

    @property
    def spec(self) -> FeatureSpec | None:
        return self._window.spec if self._window else None

    def update(self, machine: Machine, now: Instant) -> None:
        self._window_due = self._window_due or now + _FIRST_FRAME_S + self._camera.timeout_s
        self._give_orders(machine, now)
        # Every window counts: a replay at full speed can raise and clear an alarm within a tick.
        for window in self.pipeline.take_windows():
            self._note_break(window, now)
            self._window = window
            self._window_due = now + self._camera.timeout_s
            self._give_orders(machine, now)
            self._assess(machine, now)
            self._gather(window, now)
        self._assess(machine, now)

    def close_second(self, machine: Machine, now: Instant) -> Second:
        if not self.pipeline.stalled:
            self._heartbeat = (self._heartbeat + 1) % _HEARTBEAT_WRAP
        dirt = self._dirt.close_second() if self._dirt else None
        self._conditions.judge_dirt(self._dirt.whole if self._dirt else None, now)
        reading = replace(
            self.view(machine, now).reading,
            dirt_per_m2=dirt.count_per_m2 if dirt else None,
            dirt_ppm=dirt.ppm if dirt else None,
        )
        sample, self._sample = self._sample, None
        return Second(
            self._config.record_name(self.name),
            now.unix_s,
            [getattr(reading, column) for column in COLUMNS],
            measured=reading.quality != "bad",
            reel_serial=machine.reel.serial if machine.reel else None,
            dirt=dirt,
            sample=sample,
        )

    def view(self, machine: Machine, now: Instant) -> CameraView:
        finding, reference = self._finding, self._reference
        seen = finding.believed
        standing = self._alarms.active(self.name, *FORMATION)
        dirt = self._dirt.recent if self._dirt else None
        bands = {band.from_mm: band.value for band in seen.bands}
        over_limit = standing is not None and finding.status.has_verdict
        status = Status.ALARM if over_limit else finding.status
        reading = Reading(
            camera=self.name,
            simulated=self.pipeline.camera.simulated,
            status=status,
            state=status.name.lower(),
            heartbeat=self._heartbeat,
            time=now.utc,
            quality=finding.quality,
            reason=finding.reason,
            grade=machine.grade,
            reel=machine.reel.number if machine.reel else None,
            alarm=True if standing else False if status.has_verdict else None,
            speed_m_min=machine.speed_m_min,
            model_version=reference.version.version if reference else None,
            t2=seen.t2,
            t2_limit=seen.t2_limit,
            q=seen.q,
            q_limit=seen.q_limit,
            diagnosis=standing.message if standing else seen.diagnosis,
            formation_class=seen.formation_class,
            formation_index=seen.formation_index,
            reference_index=reference.version.formation_index if reference else None,
            index_limit=self._config.index_limit(machine.grade),
            floc_size_mm=seen.floc_size_mm,
            anisotropy=seen.anisotropy,
            brightness=seen.brightness,
            dirt_per_m2=dirt.count_per_m2 if dirt else None,
            dirt_ppm=dirt.ppm if dirt else None,
            **{tag: bands.get(from_mm) for tag, from_mm in BANDS.items()},
        )
        return CameraView(
            reading,
            self.pipeline.counts,
            self._delivering,
            seen,
            self.frame if self._delivering else None,
            dirt,
            self._dirt.total if self._dirt else None,
            reference.version if reference else None,
        )

    @property
    def _delivering(self) -> bool:
        down = self._finding.status in (Status.CAMERA_DOWN, Status.STALLED)
        return self._window is not None and not down

    def _settling_s(self, machine: Machine, now: Instant) -> float:
        ago_s = min(
            (now - at for at in (machine.disturbed, self._break_seen) if at), default=math.inf
        )
        return max(0.0, self._config.machine.settling_s - ago_s)

    def _note_break(self, window: Window, now: Instant) -> None:
        was = self._window is not None and self._window.assessment.invalid == "no_sheet"
        is_now = window.assessment.invalid == "no_sheet"
        if is_now:
            self._break_seen = now
        if is_now != was:
            action = "sheet break" if is_now else "sheet break ended"
            self._records.note(SERVICE, "machine", action, "seen in the frames", self.name)

    def _give_orders(self, machine: Machine, now: Instant) -> None:
        """Start the chart afresh with a new model, and when a suppression has ended."""
        reference = self.references.in_force.get(self._config.model_grade(machine.grade))
        suppressed = machine.halt(self._config.machine) or self._settling_s(machine, now)
        if reference is not self._reference or (self._orders is None and not suppressed):
            self._reference = reference
            self._orders = self.pipeline.orders = self._fresh_orders()
            self._conditions.start_afresh(now)
        if suppressed:
            self._orders = None

    def _fresh_orders(self) -> Orders:
        if self._reference is None:
            return Orders()
        if self.memory and self.memory.model_id == self._reference.version.id:
            return Orders(self._reference.model, self.memory.values)
        return Orders(self._reference.model)

    def _assess(self, machine: Machine, now: Instant) -> None:
        window = self._window
        seen = window.assessment if window else None
        is_current = window is not None and window.orders is self._orders
        if seen and not is_current:
            seen = replace(without_verdict(seen), mismatch=None)
        silent = self._window_due is not None and now - self._window_due > 0
        halt = machine.halt(self._config.machine)
        situation = Situation(
            seen,
            machine.grade,
            self.pipeline.stalled,
            self.pipeline.fault or ("the camera is sending no frames" if silent else None),
            halt,
            self._settling_s(machine, now),
            self._reference is not None,
            self.jobs.is_learning,
        )
        self._finding = finding = find(situation)
        self._judge(situation, finding, now)
        if situation.camera_down:
            # When frames come again, they must not revive an old result.
            self._window, self._window_due = None, self._window_due if silent else None

    def _judge(self, situation: Situation, finding: Finding, now: Instant) -> None:
        suppressed = finding.status in _SUPPRESSING or situation.halt or situation.settling_s
        believed = Assessment() if suppressed else finding.believed
        conditions = self._conditions
        conditions.judge_formation(believed, now)
        conditions.judge_index(believed, self._config.index_limit(situation.grade), now)
        conditions.judge_watching(finding, self._delivering, situation.halt is not None, now)
        if self._delivering and situation.assessment and not situation.halt:
            conditions.judge_sensor(situation.assessment, now)
        conditions.suppress("sheet break, stop or grade change" if suppressed else None)
        if self._dirt and finding.quality == "bad":
            self._dirt.forget()
        self.jobs.check(finding, bool(suppressed))

    def _gather(self, window: Window, now: Instant) -> None:
        self.jobs.add(window, now)
        if self._reference and self._finding.status.has_verdict:
            values = window.assessment.memory
            self.memory = ChartMemory(self._reference.version.id, values) if values else None
        if self._dirt and window.dirt and self._finding.quality != "bad":
            self._dirt.add(window.dirt)
        if window.samples and window.orders is self._orders and not window.assessment.sensor:
            self._sample = window.spec, window.samples[-1]
