"""The real service, and asyncua's client in the place of a DCS."""

import asyncio
import json
import os
import re
import shutil
import socket
import sqlite3
import subprocess
import sys
from contextlib import ExitStack, asynccontextmanager, closing
from datetime import UTC, datetime
from functools import wraps
from pathlib import Path

import pytest
from asyncua import Client, ua
from asyncua.crypto.security_policies import (
    SecurityPolicyAes128Sha256RsaOaep,
    SecurityPolicyAes256Sha256RsaPss,
    SecurityPolicyBasic256Sha256,
)
from cryptography import x509

from benchmarks.harness import SIMULATED, TOKEN, Service
from formwatch.config.service import OpcUaConfig
from formwatch.errors import UsageError
from formwatch.outputs.opcua import load_identity

CONFIG = f"""{SIMULATED}
[opcua]
port = 0
[machine]
settling_s = 0.2
link_timeout_s = 3600
[process.ratio]
[tokens]
plc = "dcs"
shift = "operator"
"""
KRAFT = "80 g/m² Kraft"


def in_event_loop(test):
    return wraps(test)(lambda **fixtures: asyncio.run(test(**fixtures)))


@pytest.fixture(scope="module")
def service(tmp_path_factory):
    with Service(tmp_path_factory.mktemp("opcua"), CONFIG) as service:
        yield service
    assert "Traceback" not in service.log


def port_of(service):
    return int(re.search(r"OPC UA is at opc.tcp://127.0.0.1:(\d+)", service.log)[1])


def token_of(service, name):
    return (service.data_dir / f"token-{name}").read_text().strip()


def client_of(service, user=None, password=None, port=None):
    client = Client(f"opc.tcp://127.0.0.1:{port or port_of(service)}", 60, watchdog_intervall=60)
    if user:
        client.set_user(user)
        client.set_password(password or token_of(service, user))
    return client


def node(client, name):
    return client.get_node(f"ns=2;s={name}")


async def read(client, name):
    found = await node(client, name).read_data_value(raise_on_bad_status=False)
    return found.Value.Value, found.StatusCode.name


async def until(client, name, *wanted):
    async with asyncio.timeout(60):
        while await read(client, name) != wanted:
            await asyncio.sleep(0.05)


async def write(client, **values):
    nodes = [node(client, f"machine.{name}") for name in values]
    codes = await client.write_values(nodes, values.values(), raise_on_partial_error=False)
    return [code.name for code in codes]


@asynccontextmanager
async def relay(port, heard):
    """Stand in for the mill's network, and keep all that the client sends."""

    async def carry(reader, writer, copy):
        with closing(writer):
            while data := await reader.read(65536):
                copy += data
                writer.write(data)

    async def connect(reader, writer):
        far_reader, far_writer = await asyncio.open_connection("127.0.0.1", port)
        both = carry(reader, far_writer, heard), carry(far_reader, writer, bytearray())
        await asyncio.gather(*both, return_exceptions=True)
        done.set()

    done = asyncio.Event()
    async with await asyncio.start_server(connect, "127.0.0.1", 0) as server:
        yield server.sockets[0].getsockname()[1]
        await asyncio.wait_for(done.wait(), 60)


@in_event_loop
async def test_anyone_can_browse_and_read_what_http_gives(service):
    reading = service.reading_when(state="normal")
    async with client_of(service) as client:
        assert await client.get_namespace_index("urn:formwatch") == 2
        await until(client, "cameras.wire.alarm", False, "GoodLocalOverride")
        limit = await client.nodes.objects.get_child(["2:cameras", "2:wire", "2:t2_limit"])
        assert await limit.read_value() == pytest.approx(reading["t2_limit"], rel=0.2)
        assert await limit.read_data_type_as_variant_type() == ua.VariantType.Double
        assert await read(client, "cameras.wire.simulated") == (True, "Good")
        assert await read(client, "cameras.wire.dirt_ppm") == (None, "BadNoData")

        before, heartbeat = datetime.now(UTC), node(client, "cameras.wire.heartbeat")
        async with asyncio.timeout(60):
            while (beat := await heartbeat.read_data_value()).SourceTimestamp < before:
                await asyncio.sleep(0.05)
        assert beat.Value.Value > reading["heartbeat"]
        assert beat.SourceTimestamp <= beat.ServerTimestamp <= datetime.now(UTC)


