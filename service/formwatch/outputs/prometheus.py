"""The snapshot as Prometheus metrics. A series whose value is not known is left out."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from itertools import accumulate
from operator import attrgetter

from prometheus_client import ProcessCollector, generate_latest
from prometheus_client.core import (
    CounterMetricFamily,
    GaugeMetricFamily,
    HistogramMetricFamily,
    Metric,
)

from formwatch.runtime.monitor import Monitor
from formwatch.runtime.pipeline import LATENCY_BUCKETS_S
from formwatch.runtime.snapshot import CameraView, Snapshot

Views = Mapping[str, CameraView]
Series = Iterable[tuple[Mapping[str, str], float | None]]

_PROCESS = ProcessCollector(registry=None)
_PER_CENT, _MM, _MM2, _PPM = 0.01, 1e-3, 1e-6, 1e-6

# Name, where the value is in a camera's view, the factor to base units, and help.
_GAUGES = (
    ("status", "reading.status", 1, "The status code: below 10 there is a verdict."),
    ("simulated", "reading.simulated", 1, "1 if the frames are simulated or replayed."),
    ("camera_up", "delivering", 1, "1 while the camera delivers frames."),
    ("heartbeat", "reading.heartbeat", 1, "Rises each second while the pipeline works."),
    ("alarm_active", "reading.alarm", 1, "The formation alarm's condition."),
    ("t2", "reading.t2", 1, "Hotelling's T2, over the chart's window."),
    ("t2_limit", "reading.t2_limit", 1, "The limit of T2."),
    ("q", "reading.q", 1, "The residual Q, over the chart's window."),
    ("q_limit", "reading.q_limit", 1, "The limit of Q."),
    ("formation_index_ratio", "reading.formation_index", _PER_CENT, "Variation over 1-8 mm."),
    ("reference_index_ratio", "reading.reference_index", _PER_CENT, "The reference's index."),
    ("index_limit_ratio", "reading.index_limit", _PER_CENT, "The grade's limit on the index."),
    ("floc_size_meters", "reading.floc_size_mm", _MM, "The typical floc size."),
    ("anisotropy_ratio", "reading.anisotropy", 1, "Above 1, flocs are stretched along MD."),
    ("brightness_ratio", "reading.brightness", 1, "The mean level, as a share of full scale."),
    ("dirt_area_ratio", "reading.dirt_ppm", _PPM, "Dirt's share of the paper inspected lately."),
    ("dirt_density", "reading.dirt_per_m2", 1, "Specks per square metre inspected lately."),
    ("frames_in_flight", "counts.in_flight", 1, "Frames queued or being judged."),
)
_COUNTERS = (
    ("frames_acquired", "acquired", "Frames received from the camera."),
    ("frames_scored", "scored", "Frames judged by a model."),
    ("frames_unscored", "unscored", "Valid frames that no model could judge."),
    ("frames_invalid", "invalid", "Frames that were dark, saturated, frozen or without paper."),
    ("frames_dropped", "dropped", "Frames dropped because the queue was full."),
    ("frames_missed", "losses.missed", "Frames that never arrived: gaps in the camera's ids."),
    ("frames_incomplete", "losses.incomplete", "Buffers that arrived incomplete."),
    ("camera_reconnects", "losses.reconnects", "Times that the camera came back."),
)


def exposition(monitor: Monitor) -> bytes:
    return generate_latest(_Collector(monitor.snapshot))


@dataclass(frozen=True)
class _Collector:
    snapshot: Snapshot

    def collect(self) -> Iterator[Metric]:
        views = self.snapshot.cameras
        for family in (
            *_readings(views),
            *_frames(views),
            *_dirt(views),
            *_alarms(self.snapshot),
            *_machine(self.snapshot),
            *_PROCESS.collect(),
        ):
            if family.samples:
                yield family


def _gauge(name: str, help_text: str, series: Series, factor: float = 1) -> Metric:
    return _filled(GaugeMetricFamily(f"formwatch_{name}", help_text), "", series, factor)


def _counter(name: str, help_text: str, series: Series, factor: float = 1) -> Metric:
    return _filled(CounterMetricFamily(f"formwatch_{name}", help_text), "_total", series, factor)


def _filled(family: Metric, suffix: str, series: Series, factor: float) -> Metric:
    for labels, value in series:
        if value is not None:
            family.add_sample(family.name + suffix, dict(labels), value * factor)
    return family


def _each(views: Views, path: str) -> Series:
    return (({"camera": name}, attrgetter(path)(view)) for name, view in views.items())


def _about(camera: str, simulated: bool) -> dict[str, str]:
    """Label a series from which alerts are made, so that nobody is called out for a simulation."""
    return {"camera": camera, "simulated": str(simulated).lower()}


def _readings(views: Views) -> Iterator[Metric]:
    for name, path, factor, help_text in _GAUGES:
        yield _gauge(name, help_text, _each(views, path), factor)
    info = (
        (_about(each.camera, each.simulated) | {"grade": each.grade, "quality": each.quality}, 1)
        for each in (view.reading for view in views.values())
    )
    yield _gauge("camera_info", "The grade being made, and the reading's quality.", info)
    bands = (
        ({"camera": name, "band_mm": f"{band.from_mm:g}-{band.to_mm:g}"}, band.value)
        for name, view in views.items()
        for band in view.assessment.bands
    )
    yield _gauge("band_ratio", "Variation in one octave of floc sizes.", bands, _PER_CENT)


def _frames(views: Views) -> Iterator[Metric]:
    for name, path, help_text in _COUNTERS:
        yield _counter(name, help_text, _each(views, f"counts.{path}"))
    latency = HistogramMetricFamily(
        "formwatch_frame_latency_seconds", "From frame received to result.", labels=["camera"]
    )
    bounds = [*map(str, LATENCY_BUCKETS_S), "+Inf"]
    for name, view in views.items():
        buckets = list(zip(bounds, accumulate(view.counts.latencies), strict=True))
        latency.add_metric([name], buckets, view.counts.latency_sum_s)
    yield latency


def _dirt(views: Views) -> Iterator[Metric]:
    totals = [
        ({"camera": name}, view.dirt_total) for name, view in views.items() if view.dirt_total
    ]
    inspected = ((camera, total.inspected_m2) for camera, total in totals)
    yield _counter("dirt_inspected_square_meters", "Paper inspected for dirt.", inspected)
    by_size = [
        (camera | {"from_mm2": f"{size.from_mm2:g}"}, size.count, size.area_mm2)
        for camera, total in totals
        for size in total.classes
    ]
    by_type = [
        (camera | {"type": name}, count, total.type_areas_mm2[name])
        for camera, total in totals
        for name, count in total.type_counts.items()
    ]
    for by, rows in (("size", by_size), ("type", by_type)):
        counts = ((labels, count) for labels, count, _ in rows)
        yield _counter(f"dirt_specks_by_{by}", f"Specks found, by {by}.", counts)
        areas = ((labels, area) for labels, _, area in rows)
        yield _counter(f"dirt_by_{by}_square_meters", f"Their area, by {by}.", areas, _MM2)


def _alarms(snapshot: Snapshot) -> Iterator[Metric]:
    states = (
        (
            _about(alarm.camera or "", alarm.simulated)
            | {"kind": alarm.kind, "priority": alarm.priority, "state": alarm.state},
            alarm.active,
        )
        for alarm in snapshot.alarms
    )
    yield _gauge("alarm_listed", "An alarm in the list: 1 while its condition is present.", states)


def _machine(snapshot: Snapshot) -> Iterator[Metric]:
    machine = snapshot.machine
    for name, value, factor, help_text in (
        ("machine_speed_meters_per_second", machine.speed_m_min, 1 / 60, "As the DCS says."),
        ("machine_sheet_break", machine.sheet_break, 1, "1 while the DCS signals a break."),
        ("machine_age_seconds", machine.age_s, 1, "Since the DCS last wrote."),
        ("alive", snapshot.alive, 1, "1 while the service's own threads are working."),
    ):
        yield _gauge(name, help_text, [({}, value)], factor)
    dropped: Series = [({}, snapshot.history_dropped)]
    yield _counter("history_writes_dropped", "Writes given up while the disk failed.", dropped)
