"""Putting the service together from its configuration."""

from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager

from formwatch.config import CameraConfig, Config
from formwatch.dirt.live import LiveDirt, prepare
from formwatch.dirt.model import load_dirt_model
from formwatch.errors import FormwatchError, UsageError
from formwatch.formation.watch import FormationWatch
from formwatch.runtime.jobs import Jobs
from formwatch.runtime.monitor import Monitor
from formwatch.runtime.pipeline import Pipeline
from formwatch.runtime.records import Records
from formwatch.runtime.references import References
from formwatch.runtime.station import Station
from formwatch.storage.folder import DataFolder
from formwatch.storage.history import History
from formwatch.storage.models import ModelStore
from formwatch.storage.trials import TrialStore


@contextmanager
def assembled(config: Config, folder: DataFolder) -> Iterator[Monitor]:
    """Open the records, load the models and compile, so that no frame waits for any of it."""
    history = History(folder.history, config.storage.history_gb * 1e9)
    with closing(history.writer):
        trials = TrialStore(folder.trials, config.storage.trials_gb * 1e9)
        monitor = Monitor(config, Records(history), trials)
        for name in config.cameras:
            with _blamed_on(name):
                monitor.stations[name] = _station(name, monitor, folder)
        yield monitor


@contextmanager
def running(monitor: Monitor) -> Iterator[None]:
    with ExitStack() as on_failure:
        for name, station in monitor.stations.items():
            with _blamed_on(name):
                on_failure.callback(station.pipeline.camera.close)
                station.pipeline.camera.open()
        on_failure.pop_all()
    monitor.start()
    try:
        yield
    finally:
        monitor.stop()


@contextmanager
def _blamed_on(camera: str) -> Iterator[None]:
    try:
        yield
    except FormwatchError as error:
        raise UsageError(f"camera {camera}: {error}") from error


def _station(name: str, monitor: Monitor, folder: DataFolder) -> Station:
    config, alarms, records = monitor.config, monitor.alarms, monitor.records
    camera = config.cameras[name]
    watch = FormationWatch(camera.optics, camera.chart)
    pipeline = Pipeline(name, camera.make_camera(), watch, _live_dirt(camera))
    store = ModelStore(folder.models, config.record_name(name))
    references = References(name, camera, store, records)
    jobs = Jobs(name, camera, references, alarms, records, monitor.learner)
    return Station(name, config, pipeline, references, jobs, alarms, records)


def _live_dirt(camera: CameraConfig) -> LiveDirt | None:
    if camera.dirt is None or camera.pixel_size_mm is None:
        return None
    for dtype in camera.pixel_types:
        prepare(dtype)
    model = load_dirt_model(camera.dirt.model) if camera.dirt.model else None
    return LiveDirt(camera.pixel_size_mm, camera.black_level, camera.dirt.settings, model)
