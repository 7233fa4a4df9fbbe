"""Status codes for what the simulator cannot show, and the manual's lists."""

import re
from dataclasses import replace
from pathlib import Path

from asyncua import ua

from formwatch.core.names import Status
from formwatch.outputs.opcua.tags import tags
from tests.outputs.snapshots import SNAPSHOT

MANUAL = Path(__file__).parents[2] / "docs" / "dcs.md"


def shown(snapshot=SNAPSHOT, **changes):
    wire = snapshot.cameras["wire"]
    cameras = {**snapshot.cameras, "wire": replace(wire, reading=wire.reading | changes)}
    found = tags(replace(snapshot, cameras=cameras))
    return {
        tag.name.removeprefix("cameras.wire."): (tag.value, ua.StatusCode(tag.code).name)
        for tag in found
    }


def table(heading):
    """Give the rows of the first table under a heading of the manual."""
    section = MANUAL.read_text("utf-8").partition(f"# {heading}\n")[2]
    rows = re.search(r"(^\|.*\n)+", section, re.MULTILINE)[0].splitlines()[2:]
    return [[cell.strip(" `") for cell in row.split("|")[1:-1]] for row in rows]


def test_a_measurement_has_the_readings_quality_and_says_if_it_is_simulated():
    assert shown()["t2"] == (80, "Good")
    assert shown(quality="uncertain")["t2"] == (80, "Uncertain")
    assert shown(simulated=True)["t2"] == (80, "GoodLocalOverride")
    assert shown(simulated=True, quality="uncertain")["t2"] == (80, "UncertainSimulatedValue")


def test_an_alarm_is_false_only_while_it_is_judged():
    assert shown()["alarms.dirt"] == (False, "Good")
    assert shown(dirt_ppm=None)["alarms.dirt"] == (None, "BadNoData")
    assert shown()["cameras.spare.alarms.formation"] == (None, "BadNoCommunication")
    assert shown()["cameras.spare.alarms.camera"][0] is True  # Though shelved.
    assert shown()["alarms.link"] == (False, "Good")  # Though not yet acknowledged.


def test_a_stalled_service_keeps_its_tags_and_its_alarm_but_no_measurement():
    stalled = shown(SNAPSHOT.stalled())
    assert stalled.keys() == shown().keys()
    assert stalled["status"] == (32, "Good")
    assert stalled["alarm"] == stalled["alarms.formation"] == (True, "Good")
    assert stalled["t2"] == stalled["alarms.sensor"] == (None, "BadDeviceFailure")


def test_the_manual_lists_the_machines_tags_with_their_types():
    types = {tag.name: tag.type.name for tag in tags(SNAPSHOT)}
    machine = {f"machine.{row[0]}": row[1] for row in table("The machine's state")}
    assert machine.pop("machine.updated") == "HTTP only"
    assert machine == {name: kind for name, kind in types.items() if name.startswith("machine.")}


def test_the_manual_lists_every_status_with_its_code():
    expected = [
        [str(status.value), status.name.lower(), shown(status=status, t2=None)["t2"][1]]
        for status in Status
    ]
    assert [[row[0], row[1], row[-1]] for row in table("Status")] == expected
