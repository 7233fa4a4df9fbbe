"""The laboratory's results for reels, and how they agree with ours."""

import json
from dataclasses import dataclass
from datetime import datetime
from sqlite3 import Connection
from statistics import StatisticsError, correlation, linear_regression

from pydantic import TypeAdapter

from formwatch.errors import NotFoundError
from formwatch.storage.reel_sums import load_sums
from formwatch.storage.reels import mean_column

_MIN_REELS = 3
_MAX_COMPARED = 2000


@dataclass(frozen=True, slots=True)
class LabValue:
    id: int
    time: datetime
    reel: str
    name: str
    """What was measured, such as the laboratory's own formation number."""
    value: float
    who: str


@dataclass(frozen=True, slots=True)
class LabPoint:
    id: int
    reel: str
    lab: float
    ours: float


@dataclass(frozen=True, slots=True)
class GradeAgreement:
    """The least-squares line lab = slope × ours + intercept. It needs three different reels."""

    grade: str
    points: list[LabPoint]
    slope: float | None = None
    intercept: float | None = None
    r_squared: float | None = None


@dataclass(frozen=True, slots=True)
class LabComparison:
    grades: list[GradeAgreement]
    left_out: list[str]


_VALUE = TypeAdapter(LabValue)


def add_lab_value(
    db: Connection,
    reel: str,
    open_serial: int | None,
    name: str,
    value: float,
    who: str,
    now_s: float,
) -> LabValue:
    """Store a result for the latest reel of this number. It replaces an earlier one."""
    (serial,) = db.execute(
        "SELECT coalesce(?, max(serial)) FROM reels WHERE reel = ?", [open_serial, reel]
    ).fetchone()
    if serial is None:
        raise NotFoundError(f"there is no reel {reel!r} in the history")
    (row,) = db.execute(
        "INSERT OR REPLACE INTO lab_values VALUES (NULL, ?, ?, ?, ?, ?, ?) RETURNING *",
        [now_s, serial, reel, name, value, who],
    )
    return _VALUE.validate_python(dict(row))


def list_lab_values(db: Connection) -> list[LabValue]:
    rows = db.execute("SELECT * FROM lab_values ORDER BY id DESC LIMIT ?", [_MAX_COMPARED])
    return [_VALUE.validate_python(dict(row)) for row in rows.fetchall()]


def delete_lab_value(db: Connection, value_id: int) -> LabValue:
    rows = db.execute("DELETE FROM lab_values WHERE id = ? RETURNING *", [value_id]).fetchall()
    if not rows:
        raise NotFoundError(f"there is no lab value {value_id}")
    return _VALUE.validate_python(dict(rows[0]))


def compare_with_lab(
    db: Connection, camera: str, camera_key: str, name: str, signal: str
) -> LabComparison:
    """Compare the latest results called `name` with each reel's mean of `signal`, by grade."""
    rows = db.execute(
        """SELECT v.*, report FROM lab_values v
        LEFT JOIN reels r ON r.serial = v.serial AND camera = ?
        WHERE name = ? ORDER BY v.id DESC LIMIT ?""",
        [camera, name, _MAX_COMPARED],
    )
    points: dict[str, list[LabPoint]] = {}
    left_out = []
    for row in rows.fetchall():
        if row["report"]:
            report = json.loads(row["report"])
            grades, ours = report["grades"], report.get(mean_column(signal))
        else:
            sums = load_sums(db, row["serial"], camera_key)
            grades, ours = (
                sums.grades,
                sums.properties[signal].mean if signal in sums.properties else None,
            )
        if ours is None or len(grades) != 1:
            why = "was not measured" if ours is None else "has more than one grade"
            left_out.append(f"reel {row['reel']} {why}")
        else:
            points.setdefault(grades[0], []).append(
                LabPoint(row["id"], row["reel"], row["value"], ours)
            )
    return LabComparison([_agreement(*each) for each in sorted(points.items())], left_out)


def _agreement(grade: str, points: list[LabPoint]) -> GradeAgreement:
    ours, lab = [point.ours for point in points], [point.lab for point in points]
    try:
        line, r = linear_regression(ours, lab), correlation(ours, lab)
    except StatisticsError:  # There is one point, or one of the values never varies.
        return GradeAgreement(grade, points)
    return (
        GradeAgreement(grade, points, *line, r**2)
        if len(points) >= _MIN_REELS
        else GradeAgreement(grade, points)
    )
