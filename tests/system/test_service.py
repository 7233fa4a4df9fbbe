"""The real service on the simulator, driven over HTTP as a mill would."""

import csv
import io
import json
import signal
import time

import httpx
import psutil
import pytest

from benchmarks.harness import Service, wait_for
from formwatch_drivers.images import decode_image

CONFIG = """
[cameras.wire]
driver = "simulated"
[machine]
settling_s = 0.5
link_timeout_s = 3600
[grades.twin]
same_model_as = "default"
[tokens]
plc = "dcs"
shift = "operator"
"""
KRAFT = "80 g/m² Kraft"


@pytest.fixture(scope="module")
def running(tmp_path_factory):
    with Service(tmp_path_factory.mktemp("service"), CONFIG) as service:
        yield service
    assert "Traceback" not in service.log


@pytest.fixture
def service(running):
    running.simulate(formation="good", fault="none")
    running.ask("PUT", "machine", {"grade": "default", "sheet_break": False})
    running.reading_when(state="normal", quality="good")
    return running


def token_of(service, name):
    return {"Authorization": f"Bearer {(service.data_dir / f'token-{name}').read_text().strip()}"}


def alarm_of(service, kind):
    return wait_for(
        lambda: [a for a in service.get("alarms") if a["kind"] == kind and a["active"]]
    )[0]


def learn(service, **request):
    service.ask("POST", "cameras/wire/learn", request)
    wait_for(lambda: service.get("cameras/wire/learn")["state"] not in ("collecting", "fitting"))
    return service.get("cameras/wire/learn")


def test_poor_paper_raises_an_alarm_that_survives_kill_9(service):
    assert service.metric("alarm_active", camera="wire") == 0
    service.simulate(formation="poor")
    reading = service.reading_when(alarm=True)
    assert "flocs" in reading["diagnosis"]
    assert not any(isinstance(value, dict | list) for value in reading.values())
    assert service.metric("alarm_active", camera="wire") == 1
    assert service.call("GET", "cameras/wire/values/alarm").text == "1"
    assert service.get("cameras/wire/detail")["contributions"]
    assert service.call("POST", "cameras/wire/learn").status_code == 409

    alarm = alarm_of(service, "formation")
    service.ask("POST", f"alarms/{alarm['id']}/shelve", headers=token_of(service, "shift"))
    service.ask("PUT", "machine", {"reel": 7}, headers=token_of(service, "plc"))
    service.stop(signal.SIGKILL)
    service.start()
    assert service.get("machine")["reel"] == 7
    (restored,) = [each for each in service.get("alarms") if each["id"] == alarm["id"]]
    assert (restored["state"], restored["shelved_by"]) == ("shelved", "shift")
    picture = service.call("GET", f"alarms/{alarm['id']}/picture").content
    assert decode_image(picture, "picture").pixels.shape == (576, 768)
    service.reading_when(alarm=False)
    assert service.ask("POST", f"alarms/{alarm['id']}/unshelve")["state"] == "normal"
    journal = [(e["action"], e["who"]) for e in service.get("journal", subject="formation")]
    assert journal[1:4] == [
        ("returned", "formwatch"),
        ("shelved", "shift"),
        ("raised", "formwatch"),
    ]


def test_a_lost_camera_is_unknown_everywhere(service):
    service.simulate(fault="disconnect")
    reading = service.reading_when(state="camera_down")
    assert (reading["quality"], reading["t2"], reading["alarm"]) == ("bad", None, None)
    assert alarm_of(service, "camera")["message"] == reading["reason"]
    assert service.call("GET", "cameras/wire/values/t2").status_code == 503
    assert service.call("GET", "cameras/wire/values/status").text == "31"
    assert service.call("GET", "cameras/wire/picture").status_code == 503
    assert service.metric("t2") is service.metric("alarm_active") is None
    assert [service.http.get(path).status_code for path in ("/healthz", "/readyz")] == [200, 503]
    wait_for(lambda: service.metric("frames_in_flight") == 0)


@pytest.mark.parametrize(("fault", "word"), [("strobe", "dark"), ("freeze", "frozen")])
def test_invalid_frames_are_never_scored(service, fault, word):
    service.simulate(fault=fault)
    assert word in service.reading_when(state="sensor_fault")["reason"]
    scored, invalid = service.metric("frames_scored_total"), service.metric("frames_invalid_total")
    wait_for(lambda: service.metric("frames_invalid_total") > invalid + 10)
    assert service.metric("frames_scored_total") == scored


