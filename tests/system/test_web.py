"""Two cameras as one web, with process variables and questions about the history."""

import io

import openpyxl
import pytest

from benchmarks.harness import Service, wait_for

CAMERA = 'driver = "simulated"\nwidth = 384\nheight = 288\nfps = 20\n'
CONFIG = f"""
[cameras.drive]
{CAMERA}cd_position_mm = 4000
[cameras.front]
{CAMERA}seed = 1
[process.jet_wire_ratio]
[process.vacuum]
unit = "kPa"
max_age_s = 0.5
[grades.twin]
same_model_as = "default"
[grades.new]
"""


@pytest.fixture(scope="module")
def service(tmp_path_factory):
    with Service(tmp_path_factory.mktemp("web"), CONFIG) as service:
        service.ask("PUT", "machine", {"reel": 1, "process": {"jet_wire_ratio": "1.002"}})
        for camera in "drive", "front":
            service.reading_when(camera, state="normal")
        yield service
    assert "Traceback" not in service.log


def test_each_process_variable_has_its_own_age_and_a_history(service):
    written = service.ask("PUT", "machine", {"process": {"vacuum": -31}})["process"]
    assert (written["vacuum"]["value"], written["vacuum"]["unit"]) == (-31, "kPa")
    wait_for(lambda: service.get("machine")["process"]["vacuum"]["value"] is None)
    assert service.metric("process_variable", variable="jet_wire_ratio") == 1.002
    assert (
        wait_for(lambda: service.get("process/history", last_s=60))[-1]["jet_wire_ratio"] == 1.002
    )
    refusal = service.call("PUT", "machine", {"reel": 2, "process": {"steam": 1}})
    assert (refusal.status_code, "'steam'" in refusal.text) == (422, True)
    assert service.get("machine")["reel"] == 1


def test_the_profile_is_in_order_across_the_web(service):
    profile = service.get("profile")
    assert [(each["camera"], each["cd_position_mm"]) for each in profile] == [
        ("front", 0),
        ("drive", 4000),
    ]
    assert profile[0]["cd_width_mm"] == pytest.approx(76.8)
    assert wait_for(lambda: service.get("reels")[0]["web_seconds"]) > 0
    assert [point["camera"] for point in service.get("profile/history")[-2:]] == ["front", "drive"]
    workbook = service.call("GET", "reels", params={"format": "xlsx"}).content
    header, row, _ = openpyxl.load_workbook(io.BytesIO(workbook)).active.values
    assert dict(zip(header, row, strict=True))["grades"] == "default"


def test_all_cameras_learn_at_once(service):
    assert all(each["job"] for each in service.ask("POST", "learn", {"seconds": 3}))
    for camera in "drive", "front":
        service.reading_when(camera, model_version=2, state="normal")
    versions = {each["grade"]: set(each["versions"].values()) for each in service.get("references")}
    assert versions == {"default": {2}, "twin": {2}, "new": {None}}


def test_a_backtest_finds_the_alarm_that_was_raised_and_other_settings_do_not(service):
    service.simulate("front", formation="bad")
    service.reading_when("front", alarm=True)
    (alarm,) = wait_for(lambda: service.get("cameras/front/backtest")["alarms"])
    assert alarm["end"] is None
    assert service.get("cameras/front/backtest", on_delay_s=600)["alarms"] == []
    assert service.call("GET", "cameras/front/backtest?hysteresis=2").status_code == 422
    (raised,) = [each for each in service.get("alarms") if each["kind"] == "formation"]
    wait_for(lambda: service.call("GET", f"alarms/{raised['id']}/causes").is_success, every_s=1)
    assert "constant" in service.get(f"alarms/{raised['id']}/causes")["findings"][0]
