"""Putting the service together from its configuration."""

import itertools
import logging
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager

from formwatch.analyzers.chain import AnalyzerChain
from formwatch.analyzers.measuring import FrameMeter
from formwatch.config import Config
from formwatch.core.names import DEFAULT_GRADE
from formwatch.errors import FormwatchError, UsageError
from formwatch.formation.learning import learn_model
from formwatch.formation.model_file import load_model
from formwatch.runtime.channel import CameraChannel
from formwatch.runtime.jobs import Jobs
from formwatch.runtime.learning import Learning, TrainingJob
from formwatch.runtime.monitor import Monitor
from formwatch.runtime.pipeline import Pipeline
from formwatch.runtime.recorder import joined
from formwatch.runtime.records import Records
from formwatch.runtime.references import References
from formwatch.storage.folder import DataFolder
from formwatch.storage.history import History
from formwatch.storage.models import ModelStore
from formwatch_drivers.simulated import SimulatedCamera

log = logging.getLogger(__name__)

_DEMONSTRATION_FRAMES = 301


@contextmanager
def assembled(config: Config, folder: DataFolder) -> Iterator[Monitor]:
    """Open the records, load the models and compile, so that no frame waits for any of it."""
    history = History(folder.history, config.storage.history_gb * 1e9, folder)
    with closing(history.writer):
        monitor = Monitor(config, Records(history), folder)
        for name in config.cameras:
            with _errors_of_camera(name):
                monitor.channels[name] = _make_channel(name, monitor, folder)
        yield monitor


@contextmanager
def running(monitor: Monitor) -> Iterator[None]:
    with ExitStack() as on_failure:
        for name, channel in monitor.channels.items():
            with _errors_of_camera(name):
                on_failure.callback(channel.pipeline.camera.close)
                channel.pipeline.camera.open()
        on_failure.pop_all()
    monitor.start()
    try:
        yield
    finally:
        monitor.stop()


def make_chain(config: Config, camera: str) -> AnalyzerChain:
    setup, own = config.setup(camera), config.cameras[camera]
    analyzers = [kind(setup, own.settings_of(kind)) for kind in config.analyzers(camera)]
    phase = list(config.cameras).index(camera) / len(config.cameras)
    return AnalyzerChain(FrameMeter(setup), analyzers, phase)


@contextmanager
def _errors_of_camera(camera: str) -> Iterator[None]:
    try:
        yield
    except FormwatchError as error:
        raise UsageError(f"camera {camera}: {error}") from error


def _make_channel(name: str, monitor: Monitor, folder: DataFolder) -> CameraChannel:
    config, records = monitor.config, monitor.records
    camera, chain = config.cameras[name], make_chain(config, name)
    store = ModelStore(folder.models, config.record_name(name))
    references = References(name, camera, store, records, chain.prepare)
    if camera.model:
        references.add_configured(load_model(camera.model))
    elif camera.source == "simulated" and DEFAULT_GRADE not in references.in_force:
        _learn_demonstration(config, name, references, records)
    chain.prepare(None)

    jobs = Jobs()
    if interrupted := records.restored.learning.get(name):
        job = TrainingJob(**interrupted)
        jobs.learning = Learning(job, camera, references, records, monitor.learner)
        jobs.learning.abort("the service was restarted: start the learning again")
    chain.survives_failures = True
    pipeline = Pipeline(name, camera.make_camera(), chain)
    channel = CameraChannel(name, config, pipeline, references, jobs, monitor.alarms, records)
    for analyzer in chain.analyzers:
        key = channel.recorder.state_key(analyzer.name)
        try:
            if (state := records.analyzer_state(key)) is not None:
                analyzer.restore(state)
        except (ValueError, LookupError, TypeError):
            log.warning("the stored state of %s is damaged, so it starts again", key)
    return channel


def _learn_demonstration(
    config: Config, name: str, references: References, records: Records
) -> None:
    """Learn from good paper that is simulated ahead of time, so that the first frame is judged."""
    camera, chain = config.cameras[name].make_camera(), make_chain(config, name)
    assert isinstance(camera, SimulatedCamera)
    frames = (camera.render(n / 60) for n in range(_DEMONSTRATION_FRAMES))
    first = next(frames)  # The simulator compiles while another process compiles the signature.
    chain.prepare(None)
    windows = [chain.add(frame)[1] for frame in itertools.chain([first], frames)]
    parts = [
        r.samples for window in windows if window for r in window.results.values() if r.samples
    ]
    if not parts:
        raise UsageError("the simulator gives no valid frames with these settings")
    samples = joined(parts)
    model = learn_model(
        samples.rows,
        samples.times_s + records.clock.now().unix_s,
        samples.spec,
        grade=DEFAULT_GRADE,
        source="simulated",
        settings=config.cameras[name].chart,
    )
    references.add_at_start(model, "simulator", camera.render(_DEMONSTRATION_FRAMES / 60))
