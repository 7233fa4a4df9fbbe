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

from formwatch.catalog import SIGNALS
from formwatch.core import signals
from formwatch.runtime.snapshot import LATENCY_BUCKETS_S, CameraView, Snapshot

Views = Mapping[str, CameraView]
Series = Iterable[tuple[Mapping[str, str], float | None]]

_PROCESS = ProcessCollector(registry=None)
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


def exposition(snapshot: Snapshot) -> bytes:
    return generate_latest(_Collector(snapshot))


def metric_of(signal: signals.Signal) -> signals.Metric | None:
    """Return a value's metric. Text has none."""
    return None if signal.type is str else signal.metric or signals.Metric(signal.name)


@dataclass(frozen=True)
class _Collector:
    snapshot: Snapshot

    def collect(self) -> Iterator[Metric]:
        views = self.snapshot.cameras
        for family in (
            *_readings(views),
            *_frames(views),
            *_totals(views),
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
    """Return the labels of a series for alerts, so that nobody is called for a simulation."""
    return {"camera": camera, "simulated": str(simulated).lower()}


def _readings(views: Views) -> Iterator[Metric]:
    families: dict[str, Metric] = {}
    for name, signal in SIGNALS.items():
        if metric := metric_of(signal):
            new = _gauge(metric.name, metric.description or signal.description, ())
            labels = dict(metric.labels)
            series = (({"camera": c} | labels, view.reading[name]) for c, view in views.items())
            _filled(families.setdefault(metric.name, new), "", series, metric.factor)
    yield from families.values()
    yield _gauge("camera_up", "1 while the camera delivers frames.", _each(views, "delivering"))
    info = (
        (_about(r["camera"], r["simulated"]) | {"grade": r["grade"], "quality": r["quality"]}, 1)
        for r in (view.reading for view in views.values())
    )
    yield _gauge("camera_info", "The grade being made, and the reading's quality.", info)


def _frames(views: Views) -> Iterator[Metric]:
    for name, path, help_text in _COUNTERS:
        yield _counter(name, help_text, _each(views, f"counts.{path}"))
    in_flight = _each(views, "counts.in_flight")
    yield _gauge("frames_in_flight", "Frames queued or being judged.", in_flight)
    latency = HistogramMetricFamily(
        "formwatch_frame_latency_seconds", "From frame received to result.", labels=["camera"]
    )
    bounds = [*map(str, LATENCY_BUCKETS_S), "+Inf"]
    for name, view in views.items():
        buckets = list(zip(bounds, accumulate(view.counts.latencies), strict=True))
        latency.add_metric([name], buckets, view.counts.latency_sum_s)
    yield latency


def _totals(views: Views) -> Iterable[Metric]:
    families: dict[str, Metric] = {}
    for camera, view in views.items():
        for counter in (each for totals in view.totals.values() for each in totals.counters()):
            new = _counter(counter.name, counter.description, ())
            series = [({"camera": camera, **dict(counter.labels)}, counter.value)]
            _filled(families.setdefault(counter.name, new), "_total", series, 1)
    return families.values()


def _alarms(snapshot: Snapshot) -> Iterator[Metric]:
    states = (
        (
            _about(alarm.camera or "", alarm.simulated)
            | {"kind": alarm.kind, "priority": alarm.priority, "state": alarm.state}
            | ({"cause": alarm.cause} if alarm.cause else {}),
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
    process = (({"variable": name}, each.value) for name, each in machine.process.items())
    yield _gauge("process_variable", "As the DCS wrote it, in its configured unit.", process)
    dropped: Series = [({}, snapshot.history_dropped)]
    yield _counter("history_writes_dropped", "Writes given up while the disk failed.", dropped)
