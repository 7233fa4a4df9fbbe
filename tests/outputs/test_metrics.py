"""Mills build on these names, labels and units: a change to metrics.txt breaks their dashboards."""

import re
import shutil
import subprocess
from dataclasses import replace
from pathlib import Path

from prometheus_client.parser import text_string_to_metric_families

from formwatch.outputs.prometheus import exposition
from tests.outputs.snapshots import GRADE, SNAPSHOT

GOLDEN = Path(__file__).with_name("metrics.txt")
DOCS = Path(__file__).parents[2] / "docs"


def scrape(snapshot):
    return exposition(snapshot).decode()


def all_known():
    wire = SNAPSHOT.cameras["wire"]
    reading = {name: 1 if value is None else value for name, value in wire.reading.items()}
    return replace(SNAPSHOT, cameras={"wire": replace(wire, reading=reading)})


def samples(snapshot, name):
    families = text_string_to_metric_families(scrape(snapshot))
    return [each for family in families for each in family.samples if each.name == name]


def test_every_released_series_of_the_golden_file_is_unchanged():
    released = {line for line in GOLDEN.read_text("utf-8").splitlines() if "# HELP" not in line}
    assert released - set(scrape(SNAPSHOT).splitlines()) == set()


def test_promtool_finds_no_fault(need):
    command = [need(shutil.which("promtool"), "promtool"), "check", "metrics"]
    result = subprocess.run(command, input=scrape(all_known()).encode(), capture_output=True)
    assert (result.returncode, result.stderr) == (0, b"")


def test_a_grade_stays_text():
    assert {each.labels["grade"] for each in samples(SNAPSHOT, "formwatch_camera_info")} == {GRADE}


def test_a_stalled_service_shows_no_old_value_but_keeps_its_alarm():
    stalled = SNAPSHOT.stalled()
    assert not samples(stalled, "formwatch_t2")
    assert [each.value for each in samples(stalled, "formwatch_alive")] == [0]
    assert [each.value for each in samples(stalled, "formwatch_alarm_active")] == [1]


def test_the_manual_lists_every_metric():
    manual = "".join(page.read_text("utf-8") for page in DOCS.glob("*.md"))
    names = re.findall(r"# TYPE formwatch_(\w+)", scrape(SNAPSHOT))
    assert [name for name in names if f"`{name}`" not in manual] == []
