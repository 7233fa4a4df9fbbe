"""Options that every command that reads images has."""

from typing import Annotated, Any

import typer


def _parse_gamma(text: str) -> Any:
    from formwatch_drivers.images import parse_gamma

    try:
        return parse_gamma(text)
    except ValueError as error:
        raise typer.BadParameter(str(error)) from error


GammaOption = Annotated[
    Any,  # `Gamma | None`; Typer does not accept a union.
    typer.Option(
        "--gamma",
        parser=_parse_gamma,
        metavar="G",
        help="How the files encode light: 1 (linear), 2.2, sRGB, ... Default: from each file.",
    ),
]
BitDepthOption = Annotated[
    int | None,
    typer.Option("--bit-depth", min=8, max=16, help="The camera's bits, for 16-bit files."),
]
