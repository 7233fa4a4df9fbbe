"""`formwatch dirt`: counting dirt on scanned sheets, and the commands that learn its types."""

import os
from dataclasses import dataclass
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from formwatch.cli import dirt_learning
from formwatch.cli.batch import process_pages, warn
from formwatch.cli.dirt_options import (
    ContrastOption,
    DpiOption,
    ExcludeOption,
    MinAreaOption,
    count_settings,
)
from formwatch.cli.dirt_output import print_particles, print_scans
from formwatch.cli.options import BitDepthOption, GammaOption
from formwatch.cli.output import Format, FormatOption, Record
from formwatch.errors import UsageError

if TYPE_CHECKING:
    from formwatch.lab.dirt_report import Illustrations
    from formwatch_drivers.images import Image

app = typer.Typer(help="Count and classify dirt on scanned sheets.", no_args_is_help=True)

# Each worker holds a decoded scan, which can be half a gigabyte.
_MAX_WORKERS = 4


class Method(StrEnum):
    DEFAULT = "default"
    PAPER = "paper"


@dataclass(frozen=True)
class _Counted:
    """What is kept of a scan after its pixels are freed."""

    record: Record
    illustrations: "Illustrations | None"


@app.command()
def count(
    images: Annotated[list[Path], typer.Argument(help="Scans of sheets, or folders of them.")],
    dpi: DpiOption = None,
    gamma: GammaOption = None,
    bit_depth: BitDepthOption = None,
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
        bool, typer.Option("--particles", help="Print a row per particle, not per scan.")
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
    from formwatch.dirt.totals import batch_total
    from formwatch.lab.dirt_report import illustrate, write_report

    dirt_model = None
    if model:
        from formwatch.dirt.model import load_dirt_model

        dirt_model = load_dirt_model(model)

    def count_page(_: Path, image: "Image") -> _Counted:
        scan = count_sheet(image, settings, dirt_model)
        return _Counted(scan.record(), illustrate(image, scan) if report else None)

    workers = min(os.cpu_count() or 1, _MAX_WORKERS)
    outcomes = process_pages(
        images, count_page, "Counting", gamma=gamma, bit_depth=bit_depth, workers=workers
    )
    paged = any(source.page for source, _ in outcomes)
    scans = [
        {"file": str(source.path)}
        | ({"page": source.page} if paged else {})
        | (dict(each.record) if isinstance(each, _Counted) else {"error": str(each)})
        for source, each in outcomes
    ]
    whole = batch_total(scans)
    for (source, _), scan in zip(outcomes, scans, strict=True):
        if scan.get("warning"):
            warn(f"{source}: {scan['warning']}")
    if particles:
        print_particles(scans, output_format)
    else:
        with_total = total or (output_format is Format.TABLE and whole["scans"] > 1)
        print_scans(scans, whole, output_format, with_total and whole["scans"] > 0)
    if report and whole["scans"]:
        pictures = [getattr(each, "illustrations", None) for _, each in outcomes]
        write_report(report, scans, whole, pictures, settings)
    if whole["scans_not_counted"]:
        raise typer.Exit(1)


app.command()(dirt_learning.synth)
app.command()(dirt_learning.train)
app.command()(dirt_learning.evaluate)


def _edges(text: str | None) -> tuple[float, ...] | None:
    try:
        return None if text is None else tuple(map(float, text.split(",")))
    except ValueError as error:
        raise UsageError(f"--class-edges-mm2 takes numbers and commas, not {text!r}") from error
