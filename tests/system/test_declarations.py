"""A value and an alarm that are declared once reach every output."""

import asyncio
import re
import shutil
from pathlib import Path

import pytest
from asyncua import Client
from playwright.sync_api import expect

from benchmarks.harness import Service, wait_for
from formwatch.catalog import RULES, SIGNALS
from tests.system.browser import chromium, press, tab

CONFIG = """
[cameras.wire]
driver = "simulated"
width = 320
height = 256
toy = {max_width_mm = 50}
[opcua]
port = 0
"""
INSTALL = "import formwatch.analyzers\nformwatch.analyzers.__path__.append({folder!r})\n"


@pytest.fixture(scope="module")
def service(tmp_path_factory):
    folder = tmp_path_factory.mktemp("toy")
    (folder / "more").mkdir()
    shutil.copy(Path(__file__).with_name("toy_analyzer.py"), folder / "more")
    (folder / "sitecustomize.py").write_text(INSTALL.format(folder=str(folder / "more")))
    with Service(folder, CONFIG, env={"PYTHONPATH": str(folder)}) as service:
        service.reading_when(view_width_mm=64)
        yield service
    assert "Traceback" not in service.log


def test_the_value_is_in_rest_openapi_and_metrics(service):
    (declared,) = [each for each in service.get("signals") if each["name"] == "view_width_mm"]
    assert (declared["unit"], declared["modbus_register"]) == ("mm", 190)
    assert service.call("GET", "cameras/wire/values/view_width_mm").text == "64.0"
    schemas = service.http.get("/openapi.json").json()["components"]["schemas"]
    described = schemas["Reading"]["properties"]["view_width_mm"]["description"]
    assert described == "How much of the web the camera sees. Unit: mm."
    assert service.metric("view_width_meters", camera="wire") == 0.064


def test_the_value_is_in_the_history_and_the_reel_report(service):
    service.ask("PUT", "machine", {"reel": 1})
    assert wait_for(lambda: service.get("reels")[0]["view_width_mm"]) == 64
    for points in 1000, 2:
        trend = service.get("cameras/wire/history", last_s=600, points=points)
        assert trend[-1]["view_width_mm"] == 64


def test_the_alarm_is_in_the_list_and_both_are_in_opc_ua(service):
    (alarm,) = wait_for(lambda: service.get("alarms"))
    assert (alarm["kind"], alarm["message"]) == ("too_wide", "64 mm in view")

    async def read(*names):
        async with Client(re.search(r"opc.tcp://\S+", service.log)[0]) as client:
            return await client.read_values([client.get_node(f"ns=2;s={name}") for name in names])

    names = "cameras.wire.view_width_mm", "cameras.wire.alarms.too_wide"
    wait_for(lambda: asyncio.run(read(*names)) == [64, True])


def test_the_value_is_in_the_pages_trend_list_and_the_alarm_has_its_advice(service, need):
    with chromium(need) as browser, tab(browser, service.url) as page:
        page.goto("/")
        expect(page.locator("#alarms li", has_text="Too wide")).to_contain_text("Zoom in.")
        press(page, "Values…")
        page.get_by_label("Width in view, mm").check()
        press(page, "Show")
        expect(page.locator("[data-trend=view_width_mm] .value")).to_have_text("64.0")


def test_every_number_and_alarm_has_modbus_registers_of_its_own():
    numbers = [signal for signal in SIGNALS.values() if signal.type is not str]
    registers = [each.modbus_register for each in (*numbers, *RULES.values())]
    assert None not in registers
    assert len(set(registers)) == len(registers)
    assert all(register % 2 == 0 for register in registers)
