"""`formwatch score`."""

from pathlib import Path
from typing import Annotated

import typer

from formwatch.cli.batch import print_outcomes, process_pages
from formwatch.cli.options import (
    BitDepthOption,
    DpiOption,
    GammaOption,
    PixelSizeOption,
    make_optics,
)
from formwatch.cli.output import Format, FormatOption, Record

_TABLE_COLUMNS = ("file", "t2", "t2_limit", "q", "q_limit", "abnormal", "valid")
_WHERE_KNOWN = ("reason", "formation_index", "formation_class", "diagnosis", "sheets_left_out")


def score(
    model: Annotated[Path, typer.Argument(help="A model made by `formwatch fit`.")],
    images: Annotated[list[Path], typer.Argument(help="Image files, or folders of them.")],
    pixel_size_mm: PixelSizeOption = None,
    dpi: DpiOption = None,
    gamma: GammaOption = None,
    bit_depth: BitDepthOption = None,
    output_format: FormatOption = Format.TABLE,
) -> None:
    """Judge each image against a model of good formation."""
    from formwatch.formation.model_file import load_model
    from formwatch.formation.scoring import Scorer
    from formwatch_drivers.images import Image

    optics = make_optics(pixel_size_mm, dpi)
    scorer = Scorer(load_model(model))

    def work(_: Path, image: Image) -> Record:
        return vars(scorer.score(image, optics.pixel_size_mm))

    outcomes = process_pages(
        images,
        work,
        "Scoring",
        gamma=gamma,
        bit_depth=bit_depth,
        reference_bit_depth=scorer.bit_depth,
    )
    print_outcomes(outcomes, output_format, _TABLE_COLUMNS, (*_WHERE_KNOWN, "error"))
