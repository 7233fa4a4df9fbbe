"""Mills build on these names, labels and units: a change to metrics.txt breaks their dashboards."""

import re
import shutil
import subprocess
from pathlib import Path
from types import SimpleNamespace

from prometheus_client.parser import text_string_to_metric_families

from formwatch.outputs.prometheus import exposition
from tests.outputs.snapshots import GRADE, SNAPSHOT

GOLDEN = Path(__file__).with_name("metrics.txt")
MANUAL = Path(__file__).parents[2] / "docs" / "dcs.md"


def scrape(snapshot):
    return exposition(SimpleNamespace(snapshot=snapshot)).decode()


def samples(snapshot, name):
    families = text_string_to_metric_families(scrape(snapshot))
    return [each for family in families for each in family.samples if each.name == name]


def test_the_metrics_are_those_of_the_golden_file():
    ours = [line for line in scrape(SNAPSHOT).splitlines() if "formwatch_" in line]
    assert ours == GOLDEN.read_text("utf-8").splitlines()


def test_promtool_finds_no_fault(need):
    command = [need(shutil.which("promtool"), "promtool"), "check", "metrics"]
    result = subprocess.run(command, input=scrape(SNAPSHOT).encode(), capture_output=True)
    assert (result.returncode, result.stderr) == (0, b"")


def test_a_grade_stays_text():
    assert {each.labels["grade"] for each in samples(SNAPSHOT, "formwatch_camera_info")} == {GRADE}


def test_a_stalled_service_shows_no_old_value_but_keeps_its_alarm():
    stalled = SNAPSHOT.stalled()
    assert not samples(stalled, "formwatch_t2")
    assert [each.value for each in samples(stalled, "formwatch_alive")] == [0]
    assert [each.value for each in samples(stalled, "formwatch_alarm_active")] == [1]


def test_the_manual_lists_every_metric_and_no_other():
    section = MANUAL.read_text("utf-8").partition("\n## Metrics")[2]
    listed = re.findall(r"`(\w+)`", "".join(re.findall(r"^\|[^|]*", section, re.MULTILINE)))
    assert sorted(listed) == sorted(re.findall(r"# TYPE formwatch_(\w+)", scrape(SNAPSHOT)))
