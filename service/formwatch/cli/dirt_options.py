"""The options that the dirt commands share."""

from typing import TYPE_CHECKING, Annotated, Any

import typer

from formwatch.errors import UsageError

if TYPE_CHECKING:
    from formwatch.dirt.settings import CountSettings

DpiOption = Annotated[
    float | None, typer.Option("--dpi", help="The resolution, in place of what the files state.")
]
MinAreaOption = Annotated[
    float | None,
    typer.Option("--min-area-mm2", help="The smallest particle that counts.  [default: 0.04]"),
]
ContrastOption = Annotated[
    float | None,
    typer.Option(
        "--min-contrast",
        help="How far a particle must differ from the paper; 1 is black.  [default: 0.1]",
    ),
]
ExcludeOption = Annotated[
    list[str] | None,
    typer.Option(
        "--exclude",
        metavar="X,Y,WIDTH,HEIGHT",
        help="A region to leave out, in pixels from the top left. May be repeated.",
    ),
]


def count_settings(exclude: list[str] | None = None, **options: Any) -> "CountSettings":
    """Check the options, which are named as in `CountSettings`. None means the default."""
    from formwatch.dirt.settings import CountSettings

    given = {name: value for name, value in options.items() if value is not None}
    try:
        return CountSettings(exclude=tuple(map(parse_box, exclude or ())), **given)
    except ValueError as error:
        raise UsageError(str(error)) from error


def parse_box(text: str) -> tuple[int, int, int, int]:
    """Return the region that one `--exclude` names."""
    try:
        left, top, width, height = map(int, text.split(","))
    except ValueError as error:
        raise UsageError(f"--exclude takes X,Y,WIDTH,HEIGHT in pixels, not {text!r}") from error
    return left, top, width, height