@in_event_loop
async def test_a_subscriber_sees_an_alarm_and_then_the_loss_of_the_camera(service):
    service.reading_when(state="normal")
    heard = asyncio.Queue()

    class Handler:
        def datachange_notification(self, node, value, data):
            code = data.monitored_item.Value.StatusCode.name
            heard.put_nowait((node.nodeid.Identifier.rpartition(".")[2], value, code))

    async def hear(*wanted):
        async with asyncio.timeout(60):
            while await heard.get() != wanted:
                pass

    async with client_of(service) as client:
        subscription = await client.create_subscription(0, Handler())
        await subscription.subscribe_data_change(node(client, "cameras.wire.alarm"))
        await subscription.deadband_monitor(node(client, "cameras.wire.t2"), 1e9)
        service.simulate(formation="poor")
        await hear("alarm", True, "GoodLocalOverride")
        service.simulate(formation="good", fault="disconnect")
        await hear("t2", None, "BadNoCommunication")
        assert await read(client, "cameras.wire.status") == (31, "Good")
        assert await read(client, "cameras.wire.alarm") == (True, "GoodLocalOverride")
        assert await read(client, "cameras.wire.alarms.camera") == (True, "GoodLocalOverride")
    service.simulate(fault="none")


@in_event_loop
async def test_the_dcs_writes_the_machines_state_and_its_token_is_never_in_clear(service):
    sent = bytearray()
    async with (
        relay(port_of(service), sent) as port,
        client_of(service, "plc", port=port) as client,
    ):
        speed = ua.Variant(812.5, ua.VariantType.Float)
        codes = await write(client, grade=KRAFT, reel=17, speed_m_min=speed, sheet_break=True)
        assert codes == ["Good"] * 4
        assert await read(client, "machine.reel") == ("17", "Good")
        assert await read(client, "cameras.wire.grade") == (KRAFT, "Good")
        told = {"grade": KRAFT, "reel": 17, "speed_m_min": 812.5, "sheet_break": True}
        assert told.items() <= service.get("machine").items()
        assert await write(client, grade="default", sheet_break=False) == ["Good"] * 2
    assert {entry["who"] for entry in service.get("journal", subject="machine")} == {"plc"}
    assert KRAFT.encode() in sent
    assert token_of(service, "plc").encode() not in sent


@pytest.mark.parametrize(
    "policy",
    [
        SecurityPolicyBasic256Sha256,
        SecurityPolicyAes128Sha256RsaOaep,
        SecurityPolicyAes256Sha256RsaPss,
    ],
)
@in_event_loop
async def test_an_engineer_writes_over_an_encrypted_channel(service, tmp_path, policy):
    client = client_of(service, "admin", TOKEN)
    client.application_uri = load_identity(OpcUaConfig(), tmp_path).uri
    pair = tmp_path / "opcua-certificate.der", tmp_path / "opcua-key.pem"
    trusted = service.data_dir / "opcua-certificate.der"
    await client.set_security(policy, *pair, server_certificate=trusted)
    async with client:
        assert await write(client, reel=policy.__name__) == ["Good"]
    assert service.get("machine")["reel"] == policy.__name__


@in_event_loop
async def test_a_bad_value_is_refused_and_changes_nothing(service):
    updated = service.get("machine")["updated"]
    doubted = ua.DataValue(ua.Variant(True), ua.StatusCode(ua.StatusCodes.BadSensorFailure))
    async with client_of(service, "plc") as client:
        for name, value, code in [
            ("speed_m_min", float("nan"), "BadOutOfRange"),
            ("speed_m_min", -300.0, "BadOutOfRange"),
            ("speed_m_min", "fast", "BadTypeMismatch"),
            ("speed_m_min", [1.0, 2.0], "BadTypeMismatch"),
            ("grade", "", "BadOutOfRange"),
            ("grade", "two\nlines", "BadOutOfRange"),
            ("grade", ua.Variant(), "BadTypeMismatch"),
            ("sheet_break", doubted, "BadWriteNotSupported"),
            ("link_lost", True, "BadNotWritable"),
            ("colour", 1, "BadNodeIdUnknown"),
        ]:
            assert await write(client, **{name: value}) == [code], (name, value)
        assert service.get("machine")["updated"] == updated
        assert await write(client, grade="", speed_m_min=700) == ["BadOutOfRange", "Good"]


