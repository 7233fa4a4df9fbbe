"""`formwatch signature`."""

from dataclasses import replace
from pathlib import Path
from typing import Annotated

import typer

from formwatch.cli.batch import print_outcomes, process_pages
from formwatch.cli.options import BitDepthOption, GammaOption, WaveletOption
from formwatch.cli.output import Format, FormatOption, Record


def signature(
    images: Annotated[list[Path], typer.Argument(help="Image files, or folders of them.")],
    wavelet: WaveletOption = "db4",
    levels: Annotated[int, typer.Option(help="Wavelet levels.")] = 5,
    gamma: GammaOption = None,
    bit_depth: BitDepthOption = None,
    output_format: FormatOption = Format.TABLE,
) -> None:
    """Print each image's raw wavelet signature.

    That is the standard deviation of cH, cV and cD at each level, the finest first, and then of the
    approximation, in the file's own grey values. Unlike other commands, this one follows no gamma
    tag. With --gamma or --bit-depth, the values are converted first, to the camera's counts.
    """
    from formwatch.texture import signature as texture
    from formwatch_drivers.images import Image

    texture.check_transform(wavelet, levels)

    def work(_: Path, image: Image) -> Record:
        top = 2 ** (image.bits if gamma or bit_depth else 8 * image.pixels.itemsize) - 1
        if not (gamma or bit_depth):
            image = Image(image.pixels, top)
        frame = replace(image, gamma=gamma or 1.0).to_frame()
        deviations = texture.signature(frame.pixels, wavelet, levels) * (top / frame.full_scale)
        return {"signature": deviations.tolist()}

    outcomes = process_pages(images, work, "Measuring", gamma=gamma, bit_depth=bit_depth)
    print_outcomes(outcomes, output_format)
