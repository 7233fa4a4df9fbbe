import pytest

from formwatch_drivers.genicam import GenicamCamera, GenicamSettings
from tests.drivers.contract import CameraContract
from tests.drivers.genicam.rig import VIKY


class TestViky(CameraContract):
    @pytest.fixture
    def camera(self):
        return GenicamCamera(GenicamSettings(VIKY, fps=200, silence_s=30))