@pytest.mark.parametrize("user", [None, "shift"])
@in_event_loop
async def test_a_reader_cannot_write(service, user):
    async with client_of(service, user) as client:
        assert await write(client, sheet_break=True) == ["BadUserAccessDenied"]
    assert not service.get("machine")["sheet_break"]


@pytest.mark.parametrize("user", [None, "admin"])
@in_event_loop
async def test_nobody_can_change_a_reading_or_a_node(service, user):
    async with client_of(service, user, TOKEN) as client:
        alarm = node(client, "cameras.wire.alarm")
        with pytest.raises(ua.uaerrors.BadNotWritable):
            await alarm.write_value(False)
        with pytest.raises(ua.uaerrors.BadNotWritable):
            await alarm.set_writable()
        with pytest.raises(ua.uaerrors.BadUserAccessDenied):
            await client.nodes.objects.add_variable(2, "stray", 1.0)
        with pytest.raises(ua.uaerrors.BadUserAccessDenied):
            await client.delete_nodes([alarm])


@in_event_loop
async def test_a_wrong_log_in_is_refused_and_kept_out_of_the_log(service):
    token = token_of(service, "plc")
    for user, password in [("plc", "wrong"), ("admin", token), (token, "plc")]:
        with pytest.raises(ua.uaerrors.BadUserAccessDenied):
            await client_of(service, user, password).connect()
    assert "log-in refused" in service.log
    assert token not in service.log


@in_event_loop
async def test_a_client_that_would_not_encrypt_its_token_is_refused(service):
    careless = client_of(service, "plc")
    careless.server_policy = lambda kind: ua.UserTokenPolicy("username", kind)
    with pytest.raises(ua.uaerrors.BadIdentityTokenRejected):
        await careless.connect()


@in_event_loop
async def test_a_log_in_holds_for_its_own_session_only(service):
    async with client_of(service, "plc") as client:
        token = token_of(service, "plc")
        await client.activate_session("plc", token)
        client._server_nonce = bytes(32)
        with pytest.raises(ua.uaerrors.BadIdentityTokenInvalid):
            await client.activate_session("plc", token)


@in_event_loop
async def test_a_write_is_not_acknowledged_until_it_is_stored(service):
    async with client_of(service, "plc") as client:
        with closing(sqlite3.connect(next(service.data_dir.glob("*/history.sqlite")), 60)) as db:
            db.execute("BEGIN IMMEDIATE")
            writing = asyncio.create_task(write(client, reel="held up"))
            while service.get("machine")["reel"] != "held up":
                assert not writing.done()
                await asyncio.sleep(0.05)
            assert not (await asyncio.wait([writing], timeout=0.3))[0]
        assert await writing in (["Good"], ["BadResourceUnavailable"])


def test_a_taken_port_or_a_missing_extra_gets_one_line(tmp_path, monkeypatch):
    from formwatch.config import load_config
    from formwatch.server import serve

    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        path = tmp_path / "formwatch.toml"
        path.write_text(f'data_dir = "d"\n{SIMULATED}[http]\nport = 0\n[opcua]\nport = {port}')
        with pytest.raises(
            UsageError, match=f"^cannot listen on .* {port}: Address already in use$"
        ):
            serve(load_config(path))
        monkeypatch.setitem(sys.modules, "asyncua", None)
        with pytest.raises(UsageError, match="--extra opcua"):
            serve(load_config(path))


