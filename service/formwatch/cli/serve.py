"""`formwatch serve`."""

import gc
import logging
import os
import signal
import time
from dataclasses import replace
from pathlib import Path
from typing import Annotated

import typer

from formwatch.texture import precompile

# Importing and compiling make many objects. The server lowers this again once it runs.
_STARTING_GC_THRESHOLD = 200_000


def serve(
    config: Annotated[
        Path | None, typer.Option(help="A TOML file. Without one, a simulated camera is watched.")
    ] = None,
    host: Annotated[str | None, typer.Option(help="By default 127.0.0.1.")] = None,
    port: Annotated[int | None, typer.Option(min=0, max=65535, help="By default 8000.")] = None,
    data_dir: Annotated[
        Path | None, typer.Option(help="For history, models and tokens. By default the user's own.")
    ] = None,
) -> None:
    """Watch the cameras, and answer over HTTP."""
    # Until the server takes over these signals, there is nothing to put away.
    for stop in (signal.SIGINT, signal.SIGTERM):
        signal.signal(stop, lambda *_: os._exit(0))
    logging.Formatter.converter = time.gmtime
    logging.basicConfig(
        format="%(asctime)s %(levelname)s %(message)s", datefmt="%Y-%m-%dT%H:%M:%SZ"
    )
    for package in ("formwatch", "formwatch_drivers"):
        logging.getLogger(package).setLevel(logging.INFO)

    precompile.start()
    gc.set_threshold(_STARTING_GC_THRESHOLD)
    from formwatch.config import load_config

    loaded = load_config(config)
    http = replace(
        loaded.http, host=host or loaded.http.host, port=loaded.http.port if port is None else port
    )

    from formwatch import server

    server.serve(
        replace(loaded, http=http, data_dir=(data_dir or loaded.data_dir).expanduser().absolute())
    )
    # Everything is stored. Python would now wait for any thread still in a long query.
    os._exit(0)
