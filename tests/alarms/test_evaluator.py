from hypothesis import given
from hypothesis import strategies as st

from formwatch.alarms.alarm_list import AlarmList, SavedAlarms
from formwatch.alarms.evaluator import RuleEvaluator
from formwatch.core.alarm_rules import AlarmRule, Condition
from formwatch.core.clock import Instant

RULE = AlarmRule("hot", "Hot", "", "", on_delay_s=3, off_delay_s=2, deadband=0.2)


def run(levels):
    """Return whether the alarm is active after each second, and the list at the end."""
    alarms, active = AlarmList(SavedAlarms(), lambda *_: None), []
    rules = RuleEvaluator("wire", [RULE], alarms, {})
    for level in levels:
        rules.evaluate("hot", [Condition(level, f"at {level}")], 1, Instant(0, 0))
        active.append(int(bool(rules.active())))
    return active, list(alarms)


def test_delays_and_deadband():
    assert run([2, 2, 2, 0.9, 0.9, 0.9, 0.7, 0.7])[0] == [0, 0, 1, 1, 1, 1, 1, 0]


def test_one_interruption_does_not_restart_the_on_delay():
    assert run([2, 2, 0, 2, 2])[0] == [0, 0, 0, 0, 1]


def test_a_returned_alarm_keeps_what_raised_it_and_its_worst():
    (alarm,) = run([2, 2, 3, 9, 4, 1.1, 0, 0])[1]
    assert (alarm.active, alarm.first_message, alarm.message) == (False, "at 3", "at 9")


@given(st.lists(st.sampled_from([None, 0, 0.9, 2]), max_size=40))
def test_an_unknown_condition_changes_nothing(levels):
    known = [level for level in levels if level is not None]
    active = [a for a, level in zip(run(levels)[0], levels, strict=True) if level is not None]
    assert active == run(known)[0]
