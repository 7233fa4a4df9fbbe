"""The real monitor, on a clock and with analyzer results that a test supplies."""

from dataclasses import dataclass, replace
from types import SimpleNamespace

import numpy as np

from formwatch.analyzers.base import Context, Result, StatusReport, Window
from formwatch.analyzers.registry import ANALYZERS
from formwatch.config import Config
from formwatch.config.cameras import SimulatedConfig
from formwatch.config.service import GradeConfig
from formwatch.core.alarm_rules import PRESENT, Condition, NotJudged
from formwatch.core.clock import Instant
from formwatch.core.names import Status
from formwatch.runtime.channel import CameraChannel
from formwatch.runtime.jobs import Jobs
from formwatch.runtime.learning import Learning, TrainingJob
from formwatch.runtime.machine import MachineUpdate
from formwatch.runtime.monitor import Monitor
from formwatch.runtime.pipeline import PipelineOutput
from formwatch.runtime.records import Records
from formwatch.runtime.references import Reference
from formwatch.storage.history import History
from formwatch_drivers.frame import Frame

CONFIG = Config(
    cameras={"wire": SimulatedConfig()},
    grades={
        "twin": GradeConfig(same_model_as="default"),
        "tight": GradeConfig(max_formation_index=3),
    },
)


@dataclass(frozen=True)
class Scene:
    """What the camera sees."""

    index: float = 4
    faults: tuple[str, ...] = ()
    has_paper: bool = True

    def results(self, context):
        if not self.has_paper:
            report = StatusReport(Status.SHEET_BREAK, "bad", "sheet break: no paper")
            return {"image_quality": Result({"brightness": 0.9}, status=report)}
        faults = [Condition(PRESENT, f"bad {fault}", fault) for fault in self.faults]
        doubt = StatusReport(None, "uncertain", "bad sensor") if faults else None
        values, limit = {"formation_index": self.index}, context.index_limit
        alarms = {"formation": NotJudged("no model"), "index_limit": NotJudged("no limit")}
        status = StatusReport(Status.NO_MODEL, "uncertain", "no model")
        if limit:
            alarms["index_limit"] = [Condition(self.index / limit, "index is high")]
        if context.reference:
            values["t2"], status = 1.0, StatusReport(Status.NORMAL, "good")
            alarms["formation"] = [Condition(max(self.index - 4, 0), f"flocs at {self.index}")]
        return {
            "image_quality": Result({"brightness": 0.5}, alarms={"sensor": faults}, status=doubt),
            "formation": Result(values, alarms=alarms, status=status),
        }


GOOD, POOR, NO_SHEET = Scene(), Scene(6), Scene(has_paper=False)


class Mill:
    def __init__(self, path):
        self.history = History(path, 1e9)
        records = Records(self.history)
        self.now = records.restored.saved or Instant(0, 1.8e9)
        records.clock = SimpleNamespace(now=lambda: self.now)
        self.outputs = []
        rules = [r for analyzer in ANALYZERS for r in analyzer.rules]
        rules = [r if r.kind == "index_limit" else _without_delays(r) for r in rules]
        self.pipeline = SimpleNamespace(
            camera=SimpleNamespace(simulated=True),
            chain=SimpleNamespace(analyzers=[SimpleNamespace(rules=rules)], next_context=Context()),
            fault=None,
            stalled=False,
            counts=None,
            take_outputs=lambda: [self.outputs.pop(0) for _ in list(self.outputs)],
        )
        version = SimpleNamespace(id=1, version=1, formation_index=4)
        in_force = {"default": Reference(version, "the model")}
        references = SimpleNamespace(in_force=in_force, problems={})
        self.monitor = monitor = Monitor(CONFIG, records, None)
        self.jobs = Jobs()
        parts = self.pipeline, references, self.jobs, monitor.alarms, records
        monitor.channels["wire"] = CameraChannel("wire", CONFIG, *parts)
        monitor.refresh()

    def run(self, seconds, scene=GOOD, **dcs):
        """Let one window a second go by, or none if `scene` is None. Return the reading."""
        for _ in range(seconds):
            if dcs:
                self.write(**dcs)
            self.now += 1
            if scene:
                self.outputs.append(self.output(scene))
            self.monitor.close_second()
        return SimpleNamespace(**self.monitor.snapshot.cameras["wire"].reading)

    def output(self, scene):
        context = self.pipeline.chain.next_context
        frame = Frame(np.full((8, 8), int(40 * scene.index), np.uint8), 255, self.now.steady_s)
        return PipelineOutput(Window(1, 1, results=scene.results(context)), context, frame, None)

    def write(self, **update):
        with self.monitor.changing() as now:
            machine = self.monitor.machine.updated(MachineUpdate(**update), CONFIG.machine, now)
            self.monitor.set_machine(machine, "dcs", now)

    def learn(self, **options):
        job = TrainingJob("wire", "default", "admin", 600, **options)
        self.jobs.require_can_learn(job)
        self.jobs.learning = Learning(job, None, None, self.monitor.records, None)

    def query(self, query, *arguments):
        self.monitor.commit().result()
        return self.history.run(query, *arguments)

    @property
    def active(self):
        return {alarm.kind: alarm.state for alarm in self.monitor.snapshot.alarms if alarm.active}


def _without_delays(rule):
    return replace(rule, on_delay_s=0, off_delay_s=0)
