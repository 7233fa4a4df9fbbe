"""Options that the commands which read images share."""

from enum import StrEnum
from typing import TYPE_CHECKING, Annotated, Any

import typer

from formwatch.errors import UsageError

if TYPE_CHECKING:
    from formwatch.formation.feature_spec import Optics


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
PixelSizeOption = Annotated[
    float | None, typer.Option(help="A pixel's size on the paper. Default: from each file.")
]
DpiOption = Annotated[float | None, typer.Option(help="The same, as a resolution.")]
BlackLevelOption = Annotated[float, typer.Option(help="What a pixel reads in the dark.")]
WaveletOption = Annotated[str, typer.Option(help="The wavelet, by its PyWavelets name.")]


class MdAxis(StrEnum):
    VERTICAL = "vertical"
    HORIZONTAL = "horizontal"


MdAxisOption = Annotated[MdAxis, typer.Option(help="Which way the paper runs in the image.")]


def make_optics(
    pixel_size_mm: float | None = None,
    dpi: float | None = None,
    md_axis: MdAxis = MdAxis.VERTICAL,
    black_level: float = 0,
) -> "Optics":
    """Check the options that describe the camera or the scanner."""
    from formwatch.formation.feature_spec import Optics

    if dpi is not None and pixel_size_mm is not None:
        raise UsageError("give --pixel-size-mm or --dpi, not both")
    if dpi is not None and not dpi > 0:
        raise UsageError("--dpi must be above 0")
    try:
        return Optics(25.4 / dpi if dpi else pixel_size_mm, md_axis.value, black_level)
    except ValueError as error:
        raise UsageError(str(error)) from error
