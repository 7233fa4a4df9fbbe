"""A data folder of each released format, with what the service that wrote it answered.

The samples stand for what mills have stored, and must never be made again.
"""

import json
import shutil
from pathlib import Path

import pytest

from benchmarks.harness import Service


def holds(now, then):
    """Tell whether an answer has all that it had. Later versions may add fields."""
    if isinstance(then, dict):
        return all(holds(now[name], value) for name, value in then.items())
    if isinstance(then, list):
        return len(now) == len(then) and all(map(holds, now, then))
    return now == then


@pytest.mark.parametrize("version", ["1", "2"])
def test_a_released_data_folder_opens_whole(version, tmp_path):
    sample = Path(__file__).with_name(version)
    shutil.copytree(sample, tmp_path / "data")
    with Service(tmp_path, (sample / "formwatch.toml").read_text("utf-8")) as service:
        assert service.reading_when(state="normal")["model_version"] == 2
        assert service.get("machine")["reel"] == "A-2"
        for route, answer in json.loads((sample / "answers.json").read_text("utf-8")).items():
            assert holds(service.ask("GET", route), answer), route
        assert service.call("GET", "alarms/1/picture").headers["content-type"] == "image/jpeg"
