"""`formwatch signature`."""

from pathlib import Path
from typing import Annotated

import typer

from formwatch.cli.output import Format, FormatOption, Record


def signature(
    images: Annotated[list[Path], typer.Argument(help="Image files, or folders of them.")],
    wavelet: Annotated[str, typer.Option(help="The wavelet, by its PyWavelets name.")] = "db4",
    levels: Annotated[int, typer.Option(help="Wavelet levels.")] = 5,
    output_format: FormatOption = Format.TABLE,
) -> None:
    """Print each image's raw wavelet signature.

    That is the standard deviation of cH, cV and cD at each level, the finest first, and then of the
    approximation, in the file's own grey values.
    """
    import cv2

    from formwatch.cli.batch import print_outcomes, process_images
    from formwatch.texture import signature as texture
    from formwatch_drivers.images import read_image

    texture.check_transform(wavelet, levels)

    def work(path: Path) -> Record:
        pixels = read_image(path).pixels
        grey = pixels if pixels.ndim == 2 else cv2.cvtColor(pixels, cv2.COLOR_RGB2GRAY)
        return {"signature": texture.signature(grey, wavelet, levels).tolist()}

    print_outcomes(process_images(images, work, "Measuring"), output_format)
