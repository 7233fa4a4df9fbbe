import numpy as np
import pytest
import tifffile

from formwatch_drivers import replay
from formwatch_drivers.errors import CameraError
from formwatch_drivers.images import write_image
from formwatch_drivers.replay import ReplayCamera
from tests.drivers.contract import CameraContract


@pytest.fixture
def folder(tmp_path):
    for level in 1, 2, 10:
        write_image(tmp_path / f"frame{level}.png", np.full((20, 30), level, np.uint8))
    return tmp_path


class TestReplay(CameraContract):
    @pytest.fixture(params=[0, 500])
    def camera(self, request, folder):
        return ReplayCamera(folder, fps=request.param)


def unpaced(path, **options):
    camera = ReplayCamera(path, fps=0, **options)
    camera.open()
    return camera


def levels(camera, count):
    return [camera.read(0).pixels[0, 0] for _ in range(count)]


def test_a_loop_plays_in_natural_order_and_is_decoded_once(folder):
    camera = unpaced(folder)
    assert levels(camera, 3) == [1, 2, 10]
    for path in folder.iterdir():
        path.unlink()
    assert levels(camera, 4) == [1, 2, 10, 1]


def test_a_long_loop_keeps_only_its_start(folder, monkeypatch):
    monkeypatch.setattr(replay, "KEPT_BYTES", 2 * 20 * 30)
    camera = unpaced(folder)
    levels(camera, 3)
    for path in list(folder.iterdir()):
        write_image(path, np.full((20, 30), 99, np.uint8))
    assert levels(camera, 3) == [1, 2, 99]


def test_without_a_rate_frames_are_stamped_at_sixty_a_second(folder):
    camera = unpaced(folder / "frame2.png")
    assert not camera.paced
    assert np.diff([camera.read(0).time_s for _ in range(9)]) == pytest.approx(1 / 60)


def test_the_end_is_reported_for_as_long_as_one_reads(folder):
    camera = unpaced(folder, loop=False)
    assert levels(camera, 3) == [1, 2, 10]
    for _ in range(2):
        with pytest.raises(CameraError, match="has ended"):
            camera.read(0)


def test_a_bad_file_is_named_in_its_turn_and_the_replay_goes_on(folder):
    (folder / "frame2.png").write_bytes(b"\x89PNG")
    camera = unpaced(folder)
    assert levels(camera, 1) == [1]
    with pytest.raises(CameraError, match=r"frame2\.png is truncated"):
        camera.read(0)
    assert levels(camera, 2) == [10, 1]


def test_a_missing_folder_cannot_be_opened(tmp_path):
    with pytest.raises(CameraError, match="nowhere"):
        unpaced(tmp_path / "nowhere")


def test_every_page_of_a_stack_is_played_at_one_bit_depth(tmp_path):
    ramp = np.arange(600, dtype=np.uint16).reshape(20, 30)
    tifffile.imwrite(tmp_path / "stack.tif", np.stack([ramp + 100, ramp + 900]))
    camera = unpaced(tmp_path)
    frames = [camera.read(0) for _ in range(3)]
    assert [frame.pixels[0, 0] for frame in frames] == [100, 900, 100]
    assert {frame.full_scale for frame in frames} == {4095}


def test_gamma_is_undone(folder):
    frame = unpaced(folder / "frame10.png", gamma=2).read(0)
    assert frame.pixels[0, 0] / frame.full_scale == pytest.approx((10 / 255) ** 2, rel=0.01)
