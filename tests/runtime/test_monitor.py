"""The rules that join cameras, alarms and the machine, on a clock and a pipeline of the test's."""

from dataclasses import replace

import numpy as np
import pytest
from pydantic import ValidationError

from formwatch.core.clock import Clock, Instant
from formwatch.errors import ConflictError
from formwatch.runtime.machine import MachineUpdate
from formwatch.storage import journal, reels
from formwatch_drivers.errors import CameraError, WaitingForTriggerError
from tests.runtime.mill import GOOD, NO_SHEET, POOR, Mill, Scene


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
    mill.pipeline.fault = CameraError("unplugged")
    reading = mill.run(5, None)
    assert (reading.alarm, reading.reason, reading.t2) == (True, "unplugged", None)


def test_a_snapshot_that_has_grown_old_shows_no_numbers(mill):
    mill.now += 3
    snapshot = mill.monitor.snapshot
    reading = snapshot.cameras["wire"].reading
    assert (snapshot.alive, reading["state"]) == (False, "stalled")
    assert reading["t2"] is reading["alarm"] is None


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
    mill.write(sheet_break=True, speed_m_min=0)
    assert mill.run(59, POOR).state == "sheet_break"
    assert mill.run(35, POOR).alarm is True
    assert set(mill.active) == {"link", "formation"}
    assert mill.run(1, POOR, reel=1).state == "alarm"
    assert set(mill.active) == {"formation"}


def test_the_dcs_is_not_blamed_for_the_time_that_the_service_was_down(start):
    start().run(1, speed_m_min=800)
    mill = start()
    mill.now += 600
    mill.run(55)
    assert (mill.active, mill.monitor.snapshot.machine.speed_m_min) == ({}, None)
    mill.run(10)
    assert set(mill.active) == {"link"}
    mill = start()
    mill.run(10)
    assert set(mill.active) == {"link"}


def test_a_break_of_unknown_age_is_forgotten(mill):
    """Format 1 stored no ages, and a damaged file or a full disk keeps it from being migrated."""
    mill.monitor.machine = replace(mill.monitor.machine, sheet_break=True)
    assert mill.run(35, POOR, reel=1).alarm is True


@pytest.mark.parametrize("speed", [float("nan"), "inf", -5.1, 5001])
def test_a_refused_speed_is_told_the_range(speed):
    with pytest.raises(ValidationError, match="a number from -5 to 5000"):
        MachineUpdate(speed_m_min=speed)


def test_a_grade_with_no_model_gives_indices_and_in_time_an_alarm(mill):
    reading = mill.run(890, GOOD, grade="80 g/m² Kraft")
    assert (reading.state, reading.formation_index, reading.alarm) == ("no_model", 4, None)
    assert (mill.pipeline.chain.next_context.reference, mill.active) == (None, {})
    mill.run(20, GOOD, grade="80 g/m² Kraft")
    assert set(mill.active) == {"unmonitored"}
    mill.run(35, grade="twin")
    assert (mill.pipeline.chain.next_context.reference, mill.active) == ("the model", {})


def test_a_verdict_of_the_old_model_does_not_count_for_the_new_grade(mill):
    old = mill.output(POOR)
    mill.run(35, grade="twin")
    mill.outputs.append(old)
    assert mill.run(1, None).alarm is None


def test_the_absolute_limit_needs_no_model(mill):
    assert mill.run(40, GOOD, grade="tight").alarm is True
    assert set(mill.active) == {"index_limit"}
    assert mill.run(8, Scene(2.5), grade="tight").alarm is None


def test_each_sensor_fault_is_an_alarm_of_its_own(mill):
    reading = mill.run(1, Scene(faults=("lamp",)))
    assert (reading.quality, reading.alarm) == ("uncertain", False)
    with mill.monitor.changing() as now:
        mill.monitor.alarms.shelve(1, 60, "", "shift", now)
    mill.run(1, Scene(faults=("lamp", "fouling")))
    states = {alarm.cause: alarm.state for alarm in mill.monitor.snapshot.alarms}
    assert states == {"lamp": "shelved", "fouling": "unacknowledged"}


def test_each_raising_keeps_its_own_picture(mill):
    for scene in POOR, GOOD, Scene(5.5):
        mill.run(1, scene)
    entries = mill.query(journal.entries, 0, 4e9, None, "formation", 10)
    raised = [entry.alarm_id for entry in entries if entry.action == "raised"]
    assert len({mill.query(journal.picture, alarm_id) for alarm_id in raised} - {None}) == 2


def test_an_alarm_that_the_new_grade_cannot_judge_is_closed_after_settling(mill):
    mill.run(1, POOR)
    assert mill.run(25, POOR, grade="new").alarm is True
    assert mill.active == {"formation": "suppressed"}
    assert mill.run(8, POOR, grade="new").alarm is None
    (last, *_) = mill.query(journal.entries, 0, 4e9, None, "formation", 10)
    assert (last.action, last.detail) == ("closed", "no model")
    mill.learn()


def test_an_alarm_that_the_new_grade_can_judge_stays(mill):
    mill.run(1, POOR)
    assert mill.run(40, POOR, grade="twin").state == "alarm"
    assert [alarm.id for alarm in mill.monitor.snapshot.alarms] == [1]


def test_a_pause_of_the_service_is_not_blamed_on_the_camera_or_the_dcs(mill):
    mill.write(speed_m_min=800)
    mill.now += 100
    mill.pipeline.stalled, mill.pipeline.fault = True, CameraError("no frames")
    reading = mill.run(1, None)
    assert (reading.state, reading.formation_index) == ("starting", None)
    mill.pipeline.stalled, mill.pipeline.fault = False, None
    assert mill.run(8, speed_m_min=800).state == "normal"
    assert mill.monitor.snapshot.alarms == ()
    assert mill.query(journal.entries, 0, 4e9, None, "service", 1)[0].action == "paused"