def test_models_are_learnt_extended_exported_imported_and_rolled_back(service):
    service.ask("PUT", "machine", {"grade": KRAFT})
    reading = service.reading_when(state="no_model")
    assert reading["formation_index"] > 0
    assert reading["alarm"] is None
    wait_for(lambda: service.call("POST", "cameras/wire/learn", {"seconds": 60}).is_success)
    assert service.ask("DELETE", "cameras/wire/learn")["state"] == "aborted"
    assert learn(service, seconds=2)["version"] == 1
    service.reading_when(state="normal", model_version=1)
    assert learn(service, seconds=1, extend=True)["version"] == 2

    second, first = (m for m in service.get("cameras/wire/models") if m["grade"] == KRAFT)
    assert second["frames"] > first["frames"]
    assert service.call("GET", f"cameras/wire/models/{first['id']}/picture").is_success
    exported = service.get(f"cameras/wire/models/{second['id']}")
    assert (
        service.ask("POST", "cameras/wire/models", exported, params={"grade": "../x"})["version"]
        == 1
    )
    assert service.ask("POST", "cameras/wire/models/rollback")["version"] == 1
    assert service.get("cameras/wire")["model_version"] == 1
    assert service.call("POST", "cameras/wire/models/rollback").status_code == 409
    assert service.ask("POST", f"cameras/wire/models/{second['id']}/restore")["in_force"]

    service.simulate(fault="strobe")
    service.reading_when(state="sensor_fault")
    assert learn(service, seconds=1, confirm=True)["state"] == "failed"
    assert service.get("cameras/wire")["model_version"] == 2
    assert service.metric("camera_info", grade=KRAFT) == 1


def test_a_trial_is_recorded_in_folders_for_the_study(service):
    request = {"trial": "blades", "label": "1.5°", "frames": 3}
    service.ask("POST", "cameras/wire/recording", request, headers=token_of(service, "shift"))
    wait_for(lambda: service.get("cameras/wire/recording")["state"] == "done")
    assert service.get("trials")[0]["frames"] == {"1.5°": 3}
    assert len(list(service.data_dir.glob("demonstration/trials/blades/1.5°/*.png"))) == 3
    service.ask("DELETE", "trials", params={"trial": "blades"})
    assert service.get("trials") == []


def test_history_by_reel_keeps_text_as_text(service):
    service.ask("PUT", "machine", {"grade": "=1+1", "reel": "R/1", "speed_m_min": 600})
    wait_for(lambda: len(service.get("cameras/wire/history", reel="R/1")) >= 2)
    service.ask("PUT", "machine", {"reel": "R/2"})
    winding, report = service.get("reels")[:2]
    assert (winding["closed"], report["reel"], report["grades"]) == (False, "R/1", ["=1+1"])
    text = service.call("GET", "cameras/wire/history", params={"reel": "R/1", "format": "csv"}).text
    rows = list(csv.DictReader(io.StringIO(text)))
    assert {(row["grade"], row["simulated"]) for row in rows} == {("'=1+1", "true")}


def test_a_long_trend_is_made_in_another_process_and_reads_the_same(service):
    wait_for(lambda: len(service.get("cameras/wire/history", last_s=60)) >= 3)
    end_s = time.time() - 1
    short = service.get("cameras/wire/history", start=end_s - 900, end=end_s)
    children = set(psutil.Process(service.process.pid).children())
    assert service.get("cameras/wire/history", start=end_s - 9000, end=end_s, points=9001) == short
    assert set(psutil.Process(service.process.pid).children()) - children


def test_a_full_disk_raises_an_alarm_while_scoring_goes_on(service):
    process = psutil.Process(service.process.pid)
    limits = process.rlimit(psutil.RLIMIT_FSIZE)
    process.rlimit(psutil.RLIMIT_FSIZE, (len(service.log) + 4000, limits[1]))
    try:
        alarm_of(service, "storage")
        refusal = service.call("PUT", "machine", {"reel": "kept"})
        scored = service.metric("frames_scored_total")
        wait_for(lambda: service.metric("frames_scored_total") > scored)
    finally:
        process.rlimit(psutil.RLIMIT_FSIZE, limits)
    assert refusal.status_code == 507
    wait_for(
        lambda: [e for e in service.get("journal", subject="machine") if e["detail"] == "kept"]
    )


