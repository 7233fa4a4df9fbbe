"""The `formwatch` command."""

import os
import sys

import typer

from formwatch.errors import FormwatchError, UsageError

app = typer.Typer(
    help="Watch paper formation on line, and count dirt in pulp sheets.",
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
)


@app.callback()
def _commands() -> None:
    """Watch paper formation on line, and count dirt in pulp sheets."""


def main() -> None:
    """Run a command, turning an error that the user can put right into one line."""
    # Our matrices are tiny and the cores are busy with frames: BLAS threads only get in the way.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    try:
        app(prog_name="formwatch")
    except FormwatchError as error:
        typer.echo(f"formwatch: {error}", err=True)
        sys.exit(2 if isinstance(error, UsageError) else 1)
