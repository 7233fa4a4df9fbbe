"""`formwatch dirt synth`, `train` and `evaluate`."""

import math
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from formwatch.cli.batch import process_images, warn, with_progress
from formwatch.cli.dirt_options import (
    ContrastOption,
    DpiOption,
    ExcludeOption,
    MinAreaOption,
    count_settings,
)
from formwatch.cli.options import BitDepthOption, GammaOption
from formwatch.cli.output import Format, FormatOption, Record, print_records
from formwatch.errors import FormwatchError, UsageError
from formwatch.files import require_empty

if TYPE_CHECKING:
    from formwatch.dirt.settings import CountSettings
    from formwatch.lab.synthesis.library import Library, Sheet
    from formwatch_drivers.frame import Gamma

SheetsArgument = Annotated[
    Path,
    typer.Argument(
        metavar="DIR",
        help="A subfolder of sheets for each dirt type, or the output of `dirt synth`.",
    ),
]

_TITLES = {
    "classifiers": "Accuracy on particles that were not trained on",
    "confusion": "Confusion matrices: what each type was called",
    "selection": "Features selected for each set of types (Table 7)",
    "new_types": "As types are added: the old features, and features selected anew (Algorithm 4)",
    "synthesis": "Count and area after moving and turning each sheet's particles (Tables 4 and 5)",
}


def synth(
    folder: SheetsArgument,
    output: Annotated[Path, typer.Option("--output", "-o", help="A new or empty folder.")],
    sheets: Annotated[
        int, typer.Option(min=0, help="How many to make. With 0, only the library is written.")
    ] = 3,
    coverage_ppm: Annotated[
        int, typer.Option(min=0, max=100_000, help="The share of a sheet that dirt covers.")
    ] = 5000,
    mix: Annotated[
        list[str] | None,
        typer.Option(
            metavar="TYPE=PARTS",
            help="A type's parts of that area. May be repeated.  [default: all types alike]",
        ),
    ] = None,
    seed: Annotated[int, typer.Option(min=0, help="Another seed gives other sheets.")] = 0,
    dpi: DpiOption = None,
    gamma: GammaOption = None,
    bit_depth: BitDepthOption = None,
    min_area_mm2: MinAreaOption = None,
    min_contrast: ContrastOption = None,
    exclude: ExcludeOption = None,
    output_format: FormatOption = Format.TABLE,
) -> None:
    """Make sheets of mixed dirt with ground truth, from sheets of one type each.

    The particle library is written as library.html, for review. Entries listed in
    DIR/rejected.txt are left out, here and in training.
    """
    from formwatch.lab.synthesis.review import write_review
    from formwatch.lab.synthesis.semisynthetic import add_sheet, shares_of
    from formwatch.lab.synthesis.truth import SheetFolder

    settings = count_settings(
        exclude, dpi=dpi, min_area_mm2=min_area_mm2, min_contrast=min_contrast
    )
    parts = dict(map(_parts, mix or ()))
    require_empty(output)
    if folder.resolve() in output.resolve().parents:
        raise UsageError(
            f"{output} would be taken for a dirt type; choose a place outside {folder}"
        )
    library = _library(folder, settings, gamma, bit_depth)
    coverage = shares_of(library, parts, coverage_ppm / 1e6)
    made = SheetFolder(output, library.types)
    records = [
        add_sheet(made, library, coverage, number, seed)
        for number in with_progress(range(1, sheets + 1), sheets, "Synthesising")
    ]
    made.write_truth()
    write_review(library, folder, output / "library.html")
    typer.echo(
        f"Review the {len(library.entries)} particles in {output / 'library.html'}", err=True
    )
    print_records(records, output_format)


