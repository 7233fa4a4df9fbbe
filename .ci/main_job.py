"""Run the main jobs with the installed libraries, and fail if any of them does not work."""

import importlib
import json
import pkgutil
import subprocess
import sys
import tempfile
from pathlib import Path

import formwatch
import formwatch_drivers
from benchmarks.harness import Service


def import_everything():
    for package in (formwatch, formwatch_drivers):
        for module in pkgutil.walk_packages(package.__path__, f"{package.__name__}."):
            if not module.name.endswith("__main__"):
                importlib.import_module(module.name)


def watch_poor_paper(folder):
    with Service(folder) as service:
        service.reading_when(state="normal", timeout_s=120)
        service.simulate(formation="poor")
        service.reading_when(alarm=True)
        assert "formation" in [alarm["kind"] for alarm in service.get("alarms")]
        assert service.metric("alarm_active", camera="wire") == 1
        for path in ("/", "/docs", "/openapi.json"):
            service.http.get(path, follow_redirects=True).raise_for_status()
    assert "Traceback" not in service.log, service.log


def process_files(folder):
    def run(arguments):
        command = [sys.executable, "-m", "formwatch", *arguments.split()]
        return subprocess.run(command, cwd=folder, stdout=subprocess.PIPE, check=True).stdout

    run("simulate frames frames --classes --count 9")
    run("fit frames/good -o model.json --pixel-size-mm 0.2")
    scores = json.loads(run("score model.json frames/poor --format json"))
    assert [score["abnormal"] for score in scores] == [True] * 9, scores
    run("simulate sheets sheets")
    sheets = json.loads(run("dirt count sheets --format json"))
    assert any(sheet["particles"] for sheet in sheets), sheets


if __name__ == "__main__":
    import_everything()
    with tempfile.TemporaryDirectory() as name:
        watch_poor_paper(Path(name) / "service")
        process_files(name)
    print("The main jobs work.")
