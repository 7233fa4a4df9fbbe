"""All that an output may use: the snapshot, the configuration, and these commands and queries."""

from formwatch.runtime.commands.alarms import AlarmCommands
from formwatch.runtime.commands.analysis import AnalysisQueries
from formwatch.runtime.commands.history import HistoryQueries
from formwatch.runtime.commands.machine import MachineCommands
from formwatch.runtime.commands.references import ReferenceCommands
from formwatch.runtime.commands.trial_runs import LabValueCommands, TrialRunCommands
from formwatch.runtime.commands.trials import TrialCommands
from formwatch.runtime.monitor import Monitor
from formwatch.runtime.snapshot import Snapshot


class Service:
    """The running service, as the outputs see it. Commands are coroutines of its event loop."""

    def __init__(self, monitor: Monitor) -> None:
        self.config = monitor.config
        self.alarms = AlarmCommands(monitor)
        self.machine = MachineCommands(monitor)
        self.references = ReferenceCommands(monitor)
        self.trials = TrialCommands(monitor)
        self.runs = TrialRunCommands(monitor)
        self.lab_values = LabValueCommands(monitor)
        self.history = HistoryQueries(monitor)
        self.analysis = AnalysisQueries(monitor)
        self.scanner = monitor.scanner
        """The process that works on posted scans."""
        self._monitor = monitor

    @property
    def snapshot(self) -> Snapshot:
        return self._monitor.snapshot