def train(
    folder: SheetsArgument,
    output: Annotated[Path, typer.Option("--output", "-o", help="The model file to write.")],
    classifier: Annotated[
        str | None,
        typer.Option(help="One that `dirt evaluate` lists.  [default: the best of them]"),
    ] = None,
    dpi: DpiOption = None,
    gamma: GammaOption = None,
    bit_depth: BitDepthOption = None,
    min_area_mm2: MinAreaOption = None,
    min_contrast: ContrastOption = None,
    exclude: ExcludeOption = None,
    output_format: FormatOption = Format.TABLE,
) -> None:
    """Learn dirt types from sheets that each hold one, for `dirt count --model`."""
    from formwatch.dirt.model import save_dirt_model
    from formwatch.lab.training.examples import examples_of, require_learnable
    from formwatch.lab.training.training import CANDIDATES, train_model

    settings = count_settings(
        exclude, dpi=dpi, min_area_mm2=min_area_mm2, min_contrast=min_contrast
    )
    if classifier not in (None, *CANDIDATES):
        raise UsageError(f"--classifier must be one of {', '.join(CANDIDATES)}")
    library = _library(folder, settings, gamma, bit_depth)
    if output.resolve() in {sheet.path.resolve() for sheet in library.sheets}:
        raise UsageError(f"the model would overwrite the sheet {output}")
    require_learnable(library)
    candidates = [classifier] if classifier else CANDIDATES
    model, trial = train_model(
        examples_of(library), library.dpi, library.colour, candidates, library.gamma
    )
    model = replace(model, gamma_fixed=gamma is not None)
    save_dirt_model(model, output)
    record = {
        "model": str(output),
        "types": model.types,
        "particles": len(library.accepted),
        "dpi": model.dpi,
        "colour": model.colour,
        "gamma": model.gamma,
        **trial.record(model.types),
        "features": model.selected,
    }
    brief = ("model", "types", "particles", "dpi", "colour", "classifier", "balanced_accuracy")
    print_records([record], output_format, brief)


def evaluate(
    folder: SheetsArgument,
    model_path: Annotated[
        Path | None,
        typer.Option("--model", help="Only test this model, which was trained on other sheets."),
    ] = None,
    dpi: DpiOption = None,
    gamma: GammaOption = None,
    bit_depth: BitDepthOption = None,
    min_area_mm2: MinAreaOption = None,
    min_contrast: ContrastOption = None,
    exclude: ExcludeOption = None,
    output_format: FormatOption = Format.TABLE,
) -> None:
    """Compare the classifiers, the selected features and the synthesis on these sheets."""
    from formwatch.dirt.model import load_dirt_model
    from formwatch.lab.synthesis.fidelity import fidelity_table
    from formwatch.lab.training.evaluation import study, try_model
    from formwatch.lab.training.examples import examples_of, require_learnable

    settings = count_settings(
        exclude, dpi=dpi, min_area_mm2=min_area_mm2, min_contrast=min_contrast
    )
    model = load_dirt_model(model_path) if model_path else None
    library = _library(folder, settings, gamma or (model.scan_gamma if model else None), bit_depth)
    if model:
        model.check(library.dpi, library.colour)
        tables = try_model(model, examples_of(library, model.gamma))
    else:
        require_learnable(library)
        tables = study(examples_of(library)) | {"synthesis": fidelity_table(library)}

    if output_format is Format.JSON:
        print_records([{"folder": str(folder)} | tables], output_format)
    elif output_format is Format.CSV:
        rows = [{"table": name} | _flat(row) for name, table in tables.items() for row in table]
        print_records(rows, output_format)
    else:
        for name in filter(tables.get, tables):
            typer.echo(_TITLES[name])
            print_records([_flat(row) for row in tables[name]], output_format)
            typer.echo()


def _library(
    folder: Path, settings: "CountSettings", gamma: "Gamma | None", bit_depth: int | None
) -> "Library":
    from formwatch.lab.synthesis.library import Sheet, read_library

    def read_sheets(paths: Sequence[Path]) -> list["Sheet"]:
        outcomes = process_images(
            paths, lambda path: Sheet.read(path, settings, gamma, bit_depth), "Counting"
        )
        sheets = [result for _, result in outcomes if isinstance(result, Sheet)]
        if len(sheets) < len(outcomes):
            raise FormwatchError("stopped, since the result would lack those sheets")
        return sheets

    library = read_library(folder, read_sheets)
    for note in library.notes:
        warn(note)
    return library


def _parts(text: str) -> tuple[str, float]:
    name, _, number = text.rpartition("=")
    try:
        parts = float(number)
    except ValueError:
        parts = math.nan
    if not (name and 0 < parts <= 1e6):
        raise UsageError(f"--mix takes a type and a number above 0, such as bark=2, not {text!r}")
    return name, parts


def _flat(record: Record) -> dict[str, Any]:
    """Put each entry of a nested mapping in a column of its own."""
    flat: dict[str, Any] = {}
    for name, value in record.items():
        nested = isinstance(value, dict)
        flat |= {f"{name}.{key}": each for key, each in value.items()} if nested else {name: value}
    return flat
