"""One camera: from its analyzers' results and the machine's state to its alarms and its reading."""

import math
from dataclasses import replace
from operator import attrgetter
from typing import Any

from formwatch.alarms.alarm_list import Alarm, AlarmList
from formwatch.alarms.evaluator import RuleEvaluator
from formwatch.analyzers.base import Context
from formwatch.catalog import DETAILS, SIGNALS
from formwatch.config import Config
from formwatch.core.alarm_rules import PRESENT, Condition, NotJudged, present_if
from formwatch.core.clock import Instant
from formwatch.core.names import SERVICE, Status
from formwatch.core.service_declarations import ANALYZER_RULE, CAMERA_RULE, UNMONITORED_RULE
from formwatch.runtime.jobs import Jobs
from formwatch.runtime.machine import Machine
from formwatch.runtime.pipeline import Pipeline, PipelineOutput
from formwatch.runtime.recorder import ResultRecorder
from formwatch.runtime.records import Records
from formwatch.runtime.references import Reference, References
from formwatch.runtime.snapshot import CameraView
from formwatch.runtime.status import StatusInputs, derive_status
from formwatch_drivers.errors import WaitingForTriggerError
from formwatch_drivers.frame import Frame

_FIRST_FRAME_S = 10.0
_FIRST_TRIGGER_S = 5.0
_HEARTBEAT_WRAP = 2**24  # Up to here a DCS's 32-bit float holds every whole number.
_NO_PAPER = (Status.SHEET_BREAK, Status.STOPPED)
_DOWN = (Status.CAMERA_DOWN, Status.STALLED)
_judged_by = attrgetter("grade", "reference", "suppressed")


