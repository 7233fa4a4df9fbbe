"""The unit, the watchdog, a confined installation, and how the container's files fit together."""

import asyncio
import json
import os
import re
import shutil
import socket
import subprocess
import sys
import zipfile
from contextlib import closing, suppress
from pathlib import Path
from types import SimpleNamespace

import pytest
import yaml

from benchmarks.harness import Service
from formwatch.outputs.systemd import keep_watchdog_fed

ROOT = Path(__file__).parents[2]
DEPLOY = ROOT / "deploy"
UNIT = (DEPLOY / "formwatch.service").read_text()


def notify_socket(address):
    systemd = socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM)
    systemd.bind(address)
    systemd.settimeout(60)
    return systemd


@pytest.fixture
def analyze(need, tmp_path):
    """Run systemd-analyze on the unit, with a program that exists on this computer."""
    program = need(shutil.which("systemd-analyze"), "systemd-analyze")
    unit = tmp_path / "formwatch.service"
    unit.write_text(UNIT.replace("/opt/formwatch/bin/formwatch", sys.executable))
    return lambda *words: subprocess.run([program, *words, unit], capture_output=True, text=True)


def test_systemd_accepts_the_unit_and_finds_it_hardened(analyze):
    verdict = analyze("verify")
    assert verdict.returncode == 0
    assert "formwatch.service" not in verdict.stderr  # An unknown key is only a warning.
    assert analyze("security", "--offline=true", "--threshold=25").returncode == 0


def test_the_unit_leaves_devices_shared_memory_and_the_jit_alone(analyze):
    report = json.loads(analyze("security", "--offline=true", "--json=short").stdout)
    restricted = {row["json_field"]: row["set"] for row in report}
    for restriction in ("PrivateDevices", "DeviceAllow", "MemoryDenyWriteExecute", "PrivateUsers"):
        assert restricted[restriction] is False
    assert not re.search(r"^(PrivateIPC|RemoveIPC|ProtectClock)=", UNIT, re.MULTILINE)


def test_the_watchdog_is_fed_only_while_the_service_works_and_after_a_lost_message(monkeypatch):
    name = f"formwatch-test-{os.getpid()}"
    monkeypatch.setenv("NOTIFY_SOCKET", f"@{name}")
    monitor = SimpleNamespace(snapshot=SimpleNamespace(alive=True))

    async def run():
        feeding = asyncio.create_task(keep_watchdog_fed(monitor, every_s=0.01))
        await asyncio.sleep(0.03)  # Nobody is listening yet.
        with closing(notify_socket(f"\0{name}")) as systemd:
            systemd.setblocking(False)

            def hear(timeout_s):
                return asyncio.wait_for(
                    asyncio.get_running_loop().sock_recv(systemd, 99), timeout_s
                )

            assert await hear(60) == b"READY=1\nWATCHDOG=1"
            monitor.snapshot.alive = False
            with suppress(BlockingIOError):
                while systemd.recv(99):  # Those sent before.
                    pass
            with pytest.raises(TimeoutError):
                await hear(0.1)
            monitor.snapshot.alive = True
            assert await hear(60) == b"WATCHDOG=1"
        feeding.cancel()

    asyncio.run(run())


@pytest.fixture
def confined(need, tmp_path, monkeypatch):
    """Have the harness run our wheel, installed read-only, with no privilege and no home folder."""
    uv = need(os.environ.get("UV") or shutil.which("uv"), "uv")
    subprocess.run(
        [uv, "build", "--quiet", "--offline", "--wheel", "-o", tmp_path, ROOT], check=True
    )
    install, launcher = tmp_path / "install", tmp_path / "python"
    with zipfile.ZipFile(next(tmp_path.glob("*.whl"))) as wheel:
        wheel.extractall(install)
    subprocess.run(["chmod", "-R", "a-w", install], check=True)
    # Without its capabilities, root obeys file modes like anyone else.
    humbled = "setpriv --bounding-set=-all --inh-caps=-all" if os.getuid() == 0 else ""
    environment = f"HOME='{install}/nobody' TMPDIR='{tmp_path}' PYTHONPATH='{install}'"
    launcher.write_text(
        "#!/bin/sh\nunset XDG_CACHE_HOME NUMBA_CACHE_DIR\n"
        f"{environment} exec {humbled} '{sys.executable}' \"$@\"\n"
    )
    launcher.chmod(0o755)
    monkeypatch.setattr(sys, "executable", str(launcher))
    yield install
    subprocess.run(["chmod", "-R", "u+w", install], check=True)


def test_a_read_only_installation_with_no_home_starts_and_tells_systemd(confined, tmp_path):
    before, address = set(confined.rglob("*")), str(tmp_path / "notify")
    with (
        closing(notify_socket(address)) as systemd,
        Service(tmp_path / "service", env={"NOTIFY_SOCKET": address}) as service,
    ):
        assert systemd.recv(99).splitlines() == [b"READY=1", b"WATCHDOG=1"]
        assert systemd.recv(99) == b"WATCHDOG=1"
        service.reading_when(state="normal")
        assert service.http.get("/").is_success
    assert service.process.returncode == 0
    assert set(confined.rglob("*")) == before
    cached = {path.parent.name.partition("_")[0] for path in tmp_path.glob("*kernels*/*/*.nbi")}
    assert {"simulated", "texture"} <= cached


def test_the_containers_files_agree():
    services = yaml.safe_load((DEPLOY / "compose.yaml").read_text())["services"]
    dockerfile = (DEPLOY / "Dockerfile").read_text()
    for service in services.values():
        assert all(port.startswith("127.0.0.1:") for port in service["ports"])
        sources = (volume.partition(":")[0] for volume in service["volumes"])
        assert all((DEPLOY / source).is_dir() for source in sources if source.startswith("."))
    writable = {volume.partition(":")[2] for volume in services["formwatch"]["volumes"]}
    assert writable == set(json.loads(re.search(r"^VOLUME (.*)", dockerfile, re.MULTILINE)[1]))

    copied = " ".join(re.findall(r"^COPY (?!--from)(.*) \S+$", dockerfile, re.MULTILINE)).split()
    admitted = re.findall(r"^!(.*)", (ROOT / ".dockerignore").read_text(), re.MULTILINE)
    assert sorted(copied) == sorted(admitted)
    assert all((ROOT / name).exists() for name in copied)

    (job,) = yaml.safe_load((DEPLOY / "prometheus/prometheus.yml").read_text())["scrape_configs"]
    port = services["formwatch"]["ports"][0].rpartition(":")[2]
    assert job["static_configs"] == [{"targets": [f"formwatch:{port}"]}]