def test_each_field_of_the_dcs_has_its_own_age(mill):
    mill.write(sheet_break=True)
    assert mill.run(58, POOR, reel=1).state == "sheet_break"
    assert mill.run(36, POOR, reel=1).state == "alarm"
    assert mill.monitor.snapshot.machine.ages_s == {"sheet_break": 94, "reel": 1}


def test_a_speed_of_zero_over_running_paper_is_an_alarm_and_judging_resumes(mill):
    assert mill.run(58, POOR, speed_m_min=0).state == "stopped"
    reading = mill.run(40, POOR, speed_m_min=0)
    assert (reading.state, reading.speed_m_min) == ("alarm", None)
    assert set(mill.active) == {"speed", "formation"}
    assert mill.run(7, POOR, speed_m_min=800).speed_m_min == 800
    assert set(mill.active) == {"formation"}


@pytest.mark.parametrize(("scene", "broken"), [(NO_SHEET, False), (GOOD, True)])
def test_a_true_stop_and_paper_on_the_wire_during_a_break_are_no_alarm(mill, scene, broken):
    mill.run(200, scene, speed_m_min=0, sheet_break=broken)
    assert mill.active == {}


def test_a_camera_with_no_trigger_is_stopped_unless_the_machine_runs(mill):
    mill.pipeline.fault = WaitingForTriggerError("no trigger")
    assert mill.run(30, None).state == mill.run(90, None, speed_m_min=0).state == "stopped"
    assert mill.active == {}
    assert mill.run(3, None, speed_m_min=800).state == "stopped"
    assert mill.active == {}
    assert mill.run(4, None, speed_m_min=800).state == "camera_down"


@pytest.mark.parametrize(
    ("field", "written", "taken"),
    [
        ("speed_m_min", -0.02, 0),
        ("speed_m_min", "812.5\0\0", 812.5),
        ("reel", 1742.0, 1742),
        ("reel", "007 ", "007"),
        ("grade", " K80\0\0old", "K80"),
        ("sheet_break", "TRUE", True),
        ("sheet_break", 0.0, False),
    ],
)
def test_values_are_taken_as_a_plc_writes_them(field, written, taken):
    value = getattr(MachineUpdate(**{field: written}), field)
    assert (value, isinstance(value, str)) == (taken, isinstance(taken, str))


@pytest.mark.parametrize(
    "update",
    [
        {"speed_m_min": -300},
        {"speed_m_min": "nan"},
        {"speed_m_min": True},
        {"grade": "\0 "},
        {"reel": 1.5},
        {"sheet_break": 2},
    ],
)
def test_other_values_are_refused(update):
    with pytest.raises(ValidationError):
        MachineUpdate(**update)


@pytest.mark.parametrize("step_s", [-86_400, 86_400])
def test_a_step_of_the_wall_clock_disturbs_no_delay(mill, step_s):
    mill.run(1, POOR)
    with mill.monitor.changing() as now:
        mill.monitor.alarms.shelve(1, 20, "", "shift", now)
    mill.write(grade="twin")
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


def test_alarms_and_the_machine_survive_a_restart(mill, start):
    mill.run(1, POOR, reel="A7", speed_m_min=900)
    with mill.monitor.changing():
        mill.monitor.alarms.acknowledge(1, "shift")
    before, mill = mill.monitor.snapshot, start()
    after = mill.monitor.snapshot
    assert (after.alarms, after.machine) == (before.alarms, before.machine)
    assert after.cameras["wire"].reading["alarm"] is True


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
    assert mill.jobs.learning.job.state == "aborted"
    assert why in mill.jobs.learning.job.message


def test_a_new_reel_closes_a_report(mill):
    mill.run(30, reel=41, speed_m_min=600)
    mill.run(10, POOR, speed_m_min=1200)
    mill.pipeline.fault = CameraError("unplugged")
    mill.run(10, None, speed_m_min=600)
    mill.write(reel="42")
    (report,) = mill.query(reels.closed_reels, 0, 4e9, None, None, 10)
    indices = [4] * 30 + [6] * 10
    assert (report.reel, report.duration_s, report.measured_share) == ("41", 50, 0.8)
    assert (report.index_min, report.index_mean, report.index_max) == pytest.approx((4, 4.5, 6))
    assert report.index_two_sigma == pytest.approx(2 * np.std(indices, ddof=1))
    assert (report.length_m, report.out_of_limits_s, report.out_of_limits_m) == pytest.approx(
        (600, 10, 200)
    )


def test_a_reel_leaves_out_the_break_and_counts_the_absolute_limit(mill):
    mill.run(40, grade="tight", speed_m_min=600)
    mill.run(26, reel=1, speed_m_min=600)
    mill.run(10, speed_m_min=600, sheet_break=True)
    mill.now = replace(mill.now, unix_s=mill.now.unix_s - 3600)
    mill.write(reel=2)
    (report,) = mill.query(reels.closed_reels, 0, 4e9, None, None, 10)
    assert (report.length_m, report.out_of_limits_s, report.judged_share) == (260, 26, 0)
    assert (report.end - report.start).total_seconds() == 36


def test_a_failed_analysis_is_an_alarm_and_formation_is_still_judged(mill):
    mill.run(2)
    mill.outputs.append(output := mill.output(GOOD))
    output.window.failures["streaks"] = "IndexError: out of range"
    assert mill.run(1).state == "normal"
    assert list(mill.active) == ["analyzer"]
    mill.run(61)
    assert mill.active == {}