class CameraChannel:
    """Everything that the monitor keeps for one camera. Use it under the monitor's lock."""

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
        simulated = pipeline.camera.simulated
        self.recorder = ResultRecorder(name, config.record_name(name), simulated, records)
        unmonitored = replace(UNMONITORED_RULE, on_delay_s=config.machine.unmonitored_after_s)
        rules = [rule for analyzer in pipeline.chain.analyzers for rule in analyzer.rules]
        self.rules = RuleEvaluator(
            name, [*rules, CAMERA_RULE, unmonitored, ANALYZER_RULE], alarms, config.priorities
        )
        self.status = derive_status(StatusInputs())
        self._config = config
        self._timeout_s = config.cameras[name].timeout_s
        self._records = records
        self._reference: Reference | None = None
        self._latest: PipelineOutput | None = None
        self._output_due: Instant | None = None
        self._no_paper_seen: Instant | None = None
        self._sees_break = self._suppressed = self._is_current = False
        self._heartbeat = 0

    @property
    def frame(self) -> Frame | None:
        return self._latest.frame if self._latest else None

    @property
    def sees_paper(self) -> bool:
        """Whether the frames show running paper, whatever the DCS says."""
        results = self._latest.window.results.values() if self._latest else None
        return results is not None and not any(
            r.status and r.status.quality == "bad" for r in results
        )

    def update(self, machine: Machine, elapsed_s: float, resuming: bool, now: Instant) -> None:
        """`resuming` means that the service itself was paused, so the camera is not to blame."""
        if resuming or self._output_due is None:
            self._output_due = now + _FIRST_FRAME_S + self._timeout_s
        # Every window counts: a replay at full speed can raise and clear an alarm within a tick.
        for output in self.pipeline.take_outputs():
            self._latest, self._output_due = output, now + self._timeout_s
            self._note_break(output, now)
            self._derive_status(machine, resuming, now)
            self._use(output, machine, now)
        self._derive_status(machine, resuming, now)
        self._judge_watching(machine, elapsed_s, now)
        self.jobs.check(self.status, self._suppressed, self._standing("blocks_learning"))

    def forget_results(self) -> None:
        self._latest = None

    def beat(self) -> None:
        if not self.pipeline.stalled:
            self._heartbeat = (self._heartbeat + 1) % _HEARTBEAT_WRAP

    def view(self, machine: Machine, now: Instant) -> CameraView:
        state, version = self.status, self._reference.version if self._reference else None
        reading: dict[str, Any] = {"camera": self.name, "time": now.utc} | dict.fromkeys(SIGNALS)
        details: dict[str, object] = {}
        limits_checked = False
        for result in self._latest.window.results.values() if self._latest else ():
            for name, value in result.values.items():
                if state.satisfies(SIGNALS[name].requires) and value == value:  # NaN is not known.
                    reading[name] = value
            for name, detail in result.details.items():
                if name in DETAILS and state.satisfies(DETAILS[name].requires):
                    details[name] = detail
            limits_checked |= any(
                self.rules.rules[kind].out_of_limits and not isinstance(found, NotJudged)
                for kind, found in result.alarms.items()
            )
        alarm, has_verdict = self._standing("out_of_limits"), state.status.has_verdict
        if alarm and (state.status == Status.BETTER or not reading["diagnosis"]):
            reading["diagnosis"] = alarm.message
        status = Status.ALARM if alarm and has_verdict else state.status
        limits_checked &= state.satisfies("paper") and not self._suppressed
        reading.update(
            simulated=self.pipeline.camera.simulated,
            status=status,
            state=status.name.lower(),
            heartbeat=self._heartbeat,
            quality=state.quality,
            reason=state.reason,
            grade=machine.grade,
            reel=machine.reel.number if machine.reel else None,
            alarm=True if alarm else False if has_verdict else None,
            out_of_limits=bool(alarm) if has_verdict or limits_checked else None,
            speed_m_min=machine.trusted_speed_m_min,
            model_version=version.version if version else None,
            reference_index=version.formation_index if version else None,
            index_limit=self._config.index_limit(machine.grade),
        )
        frame = self.frame if state.has_frames else None
        counts, totals = self.pipeline.counts, self.recorder.totals
        return CameraView(reading, counts, state.has_frames, details, totals, frame, version)

    def _standing(self, flag: str) -> Alarm | None:
        """Return the first active alarm whose rule has this flag."""
        active = self.rules.active()
        return next((a for a in active if getattr(self.rules.rules[a.kind], flag)), None)

    def _note_break(self, output: PipelineOutput, now: Instant) -> None:
        results = output.window.results.values()
        sees_break = any(r.status and r.status.status == Status.SHEET_BREAK for r in results)
        if sees_break:
            self._no_paper_seen = now
        if sees_break != self._sees_break:
            action = "sheet break" if sees_break else "sheet break ended"
            self._records.journal(SERVICE, "machine", action, "seen in the frames", self.name)
        self._sees_break = sees_break

    def _derive_status(self, machine: Machine, resuming: bool, now: Instant) -> None:
        """Bring the analyzers' context, the status and the suppression of alarms up to date."""
        config = self._config.machine
        fault, halt = None if resuming else self.pipeline.fault, machine.halt(config)
        just_started = machine.disturbed is not None and now - machine.disturbed < _FIRST_TRIGGER_S
        says_running = machine.speed_m_min is not None and not (halt or just_started)
        no_trigger = isinstance(fault, WaitingForTriggerError) and not says_running
        if no_trigger:
            self._no_paper_seen = now
        silent = self._output_due is not None and now - self._output_due > 0
        if fault or silent:
            # When frames come again, they must not revive an old result.
            self._latest, self._output_due = None, self._output_due if not fault else None
        upsets = (machine.disturbed, self._no_paper_seen)
        since_upset_s = min((now - at for at in upsets if at), default=math.inf)
        settling_s = max(0.0, config.settling_s - since_upset_s)
        self._suppressed = bool(halt or settling_s or no_trigger)
        context = self.pipeline.chain.next_context = self._context(machine)
        latest, reports = self._latest, None
        if latest:
            reports = [result.status for result in latest.window.results.values() if result.status]
            self._is_current = _judged_by(latest.context) == _judged_by(context)
        down = str(fault) if fault else "the camera is sending no frames" if silent else None
        self.status = derive_status(
            StatusInputs(
                reports,
                self._is_current,
                self.pipeline.stalled and not resuming,
                None if no_trigger else down,
                down if no_trigger else None,
                halt,
                settling_s,
                machine.grade if self.jobs.is_learning else None,
            )
        )
        self._suppressed |= self.status.status in _NO_PAPER
        self.rules.suppress("sheet break, stop or grade change" if self._suppressed else None)

    def _context(self, machine: Machine) -> Context:
        config = self._config
        reference = self._reference = self.references.in_force.get(
            config.model_grade(machine.grade)
        )
        return Context(
            machine.grade,
            reference.model if reference else None,
            reference.version.id if reference else None,
            config.index_limit(machine.grade),
            machine.trusted_speed_m_min,
            self._suppressed,
            self.jobs.is_collecting,
        )

    def _use(self, output: PipelineOutput, machine: Machine, now: Instant) -> None:
        """Pass one window's results to the alarm rules, the history and the running jobs."""
        window = output.window
        running = not machine.halt(self._config.machine)
        for name, result in window.results.items():
            self.recorder.add_notes(name, result)
            if running and self._is_current:
                for kind, found in result.alarms.items():
                    self.rules.evaluate(kind, found, window.duration_s, now)
        failed = [
            Condition(PRESENT, f"the analysis of {name} has failed: {error}", name)
            for name, error in window.failures.items()
        ]
        self.rules.evaluate(ANALYZER_RULE.kind, failed, window.duration_s, now)
        if running and self.status.satisfies("paper"):
            self.recorder.add_paper(output, machine.reel, now)
        samples = next((r.samples for r in window.results.values() if r.samples), None)
        doubted = any(r.status and r.status.status is None for r in window.results.values())
        if samples and self.sees_paper and not (self._suppressed or doubted):
            self.recorder.add_samples(samples)
        self.jobs.add(output, samples, now)

    def _judge_watching(self, machine: Machine, elapsed_s: float, now: Instant) -> None:
        state = self.status
        down = state.status in _DOWN
        if state.status != Status.STARTING or state.has_frames:
            self.rules.evaluate(
                "camera", present_if(state.reason if down else None), elapsed_s, now
            )
        if not (down or machine.halt(self._config.machine)):
            blind = (
                None
                if state.status.has_verdict
                else f"formation is not being judged: {state.reason}"
            )
            self.rules.evaluate("unmonitored", present_if(blind), elapsed_s, now)
