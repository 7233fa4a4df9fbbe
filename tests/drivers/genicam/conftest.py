import textwrap
from contextlib import ExitStack

import pytest

from formwatch_drivers.genicam import GenicamCamera, GenicamSettings
from tests.drivers.genicam.rig import TLSIMU, VIKY, PretendJai


@pytest.fixture(autouse=True)
def only_virtual_producers(monkeypatch):
    """A real GigE producer would broadcast on every interface."""
    monkeypatch.delenv("GENICAM_GENTL64_PATH", raising=False)


@pytest.fixture
def tlsimu(need):
    need(TLSIMU.is_file(), "TLSimu.cti: run .ci/fetch-tlsimu")
    return TLSIMU


@pytest.fixture
def open_camera():
    """Open viky, by default with more patience than a loaded machine can exhaust."""
    with ExitStack() as stack:

        def make(**settings):
            defaults = {"producer": VIKY, "fps": 100, "silence_s": 30}
            camera = GenicamCamera(GenicamSettings(**defaults | settings))
            stack.callback(camera.close)
            camera.open()
            return camera

        yield make


@pytest.fixture
def in_acquisition_process(tmp_path, monkeypatch):
    """Run some code as each new process starts, to make a real producer misbehave."""

    def install(code):
        (tmp_path / "sitecustomize.py").write_text(textwrap.dedent(code))
        monkeypatch.setenv("PYTHONPATH", str(tmp_path))

    return install


@pytest.fixture
def jai():
    camera = PretendJai()
    yield camera
    camera.close()
