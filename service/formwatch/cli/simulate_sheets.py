"""`formwatch simulate sheets`."""

from pathlib import Path
from typing import Annotated

import typer

from formwatch.cli.batch import with_progress
from formwatch.cli.output import Format, FormatOption, print_records
from formwatch.files import require_empty


def sheets(
    folder: Annotated[Path, typer.Argument(help="A new or empty folder.")],
    count: Annotated[int, typer.Option(min=1, help="Sheets of each kind on each pulp.")] = 1,
    particles: Annotated[int, typer.Option(min=1, max=400, help="Particles on a sheet.")] = 100,
    dpi: Annotated[int, typer.Option(min=300, max=1600, help="Resolution of the scans.")] = 600,
    seed: Annotated[int, typer.Option(min=0, help="Another seed gives other sheets.")] = 0,
    output_format: FormatOption = Format.TABLE,
) -> None:
    """Make scans of pulp sheets with bark, plastic, sand and shives, on three pulps.

    Each type gets a subfolder, as `dirt train` expects. Mixed and clean sheets lie beside those,
    and truth.json lists every particle.
    """
    from formwatch.lab.synthesis.simulated import plan_sheets
    from formwatch.lab.synthesis.truth import SheetFolder

    require_empty(folder)
    plans = plan_sheets(count, particles, seed)
    made = SheetFolder(folder)
    records = []
    for plan in with_progress(plans, len(plans), "Simulating"):
        pixels, truth = plan.scan(dpi)
        path = made.add(plan.file, pixels, dpi, 1.0, truth)  # The simulation works in light.
        records.append({"file": str(path), "pulp": plan.pulp, "count": len(truth)})
    made.write_truth()
    print_records(records, output_format)
