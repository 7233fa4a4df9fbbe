"""The running sums of a reel. A report from them costs the same for any length of reel."""

import math
from dataclasses import dataclass, field
from sqlite3 import Connection
from typing import Any

from pydantic import TypeAdapter

from formwatch.catalog import TOTALS_TYPES
from formwatch.core.names import Status
from formwatch.storage.readings import Second
from formwatch.storage.series import STORED

PROPERTIES = [name for name, signal in STORED.items() if signal.paper_property]
TOTALS: dict[str, TypeAdapter[Any]] = {
    name: TypeAdapter(kind) for name, kind in TOTALS_TYPES.items()
}
_NO_PAPER = (Status.SHEET_BREAK, Status.STOPPED)


@dataclass(slots=True)
class RunningStatistics:
    """The count, mean and variance of a series by Welford's algorithm (1962), and its extremes."""

    n: int = 0
    mean: float = 0.0
    squares: float = 0.0
    low: float | None = None
    high: float | None = None

    def add(self, value: float) -> None:
        self.n += 1
        deviation = value - self.mean
        self.mean += deviation / self.n
        self.squares += deviation * (value - self.mean)
        self.low = value if self.low is None else min(self.low, value)
        self.high = value if self.high is None else max(self.high, value)

    @property
    def two_sigma(self) -> float | None:
        return 2 * math.sqrt(self.squares / (self.n - 1)) if self.n > 1 else None


@dataclass(slots=True)
class ReelSums:
    """One camera's one-second readings of one reel, added up."""

    seconds: int = 0
    measured_s: int = 0
    judged_s: int = 0
    no_paper_s: int = 0
    out_of_limits_s: int | None = None
    """None until the paper has been compared with a reference or a limit."""
    grades: list[str] = field(default_factory=list)
    speed: RunningStatistics = field(default_factory=RunningStatistics)
    """While paper was being made."""
    out_of_limits_speed: RunningStatistics = field(default_factory=RunningStatistics)
    properties: dict[str, RunningStatistics] = field(default_factory=dict)
    totals: dict[str, Any] = field(default_factory=dict)
    """Each analyzer's totals, as JSON."""
    webs: dict[str, list[RunningStatistics]] = field(default_factory=dict)
    """Used only by `web_variation`."""

    def add(self, second: Second) -> None:
        values: Any = second.values
        status, speed, out = values["status"], values["speed_m_min"], values["out_of_limits"]
        self.seconds += 1
        self.measured_s += second.measured
        self.judged_s += Status(status).has_verdict
        if values["grade"] not in self.grades:
            self.grades.append(values["grade"])
        if status in _NO_PAPER:
            self.no_paper_s += 1
        elif speed is not None:
            self.speed.add(speed)
        if out is not None:
            self.out_of_limits_s = (self.out_of_limits_s or 0) + out
        if out and speed is not None:
            self.out_of_limits_speed.add(speed)
        for name in PROPERTIES:
            if values.get(name) is not None:
                self.properties.setdefault(name, RunningStatistics()).add(values[name])
        for name, totals in second.totals.items():
            if name in self.totals:
                totals = TOTALS[name].validate_python(self.totals[name]) + totals
            self.totals[name] = TOTALS[name].dump_python(totals, mode="json")

    def length_m(self, duration_s: float) -> float | None:
        """Return the paper wound in the reel's first `duration_s`, without breaks and stops."""
        return self.speed.mean * max(duration_s - self.no_paper_s, 0) / 60 if self.speed.n else None


_SUMS = TypeAdapter(ReelSums)


def load_sums(db: Connection, serial: int, camera: str) -> ReelSums:
    query = "SELECT json FROM reel_sums WHERE serial = ? AND camera = ?"
    row = db.execute(query, [serial, camera]).fetchone()
    return _SUMS.validate_json(row[0]) if row else ReelSums()


def add_to_reels(db: Connection, seconds: list[Second]) -> None:
    keys = {(s.reel_serial, s.camera) for s in seconds if s.reel_serial is not None}
    for key in keys:
        sums = load_sums(db, *key)
        for second in seconds:
            if (second.reel_serial, second.camera) == key:
                sums.add(second)
        save_sums(db, *key, sums)


def save_sums(db: Connection, serial: int, camera: str, sums: ReelSums) -> None:
    db.execute(
        """INSERT INTO reel_sums VALUES (NULL, ?, ?, ?)
        ON CONFLICT (serial, camera) DO UPDATE SET json = excluded.json""",
        [serial, camera, _SUMS.dump_json(sums).decode()],
    )
