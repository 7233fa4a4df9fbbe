"""`formwatch fit`."""

from collections.abc import Sequence
from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from formwatch.cli.classes import ReferenceOption, reference_class
from formwatch.cli.output import Format, FormatOption, print_records
from formwatch.errors import FormwatchError, UsageError

_MAX_NAMED = 10


class Method(StrEnum):
    DEFAULT = "default"
    PAPER = "paper"


class MdAxis(StrEnum):
    VERTICAL = "vertical"
    HORIZONTAL = "horizontal"


def fit(
    good: Annotated[
        list[Path],
        typer.Argument(
            help="Images of good paper, or folders of them; "
            "or a folder with a subfolder of examples for each formation class."
        ),
    ],
    output: Annotated[Path, typer.Option("--output", "-o", help="The model file to write.")],
    method: Annotated[
        Method, typer.Option(help="`paper` is Reis and Bauer's, as published.")
    ] = Method.DEFAULT,
    levels: Annotated[
        int | None, typer.Option(help="Wavelet levels: 5, unless the images are too small.")
    ] = None,
    wavelet: Annotated[str, typer.Option(help="The wavelet, by its PyWavelets name.")] = "db4",
    pixel_size_mm: Annotated[
        float | None, typer.Option(help="On the paper; needed for sizes in mm.")
    ] = None,
    md_axis: Annotated[
        MdAxis, typer.Option(help="Which way the paper runs in the picture.")
    ] = MdAxis.VERTICAL,
    black_level: Annotated[float, typer.Option(help="What a pixel reads in the dark.")] = 0,
    alpha: Annotated[float, typer.Option(help="The share of good images to flag.")] = 0.01,
    components: Annotated[
        int | None, typer.Option(min=1, help="Principal components, if not chosen from the data.")
    ] = None,
    reference: ReferenceOption = "good",
    grade: Annotated[str, typer.Option(help="The paper grade, for the record.")] = "default",
    output_format: FormatOption = Format.TABLE,
) -> None:
    """Learn what good formation looks like from images."""
    from formwatch.cli.batch import process_images
    from formwatch.files import write_atomically
    from formwatch.formation.feature_spec import MAX_LEVELS, Optics, spec_for
    from formwatch.formation.image_learning import MeasuredImage, learn_from_images
    from formwatch.formation.model_file import dump_model
    from formwatch.texture.indices import DEFAULT_LEVELS
    from formwatch.texture.signature import check_transform
    from formwatch_drivers.images import read_frame

    depth = DEFAULT_LEVELS if levels is None else levels
    if not 1 <= depth <= MAX_LEVELS:
        raise UsageError(f"--levels must be from 1 to {MAX_LEVELS}")
    if not 1e-12 <= alpha < 0.5:
        raise UsageError("--alpha must be between 0 and 0.5")
    check_transform(wavelet, depth)
    try:
        optics = Optics(pixel_size_mm, md_axis.value, black_level)
    except ValueError as error:
        raise UsageError(str(error)) from error

    def work(path: Path) -> MeasuredImage:
        frame = read_frame(path)
        return MeasuredImage.of(path, frame, spec_for(frame, optics, method.value, wavelet, levels))

    normal, classes = _sorted_out(good, reference)
    stills, failed = {}, False
    for name, paths in (classes | {normal: classes.get(normal, good)}).items():
        results = [result for _, result in process_images(paths, work, f"Measuring {name}")]
        stills[name] = [result for result in results if isinstance(result, MeasuredImage)]
        failed |= len(stills[name]) < len(results)
    if not stills[normal]:
        raise typer.Exit(1)
    if levels and (spec := stills[normal][0].spec).levels < levels:
        raise UsageError(f"images of {spec.width}×{spec.height} allow {spec.levels} levels")

    model, left_out = learn_from_images(
        stills[normal], stills if classes else {}, grade=grade, n_components=components, alpha=alpha
    )
    write_atomically(output, dump_model(model))
    for path, reason in list(left_out.items())[:_MAX_NAMED]:
        typer.echo(f"formwatch: left out {path}: {reason}", err=True)
    record = {
        "model": str(output),
        "frames": sum(still.path not in left_out for still in stills[normal]),
        "frames_left_out": len(left_out),
        "components": len(model.pca.variances),
        "t2_limit": model.pca.t2_limit,
        "q_limit": model.pca.q_limit,
        "formation_index": model.formation_index,
        "classes": list(model.examples) or None,
    }
    named = [{"file": str(path), "reason": reason} for path, reason in left_out.items()]
    print_records([record | {"left_out": named}], output_format, list(record))
    if failed:
        raise typer.Exit(1)


def _sorted_out(paths: Sequence[Path], reference: str) -> tuple[str, dict[str, list[Path]]]:
    """Give the reference's name, and each class's images if the one path is a folder of classes."""
    from formwatch_drivers.images import list_classes

    try:
        classes = list_classes(paths[0]) if len(paths) == 1 and paths[0].is_dir() else {}
    except FormwatchError:
        return reference, {}
    try:
        return reference_class(paths[0], classes, reference), classes
    except UsageError:
        if classes and not _has_images(paths[0]):
            raise
        return reference, {}


def _has_images(folder: Path) -> bool:
    from formwatch_drivers.images import list_images

    try:
        return bool(list_images(folder))
    except FormwatchError:
        return False
