from pathlib import Path

import pytest

from formwatch.config import load_config
from formwatch.errors import UsageError

SIMULATED = '[cameras.wire]\ndriver = "simulated"\n'
GENICAM = '[cameras.wire]\ndriver = "genicam"\nmd_axis = "vertical"\n'
REPLAY = '[cameras.wire]\ndriver = "replay"\npath = "frames"\n'


@pytest.fixture
def load(tmp_path):
    def write_and_load(text, encoding="utf-8"):
        (tmp_path / "mill.toml").write_bytes(text.encode(encoding))
        return load_config(tmp_path / "mill.toml")

    return write_and_load


def test_with_no_file_there_is_one_simulated_camera_on_loopback():
    config = load_config(None)
    assert {name: camera.source for name, camera in config.cameras.items()} == {"wire": "simulated"}
    assert (config.http.host, config.http.port, config.opcua) == ("127.0.0.1", 8000, None)


def test_paths_are_relative_to_the_file(load, tmp_path):
    config = load(f'data_dir = "kept"\n{REPLAY}model = "m.json"\n[scans]\nmodel = "/dirt.json"')
    camera = config.cameras["wire"]
    assert (camera.path, camera.model) == (tmp_path / "frames", tmp_path / "m.json")
    assert (config.data_dir, str(config.scans.model)) == (tmp_path / "kept", "/dirt.json")


def test_a_tilde_is_the_home_folder(load):
    assert load(f'data_dir = "~/fw"\n{SIMULATED}').data_dir == Path.home() / "fw"


def test_a_file_saved_by_notepad_is_the_same(load):
    assert load(REPLAY.replace("\n", "\r\n"), "utf-8-sig") == load(REPLAY)


@pytest.mark.parametrize(
    ("text", "told"),
    [
        ("", "cameras is missing"),
        ("[cameras]", "cameras: "),
        ("[cameras.wire", "not valid TOML"),
        ("[camera.wire]", "unknown key camera; did you mean cameras?"),
        ("[cameras.wire]", "cameras.wire.driver must be"),
        ('[cameras.wire]\ndriver = "usb"', "cameras.wire.driver must be"),
        ('[cameras."../x"]\ndriver = "simulated"', "cameras.../x: "),
        ('[cameras.wire]\ndriver = "genicam"', "cameras.wire.md_axis is missing"),
        (REPLAY.replace("path", "pth"), "unknown key cameras.wire.pth; did you mean path?"),
        (f"{SIMULATED}pixel_size = 1", "did you mean pixel_size_mm?"),
        (f"{SIMULATED}chart.on_delay = 1", "did you mean on_delay_s?"),
        (f"{SIMULATED}chart.on_delay_s = -1", "cameras.wire.chart: on_delay_s must be from"),
        (f"{SIMULATED}dirt.maxppm = 1", "did you mean max_ppm?"),
        (f"{SIMULATED}black_level = 255", "black_level must be under"),
        (f"{SIMULATED}fps = nan", "cameras.wire.fps: "),
        (f"{SIMULATED}[http]\nprot = 1", "did you mean port?"),
        (f'{SIMULATED}[http]\nkey = "k"', "both certificate and key"),
        (f'{SIMULATED}[tokens]\nadmin = "dcs"', "always exists"),
        (f'{SIMULATED}[tokens]\nlab = "boss"', "tokens.lab: "),
        (f"{SIMULATED}[grades.a]\nmax_index = 1", "did you mean max_formation_index?"),
        (f'{SIMULATED}[grades]\na.same_model_as = "b"\nb.same_model_as = "c"', "name 'c' instead"),
        (f'{GENICAM}features = [{{name = "A", valu = 1}}]', "did you mean value?"),
        (f"{GENICAM}width = 0", "width must be above zero"),
        (f'data_dir = "D:\\formwatch\\new"\n{SIMULATED}', "use single quotes or forward slashes"),
        (f'{SIMULATED}[priorities]\nfire = "high"', "priorities.fire: the alarms are"),
        (f"{SIMULATED}[machine.elements]\nroll = {{}}", "either diameter_m or frequency_hz"),
        (f"{REPLAY}[cameras.wire.dirt]", "needs pixel_size_mm"),
    ],
)
def test_what_is_wrong_is_told_in_one_line(load, text, told):
    with pytest.raises(UsageError) as error:
        load(text)
    assert told in str(error.value)
    assert "mill.toml" in str(error.value)
    assert "\n" not in str(error.value)


def test_grades_share_a_model_and_its_limit(load):
    config = load(
        f"""{SIMULATED}[grades]
        "80 g/m² Kraft" = {{max_formation_index = 5}}
        K80B = {{same_model_as = "80 g/m² Kraft"}}"""
    )
    assert (config.model_grade("K80B"), config.index_limit("K80B")) == ("80 g/m² Kraft", 5)
    assert (config.model_grade("other"), config.index_limit("other")) == ("other", None)


def test_a_stand_in_among_real_cameras_has_records_of_its_own(load):
    config = load(GENICAM + SIMULATED.replace("wire", "top"))
    assert [config.record_name(name) for name in config.cameras] == ["wire", "top (simulated)"]
