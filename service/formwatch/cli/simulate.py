"""`formwatch simulate`."""

from pathlib import Path
from typing import Annotated, Any, get_args, get_type_hints

import typer

from formwatch.cli.batch import with_progress
from formwatch.cli.output import Format, FormatOption, print_records
from formwatch.cli.simulate_sheets import sheets
from formwatch.errors import UsageError
from formwatch.files import make_folder, require_empty
from formwatch_drivers.simulated.conditions import (
    CONTROLS,
    FAULTS,
    Conditions,
    Fault,
    FormationClass,
)

app = typer.Typer(help="Make simulated images to try formwatch on.", no_args_is_help=True)

_STUDIED: tuple[FormationClass, ...] = ("good", "poor", "cloudy", "bad")
_SEVERITY_HELP = "; ".join(
    f"{fault}: {s.typical:g} {s.unit}" for fault, s in FAULTS.items() if s.unit
)


@app.command()
def frames(
    folder: Annotated[Path, typer.Argument(help="A new or empty folder.")],
    count: Annotated[
        int, typer.Option(min=1, help="How many frames, of each class with --classes.")
    ] = 24,
    formation: Annotated[FormationClass, typer.Option(help="The formation class.")] = "good",
    classes: Annotated[
        bool,
        typer.Option("--classes", help="Write good, poor, cloudy and bad subfolders, for `study`."),
    ] = False,
    degree: Annotated[float, typer.Option(help="0 is good paper, 1 typical of the class.")] = 1.0,
    fault: Annotated[Fault, typer.Option(help="What is wrong with the sensor or wire.")] = "none",
    severity: Annotated[
        float | None, typer.Option(help=f"The fault's size. The defaults are {_SEVERITY_HELP}.")
    ] = None,
    dirt_per_m2: Annotated[float, typer.Option(help="Specks on the web.")] = 0,
    settings: Annotated[
        list[str] | None,
        typer.Option(
            "--set",
            metavar="NAME=VALUE",
            help=f"Any condition; repeat it for several. The names are {', '.join(CONTROLS)}.",
        ),
    ] = None,
    width: Annotated[int, typer.Option(help="In pixels.")] = 768,
    height: Annotated[int, typer.Option(help="In pixels.")] = 576,
    pixel_size_mm: Annotated[float, typer.Option(help="On the paper.")] = 0.2,
    bit_depth: Annotated[int, typer.Option(min=8, max=16, help="Of the sensor.")] = 8,
    seed: Annotated[int, typer.Option(min=0, help="Another seed gives other sheets.")] = 0,
    output_format: FormatOption = Format.TABLE,
) -> None:
    """Make camera frames of independent sheets, as PNG files."""
    from formwatch_drivers.images import write_frame
    from formwatch_drivers.simulated import independent_frames

    options = {"formation": formation, "degree": degree, "fault": fault, "severity": severity}
    chosen: dict[str, Any] = options | {"dirt_per_m2": dirt_per_m2}
    chosen.update(map(_parse_condition, settings or ()))
    formation, fault = chosen["formation"], chosen["fault"]
    if fault == "disconnect":
        raise UsageError("a disconnected camera gives no frames to write")
    require_empty(folder)
    records = []
    for name in _STUDIED if classes else (formation,):
        names = get_args(FormationClass)
        try:
            made = independent_frames(
                count,
                Conditions().updated(chosen | {"formation": name}),
                seed * len(names) + names.index(name),  # so that no two classes share fibres
                width=width,
                height=height,
                pixel_size_mm=pixel_size_mm,
                bit_depth=bit_depth,
            )
        except ValueError as error:
            raise UsageError(str(error)) from error
        home = folder / name if classes else folder
        make_folder(home)
        for number, frame in enumerate(with_progress(made, count, f"Simulating {name}"), 1):
            write_frame(home / f"{name}-{number:04}.png", frame)
        records.append({"folder": str(home), "formation": name, "fault": fault, "frames": count})
    print_records(records, output_format)


def _parse_condition(text: str) -> tuple[str, Any]:
    name, _, value = (part.strip() for part in text.partition("="))
    if name not in CONTROLS:
        raise UsageError(f"there is no condition {name!r}: choose from {', '.join(CONTROLS)}")
    if CONTROLS[name].choices:
        return name, value
    kind = int if get_type_hints(Conditions)[name] is int else float
    try:
        return name, kind(value)
    except ValueError:
        raise UsageError(
            f"{name} needs a {'whole ' * (kind is int)}number, not {value!r}"
        ) from None


app.command()(sheets)
