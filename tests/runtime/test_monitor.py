"""The rules that join cameras, alarms and the machine, on a clock and a pipeline of the test's."""

from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest

from formwatch.config import Config
from formwatch.config.cameras import DirtConfig, SimulatedConfig
from formwatch.config.service import GradeConfig
from formwatch.core.clock import Clock, Instant
from formwatch.dirt.tally import Tally
from formwatch.errors import ConflictError
from formwatch.formation.assessment import Assessment, SensorFault
from formwatch.formation.feature_spec import FeatureSpec
from formwatch.runtime.jobs import Jobs
from formwatch.runtime.learning import TrainingJob
from formwatch.runtime.machine import MachineUpdate
from formwatch.runtime.monitor import Monitor
from formwatch.runtime.pipeline import Orders, Window
from formwatch.runtime.records import Records
from formwatch.runtime.references import Reference
from formwatch.runtime.station import Station
from formwatch.storage import reels
from formwatch.storage.history import History
from formwatch_drivers.frame import Frame

GOOD = Assessment(
    t2=1, t2_limit=30, q=1, q_limit=20, alarm=False, formation_index=4, brightness=0.5
)
POOR = replace(GOOD, t2=300, alarm=True, formation_index=6, diagnosis="flocs up", memory=(1.0,))
UNJUDGED = Assessment(formation_index=4, brightness=0.5)
NO_SHEET = Assessment(invalid="no_sheet")
SMUDGED = replace(GOOD, sensor=(SensorFault("fouling", "the window is fouled", "uncertain"),))
CONFIG = Config(
    cameras={"wire": SimulatedConfig(dirt=DirtConfig(window_s=5, max_ppm=10))},
    grades={
        "twin": GradeConfig(same_model_as="default"),
        "tight": GradeConfig(max_formation_index=3),
    },
)


class Mill:
    def __init__(self, path):
        self.history = History(path, 1e9)
        records = Records(self.history)
        self.now = records.restored.saved or Instant(0, 1.8e9)
        records.clock = SimpleNamespace(now=lambda: self.now)
        self.windows = []
        self.pipeline = SimpleNamespace(
            camera=SimpleNamespace(simulated=True),
            orders=Orders(),
            fault=None,
            stalled=False,
            counts=None,
            take_windows=lambda: [self.windows.pop(0) for _ in list(self.windows)],
        )
        version = SimpleNamespace(id=1, version=1, formation_index=4)
        references = SimpleNamespace(in_force={"default": Reference(version, "the model")})
        self.monitor = monitor = Monitor(CONFIG, records, None)
        self.jobs = Jobs("wire", CONFIG.cameras["wire"], references, monitor.alarms, records, None)
        parts = self.pipeline, references, self.jobs, monitor.alarms, records
        monitor.stations["wire"] = Station("wire", CONFIG, *parts)
        monitor.refresh()

    def run(self, seconds, seen=GOOD, dirt=None, **dcs):
        """Let a window a second go by; with `seen=None`, none."""
        for _ in range(seconds):
            if dcs:
                self.tell(**dcs)
            self.now += 1
            if seen:
                frame = Frame(np.zeros((8, 8), np.uint8), 255, self.now.steady_s)
                made = seen, frame, FeatureSpec(768, 576), [], [], 0, dirt
                self.windows.append(Window(self.pipeline.orders, *made))
            self.monitor.close_second()
        return self.monitor.snapshot.cameras["wire"].reading

    def tell(self, **update):
        self.monitor.tell(MachineUpdate(**update), "dcs")

    def learn(self, **options):
        return self.jobs.learn(TrainingJob("wire", "default", "admin", 600, **options))

    @property
    def active(self):
        return {alarm.kind: alarm.state for alarm in self.monitor.snapshot.alarms if alarm.active}


@pytest.fixture
def start(tmp_path):
    mills = []

    def restart():
        if mills:
            mills[-1].monitor.commit().result()
            mills[-1].history.writer.close()
        mills.append(Mill(tmp_path / "history.sqlite"))
        return mills[-1]

    yield restart
    mills[-1].history.writer.close()


@pytest.fixture
def mill(start):
    mill = start()
    assert mill.run(2).alarm is False
    return mill


