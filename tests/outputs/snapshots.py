"""A made-up snapshot in which everything is known, for the outputs to show."""

from formwatch.analyzers.dirt import DirtTotals
from formwatch.catalog import SIGNALS
from formwatch.core.clock import Instant
from formwatch.core.names import Status
from formwatch.dirt.tally import SizeClass, Tally
from formwatch.runtime.snapshot import AlarmView, CameraView, FrameCounts, MachineView, Snapshot
from formwatch_drivers.camera import Losses

NOW = Instant(100, 1_800_000_000)
GRADE = '80 g/m² "Kraft" \\'

_COMMON = {"heartbeat": 7, "time": NOW.utc, "grade": GRADE, "reel": 41}
_WIRE = dict.fromkeys(SIGNALS) | dict(
    camera="wire",
    simulated=False,
    status=Status.ALARM,
    state="alarm",
    quality="good",
    reason=None,
    alarm=True,
    t2=80.0,
    t2_limit=40.0,
    q=12.0,
    q_limit=30.0,
    formation_index=4.0,
    reference_index=3.0,
    index_limit=5.0,
    floc_size_mm=4.0,
    anisotropy=1.25,
    band_1_2_mm=2.0,
    brightness=0.5,
    dirt_per_m2=3.0,
    dirt_ppm=2.0,
    **_COMMON,
)
_SPARE = dict.fromkeys(SIGNALS) | dict(
    camera="spare",
    simulated=True,
    status=Status.CAMERA_DOWN,
    state="camera_down",
    quality="bad",
    reason="the camera is sending no frames",
    alarm=None,
    **_COMMON,
)
_DIRT = Tally(
    inspected_m2=2.0,
    classes=(SizeClass(0.04, 0.15), SizeClass(0.15, None, 6, 4.0)),
    type_counts={"bark": 6},
    type_areas_mm2={"bark": 4.0},
)
_LOSSES = Losses(missed=3, incomplete=2, reconnects=1)
_COUNTS = FrameCounts(600, 500, 60, 30, 9, _LOSSES, (0, 500, 80, 0, 0, 0, 0, 0, 0, 0, 9, 1), 4.5)


def _alarm(camera, kind, priority, state, *, active):
    simulated = camera == "spare"
    return AlarmView(
        1, camera, simulated, kind, "", priority, state, active, NOW.utc, "", *[None] * 5
    )


SNAPSHOT = Snapshot(
    NOW,
    {
        "wire": CameraView(_WIRE, _COUNTS, True, totals={"dirt": DirtTotals(_DIRT)}),
        "spare": CameraView(_SPARE, FrameCounts(0, 0, 0, 0, 0, Losses(), (0,) * 12, 0.0)),
    },
    (
        _alarm("wire", "formation", "high", "unacknowledged", active=True),
        _alarm("spare", "camera", "medium", "shelved", active=True),
        _alarm(None, "link", "medium", "returned_unacknowledged", active=False),
    ),
    MachineView(GRADE, 41, 900.0, False, NOW.utc, 1.5, link_lost=False),
    history_dropped=0,
    alive=True,
)
