import shutil
import subprocess
from pathlib import Path

import pytest
import serial

from formwatch_drivers.errors import CameraError
from formwatch_drivers.genicam import GenicamSettings
from formwatch_drivers.genicam import jai as protocol


def send_commands(port, baud, commands):
    protocol.send_commands(
        GenicamSettings(serial_port=port, serial_baud=baud, serial_commands=tuple(commands))
    )


@pytest.fixture(autouse=True)
def patient(monkeypatch):
    monkeypatch.setattr(protocol, "_ANSWER_S", 30)


def test_each_command_is_sent_in_order_and_read_back(jai):
    send_commands(jai.port, 9600, ["TR=1", "SM=1", "PE=020"])
    assert jai.heard == ["ID?", "TR=1", "TR?", "SM=1", "SM?", "PE=020", "PE?"]
    assert jai.values["PE"] == "20"


def test_echo_may_be_turned_on_and_off(jai):
    send_commands(jai.port, 9600, ["EB=1", "TR=2", "EB=0", "SM=1"])
    assert (jai.values["TR"], jai.values["SM"]) == ("2", "1")


def test_half_a_line_left_in_the_camera_does_no_harm(jai):
    jai.unread = b"x7"
    send_commands(jai.port, 9600, ["TR=1"])
    assert jai.values["TR"] == "1"


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("TR=9", "refused TR=9: 02 Bad Parameters!!"),
        ("ZZ=1", "refused ZZ=1: 01 Unknown Command!!"),
        ("PE=900", "took PE=900 but reads back PE=600"),
    ],
)
def test_a_setting_that_does_not_take_stops_the_list(jai, command, message):
    with pytest.raises(CameraError, match=message):
        send_commands(jai.port, 9600, [command, "SM=1"])
    assert jai.values["SM"] == "0"


def test_a_silent_port(jai, monkeypatch):
    monkeypatch.setattr(protocol, "_ANSWER_S", 0.1)
    jai.answer = lambda line: b""
    with pytest.raises(CameraError, match=f"no answer to ID. on the serial port {jai.port}"):
        send_commands(jai.port, 9600, ["TR=1"])


def test_noise_suggests_another_baud_rate(jai):
    jai.answer = lambda line: b"\xfe\x80\x00\xf8\n"
    with pytest.raises(CameraError, match=r"garbled.*19200 baud"):
        send_commands(jai.port, 19200, ["TR=1"])


def test_a_missing_port(tmp_path):
    with pytest.raises(CameraError, match=r"serial port .*ttyS9: No such file"):
        send_commands(str(tmp_path / "ttyS9"), 9600, [])


def test_a_port_in_use(jai):
    with serial.Serial(jai.port, exclusive=True), pytest.raises(CameraError, match="in use"):
        send_commands(jai.port, 9600, [])


@pytest.fixture(scope="module")
def library(need, tmp_path_factory):
    built = tmp_path_factory.mktemp("clserial") / "libclsertest.so"
    source = Path(__file__).with_name("clserial.c")
    gcc = need(shutil.which("gcc"), "gcc")
    subprocess.run([gcc, "-shared", "-fPIC", "-o", built, source], check=True)
    return built


@pytest.fixture
def send_by_library(library, jai, monkeypatch):
    monkeypatch.setenv("CLSERIAL_TEST_PORT", jai.port)
    return lambda **keys: protocol.send_commands(GenicamSettings(serial_library=library, **keys))


def test_commands_go_through_a_camera_link_library(send_by_library, jai):
    send_by_library(serial_commands=("EB=1", "TR=2"))
    send_by_library(serial_commands=("SM=1",), serial_baud=115200)  # The port was closed.
    assert jai.heard == ["ID?", "EB=1", "EB?", "TR=2", "TR?", "ID?", "SM=1", "SM?"]


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"serial_index": 1}, r"port 1 of .*libclsertest\.so: there is no port with that index"),
        ({"serial_baud": 19200}, "does not offer that baud rate"),
        ({"serial_baud": 1200}, "Camera Link offers 9600, 19200"),
        ({"serial_commands": ("TR=9",)}, "refused TR=9"),
    ],
)
def test_a_librarys_errors_are_named_and_leave_the_port_free(send_by_library, keys, message):
    with pytest.raises(CameraError, match=message):
        send_by_library(**keys)
    send_by_library()


def test_a_silent_camera_behind_a_library(send_by_library, jai, monkeypatch):
    monkeypatch.setattr(protocol, "_ANSWER_S", 0.1)
    jai.answer = lambda line: b""
    with pytest.raises(CameraError, match="no answer to ID"):
        send_by_library()


def test_a_library_of_another_kind():
    with pytest.raises(CameraError, match="has no function clSerialInit"):
        protocol.send_commands(GenicamSettings(serial_library=Path("libm.so.6")))
