"""`formwatch study`."""

import json
from dataclasses import replace
from pathlib import Path
from typing import Annotated

import typer

from formwatch.cli.batch import process_pages, warn
from formwatch.cli.classes import (
    ReferenceOption,
    class_folders,
    folder_label,
    reference_class,
    report_outside_classes,
)
from formwatch.cli.options import (
    BitDepthOption,
    BlackLevelOption,
    GammaOption,
    WaveletOption,
    make_optics,
)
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
    wavelet: WaveletOption = "db4",
    black_level: BlackLevelOption = 0,
    gamma: GammaOption = None,
    bit_depth: BitDepthOption = None,
    output_format: FormatOption = Format.TABLE,
) -> None:
    """Repeat Reis and Bauer's study on your images, by their method and by ours."""
    from formwatch.files import write_atomically
    from formwatch.formation.image_learning import ImageSource, image_spec
    from formwatch.lab.study.findings import dump_study, run_study
    from formwatch.lab.study.page import render_page
    from formwatch.lab.study.specimens import Specimen, measure_specimen
    from formwatch.texture.signature import check_transform
    from formwatch_drivers.images import Image

    check_transform(wavelet, levels)
    optics = make_optics(black_level=black_level)
    json_file = _json_beside(output)
    classes = class_folders(folder)
    normal = reference_class(folder, classes, reference)
    report_outside_classes(folder, classes)

    def work(path: Path, image: Image) -> Specimen:
        in_light = replace(optics, black_level=image_spec(image, optics).optics.black_level)
        source = ImageSource.of(path, image)
        return measure_specimen(source, image.to_frame(), in_light, wavelet, levels)

    outcomes = process_pages(
        classes.values(), work, "Measuring", gamma=gamma, bit_depth=bit_depth, one_camera=True
    )
    measured = [result for _, result in outcomes if isinstance(result, Specimen)]
    specimens = {
        name: [specimen for specimen in measured if specimen.source.path.parent == path]
        for name, path in classes.items()
    }
    found = run_study(specimens, normal, trials)
    figures = dump_study(found)
    write_atomically(
        output,
        render_page(found, folder_label(folder.resolve().name), [each.source for each in measured]),
    )
    write_atomically(json_file, figures)
    for file, reason in found.left_out.items():
        warn(f"left out {file}: {reason}")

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
    if len(measured) < len(outcomes):
        raise typer.Exit(1)


def _json_beside(page: Path) -> Path:
    """Return the JSON file's path. The user did not name it, so it may replace only a study."""
    from formwatch.lab.study.findings import is_study

    if page.suffix.lower() not in (".html", ".htm"):
        raise UsageError(f"--output must end in .html, unlike {page}")
    json_file = page.with_suffix(".json")
    if json_file.is_file() and not is_study(json_file.read_bytes()):
        raise UsageError(f"{json_file} exists and is not a study; give the report another name")
    return json_file