def test_a_silent_camera_has_no_values_and_no_verdict(mill):
    reading = mill.run(2, None)
    assert (reading.state, reading.quality, reading.alarm) == ("camera_down", "bad", None)
    assert reading.t2 is reading.formation_index is reading.brightness is None
    assert mill.run(20, None).state == "camera_down"
    assert mill.active == {"camera": "unacknowledged"}
    assert mill.run(1).quality == "good"
    assert mill.active == {}


def test_losing_the_camera_never_clears_an_alarm(mill):
    mill.run(1, POOR)
    mill.pipeline.fault = "unplugged"
    reading = mill.run(5, None)
    assert (reading.alarm, reading.reason, reading.t2) == (True, "unplugged", None)


def test_a_snapshot_that_has_grown_old_shows_no_numbers(mill):
    mill.now += 3
    snapshot = mill.monitor.snapshot
    reading = snapshot.cameras["wire"].reading
    assert (snapshot.alive, reading.state, reading.t2, reading.alarm) == (
        False,
        "stalled",
        None,
        None,
    )


def test_the_heartbeat_stops_with_the_pipeline(mill):
    before = mill.run(1).heartbeat
    assert mill.run(3).heartbeat == before + 3
    mill.pipeline.stalled = True
    assert mill.run(3, None).heartbeat == before + 3


@pytest.mark.parametrize(
    ("upset", "seen", "over", "state"),
    [
        ({"sheet_break": True}, POOR, {"sheet_break": False}, "sheet_break"),
        ({"speed_m_min": 0}, POOR, {"speed_m_min": 900}, "stopped"),
        ({}, NO_SHEET, {}, "sheet_break"),
        ({"grade": "twin"}, POOR, {}, "settling"),
    ],
)
def test_an_upset_suppresses_the_alarm_until_things_have_settled(mill, upset, seen, over, state):
    reading = mill.run(2, seen, **upset)
    assert (reading.state, reading.alarm, reading.t2) == (state, None, None)
    assert mill.run(26, POOR, **over).state == "settling"
    assert mill.active == {}
    assert mill.run(6, POOR, **over).alarm is True


def test_a_standing_alarm_is_suppressed_by_a_break_but_its_condition_stays(mill):
    mill.run(1, POOR)
    assert mill.run(2, GOOD, sheet_break=True).alarm is True
    assert mill.active == {"formation": "suppressed"}


def test_a_silent_dcs_raises_the_link_alarm_and_its_break_ends(mill):
    assert mill.run(100).state == "normal"
    assert mill.active == {}
    mill.tell(sheet_break=True, speed_m_min=0)
    assert mill.run(59, POOR).state == "sheet_break"
    assert mill.run(35, POOR).alarm is True
    assert set(mill.active) == {"link", "formation"}
    assert mill.run(1, POOR, reel=1).state == "alarm"
    assert set(mill.active) == {"formation"}


def test_a_grade_with_no_model_gives_indices_and_in_time_an_alarm(mill):
    reading = mill.run(890, UNJUDGED, grade="80 g/m² Kraft")
    assert (reading.state, reading.formation_index, reading.alarm) == ("no_model", 4, None)
    assert (mill.pipeline.orders.model, mill.active) == (None, {})
    mill.run(20, UNJUDGED, grade="80 g/m² Kraft")
    assert set(mill.active) == {"unmonitored"}
    mill.run(35, grade="twin")
    assert (mill.pipeline.orders.model, mill.active) == ("the model", {})


def test_a_verdict_of_the_old_model_does_not_count_for_the_new_grade(mill):
    old = Window(mill.pipeline.orders, POOR, None, FeatureSpec(768, 576), [], [], 0, None)
    mill.run(35, grade="twin")
    mill.windows.append(old)
    assert mill.run(1, None).alarm is None


def test_the_absolute_limit_needs_no_model(mill):
    assert mill.run(40, UNJUDGED, grade="tight").alarm is True
    assert set(mill.active) == {"index_limit"}
    assert mill.run(8, replace(UNJUDGED, formation_index=2.5), grade="tight").alarm is None


