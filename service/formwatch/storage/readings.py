"""One row a second for each camera."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from functools import cache
from sqlite3 import Connection

from pydantic import TypeAdapter

from formwatch.core.events import Totals
from formwatch.core.signals import Value
from formwatch.formation.feature_spec import FeatureSpec
from formwatch.formation.sample import Samples
from formwatch.storage.series import STORED, SUMMARISE

SPEC = TypeAdapter(FeatureSpec)
SAMPLE_TYPE = "<f4"


@dataclass(frozen=True, slots=True)
class Second:
    camera: str
    unix_s: float
    values: Mapping[str, Value]
    measured: bool
    reel_serial: int | None = None
    totals: Mapping[str, Totals] = field(default_factory=dict)
    """By analyzer. They go into the reel's sums."""
    samples: Samples | None = None
    """The second's frames. The last is stored for learning, and their mean for backtests."""


_INSERT = f"""
    INSERT INTO readings (
        camera, time, measured, reel_serial, sample, mean_sample, {", ".join(STORED)}, spec
    ) VALUES ({"?, " * (6 + len(STORED))} (SELECT id FROM feature_specs WHERE spec = ?))"""


@cache
def _spec_json(spec: FeatureSpec) -> str:
    return SPEC.dump_json(spec).decode()


def add_seconds(db: Connection, seconds: Iterable[Second]) -> None:
    """Store readings, and add them to the summaries that make long trends quick."""
    (before,) = db.execute("SELECT coalesce(max(id), 0) FROM readings").fetchone()
    for second in seconds:
        spec = last = mean = None
        if samples := second.samples:
            spec = _spec_json(samples.spec)
            last = samples.rows[-1].astype(SAMPLE_TYPE).tobytes()
            mean = samples.rows.mean(axis=0).astype(SAMPLE_TYPE).tobytes()
            db.execute("INSERT OR IGNORE INTO feature_specs (spec) VALUES (?)", [spec])
        head = (second.camera, second.unix_s, second.measured, second.reel_serial, last, mean)
        db.execute(_INSERT, (*head, *map(second.values.get, STORED), spec))
    for statement in SUMMARISE:
        db.execute(statement, [before])


def stored_specs(db: Connection) -> dict[int, FeatureSpec]:
    """Return the meaning of each number in the `spec` column."""
    return {
        key: SPEC.validate_json(text) for key, text in db.execute("SELECT * FROM feature_specs")
    }
