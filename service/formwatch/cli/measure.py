"""`formwatch measure`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from formwatch.cli.batch import Source, find_images, print_outcomes, process_pages
from formwatch.cli.classes import folder_label
from formwatch.cli.dirt_options import ExcludeOption, parse_box
from formwatch.cli.options import (
    BitDepthOption,
    BlackLevelOption,
    DpiOption,
    GammaOption,
    MdAxis,
    MdAxisOption,
    PixelSizeOption,
    make_optics,
)
from formwatch.cli.output import Format, FormatOption, Record
from formwatch.errors import FormwatchError, UsageError

if TYPE_CHECKING:
    from formwatch.lab.formation.measuring import Formation

_FIGURES = ("formation_index", "floc_size_mm", "anisotropy")
_CONDITIONS = ("area_mm2", "dpi", "gamma")


def measure(
    images: Annotated[
        list[Path], typer.Argument(help="Image files, or folders with a subfolder for each sample.")
    ],
    pixel_size_mm: PixelSizeOption = None,
    dpi: DpiOption = None,
    report: Annotated[
        Path | None, typer.Option(help="Write an HTML page that ranks the samples.")
    ] = None,
    exclude: ExcludeOption = None,
    md_axis: MdAxisOption = MdAxis.VERTICAL,
    black_level: BlackLevelOption = 0,
    gamma: GammaOption = None,
    bit_depth: BitDepthOption = None,
    output_format: FormatOption = Format.TABLE,
) -> None:
    """Measure the formation of each sheet. No model is needed."""
    from formwatch.files import write_atomically
    from formwatch.lab.formation.labels import without_regions
    from formwatch.lab.formation.measuring import measure_sheets
    from formwatch.lab.formation.pictures import SheetPictures, sheet_pictures
    from formwatch_drivers.images import Image

    if report and report.suffix.lower() not in (".html", ".htm"):
        raise UsageError(f"--report must end in .html, unlike {report}")
    optics = make_optics(pixel_size_mm, dpi, md_axis, black_level)
    boxes = [parse_box(text) for text in exclude or ()]

    def work(_: Path, image: Image) -> "list[tuple[Formation, SheetPictures | None]]":
        image = without_regions(image, boxes)
        return [
            (result, sheet_pictures(image, area, result.pixel_size_mm) if report else None)
            for result, area in measure_sheets(image, optics)
        ]

    files, not_read = find_images(images, subfolders=True)
    outcomes = process_pages(
        files, work, "Measuring", gamma=gamma, bit_depth=bit_depth, one_camera=bool(black_level)
    )
    names = _sample_names(files)
    rows: list[tuple[Source, Record | FormwatchError]] = []
    several = any(isinstance(sheets, list) and len(sheets) > 1 for _, sheets in outcomes)
    for source, sheets in outcomes:
        if isinstance(sheets, FormwatchError):
            rows.append((source, sheets))
            continue
        for number, (result, _) in enumerate(sheets, 1):
            place = {"sample": names[source.path.parent], "sheet": number}
            rows.append((source, place | _record(result, output_format)))

    if report:
        from formwatch.lab.formation.ranking import MeasuredSheet
        from formwatch.lab.formation.report import render_report

        samples: dict[str, list[MeasuredSheet]] = {}
        for source, sheets in outcomes:
            if isinstance(sheets, FormwatchError):
                not_read.append(source.describe(sheets))
                continue
            name = str(source._replace(path=Path(source.path.name)))
            samples.setdefault(names[source.path.parent], []).extend(
                MeasuredSheet(f"{name} sheet {number}" if sheets[1:] else name, result, pictures)
                for number, (result, pictures) in enumerate(sheets, 1)
                if pictures
            )
        write_atomically(report, render_report(samples, not_read))

    bands = [name for _, row in rows if isinstance(row, dict) for name in row if "band_" in name]
    columns = ("file", *(["sheet"] * several), *_FIGURES, *dict.fromkeys(bands), *_CONDITIONS)
    print_outcomes(rows, output_format, columns, ("reason", "warning", "error"))


def _record(result: "Formation", output_format: Format) -> dict[str, object]:
    """Return the result, with a column for each band in a table or CSV."""
    record = result.record() | {"dpi": round(25.4 / result.pixel_size_mm, 2)}
    if output_format is Format.JSON:
        return record
    bands = {f"band_{band.from_mm:g}_{band.to_mm:g}_mm": band.value for band in result.bands}
    return {name: record[name] for name in record if name not in ("bands", "outline")} | bands


def _sample_names(files: list[Path]) -> dict[Path, str]:
    """Name each folder's sample after it, or by its path where two folders have one name."""
    labels = {file.parent: folder_label(file.parent.resolve().name) for file in files}
    names = list(labels.values())
    return {
        folder: name if names.count(name) == 1 else str(folder) for folder, name in labels.items()
    }
