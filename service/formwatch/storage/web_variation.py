"""Splitting a reel's variation of the formation index into MD, CD and residual.

The one-second readings form a table of time by camera. Its variance is split by a two-way analysis
of variance, as scanning gauges do for grammage and moisture.
"""

import json
import math
from dataclasses import dataclass
from sqlite3 import Connection

from formwatch.storage.readings import Second
from formwatch.storage.reel_sums import RunningStatistics, load_sums, save_sums

_VALUE = "formation_index"
_WEB = ""
"""The camera key of these sums. No camera can have this name."""


@dataclass(frozen=True, slots=True)
class WebVariation:
    """Two standard deviations of the index. The three squares add up to the total's."""

    web_cameras: list[str]
    web_seconds: int
    """The time in which all of those cameras measured."""
    index_md_two_sigma: float
    index_cd_two_sigma: float
    index_residual_two_sigma: float


def add_to_web(db: Connection, seconds: list[Second]) -> None:
    """Add one second of all cameras. Each set of measuring cameras has sums of its own."""
    known = {s.camera: float(value) for s in seconds if (value := s.values.get(_VALUE)) is not None}
    serial = seconds[0].reel_serial
    if serial is None or len(known) < 2:
        return
    sums, cameras = load_sums(db, serial, _WEB), list(known)
    statistics = sums.webs.setdefault(json.dumps(cameras), [])
    if not statistics:
        statistics += [RunningStatistics() for _ in range(len(cameras) + 1)]
    for each, value in zip(
        statistics, [sum(known.values()) / len(known), *known.values()], strict=True
    ):
        each.add(value)
    save_sums(db, serial, _WEB, sums)


def web_variation(db: Connection, serial: int) -> WebVariation | None:
    """Use the set of cameras that has the most readings."""
    webs = load_sums(db, serial, _WEB).webs
    if not webs:
        return None
    key = max(webs, key=lambda key: webs[key][0].n * (len(webs[key]) - 1))
    across, *cameras = webs[key]
    md = across.squares / across.n
    cd = sum((camera.mean - across.mean) ** 2 for camera in cameras) / len(cameras)
    residual = sum(camera.squares for camera in cameras) / len(cameras) / across.n - md
    parts = (2 * math.sqrt(max(variance, 0)) for variance in (md, cd, residual))
    return WebVariation(json.loads(key), across.n, *parts)