def test_a_sensor_fault_has_an_alarm_of_its_own(mill):
    reading = mill.run(1, SMUDGED)
    assert (reading.quality, reading.alarm) == ("uncertain", False)
    assert set(mill.active) == {"sensor"}
    mill.run(10, replace(GOOD, reference_outdated=True))
    assert set(mill.active) == {"reference"}


def test_dirt_alarms_only_over_a_whole_window(mill):
    clean, dirty = (Tally(1.0, 1, area_mm2, min_area_mm2=0.1) for area_mm2 in (1, 30))
    mill.run(5, dirt=clean)
    assert mill.run(1, dirt=dirty).dirt_ppm == pytest.approx(34 / 5)
    assert mill.active == {}
    mill.run(1, dirt=dirty)
    assert set(mill.active) == {"dirt"}
    assert mill.run(3, None).dirt_ppm is None


@pytest.mark.parametrize("step_s", [-86_400, 86_400])
def test_a_step_of_the_wall_clock_disturbs_no_delay(mill, step_s):
    mill.run(1, POOR)
    with mill.monitor.changing() as now:
        mill.monitor.alarms.shelve(1, 20, "", "shift", now)
    mill.tell(grade="twin")
    mill.now = replace(mill.now, unix_s=mill.now.unix_s + step_s)
    assert mill.run(19, POOR).state == "settling"
    assert mill.active == {"formation": "shelved"}
    assert mill.run(13, POOR).state == "alarm"
    assert mill.active == {"formation": "unacknowledged"}
    assert mill.monitor.snapshot.machine.age_s == 32


def test_steady_time_runs_on_over_a_restart_and_never_back():
    now = Clock().now()
    assert Clock(Instant(500, now.unix_s - 100)).now().steady_s == pytest.approx(600, abs=10)
    assert Clock(Instant(500, now.unix_s + 9999)).now().steady_s == pytest.approx(500, abs=10)


def test_alarms_the_machine_and_the_charts_memory_survive_a_restart(mill, start):
    mill.run(1, POOR, reel="A7", speed_m_min=900)
    with mill.monitor.changing():
        mill.monitor.alarms.acknowledge(1, "shift")
    before, mill = mill.monitor.snapshot, start()
    after = mill.monitor.snapshot
    assert (after.alarms, after.machine) == (before.alarms, before.machine)
    assert after.cameras["wire"].reading.alarm is True
    assert mill.pipeline.orders.memory == POOR.memory


def test_learning_during_an_alarm_needs_confirming(mill):
    mill.run(1, POOR)
    with pytest.raises(ConflictError, match="confirm"):
        mill.learn()
    mill.learn(confirmed=True)
    mill.run(3, POOR)
    assert mill.jobs.is_learning


@pytest.mark.parametrize(
    ("seen", "dcs", "why"),
    [
        (GOOD, {"sheet_break": True}, "sheet break"),
        (NO_SHEET, {}, "sheet break"),
        (GOOD, {"grade": "twin"}, "grade changed"),
        (POOR, {}, "formation alarm"),
        (None, {}, "no frames"),
    ],
)
def test_an_upset_aborts_learning(mill, seen, dcs, why):
    mill.learn()
    mill.run(3, seen, **dcs)
    assert mill.jobs.learning.lesson.state == "aborted"
    assert why in mill.jobs.learning.lesson.message


def test_a_new_reel_closes_a_report(mill):
    mill.run(30, reel=41, speed_m_min=600)
    mill.run(10, POOR, speed_m_min=1200)
    mill.pipeline.fault = "unplugged"
    mill.run(10, None, speed_m_min=600)
    mill.tell(reel="42")
    mill.monitor.commit().result()
    (report,) = mill.history.run(reels.closed_reels, 0, 4e9, None, None, 10)
    indices = [4] * 30 + [6] * 10
    assert (report.reel, report.duration_s, report.measured_share) == ("41", 50, 0.8)
    assert (report.index_min, report.index_mean, report.index_max) == (4, 4.5, 6)
    assert report.index_two_sigma == pytest.approx(2 * np.std(indices, ddof=1))
    assert (report.length_m, report.out_of_limits_s, report.out_of_limits_m) == (600, 10, 200)
