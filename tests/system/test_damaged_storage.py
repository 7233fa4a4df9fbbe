"""The service judges paper whatever happens to its files, and says what has happened."""

import os
import resource
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import psutil
import pytest

from benchmarks.harness import Service, wait_for

SAMPLE = Path(__file__).parents[1] / "formats" / "1"


@pytest.fixture
def service(tmp_path):
    service = Service(tmp_path, (SAMPLE / "formwatch.toml").read_text("utf-8"))
    service.records = shutil.copytree(SAMPLE / "demonstration", tmp_path / "data" / "demonstration")
    return service


def storage_alarm(service, words):
    def found():
        alarms = service.get("alarms")
        return [
            a for a in alarms if a["kind"] == "storage" and a["active"] and words in a["message"]
        ]

    return wait_for(found)[0]["message"]


def test_damaged_files_are_kept_and_a_deleted_one_is_started_again(service):
    history = service.records / "history.sqlite"
    os.truncate(history, history.stat().st_size - 4096)
    damaged = history.read_bytes()
    with closing(sqlite3.connect(service.records / "models.sqlite")) as db, db:
        db.execute("UPDATE models SET grade = 'K80', in_force = 1, json = x'7b00' WHERE id = 1")
    with service:
        assert service.reading_when(state="normal")["model_version"] == 2
        assert service.get("machine")["reel"] == "A-2"
        assert "learn a new reference" in storage_alarm(service, "'K80'")
        assert "restore a backup" in storage_alarm(service, "history.sqlite was damaged")
        (kept,) = service.records.glob("history.sqlite.damaged-*Z")
        assert kept.read_bytes() == damaged

        history.unlink()
        service.ask("PUT", "machine", {"reel": "after"})
        storage_alarm(service, "deleted")
        service.stop(9)
        service.start()
        assert service.get("machine")["reel"] == "after"
    assert "Traceback" not in service.log


def test_it_starts_on_a_full_disk_and_stores_again_when_there_is_room(service):
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    with Service(service.folder / "warm", (SAMPLE / "formwatch.toml").read_text("utf-8")):
        pass  # The compiled kernels are now on disk.
    resource.setrlimit(resource.RLIMIT_FSIZE, (4000, limits[1]))
    try:
        service.start()
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    try:
        assert service.reading_when(state="normal")["model_version"] == 2
        storage_alarm(service, "free or repair the disk")
        psutil.Process(service.process.pid).rlimit(psutil.RLIMIT_FSIZE, limits)
        wait_for(lambda: service.call("PUT", "machine", {"reel": "kept"}).is_success)
        assert [report["reel"] for report in service.get("reels")] == ["kept", "A-2", "A-1"]
    finally:
        service.stop()