@pytest.mark.parametrize(
    ("who", "method", "path", "content", "status", "cause"),
    [
        (None, "PUT", "machine", '{"grade": "x"}', 401, "Bearer"),
        ("shift", "PUT", "machine", '{"grade": "x"}', 403, "dcs"),
        ("plc", "POST", "cameras/wire/learn", "{}", 403, "engineer"),
        ("plc", "PUT", "machine", json.dumps({"grade": "x" * 99_000}), 413, "limit"),
        ("plc", "PUT", "machine", '{"grade": "x", "speed_m_min": NaN}', 422, "speed_m_min"),
        ("plc", "PUT", "machine", '{"grade": "x", "speed": 1}', 422, "speed"),
        ("shift", "PUT", "cameras/wire/simulator", '{"degree": true}', 422, "degree"),
        ("plc", "PUT", "machine", '{"grade": "a\\nb"}', 422, "grade"),
        ("plc", "PUT", "machine", '{"grade": "\\ud800"}', 422, "grade"),
        ("plc", "PUT", "machine", '{"grade": ', 422, "JSON"),
        ("plc", "POST", "alarms/999/ack", "", 404, "999"),
        ("shift", "PUT", "cameras/wire/simulator", '{"degree": 99}', 422, "degree"),
        (None, "GET", "journal?start=1800000000.5", "", 422, "2027-01-31"),
        (None, "PATCH", "machine", "", 405, "GET, PUT"),
        (None, "GET", "cameras/wire/models/rollback", "", 405, "POST"),
        (None, "GET", "cameras/top", "", 404, "wire"),
        (None, "GET", "cameras/wire/values/grade", "", 404, "t2"),
        (None, "GET", "cameras/wire/history?start=0001-01-01T00:00:00Z", "", 422, "year"),
        (None, "GET", "cameras/wire/history?start=2150-01-01T00:00:00Z", "", 422, "after"),
        (None, "GET", "cameras/wire/history?points=1000000000", "", 422, "points"),
    ],
    ids=lambda value: str(value)[:24],
)
def test_a_bad_request_names_its_cause_and_changes_nothing(
    running, who, method, path, content, status, cause
):
    grade = running.get("machine")["grade"]
    headers = {"Content-Type": "application/json"}
    headers |= token_of(running, who) if who else {"Authorization": ""}
    response = running.call(method, path, content=content, headers=headers)
    assert response.status_code == status
    assert cause in response.json()["detail"]
    assert running.get("machine")["grade"] == grade


def test_a_body_of_unstated_length_is_held_to_the_limit(running):
    assert running.call("PUT", "machine", content=iter([b" " * 50_000] * 2)).status_code == 413


def test_a_wrong_token_is_refused_and_tokens_are_private(running):
    assert running.call("POST", "whoami", headers={"Authorization": "Bearer no"}).status_code == 401
    assert (running.data_dir / "token-plc").stat().st_mode & 0o077 == 0
    assert httpx.get(f"{running.url}/api/v1/cameras", trust_env=False).is_success


def test_a_second_instance_and_a_taken_port_are_refused(running, formwatch, tmp_path):
    same_folder = formwatch("serve", "--port", 0, "--data-dir", running.data_dir)
    same_port = formwatch("serve", "--port", running.port, "--data-dir", tmp_path)
    for result, cause in (same_folder, "another formwatch"), (same_port, "in use"):
        assert (result.returncode, result.stderr.count("\n")) == (2, 1)
        assert cause in result.stderr


def test_ctrl_c_stops_it_cleanly_with_its_helpers(running):
    children = psutil.Process(running.process.pid).children()
    started_s = time.time()
    assert running.stop(signal.SIGINT) == 0
    wait_for(
        lambda: all(not c.is_running() or c.status() == psutil.STATUS_ZOMBIE for c in children)
    )
    running.start()
    stops = running.get("journal", subject="service", start=started_s)
    assert "stopped" in [entry["action"] for entry in stops]


def test_rolling_back_goes_to_what_was_last_in_force(running):
    model = running.get("cameras/wire/models/1")
    grade = {"grade": "rolled"}
    for version in 1, 2:
        assert running.ask("POST", "cameras/wire/models", model, params=grade)["version"] == version
    assert running.ask("POST", "cameras/wire/models/rollback", grade)["version"] == 1
    assert running.ask("POST", "cameras/wire/models", model, params=grade)["version"] == 3
    assert running.ask("POST", "cameras/wire/models/rollback", grade)["version"] == 1


def test_learning_names_the_grades_that_share_it_and_a_restart_reports_its_end(service):
    service.ask("PUT", "machine", {"grade": "twin"})
    service.reading_when(state="normal", grade="twin")
    job = service.ask("POST", "cameras/wire/learn", {"seconds": 600})
    assert (job["grade"], job["shared_with"]) == ("default", ["twin"])
    assert "reference of grade default" in job["message"]
    service.stop(signal.SIGKILL)
    service.start()
    job = service.get("cameras/wire/learn")
    assert (job["state"], "restarted" in job["message"]) == ("aborted", True)
