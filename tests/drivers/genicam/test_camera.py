"""The driver, through real harvesters, on the virtual producers."""

import numpy as np
import pytest

from formwatch_drivers.errors import CameraError, WaitingForTriggerError
from formwatch_drivers.genicam import Feature, list_devices
from tests.drivers.genicam.rig import (
    VIKY,
    acquisition_processes,
    description,
    eventually,
    next_frame,
    next_reason,
)


def test_settings_reach_all_four_node_maps_of_the_chosen_device(open_camera):
    camera = open_camera(
        serial_number="2",
        width=321,
        height=123,
        features=(
            Feature("BouncingBallSize", 30),
            Feature("DeviceID", "VikyTL_DEV_blue", "device"),
            Feature("DeviceSelector", 1, "interface"),
            Feature("DeviceID", "VikyTL_DEV_green", "interface"),
            Feature("StreamBufferHandlingMode", "OldestFirst", "stream"),
        ),
    )
    first = camera.read(60)
    kept = first.pixels.copy()
    assert (first.pixels.shape, first.pixels.dtype, first.full_scale) == ((123, 321), "u1", 255)
    later = [next_frame(camera) for _ in range(40)]
    assert not np.array_equal(later[-1].pixels, kept)
    np.testing.assert_array_equal(first.pixels, kept)


def test_a_software_trigger_sets_the_rate(open_camera, tlsimu):
    camera = open_camera(producer=tlsimu, trigger="Software", fps=10, width=64, height=32)
    frames = [camera.read(60) for _ in range(12)]
    assert frames[0].pixels.shape == (32, 64)
    # Left to itself, TLSimu sends a frame every 5 ms.
    assert np.median(np.diff([frame.time_s for frame in frames])) > 0.05


def test_a_triggered_camera_waits_through_a_stop_and_is_still_watched(
    open_camera, tlsimu, in_acquisition_process, tmp_path
):
    in_acquisition_process("""
        import pathlib
        from harvesters.core import ImageAcquirer
        fetch, here = ImageAcquirer.try_fetch, pathlib.Path(__file__).parent
        def try_fetch(self, **options):
            if (here / "running").exists():
                self.remote_device.node_map.TriggerSoftware.execute()
            if (here / "power cut").exists():
                (here / "power cut").unlink()
                self.remote_device.node_map.TLParamsLocked.value = 0
                ImageAcquirer.try_fetch = lambda self, **options: None
                return None
            return fetch(self, **options)
        ImageAcquirer.try_fetch = try_fetch
    """)
    triggered = (Feature("TriggerMode", "On"),)
    camera = open_camera(producer=tlsimu, fps=None, features=triggered, silence_s=0.7)
    assert "no trigger comes" in next_reason(camera)
    with pytest.raises(WaitingForTriggerError):
        camera.read(60)
    processes = acquisition_processes()

    (tmp_path / "running").touch()
    next_frame(camera)
    (tmp_path / "running").unlink()
    assert "no trigger comes" in next_reason(camera)
    assert (acquisition_processes(), camera.losses.reconnects) == (processes, 0)

    (tmp_path / "power cut").touch()
    eventually(lambda: "lost its settings (TLParamsLocked is 0" in next_reason(camera))
    (tmp_path / "running").touch()
    next_frame(camera)
    assert camera.losses.reconnects == 1


def test_a_description_from_a_file_replaces_the_devices_own(open_camera, tmp_path):
    file = tmp_path / "camera.xml"
    with pytest.raises(CameraError, match=r"there is no file .*camera\.xml"):
        open_camera(xml_file=file)
    file.write_text("not XML")
    assert "camera.xml is not a GenICam description" in next_reason(open_camera(xml_file=file))
    start = (
        '<Command Name="AcquisitionStart"><Value>0</Value><CommandValue>1</CommandValue></Command>'
    )
    width = '<Integer Name="Width"><Value>7</Value><Min>7</Min><Max>9</Max></Integer>'
    file = tmp_path / "other.xml"
    file.write_text(description(AcquisitionStart=start, Width=width))
    assert "allowed: 7 to 9" in next_reason(open_camera(xml_file=file, index=1, width=100))


def test_a_reader_that_falls_behind_is_told_what_it_missed(open_camera):
    camera = open_camera(fps=200, width=100, height=100)
    next_frame(camera)
    eventually(lambda: camera.losses.missed > 20)
    times_s = [next_frame(camera).time_s for _ in range(80)]
    assert np.diff(times_s).max() > 0.05
    assert camera.losses.reconnects == 0


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"serial_number": "77"}, "no device has serial number 77; present are 0: Viky (serial"),
        ({"index": 3}, "no device has index 3"),
        ({"width": 900}, "Width cannot be 900; allowed: 100 to 800"),
        ({"exposure_us": 20}, "the remote module has no feature ExposureTime"),
        ({"pixel_format": "RGBa8"}, "the camera sends RGBa8"),
    ],
)
def test_a_setting_that_the_device_cannot_meet_is_the_reason(open_camera, settings, message):
    assert next_reason(open_camera(**settings)).startswith(message)


def test_a_device_in_use(open_camera, in_acquisition_process):
    # viky's devices are private to a process, so the rival must be in the same one.
    in_acquisition_process("""
        from harvesters.core import Harvester
        create = Harvester.create
        Harvester.create = lambda self, key, **kw: create(self, key) and create(self, key, **kw)
    """)
    assert next_reason(open_camera()).startswith("Viky (serial number 0) is in use")


def test_incomplete_buffers_are_counted_and_told_from_silence(open_camera, in_acquisition_process):
    in_acquisition_process("""
        from genicam import gentl
        gentl.Buffer.is_complete = lambda self: False
    """)
    camera = open_camera(silence_s=0.5)
    assert next_reason(camera).startswith("every frame has been incomplete")
    assert camera.losses.incomplete > 1


def test_a_missing_producer_fails_at_once(open_camera, tmp_path):
    with pytest.raises(CameraError, match=r"no GenTL producer at .*grablink\.cti"):
        open_camera(producer=tmp_path / "grablink.cti")
    with pytest.raises(CameraError, match="GENICAM_GENTL64_PATH names no folder"):
        open_camera(producer=None)


def test_a_file_that_is_no_producer(tmp_path):
    (tmp_path / "notes.cti").write_text("not a library, whatever its name may suggest" * 3)
    with pytest.raises(CameraError, match=r"cannot load the GenTL producer .*notes\.cti: "):
        list_devices(tmp_path / "notes.cti")


def test_producers_are_found_on_the_search_path(monkeypatch, tlsimu):
    monkeypatch.setenv("GENICAM_GENTL64_PATH", f"{VIKY.parent}::{tlsimu.parent}:{VIKY.parent}")
    devices = list_devices()
    assert [device.index for device in devices] == list(range(7))
    assert [device.serial_number for device in devices[2:4]] == ["2", "SN_InterfaceA_0"]
    assert [device.producer for device in devices[2:4]] == [str(VIKY), str(tlsimu)]