def test_the_certificate_is_made_once_and_a_mills_own_is_checked(tmp_path):
    first = load_identity(OpcUaConfig(), tmp_path)
    assert load_identity(OpcUaConfig(), tmp_path).certificate == first.certificate
    certificate, key = tmp_path / "opcua-certificate.der", tmp_path / "opcua-key.pem"
    assert key.stat().st_mode & 0o077 == 0
    (other := tmp_path / "other").mkdir()
    assert load_identity(OpcUaConfig(certificate=certificate, key=key), other).uri == first.uri
    load_identity(OpcUaConfig(), other)
    for pair, cause in [
        ((certificate, other / key.name), "the certificate's own"),
        ((key, certificate), "give a PEM or DER certificate"),
        ((tmp_path / "absent", key), "No such file"),
    ]:
        with pytest.raises(UsageError, match=cause):
            load_identity(OpcUaConfig(certificate=pair[0], key=pair[1]), other)


@pytest.mark.parametrize("name", ["opcua-certificate.der", "opcua-key.pem"])
def test_our_own_damaged_certificate_is_kept_and_replaced(tmp_path, name):
    first = load_identity(OpcUaConfig(), tmp_path)
    (tmp_path / name).write_bytes(b"")
    second = load_identity(OpcUaConfig(), tmp_path)
    assert first.certificate != second.certificate
    assert load_identity(OpcUaConfig(), tmp_path).certificate == second.certificate
    assert len(list(tmp_path.glob("*.damaged-*Z"))) == 2


def test_a_certificate_that_cannot_be_stored_is_used_all_the_same(tmp_path):
    assert load_identity(OpcUaConfig(), tmp_path / "absent").uri.endswith(":formwatch")


@in_event_loop
async def test_silent_connections_lock_nobody_out(service):
    address = "127.0.0.1", port_of(service)
    async with Client("opc.tcp://{}:{}".format(*address)) as earlier:
        with ExitStack() as stack:
            for _ in range(250):
                stack.enter_context(socket.create_connection(address))
            async with Client(earlier.server_url.geturl()) as later:
                for client in earlier, later:
                    assert await client.get_node("ns=2;s=machine.grade").read_value()


@in_event_loop
async def test_nodes_describe_themselves_and_offer_writing_only_to_writers(service):
    for user, may_write in (None, False), ("shift", False), ("plc", True):
        async with client_of(service, user) as client:
            speed = node(client, "machine.speed_m_min")
            assert (ua.AccessLevel.CurrentWrite in await speed.get_user_access_level()) is may_write
            assert "DCS" in (await speed.read_description()).Text
            assert (await (await speed.get_child("0:EURange")).read_value()).High == 2500


def test_the_certificate_names_the_configured_host(tmp_path):
    certificate = load_identity(OpcUaConfig(host="192.0.2.10"), tmp_path).certificate
    names = certificate.extensions.get_extension_for_class(x509.SubjectAlternativeName).value
    assert [*map(str, names.get_values_for_type(x509.IPAddress))] == ["192.0.2.10"]


def test_an_independent_client_browses_subscribes_and_writes(service, need, tmp_path):
    modules = Path.home() / ".cache/formwatch/node-opcua/node_modules"
    need(shutil.which("node") and modules.is_dir(), "node-opcua, from .ci/fetch-node-opcua")
    script = Path(__file__).with_name("node_opcua_client.js")
    url = f"opc.tcp://127.0.0.1:{port_of(service)}"
    printed = subprocess.check_output(
        ["node", script, url, "plc", token_of(service, "plc"), tmp_path],
        env=os.environ | {"NODE_PATH": str(modules)},
        timeout=120,
    )
    endpoints = json.loads(printed.splitlines()[-1])
    assert [found["heard"] for found in endpoints] == [1, 2, 3, 4]
    for found in endpoints:
        assert (found["written"], found["unit"], found["revised"]) == ("Good", "m/min", [100, 1])
        assert {"EngineeringUnits", "EURange"} <= set(found["properties"])


@in_event_loop
async def test_the_service_stops_cleanly_with_a_subscriber_connected(service):
    client = client_of(service)
    await client.connect()
    await client.create_subscription(100, None)
    assert await asyncio.to_thread(service.stop) == 0
    await client.disconnect()
