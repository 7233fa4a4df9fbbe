"""Running the service until it is told to stop."""

import asyncio
import gc
import logging
import os
import signal
import ssl
import sys
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractAsyncContextManager, AsyncExitStack
from functools import partial
from importlib.util import find_spec

import uvicorn
from fastapi import FastAPI

from formwatch.config import Config
from formwatch.config.service import HttpConfig, Listener, ModbusConfig
from formwatch.errors import UsageError
from formwatch.outputs.connections import LimitedListener, listen
from formwatch.outputs.lab.workers import Lab
from formwatch.outputs.rest.access import TOKEN_VARIABLE, Tokens
from formwatch.outputs.rest.app import make_app, make_lab_app
from formwatch.outputs.systemd import keep_watchdog_fed
from formwatch.runtime.assembly import assembled, running
from formwatch.runtime.commands import Service
from formwatch.runtime.monitor import Monitor
from formwatch.storage.folder import DataFolder, claim

log = logging.getLogger(__name__)

# A worker that wants the GIL back waits this long for a busy request to give it up.
_SWITCH_INTERVAL_S = 0.0002
# Enough that a slow query does not make the next one wait.
_READER_THREADS = 32
# Together these stay well within systemd's default of 1,024 open files.
_MAX_HTTP_CLIENTS = 400
_MAX_OPCUA_CLIENTS = 100
_MAX_MODBUS_CLIENTS = 64

OptionalServer = Callable[[Service], AbstractAsyncContextManager[None]]


def serve(config: Config) -> None:
    """Check the folder, the ports and the certificates first, and then start the cameras."""
    with (
        claim(config.data_dir, config.source) as folder,
        _listen(config.http, _MAX_HTTP_CLIENTS) as listener,
    ):
        _check_certificate(config.http)
        tokens = Tokens(config.tokens, folder)
        optional = [*_opcua(config, tokens), *_modbus(config)]
        with assembled(config, folder) as monitor, Lab(config, folder, beside_cameras=True) as lab:
            service = Service(monitor)
            server = _http_server(make_app(service, lab, tokens), config.http)
            greet = partial(_announce, config, listener.getsockname()[1], tokens, folder)
            run = _run(monitor, service, server, listener, optional, greet)
            # Not asyncio.run, which at the end would wait for any long query or scan.
            asyncio.new_event_loop().run_until_complete(run)


def serve_lab(config: Config) -> None:
    """Serve the lab's page alone. The configuration's cameras are not used."""
    with (
        claim(config.data_dir, "lab") as folder,
        _listen(config.http, _MAX_HTTP_CLIENTS) as listener,
        Lab(config, folder, beside_cameras=False) as lab,
    ):
        _check_certificate(config.http)
        lab.store()
        tokens = Tokens(config.tokens, folder)
        server = _http_server(make_lab_app(lab, tokens, config.scans), config.http)
        for stop in (signal.SIGINT, signal.SIGTERM):
            signal.signal(stop, server.handle_exit)
        url = _url(config.http, listener.getsockname()[1])
        log.info("the lab is listening on %s", url)
        _announce_token(f"{url}/lab", tokens, folder, show_link=True)
        loop = asyncio.new_event_loop()
        dropping_idle = loop.create_task(listener.keep_dropping_idle())
        loop.run_until_complete(server.serve([listener]))
        dropping_idle.cancel()


async def _run(
    monitor: Monitor,
    service: Service,
    server: uvicorn.Server,
    listener: LimitedListener,
    optional: list[OptionalServer],
    greet: Callable[[], None],
) -> None:
    asyncio.get_running_loop().set_default_executor(ThreadPoolExecutor(_READER_THREADS))
    async with AsyncExitStack() as stack:
        for serving in optional:
            await stack.enter_async_context(serving(service))
        sys.setswitchinterval(_SWITCH_INTERVAL_S)
        # A full collection over all that the libraries have loaded would hold up several frames.
        gc.collect()
        gc.freeze()
        gc.set_threshold(2000)
        for stop in (signal.SIGINT, signal.SIGTERM):
            signal.signal(stop, server.handle_exit)
        stack.enter_context(running(monitor))
        stack.callback(asyncio.create_task(keep_watchdog_fed(service)).cancel)
        stack.callback(asyncio.create_task(listener.keep_dropping_idle()).cancel)
        greet()
        await server.serve([listener])


def _opcua(config: Config, tokens: Tokens) -> Iterator[OptionalServer]:
    if config.opcua:
        _require_extra("opcua", "asyncua")
        from formwatch.outputs.opcua import load_identity, serving

        identity = load_identity(config.opcua, config.data_dir)
        yield partial(serving, identity, _listen(config.opcua, _MAX_OPCUA_CLIENTS), tokens)


def _modbus(config: Config) -> Iterator[OptionalServer]:
    if config.modbus:
        _require_extra("modbus", "pymodbus")
        from formwatch.outputs.modbus.server import serving

        yield partial(serving, config.modbus, _listen(config.modbus, _MAX_MODBUS_CLIENTS))


def _require_extra(extra: str, package: str) -> None:
    if find_spec(package) is None:
        raise UsageError(
            f"[{extra}] needs formwatch's {extra} extra: install it with --extra {extra}"
        )


def _http_server(app: FastAPI, http: HttpConfig) -> uvicorn.Server:
    config = uvicorn.Config(
        app,
        log_config=None,
        log_level="error",
        access_log=False,
        lifespan="off",
        ws="none",
        proxy_headers=False,
        server_header=False,
        timeout_keep_alive=75,
        timeout_graceful_shutdown=0,
        ssl_certfile=http.certificate,
        ssl_keyfile=http.key,
    )
    config.load()
    return uvicorn.Server(config)


def _listen(config: Listener | ModbusConfig, max_clients: int) -> LimitedListener:
    return listen(config.host, config.port, max_clients)


def _check_certificate(http: HttpConfig) -> None:
    if http.certificate:
        try:
            ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER).load_cert_chain(http.certificate, http.key, "")
        except OSError as error:
            pair = f"{http.certificate} and {http.key}"
            raise UsageError(
                f"cannot use {pair} as certificate and key: {error.strerror}"
            ) from error


def _url(http: HttpConfig, port: int) -> str:
    host = f"[{http.host}]" if ":" in http.host else http.host
    return f"{'https' if http.certificate else 'http'}://{host}:{port}"


def _announce(config: Config, port: int, tokens: Tokens, folder: DataFolder) -> None:
    url = _url(config.http, port)
    cameras = ", ".join(f"{name} ({camera.source})" for name, camera in config.cameras.items())
    log.info("watching %s; listening on %s", cameras, url)
    _announce_token(f"{url}/", tokens, folder, show_link=config.source == "simulated")


def _announce_token(page: str, tokens: Tokens, folder: DataFolder, show_link: bool) -> None:
    from_variable = os.environ.get(TOKEN_VARIABLE, "").strip()
    log.info("the write token is in %s", TOKEN_VARIABLE if from_variable else folder.token_file())
    # Only on a terminal, never beside a real camera, and never to a log.
    if show_link and sys.stderr.isatty() and not from_variable:
        print(f"\n    Open {page}#token={tokens.admin}\n", file=sys.stderr)
