"""The service on replayed files, with models and scans from the command line."""

import json
import sqlite3
from contextlib import closing
from datetime import UTC, datetime

import pytest

from benchmarks.harness import Service, wait_for
from formwatch.formation.model_file import load_model
from formwatch.formation.sample import Samples
from formwatch.storage.readings import Second, add_seconds
from formwatch_drivers.images import write_frame
from formwatch_drivers.simulated import independent_frames
from formwatch_drivers.simulated.conditions import Conditions

CONFIG = """
[cameras.wire]
driver = "replay"
path = "../good"
model = "../model.json"
pixel_size_mm = 0.2
[cameras.top]
driver = "replay"
path = "../dirty"
pixel_size_mm = 0.2
dirt = {window_s = 2, max_ppm = 1}
"""


@pytest.fixture(scope="module")
def folder(tmp_path_factory, formwatch):
    folder = tmp_path_factory.mktemp("replay")
    for name, conditions in ("good", Conditions()), ("dirty", Conditions(dirt_per_m2=500)):
        (folder / name).mkdir()
        for number, frame in enumerate(independent_frames(40, conditions, width=384, height=288)):
            write_frame(folder / name / f"{number}.png", frame)
    assert formwatch("fit", folder / "good", "-o", folder / "model.json").returncode == 0
    return folder


@pytest.fixture(scope="module")
def service(folder):
    with Service(folder / "service", CONFIG) as service:
        yield service
    assert "Traceback" not in service.log


def test_a_fitted_model_judges_a_replay_and_takes_its_pixel_size(service):
    reading = service.reading_when(state="normal")
    assert reading["simulated"] is True
    assert reading["formation_index"] == pytest.approx(reading["reference_index"], rel=0.03)
    assert service.call("GET", "cameras/wire/models/1/picture").status_code == 404
    assert service.call("PUT", "cameras/wire/simulator", {}).status_code == 409


def test_a_camera_with_no_model_waits_to_be_told(service):
    assert "no model" in service.reading_when("top", state="no_model")["reason"]
    assert service.metric("frames_scored_total", camera="top") == 0
    assert service.get("cameras/top/models") == []


def test_live_dirt_reaches_every_output(service):
    service.ask("PUT", "machine", {"reel": 1})
    wait_for(lambda: [alarm for alarm in service.get("alarms") if alarm["kind"] == "dirt"])
    assert service.get("cameras/top")["dirt_per_m2"] == pytest.approx(500, rel=0.3)
    assert service.get("cameras/wire")["dirt_ppm"] is None
    unresolved, *others = service.get("cameras/top/detail")["dirt"]["classes"]
    assert unresolved["count"] is None
    assert sum(size["count"] for size in others) > 0
    assert service.metric("dirt_specks_by_size_total", from_mm2="0.04") is None
    assert service.metric("dirt_specks_by_size_total", camera="top") > 0
    assert wait_for(lambda: service.get("reels", camera="top")[0]["dirt"])["ppm"] > 0
    assert any(point["dirt_ppm"] for point in service.get("cameras/top/history", last_s=60))


def test_a_posted_scan_gives_what_the_command_gives(service, folder, formwatch):
    scan = folder / "dirty" / "0.png"
    (counted, *_) = json.loads(
        formwatch("dirt", "count", scan, "--dpi", 127, "--format", "json").stdout
    )
    posted = service.ask("POST", "dirt/count?dpi=127", content=scan.read_bytes())
    assert posted["count"] > 0
    assert posted | {"file": str(scan)} == counted
    for content, cause in (scan.read_bytes(), "resolution"), (scan.read_bytes()[:999], "the scan"):
        refusal = service.call("POST", "dirt/count", content=content)
        assert refusal.status_code == 422
        assert cause in refusal.json()["detail"]
    assert list((service.data_dir / "uploads").iterdir()) == []


def test_a_model_learnt_from_marked_history_outlives_a_restart(service, folder):
    model, start_s = load_model(folder / "model.json"), 1.7e9
    values = {"grade": "default"}
    with closing(sqlite3.connect(service.data_dir / "replay" / "history.sqlite")) as db, db:
        rows = enumerate(model.samples)
        add_seconds(
            db,
            [
                Second(
                    "wire", start_s + n, values, True, samples=Samples(model.spec, row[None], [n])
                )
                for n, row in rows
            ],
        )
    assert service.call("POST", "cameras/wire/learn", {"source": "marks"}).status_code == 409
    start, end = (datetime.fromtimestamp(start_s + s, UTC).isoformat() for s in (0, 60))
    mark = service.ask("POST", "cameras/wire/marks", {"start": start, "end": end})
    service.ask("POST", "cameras/wire/learn", {"source": "marks"})
    service.reading_when(model_version=2)
    wait_for(lambda: service.get("cameras/wire/learn")["state"] == "done")
    service.ask("POST", "cameras/wire/learn", {"source": "marks", "extend": True})
    service.reading_when(model_version=3)
    extended, learnt, _ = service.get("cameras/wire/models")
    assert extended["frames"] == learnt["frames"]
    assert service.ask("DELETE", f"cameras/wire/marks/{mark['id']}") == mark
    service.stop()
    service.start()
    assert service.reading_when(state="normal")["model_version"] == 3


def test_a_damaged_model_is_refused_on_import_and_at_start(service, tmp_path):
    assert service.call("POST", "cameras/wire/models", {"format": 1}).status_code == 422
    (tmp_path / "model.json").write_text("{")
    with pytest.raises(RuntimeError, match=r"ended: formwatch: camera wire: \S+model.json.*\n$"):
        Service(tmp_path / "service", CONFIG).start()


def test_a_real_camera_never_uses_a_simulators_model(folder, tmp_path):
    model = json.loads((folder / "model.json").read_text()) | {"source": "simulated"}
    (tmp_path / "model.json").write_text(json.dumps(model))
    real = '[cameras.wire]\ndriver = "genicam"\nmd_axis = "vertical"\nproducer = "absent.cti"\n'
    with pytest.raises(RuntimeError, match="simulator's model"):
        Service(tmp_path, f'{real}model = "model.json"').start()
