"""`formwatch dirt`: counting dirt on scanned sheets, and the commands that learn its types."""

import os
from dataclasses import dataclass
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from formwatch.cli import dirt_learning
from formwatch.cli.batch import process_images
from formwatch.cli.dirt_options import (
    ContrastOption,
    DpiOption,
    ExcludeOption,
    MinAreaOption,
    count_settings,
)
from formwatch.cli.dirt_output import print_particles, print_sheets
from formwatch.cli.output import Format, FormatOption, Record
from formwatch.errors import UsageError

if TYPE_CHECKING:
    from formwatch.dirt.tally import Tally
    from formwatch.lab.dirt_report import Illustrations

app = typer.Typer(help="Count and classify dirt on scanned sheets.", no_args_is_help=True)

# Each worker holds a decoded scan, which can be half a gigabyte.
_MAX_WORKERS = 4


class Method(StrEnum):
    DEFAULT = "default"
    PAPER = "paper"


@dataclass(frozen=True)
class _Counted:
    """What is kept of a sheet, once its pixels are let go."""

    record: Record
    tally: "Tally"
    illustrations: "Illustrations | None"


@app.command()
def count(
    images: Annotated[list[Path], typer.Argument(help="Scans of sheets, or folders of them.")],
    dpi: DpiOption = None,
    model: Annotated[
        Path | None, typer.Option(help="A model from `dirt train`, to name each particle's type.")
    ] = None,
    min_area_mm2: MinAreaOption = None,
    min_contrast: ContrastOption = None,
    class_edges_mm2: Annotated[
        str | None,
        typer.Option(help="Where each size class begins.  [default: 0.04,0.15,0.4,1,5]"),
    ] = None,
    exclude: ExcludeOption = None,
    grammage: Annotated[
        float | None, typer.Option(help="In g/m², for the figures per kilogram.")
    ] = None,
    method: Annotated[
        Method, typer.Option(help="`paper` is Kittler's threshold as published, unguarded.")
    ] = Method.DEFAULT,
    report: Annotated[
        Path | None, typer.Option(help="Write an HTML page of the marked sheets and particles.")
    ] = None,
    particles: Annotated[
        bool, typer.Option("--particles", help="Print a row per particle, not per sheet.")
    ] = False,
    total: Annotated[
        bool,
        typer.Option("--total", help="End CSV or JSON with the batch's total, as a table does."),
    ] = False,
    output_format: FormatOption = Format.TABLE,
) -> None:
    """Count the dirt on scanned sheets, by size and by type."""
    settings = count_settings(
        exclude,
        dpi=dpi,
        min_area_mm2=min_area_mm2,
        min_contrast=min_contrast,
        class_edges_mm2=_edges(class_edges_mm2),
        grammage_g_m2=grammage,
        method=method.value,
    )
    if report and report.exists() and report.suffix.lower() not in {".html", ".htm"}:
        raise UsageError(f"--report would overwrite {report}, which is not an HTML file")

    from formwatch.dirt.count import count_sheet
    from formwatch.dirt.tally import Tally
    from formwatch.lab.dirt_report import illustrate, write_report
    from formwatch_drivers.images import read_image

    dirt_model = None
    if model:
        from formwatch.dirt.model import load_dirt_model

        dirt_model = load_dirt_model(model)

    def count_file(path: Path) -> _Counted:
        image = read_image(path)
        sheet = count_sheet(image, settings, dirt_model)
        return _Counted(sheet.record(), sheet.tally, illustrate(image, sheet) if report else None)

    outcomes = process_images(
        images, count_file, "Counting", min(os.cpu_count() or 1, _MAX_WORKERS)
    )
    counted = [(path, each) for path, each in outcomes if isinstance(each, _Counted)]
    whole = sum((each.tally for _, each in counted), Tally()).record(grammage)
    sheets = [
        {"file": str(path)}
        | (dict(each.record) if isinstance(each, _Counted) else {"error": str(each)})
        for path, each in outcomes
    ]
    if particles:
        print_particles(sheets, output_format)
    else:
        with_total = bool(counted) if total else output_format is Format.TABLE and len(counted) > 1
        print_sheets(
            [*sheets, {"file": "total"} | whole] if with_total else sheets, whole, output_format
        )
    if report and counted:
        pictures = {str(path): each.illustrations for path, each in counted}
        write_report(report, sheets, whole, pictures, settings)
    if len(counted) < len(outcomes):
        raise typer.Exit(1)


app.command()(dirt_learning.synth)
app.command()(dirt_learning.train)
app.command()(dirt_learning.evaluate)


def _edges(text: str | None) -> tuple[float, ...] | None:
    try:
        return None if text is None else tuple(map(float, text.split(",")))
    except ValueError as error:
        raise UsageError(f"--class-edges-mm2 takes numbers and commas, not {text!r}") from error
