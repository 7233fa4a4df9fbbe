"""A row a second for each camera."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from sqlite3 import Connection
from typing import Any

import numpy as np
from numpy.typing import NDArray
from pydantic import TypeAdapter

from formwatch.dirt.tally import Tally
from formwatch.formation.feature_spec import FeatureSpec
from formwatch.formation.sample import Samples
from formwatch.storage.schema import MEANS, SUMMARY, SUMMARY_STEPS_S

COLUMNS = ("grade", "reel", "status", "alarm", *MEANS)
"""What is stored of a reading, under the reading's own names."""
TALLY = TypeAdapter(Tally)
_RECIPE = TypeAdapter(FeatureSpec)
_SAMPLE_TYPE = "<f4"


@dataclass(frozen=True, slots=True)
class Second:
    camera: str
    unix_s: float
    values: Sequence[Any]
    """In the order of COLUMNS."""
    measured: bool
    reel_serial: int | None = None
    dirt: Tally | None = None
    sample: tuple[FeatureSpec, NDArray[np.float64]] | None = None
    """One frame's signature, from which a reference can be learnt later."""


_INSERT = f"""
    INSERT INTO readings (camera, time, measured, reel_serial, dirt, sample, {", ".join(COLUMNS)},
        recipe)
    VALUES ({"?, " * (6 + len(COLUMNS))} (SELECT id FROM recipes WHERE recipe = ?))"""


def _merged(column: str, combine: str) -> str:
    if combine == "sum":
        return f"{column} = {column} + excluded.{column}"
    return (
        f"{column} = coalesce({combine}({column}, excluded.{column}), {column}, excluded.{column})"
    )


_SUMMARISE = [
    f"""INSERT INTO summaries_{step_s} (camera, time, {", ".join(SUMMARY)})
    SELECT camera, CAST(time / {step_s} AS INTEGER) * {step_s},
        {", ".join(source for _, source in SUMMARY.values())}
    FROM readings NOT INDEXED WHERE id > ? GROUP BY 2, 1
    ON CONFLICT (camera, time) DO UPDATE
    SET {", ".join(_merged(column, combine) for column, (combine, _) in SUMMARY.items())}"""
    for step_s in SUMMARY_STEPS_S
]


@cache
def _recipe_json(recipe: FeatureSpec) -> str:
    return _RECIPE.dump_json(recipe).decode()


def add_seconds(db: Connection, seconds: Iterable[Second]) -> None:
    """Store readings, and fold them into the summaries that make long trends quick."""
    (before,) = db.execute("SELECT coalesce(max(id), 0) FROM readings").fetchone()
    for second in seconds:
        recipe = sample = None
        if second.sample:
            recipe = _recipe_json(second.sample[0])
            sample = second.sample[1].astype(_SAMPLE_TYPE).tobytes()
            db.execute("INSERT OR IGNORE INTO recipes (recipe) VALUES (?)", [recipe])
        dirt = TALLY.dump_json(second.dirt).decode() if second.dirt else None
        head = (second.camera, second.unix_s, second.measured, second.reel_serial, dirt, sample)
        db.execute(_INSERT, (*head, *second.values, recipe))
    for statement in _SUMMARISE:
        db.execute(statement, [before])


def marked_samples(
    db: Connection, camera: str, grades: Sequence[str]
) -> tuple[Samples, int] | None:
    """Gather the samples of these grades from stretches marked good, and count those in alarm.

    Only samples that can be compared with the latest of them are taken.
    """
    rows = db.execute(
        f"""SELECT DISTINCT r.id, r.time, r.recipe, r.sample, r.alarm
        FROM marks m JOIN readings r ON r.camera = m.camera AND r.time BETWEEN m.start AND m.end
        WHERE m.camera = ? AND r.sample IS NOT NULL AND r.grade IN ({", ".join("?" * len(grades))})
        ORDER BY r.id""",
        [camera, *grades],
    ).fetchall()
    if not rows:
        return None
    recipes: Mapping[int, FeatureSpec] = {
        key: _RECIPE.validate_json(text) for key, text in db.execute("SELECT * FROM recipes")
    }
    latest = recipes[rows[-1]["recipe"]]
    alike = {key for key, recipe in recipes.items() if not latest.mismatch(recipe)}
    rows = [row for row in rows if row["recipe"] in alike]
    samples = np.frombuffer(b"".join(row["sample"] for row in rows), _SAMPLE_TYPE)
    times_s = np.array([row["time"] for row in rows])
    in_alarm = sum(bool(row["alarm"]) for row in rows)
    return Samples(latest, samples.reshape(len(rows), -1).astype(float), times_s), in_alarm
