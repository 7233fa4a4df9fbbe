"""`formwatch study`."""

import json
from itertools import chain
from pathlib import Path
from typing import Annotated

import typer

from formwatch.cli.batch import process_images
from formwatch.cli.classes import ReferenceOption, reference_class
from formwatch.cli.output import Format, FormatOption, print_records
from formwatch.errors import UsageError


def study(
    folder: Annotated[Path, typer.Argument(help="Has a subfolder for each formation class.")],
    output: Annotated[
        Path, typer.Option("--output", "-o", help="The page to write. Its JSON goes beside it.")
    ],
    reference: ReferenceOption = "good",
    trials: Annotated[int, typer.Option(min=2, max=100_000, help="Monte Carlo trials.")] = 1000,
    levels: Annotated[int, typer.Option(min=1, max=10, help="Fewer if images are small.")] = 5,
    wavelet: Annotated[str, typer.Option(help="The wavelet, by its PyWavelets name.")] = "db4",
    black_level: Annotated[float, typer.Option(help="What a pixel reads in the dark.")] = 0,
    output_format: FormatOption = Format.TABLE,
) -> None:
    """Repeat Reis and Bauer's study on your images, by their method and by ours."""
    from formwatch.files import write_atomically
    from formwatch.formation.feature_spec import Optics
    from formwatch.lab.study.findings import dump_study, run_study
    from formwatch.lab.study.page import render_page
    from formwatch.lab.study.specimens import Specimen, measure_specimen
    from formwatch.texture.signature import check_transform
    from formwatch_drivers.images import list_classes, read_frame

    check_transform(wavelet, levels)
    try:
        optics = Optics(black_level=black_level)
    except ValueError as error:
        raise UsageError(str(error)) from error
    json_file = _json_beside(output)
    classes = list_classes(folder)
    normal = reference_class(folder, classes, reference)

    def work(path: Path) -> Specimen:
        return measure_specimen(path, read_frame(path), optics, wavelet, levels)

    results = dict(process_images(chain(*classes.values()), work, "Measuring"))
    specimens = {
        name: [result for path in paths if isinstance(result := results[path], Specimen)]
        for name, paths in classes.items()
    }
    found = run_study(specimens, normal, trials)
    figures = dump_study(found)
    write_atomically(output, render_page(found, folder.resolve().name))
    write_atomically(json_file, figures)
    for file, reason in found.left_out.items():
        typer.echo(f"formwatch: left out {file}: {reason}", err=True)

    details = json.loads(figures)["methods"] if output_format is Format.JSON else {}
    records = [
        {
            "method": method,
            "images": len(found.files),
            "fpr": findings.monte_carlo.fpr,
            "tpr": findings.monte_carlo.tpr,
            "roc_area": findings.monte_carlo.roc.area,
            "accuracy": findings.classifier and float(findings.classifier.accuracy[1]),
            "report": str(output),
            "json": str(json_file),
        }
        | details.get(method, {})
        for method, findings in found.methods.items()
    ]
    print_records(records, output_format)
    if not all(isinstance(result, Specimen) for result in results.values()):
        raise typer.Exit(1)


def _json_beside(page: Path) -> Path:
    """The user did not name this file, so it must not replace anything but an earlier study."""
    from formwatch.lab.study.findings import is_study

    if page.suffix.lower() not in (".html", ".htm"):
        raise UsageError(f"--output must end in .html, unlike {page}")
    json_file = page.with_suffix(".json")
    if json_file.is_file() and not is_study(json_file.read_bytes()):
        raise UsageError(f"{json_file} exists and is not a study; give the report another name")
    return json_file
