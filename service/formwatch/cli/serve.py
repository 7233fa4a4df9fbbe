"""`formwatch serve` and `formwatch lab`."""

import gc
import logging
import os
import signal
import time
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from formwatch.texture import precompile

if TYPE_CHECKING:
    from formwatch.config import Config

# Importing and compiling make many objects. The server lowers this again once it runs.
_STARTING_GC_THRESHOLD = 200_000

HostOption = Annotated[str | None, typer.Option(help="By default 127.0.0.1.")]
PortOption = Annotated[int | None, typer.Option(min=0, max=65535, help="By default 8000.")]


def serve(
    config: Annotated[
        Path | None, typer.Option(help="A TOML file. Without one, a simulated camera is watched.")
    ] = None,
    host: HostOption = None,
    port: PortOption = None,
    data_dir: Annotated[
        Path | None, typer.Option(help="For history, models and tokens. By default the user's own.")
    ] = None,
) -> None:
    """Watch the cameras, and answer over HTTP."""
    _set_up_process()
    precompile.start()
    gc.set_threshold(_STARTING_GC_THRESHOLD)
    from formwatch.config import load_config

    loaded = _with_options(load_config(config), host, port, data_dir)

    from formwatch import server

    server.serve(loaded)
    # Everything is stored. Python would now wait for any thread still in a long query.
    os._exit(0)


def lab(
    config: Annotated[
        Path | None, typer.Option(help="A TOML file, as for serve. It needs no camera.")
    ] = None,
    host: HostOption = None,
    port: PortOption = None,
    data_dir: Annotated[
        Path | None, typer.Option(help="For batches, models and tokens. By default the user's own.")
    ] = None,
) -> None:
    """Serve the lab's page: dirt, formation and certificates from scans."""
    _set_up_process()
    from formwatch import server
    from formwatch.config import load_config

    server.serve_lab(_with_options(load_config(config, needs_cameras=False), host, port, data_dir))
    os._exit(0)


def _set_up_process() -> None:
    # Until the server takes over these signals, there is nothing to put away.
    for stop in (signal.SIGINT, signal.SIGTERM):
        signal.signal(stop, lambda *_: os._exit(0))
    logging.Formatter.converter = time.gmtime
    logging.basicConfig(
        format="%(asctime)s %(levelname)s %(message)s", datefmt="%Y-%m-%dT%H:%M:%SZ"
    )
    for package in ("formwatch", "formwatch_drivers"):
        logging.getLogger(package).setLevel(logging.INFO)


def _with_options(
    config: "Config", host: str | None, port: int | None, data_dir: Path | None
) -> "Config":
    http = config.http
    http = replace(http, host=host or http.host, port=http.port if port is None else port)
    return replace(
        config, http=http, data_dir=(data_dir or config.data_dir).expanduser().absolute()
    )
