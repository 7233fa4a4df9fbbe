"""Starting and stopping the OPC UA server, in the service's event loop."""

import asyncio
import logging
import socket
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from datetime import UTC, datetime
from importlib.metadata import version
from typing import Any

from asyncua import ua
from asyncua.server.server import Server

from formwatch.outputs.opcua.identity import Identity
from formwatch.outputs.opcua.nodes import NAMESPACE
from formwatch.outputs.opcua.sessions import Core
from formwatch.outputs.rest.access import Tokens
from formwatch.runtime.commands import Service

log = logging.getLogger(__name__)

_NAME = "formwatch"
_MAX_BYTES = 1_000_000
# The open endpoint asks for passwords to be encrypted as the next one would.
_POLICIES = [
    ua.SecurityPolicyType.NoSecurity,
    ua.SecurityPolicyType.Basic256Sha256_SignAndEncrypt,
    ua.SecurityPolicyType.Aes128Sha256RsaOaep_SignAndEncrypt,
    ua.SecurityPolicyType.Aes256Sha256RsaPss_SignAndEncrypt,
]


@asynccontextmanager
async def serving(
    identity: Identity, listener: socket.socket, tokens: Tokens, service: Service
) -> AsyncIterator[None]:
    """Enter before the cameras start, as it is slow; then start them before the next `await`."""
    # It logs a traceback for each fault of a client's, who is told of it anyway.
    logging.getLogger("asyncua").setLevel(logging.CRITICAL)
    core = Core(service, tokens)
    server = await _server(core, identity)
    await core.nodes.create()
    host, port, *_ = listener.getsockname()
    server.set_endpoint(f"opc.tcp://[{host}]:{port}" if ":" in host else f"opc.tcp://{host}:{port}")
    await _start_on(server, listener)
    log.info("OPC UA is at %s", server.endpoint.geturl())
    showing = asyncio.create_task(core.nodes.keep_current())
    try:
        yield
    finally:
        showing.cancel()
        for transport in core.asyncio_transports:
            transport.abort()  # A polite close would wait for a client that has stopped reading.
        await server.stop()


async def _start_on(server: Server, listener: socket.socket) -> None:
    """Use our listener, which makes room for a new client. asyncua's would refuse the DCS."""
    server.socket_address = ("127.0.0.1", 0)  # asyncua takes no socket, so its own is replaced.
    await server.start()
    binary: Any = server.bserver
    binary._server.close()
    loop = asyncio.get_running_loop()
    binary._server = await loop.create_server(binary._make_protocol, sock=listener)


async def _server(core: Core, identity: Identity) -> Server:
    core.certificate, core.private_key = identity.certificate, identity.key
    server = Server(core)
    server.name, server.product_uri = _NAME, NAMESPACE
    server.application_type = ua.ApplicationType.Server
    server.limits.max_message_size = _MAX_BYTES
    server.set_security_policy(_POLICIES)
    server.set_identity_tokens([ua.AnonymousIdentityToken, ua.UserNameIdentityToken])
    await server.init()
    await server.set_application_uri(identity.uri)
    await server.register_namespace(NAMESPACE)
    await server.set_build_info(NAMESPACE, _NAME, _NAME, version(_NAME), "", datetime.now(UTC))
    return server
