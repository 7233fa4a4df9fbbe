import os
import subprocess
import sys
from pathlib import Path

import pytest
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def need():
    """Skip a test whose outside tool or data is absent; in CI, fail it."""

    def check(found, what):
        if not found:
            (pytest.fail if os.environ.get("CI") == "true" else pytest.skip)(f"needs {what}")
        return found

    return check


@pytest.fixture(scope="session")
def outside_data(need):
    folder = Path(__file__).parents[2] / "shared" / "data"
    need(folder.is_dir(), "the outside test data in ../shared/data")
    return folder


@pytest.fixture(scope="session")
def formwatch():
    """Run the command in a process of its own, as a user would."""

    def run(*arguments, **options):
        command = [sys.executable, "-m", "formwatch", *map(str, arguments)]
        return subprocess.run(command, capture_output=True, text=True, timeout=120, **options)

    return run


@pytest.fixture
def cli(monkeypatch, capfd):
    """Run the command in this process, which saves its second of imports."""
    from formwatch.cli.main import main

    def run(*arguments):
        monkeypatch.setattr(sys, "argv", ["formwatch", *map(str, arguments)])
        capfd.readouterr()
        with pytest.raises(SystemExit) as stop:
            main()
        return subprocess.CompletedProcess(sys.argv, stop.value.code or 0, *capfd.readouterr())

    return run
