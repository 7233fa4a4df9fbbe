"""A plain PLC: Modbus TCP, text over HTTP, and clients that misbehave."""

import math
import re
import resource
import shutil
import socket
import struct
import subprocess
from contextlib import ExitStack, closing

import httpx
import psutil
import pytest
from pymodbus.client import ModbusTcpClient

from benchmarks.harness import Service
from formwatch.outputs.connections import listen

CONFIG = """
[cameras.wire]
driver = "simulated"
width = 384
height = 288
fps = 20
modbus_unit = 7
[modbus]
port = 0
write_from = ["127.0.0.1"]
[machine]
settling_s = 0
link_timeout_s = 3600
[process.ratio]
[process.vacuum]
"""


@pytest.fixture(scope="module")
def service(tmp_path_factory):
    with Service(tmp_path_factory.mktemp("plc"), CONFIG) as service:
        service.modbus_port = int(re.search(r"Modbus TCP is at \S+ port (\d+)", service.log)[1])
        service.reading_when(state="normal")
        yield service
    assert "Traceback" not in service.log


@pytest.fixture
def plc(service):
    with ModbusTcpClient("127.0.0.1", port=service.modbus_port, timeout=30) as client:
        yield client


def words(*numbers):
    return list(struct.unpack(f">{2 * len(numbers)}H", struct.pack(f">{len(numbers)}f", *numbers)))


def read(plc, address):
    registers = plc.read_input_registers(address, count=2, device_id=7).registers
    return struct.unpack(">f", struct.pack(">2H", *registers))[0]


def exchange(service, request, source="127.0.0.1"):
    with socket.create_connection(("127.0.0.1", service.modbus_port), 30, (source, 0)) as raw:
        raw.sendall(struct.pack(">HHH", 1, 0, len(request)) + request)
        return raw.recv(300)[7:]


def test_registers_hold_the_declared_values(service, plc):
    at = {signal["name"]: signal["modbus_register"] for signal in service.get("signals")}
    reading = service.reading_when(state="normal")
    assert read(plc, at["formation_index"]) == pytest.approx(reading["formation_index"], rel=0.1)
    assert read(plc, at["reference_index"]) == pytest.approx(reading["reference_index"])
    assert (read(plc, at["status"]), read(plc, at["simulated"]), read(plc, 200)) == (0, 1, 0)
    assert math.isnan(read(plc, at["dirt_ppm"]))


def test_the_machine_and_the_process_variables_are_written(service, plc):
    assert not plc.write_registers(0, words(812.3, 0, 1742, 0), device_id=7).isError()
    assert not plc.write_registers(100, words(1.002, math.nan), device_id=7).isError()
    machine = service.get("machine")
    assert [machine[name] for name in ("speed_m_min", "reel", "grade")] == [812.3, 1742, "default"]
    assert [each["value"] for each in machine["process"].values()] == [1.002, None]
    assert not plc.write_registers(
        30, list(struct.unpack(">3H", b"R/7\0\0\0")), device_id=7
    ).isError()
    assert service.get("machine")["reel"] == "R/7"
    assert plc.read_holding_registers(0, count=2, device_id=7).registers == words(812.3)


@pytest.mark.parametrize(
    ("request_bytes", "source", "code"),
    [
        (b"\7\x10\0\0\0\2\4\0\0\0\0", "127.0.0.2", 1),
        (b"\7\x14\0", "127.0.0.1", 1),
        (b"\7\4\xff\0\0\2", "127.0.0.1", 2),
        (b"\7\6\0\0\0\1", "127.0.0.1", 2),
        (b"\7\4\0\0\0\xff", "127.0.0.1", 3),
        (b"\7\4\0", "127.0.0.1", 3),
        (b"\7\x10\0\0\0\2\4" + struct.pack(">f", 9999), "127.0.0.1", 3),
        (b"\1\4\0\0\0\2", "127.0.0.1", 11),
    ],
)
def test_a_bad_request_gets_the_standard_exception(service, request_bytes, source, code):
    assert exchange(service, request_bytes, source) == bytes([request_bytes[1] | 0x80, code])


def test_mbpoll_reads_and_writes(service, need):
    command = [need(shutil.which("mbpoll"), "mbpoll"), "-1", "-0", "-B", "-a7", "-o10"]
    command += [f"-p{service.modbus_port}", "127.0.0.1"]
    subprocess.run([*command, "-t4:float", "-r0", "655.5"], check=True, capture_output=True)
    printed = subprocess.check_output([*command, "-t3:float", "-r8"], text=True)
    assert re.search(r"\[8\]:\s+655.5", printed)


def test_plain_text_gives_every_value_and_takes_form_fields(service):
    body = "speed_m_min=-0.02&sheet_break=1&reel=1743.0&process.ratio=0.99\0\0"
    assert "reel=1743\r\n" in service.call("POST", "machine", content=body).text
    service.reading_when(state="sheet_break", speed_m_min=0)
    lines = service.call("GET", "cameras/wire/values").text.splitlines()
    values = dict(line.split("=", 1) for line in lines)
    assert [values[name] for name in ("status", "t2", "alarm_camera")] == ["20", "NaN", "0"]
    assert service.call("GET", "cameras/wire/values/alarm_link").text == "0"
    body = b'{"speed_m_min": "800", "sheet_break": false, "grade": "default\0\0"}\0'
    assert service.ask("PUT", "machine", content=body)["process"]["ratio"]["value"] == 0.99
    for body in ("process.ratio=+9.8E+00&", "speed_m_min=8.0E+02\r\nprocess.ratio=9.8\r\n"):
        assert service.ask("PUT", "machine", content=body)["process"]["ratio"]["value"] == 9.8
    for body, cause in (
        (b"--boundary\r\n", "multipart"),
        (b'{"grade": "\xb2"}', "not UTF-8"),
        (b'{"grade": " "}', "grade: it is empty"),
    ):
        assert cause in service.call("PUT", "machine", content=body).json()["detail"]


def test_silent_and_malformed_clients_lock_nobody_out(service, plc):
    psutil.Process(service.process.pid).rlimit(resource.RLIMIT_NOFILE, (1024, 1024))
    _, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (hard, hard))
    assert read(plc, 6) == 1
    with ExitStack() as silent:
        for port in [service.port] * 1050 + [service.modbus_port] * 100:
            last = silent.enter_context(socket.create_connection(("127.0.0.1", port), 30))
        last.sendall(b"GET / HTTP/1.1\r\n\r\n")
        assert httpx.get(f"{service.url}/healthz", trust_env=False, timeout=30).is_success
        assert read(plc, 6) == 1
    assert "Too many open files" not in service.log


def test_a_client_is_dropped_when_it_has_been_idle_for_too_long():
    with closing(listen("127.0.0.1", 0, 10)) as listener, ExitStack() as stack:
        ends = []
        for _ in range(2):
            ends.append(stack.enter_context(socket.create_connection(listener.getsockname(), 5)))
            accepted = stack.enter_context(listener.accept()[0])
        ends[1].send(b"?")
        accepted.recv(1)
        listener.drop_idle(accepted.active_s + 11)
        accepted.send(b"!")
        assert [end.recv(1) for end in ends] == [b"", b"!"]
        listener.drop_idle(accepted.active_s + 301)
        assert ends[1].recv(1) == b""


def test_the_command_prints_the_register_map(service, cli):
    printed = cli("modbus-map", "--config", service.folder / "formwatch.toml", "--format", "csv")
    assert "\ninput,28,formation_index,%," in printed.stdout
    assert "\nholding,102,process.vacuum," in printed.stdout
