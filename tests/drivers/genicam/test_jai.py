import pytest
import serial

from formwatch_drivers.errors import CameraError
from formwatch_drivers.genicam import jai as protocol
from formwatch_drivers.genicam.jai import send_commands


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
