"""`formwatch score`."""

from pathlib import Path
from typing import Annotated

import typer

from formwatch.cli.output import Format, FormatOption, Record

_TABLE_COLUMNS = ("file", "t2", "t2_limit", "q", "q_limit", "abnormal", "valid")
_WHERE_KNOWN = ("reason", "formation_index", "formation_class", "diagnosis", "error")


def score(
    model: Annotated[Path, typer.Argument(help="A model made by `formwatch fit`.")],
    images: Annotated[list[Path], typer.Argument(help="Image files, or folders of them.")],
    output_format: FormatOption = Format.TABLE,
) -> None:
    """Judge each image against a model of good formation."""
    from formwatch.cli.batch import print_outcomes, process_images
    from formwatch.formation.model_file import load_model
    from formwatch.formation.scoring import Scorer
    from formwatch_drivers.images import read_frame

    scorer = Scorer(load_model(model))

    def work(path: Path) -> Record:
        return vars(scorer.score(read_frame(path)))

    outcomes = process_images(images, work, "Scoring")
    records = [each if isinstance(each, dict) else {"error": each} for _, each in outcomes]
    known = [name for name in _WHERE_KNOWN if any(record.get(name) for record in records)]
    print_outcomes(outcomes, output_format, (*_TABLE_COLUMNS, *known))
