"""The `formwatch` command."""

import atexit
import gc
import os
import sys

import typer

from formwatch.cli import (
    camera,
    dirt,
    fit,
    measure,
    registers,
    score,
    serve,
    signature,
    simulate,
    study,
)
from formwatch.errors import FormwatchError, UsageError

app = typer.Typer(
    help="Watch paper formation on line, and count dirt in pulp sheets.",
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
)
for command in (
    serve.serve,
    serve.lab,
    measure.measure,
    fit.fit,
    score.score,
    signature.signature,
    study.study,
):
    app.command()(command)
app.command()(registers.modbus_map)
app.add_typer(simulate.app, name="simulate")
app.add_typer(camera.app, name="camera")
app.add_typer(dirt.app, name="dirt")


def main() -> None:
    """Run a command, turning an error that the user can put right into one line."""
    # Our matrices are tiny and the cores are busy with frames: BLAS threads only get in the way.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    # A third of a short command's time would go on collecting garbage among imported modules.
    gc.set_threshold(100_000)
    atexit.register(gc.freeze)
    try:
        app(prog_name="formwatch")
    except FormwatchError as error:
        typer.echo(f"formwatch: {error}", err=True)
        sys.exit(2 if isinstance(error, UsageError) else 1)
