import pytest
from hypothesis import given
from hypothesis import strategies as st

from formwatch.alarms.alarm_list import AlarmList, SavedAlarms
from formwatch.core.alarm_rules import Condition
from formwatch.core.clock import Instant
from formwatch.errors import ConflictError, NotFoundError

NOW = Instant(0, 1.8e9)
KEY = "wire", "formation", ""
STEPS = {
    "raise": lambda alarms: alarms.activate(KEY, "high", Condition(2, "flocs up"), NOW),
    "return": lambda alarms: alarms.deactivate(KEY),
    "ack": lambda alarms: alarms.acknowledge(
        alarms.saved.last_id,
        "shift",
    ),
    "shelve": lambda alarms: alarms.shelve(alarms.saved.last_id, 60, "", "shift", NOW),
    "early": lambda alarms: alarms.expire_shelves(NOW + 59),
    "expire": lambda alarms: alarms.expire_shelves(NOW + 60),
    "suppress": lambda alarms: [alarms.suppress(alarm, "break") for alarm in alarms],
    "unsuppress": lambda alarms: [alarms.suppress(alarm, None) for alarm in alarms],
}


def after(steps, journal=None):
    journal = [] if journal is None else journal
    alarms = AlarmList(SavedAlarms(), lambda _, action, who, __: journal.append((action, who)))
    for step in steps.split():
        STEPS[step](alarms)
    return alarms


@pytest.mark.parametrize(
    ("steps", "state"),
    [
        ("return", None),
        ("raise", "unacknowledged"),
        ("raise ack", "acknowledged"),
        ("raise ack raise", "acknowledged"),
        ("raise ack return", None),
        ("raise return", "returned_unacknowledged"),
        ("raise return ack", None),
        ("raise return raise", "unacknowledged"),
        ("raise shelve return raise early", "shelved"),
        ("raise ack shelve expire", "unacknowledged"),
        ("raise shelve return expire", None),
        ("raise suppress", "suppressed"),
        ("raise ack suppress unsuppress", "acknowledged"),
    ],
)
def test_states_follow_isa_18_2(steps, state):
    assert [alarm.state for alarm in after(steps).saved.alarms] == ([state] if state else [])


def test_the_journal_hears_each_change_once_with_its_author():
    journal = []
    after("raise raise ack ack return", journal)
    assert journal == [
        ("raised", "formwatch"),
        ("acknowledged", "shift"),
        ("returned", "formwatch"),
    ]


def test_an_old_acknowledgement_cannot_reach_a_new_alarm():
    alarms = after("raise ack return raise")
    with pytest.raises(NotFoundError):
        alarms.acknowledge(1, "shift")
    with pytest.raises(ConflictError):
        alarms.unshelve(2, "shift")


def test_each_raising_has_its_own_id_and_a_shelved_alarm_answers_to_its_old_one():
    assert [alarm.id for alarm in after("raise return raise")] == [2]
    assert after("raise shelve return raise").unshelve(1, "shift").state == "unacknowledged"


@given(st.lists(st.sampled_from(sorted(STEPS)), max_size=30))
def test_active_follows_the_condition_whatever_operators_do(steps):
    alarms, present = after(""), False
    for step in steps:
        if alarms.saved.alarms or step not in ("ack", "shelve"):
            STEPS[step](alarms)
        present = {"raise": True, "return": False}.get(step, present)
        assert alarms.is_active(KEY) == present
