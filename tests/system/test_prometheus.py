"""The real Prometheus scrapes the real service, with the shipped rules and dashboard."""

import json
import re
import shutil
import socket
import subprocess
import time
from contextlib import suppress
from pathlib import Path

import httpx
import pytest
import yaml

from benchmarks.harness import SIMULATED, Service, wait_for
from formwatch.core.names import Status

DEPLOY = Path(__file__).parents[2] / "deploy"
DASHBOARD = json.loads((DEPLOY / "grafana/dashboards/formwatch.json").read_text("utf-8"))
CONFIG = f"""{SIMULATED}
[cameras.wire.dirt]
window_s = 1
max_ppm = 1000
max_per_m2 = 1000
[grades.default]
max_formation_index = 20
[machine]
link_timeout_s = 3600
[process.ratio]
"""


class Prometheus:
    def __init__(self, http):
        self.http = http

    def query(self, expression):
        answer = self.http.get("query", params={"query": expression}).json()
        assert answer["status"] == "success", (expression, answer)
        return [each for each in answer["data"]["result"] if each["value"][1] != "NaN"]

    def alerts(self, name, state=None):
        with suppress(httpx.TransportError, json.JSONDecodeError):  # While it starts.
            found = self.http.get("alerts").json()["data"]["alerts"]
            return [
                alert
                for alert in found
                if alert["labels"]["alertname"] == name and state in (None, alert["state"])
            ]


@pytest.fixture(scope="module")
def service(tmp_path_factory):
    with Service(tmp_path_factory.mktemp("scraped"), CONFIG) as service:
        yield service


@pytest.fixture(scope="module")
def prometheus(service, need):
    program = need(shutil.which("prometheus"), "prometheus")
    folder = shutil.copytree(DEPLOY / "prometheus", service.folder / "prometheus")
    config = yaml.safe_load((folder / "prometheus.yml").read_text())
    config["global"] = {"scrape_interval": "1s", "evaluation_interval": "250ms"}
    (job,) = config["scrape_configs"]
    job["static_configs"] = [{"targets": [f"127.0.0.1:{service.port}"]}]
    (folder / "prometheus.yml").write_text(yaml.safe_dump(config))
    with socket.create_server(("127.0.0.1", 0)) as free:
        address = f"127.0.0.1:{free.getsockname()[1]}"
    options = ["--config.file=prometheus.yml", "--storage.tsdb.path=data"]
    with (
        subprocess.Popen([program, *options, f"--web.listen-address={address}"], cwd=folder) as run,
        httpx.Client(base_url=f"http://{address}/api/v1", timeout=60, trust_env=False) as http,
    ):
        try:
            prometheus = Prometheus(http)
            wait_for(lambda: prometheus.alerts("FormwatchDown") is not None)
            yield prometheus
        finally:
            run.kill()


def filled_in(expression, service):
    """Do as Grafana does with its variables."""
    values = {"instance": f"127.0.0.1:{service.port}", "camera": "wire", "__rate_interval": "1m"}
    return re.sub(r"\$(\w+)", lambda name: values[name[1]], expression)


def test_an_alarm_fires_the_alert_and_fills_the_dashboard_until_it_is_shelved(service, prometheus):
    service.simulate(dirt_per_m2=20)
    service.ask("PUT", "machine", {"speed_m_min": 800, "process": {"ratio": 1}})
    wait_for(lambda: prometheus.query("formwatch_status == 0"))
    assert not prometheus.alerts("FormationAlarm")
    service.simulate(formation="poor")
    (alert,) = wait_for(lambda: prometheus.alerts("FormationAlarm", "firing"))
    wanted = {"camera": "wire", "kind": "formation", "priority": "high", "simulated": "true"}
    assert wanted.items() <= alert["labels"].items()
    assert alert["annotations"]["summary"].startswith("SIMULATED: Formation is out of limits")

    # Some values exist only while there is something to measure. One needs both edges in view,
    # and one finer pixels.
    service.simulate(
        streak_percent=8, periodic_percent=3, periodic_wavelength_mm=20, edge_percent=20
    )
    deadline_s = time.monotonic() + 40
    for target in (target for panel in DASHBOARD["panels"] for target in panel.get("targets", ())):
        expression = filled_in(target["expr"], service)
        found = prometheus.query(expression)
        while not found and not re.search("web_width|0.25-0.5", expression):
            assert time.monotonic() < deadline_s, f"no data for {expression}"
            time.sleep(0.2)
            found = prometheus.query(f"last_over_time(({expression})[5m:1s])")
        legend = re.findall(r"{{(\w+)}}", target.get("legendFormat", ""))
        assert all(label in each["metric"] for each in found for label in legend)
    for variable in DASHBOARD["templating"]["list"]:
        if variable["type"] == "query":
            series, label = re.fullmatch(r"label_values\((.*), (\w+)\)", variable["query"]).groups()
            (found,) = prometheus.query(filled_in(series, service))
            assert found["metric"][label] == filled_in(f"${variable['name']}", service)

    (alarm,) = (each for each in service.get("alarms") if each["kind"] == "formation")
    service.ask("POST", f"alarms/{alarm['id']}/shelve")
    wait_for(lambda: prometheus.alerts("FormationAlarm") == [])
    assert prometheus.query("formwatch_alarm_active == 1")


def test_a_lost_camera_and_then_a_dead_service_are_noticed(service, prometheus):
    service.simulate(fault="disconnect")
    wait_for(lambda: prometheus.alerts("FormwatchAlarm", "firing"))
    wait_for(lambda: prometheus.alerts("FormwatchNoVerdict"))
    assert not prometheus.query("formwatch_t2")
    assert not prometheus.alerts("FormwatchDown")
    service.stop()
    wait_for(lambda: prometheus.alerts("FormwatchDown"))


@pytest.mark.parametrize("arguments", ["check config prometheus.yml", "test rules alerts_test.yml"])
def test_promtool_passes(need, arguments):
    command = [need(shutil.which("promtool"), "promtool"), *arguments.split()]
    result = subprocess.run(command, cwd=DEPLOY / "prometheus", capture_output=True, text=True)
    assert result.returncode == 0, result.stdout + result.stderr


def test_the_dashboard_names_every_status():
    for panel in (each for each in DASHBOARD["panels"] if each["title"].startswith("Status")):
        (mapping,) = panel["fieldConfig"]["defaults"]["mappings"]
        shown = {int(code): each["text"] for code, each in mapping["options"].items()}
        assert shown == {each: each.name.replace("_", " ").capitalize() for each in Status}
