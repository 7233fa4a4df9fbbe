"""A whole analyzer in one file. `test_declarations.py` puts it among the built-in ones."""

from dataclasses import dataclass

from formwatch.analyzers.base import Analyzer, Result
from formwatch.core.alarm_rules import AlarmRule, Condition
from formwatch.core.signals import Metric, Signal


@dataclass(frozen=True)
class ToySettings:
    max_width_mm: float = 1000


class ToyAnalyzer(Analyzer):
    name = "toy"
    settings_type = ToySettings
    signals = (
        Signal(
            "view_width_mm",
            "Width in view",
            "mm",
            "How much of the web the camera sees.",
            metric=Metric("view_width_meters", 0.001),
            modbus_register=190,
            paper_property=True,
        ),
    )
    rules = (AlarmRule("too_wide", "Too wide", "The view is wide.", "Zoom in.", on_delay_s=0.5),)

    def __init__(self, setup, settings=None):
        super().__init__(setup)
        self._limit_mm = (settings or ToySettings()).max_width_mm

    def process(self, frame):
        self._width_mm = frame.frame.pixels.shape[1] * self.setup.geometry.pixel_size_mm

    def flush(self, window):
        condition = Condition(self._width_mm / self._limit_mm, f"{self._width_mm:g} mm in view")
        return Result({"view_width_mm": self._width_mm}, alarms={"too_wide": [condition]})
