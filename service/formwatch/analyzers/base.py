"""The interface between the runtime and an analyzer.

A camera's worker thread measures each frame once, and passes it to `process` of every analyzer.
About three times a second, on the frames' own time, it calls `flush` for their results.
"""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, ClassVar

from formwatch.core.alarm_rules import AlarmRule, Condition, NotJudged
from formwatch.core.events import Event, EventType, Totals
from formwatch.core.geometry import CameraGeometry, MachineElement, Region
from formwatch.core.names import DEFAULT_GRADE, Quality, Status
from formwatch.core.signals import Detail, Signal, Value
from formwatch.formation.assessment import Invalid
from formwatch.formation.feature_spec import FeatureSpec
from formwatch.formation.model import FormationModel
from formwatch.formation.sample import Samples
from formwatch.texture.signature import Measurement
from formwatch_drivers.frame import Frame

WINDOW_S = 1 / 3


@dataclass(frozen=True, slots=True)
class CameraSetup:
    """What the configuration says about a camera and the machine."""

    geometry: CameraGeometry = CameraGeometry()
    pixel_types: tuple[str, ...] = ("uint8",)
    """The types that the pixels may have. Kernels are compiled for them before the first frame."""
    elements: Mapping[str, MachineElement] = field(default_factory=dict)
    live: bool = True
    """False for a replay, in which frames may repeat."""


@dataclass(frozen=True, slots=True)
class Context:
    """What the runtime knows about the paper being made. It changes only between two windows."""

    grade: str = DEFAULT_GRADE
    reference: FormationModel | None = None
    reference_id: int | None = None
    """Identifies the stored version of the reference, also after a restart."""
    index_limit: float | None = None
    speed_m_min: float | None = None
    suppressed: bool = False
    """True during a sheet break, a stop and the settling time. Learn nothing from such paper."""
    learning: bool = False
    """True while frames are being collected for a new reference."""


@dataclass(slots=True)
class MeasuredFrame:
    """A frame, and the result of the passes over its pixels that all analyzers share."""

    frame: Frame
    """The part of the camera's picture that is judged."""
    origin: tuple[int, int]
    """The x and y of that part's first pixel in the camera's picture."""
    spec: FeatureSpec
    measurement: Measurement
    invalid: Invalid | None
    """Why this is not a picture of running paper, if it is not."""
    has_defect: bool = False
    """Set by an earlier analyzer, which has reported a hole or a large spot in this frame."""


@dataclass(frozen=True, slots=True)
class StatusReport:
    """An analyzer's part in the camera's status. The worst report decides."""

    status: Status | None
    """None leaves the status to the other analyzers."""
    quality: Quality
    reason: str | None = None


@dataclass(frozen=True, slots=True)
class Result:
    """What an analyzer found in one window. Other threads read it, so it is never changed."""

    values: Mapping[str, Value] = field(default_factory=dict)
    """By signal name. A value that is missing is not known."""
    details: Mapping[str, object] = field(default_factory=dict)
    alarms: Mapping[str, Sequence[Condition] | NotJudged] = field(default_factory=dict)
    """By kind. A missing kind is not known, and its alarms stay as they are. Within a kind that is
    given, a missing cause is normal."""
    events: Sequence[Event] = ()
    totals: Totals | None = None
    """What this window adds."""
    status: StatusReport | None = None
    journal: Sequence[tuple[str, str]] = ()
    """Entries for the journal: an action and its detail."""
    state: Any = None
    """JSON to keep over a restart, given only when it has changed. `restore` receives it."""
    samples: Samples | None = None
    """The window's frames, in the form from which a reference is learnt."""
    reference_warnings: Sequence[str] = ()
    """What an engineer must be told if a reference is learnt from this window."""


@dataclass(frozen=True, slots=True)
class Window:
    """The frames since the last `flush`. At a low frame rate that is a single frame."""

    duration_s: float
    n_frames: int
    after_gap: bool = False
    """Whether frames had stopped before this window, so that recent averages are out of date."""
    results: dict[str, Result] = field(default_factory=dict)
    """The results of the analyzers that come earlier in `order`, by name."""
    failures: dict[str, str] = field(default_factory=dict)
    """The error of each analyzer that failed in this window, by name. Its result is empty."""


class Analyzer(ABC):
    """One analysis of one camera. After construction, only the camera's worker thread uses it."""

    name: ClassVar[str]
    order: ClassVar[int] = 100
    """Analyzers run from the lowest number up."""
    essential: ClassVar[bool] = False
    """Whether there can be no verdict without it. If any other analyzer fails, the rest go on."""
    signals: ClassVar[tuple[Signal, ...]] = ()
    details: ClassVar[tuple[Detail, ...]] = ()
    event_types: ClassVar[tuple[EventType, ...]] = ()
    totals_type: ClassVar[type[Totals] | None] = None
    rules: tuple[AlarmRule, ...] = ()
    """An instance may replace these with the same kinds, to apply its configured delays."""
    settings_type: ClassVar[type | None] = None
    """A frozen dataclass with defaults: the table `[cameras.NAME.<settings_table>]`."""
    settings_table: ClassVar[str | None] = None
    """By default, the analyzer's name."""

    def __init__(self, setup: CameraSetup, settings: Any = None) -> None:
        """`settings` is None if the configuration has no table for this analyzer."""
        self.setup = setup
        self.context = Context()
        """The runtime replaces it between two windows."""

    @classmethod
    def is_enabled(cls, setup: CameraSetup, settings: Any) -> bool:
        """Return whether it runs on this camera. Raise ValueError for settings that cannot work."""
        return True

    def prepare(self, reference: FormationModel | None) -> None:  # noqa: B027
        """Compile the kernels that frames will need. It runs in another thread: change no state."""

    def restore(self, state: Any) -> None:  # noqa: B027
        """Continue from the last `Result.state` before a restart."""

    def select_region(self, frame: Frame) -> Region | None:
        """Return the part of the camera's picture to measure. None is the configured region."""
        return None

    @abstractmethod
    def process(self, frame: MeasuredFrame) -> None:
        """Analyse one frame. Invalid frames are passed too."""

    @abstractmethod
    def flush(self, window: Window) -> Result:
        """Return the results of the frames since the last call."""
