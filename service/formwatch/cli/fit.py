"""`formwatch fit`."""

from collections.abc import Sequence
from enum import StrEnum
from itertools import chain
from pathlib import Path
from typing import Annotated

import typer

from formwatch.cli.batch import find_images, process_pages, warn
from formwatch.cli.classes import (
    ReferenceOption,
    class_folders,
    reference_class,
    report_outside_classes,
)
from formwatch.cli.options import (
    BitDepthOption,
    BlackLevelOption,
    DpiOption,
    GammaOption,
    MdAxis,
    MdAxisOption,
    PixelSizeOption,
    WaveletOption,
    make_optics,
)
from formwatch.cli.output import Format, FormatOption, print_records
from formwatch.errors import FormwatchError, UsageError


class Method(StrEnum):
    DEFAULT = "default"
    PAPER = "paper"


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
        int | None, typer.Option(help="Wavelet levels. Default: from the pixel size, or else 5.")
    ] = None,
    wavelet: WaveletOption = "db4",
    pixel_size_mm: PixelSizeOption = None,
    dpi: DpiOption = None,
    md_axis: MdAxisOption = MdAxis.VERTICAL,
    black_level: BlackLevelOption = 0,
    gamma: GammaOption = None,
    bit_depth: BitDepthOption = None,
    alpha: Annotated[float, typer.Option(help="The share of good images to flag.")] = 0.01,
    components: Annotated[
        int | None, typer.Option(min=1, help="Principal components, if not chosen from the data.")
    ] = None,
    reference: ReferenceOption = "good",
    grade: Annotated[str, typer.Option(help="The paper grade, for the record.")] = "default",
    output_format: FormatOption = Format.TABLE,
) -> None:
    """Learn what good formation looks like from images."""
    from formwatch.files import write_atomically
    from formwatch.formation.feature_spec import MAX_LEVELS
    from formwatch.formation.file_settings import FileSettings
    from formwatch.formation.image_learning import (
        MeasuredImage,
        image_spec,
        learn_from_images,
        measure_image,
    )
    from formwatch.formation.model_file import dump_model
    from formwatch.texture.signature import check_transform
    from formwatch_drivers.images import Image

    if levels is not None and not 1 <= levels <= MAX_LEVELS:
        raise UsageError(f"--levels must be from 1 to {MAX_LEVELS}")
    if not 1e-12 <= alpha < 0.5:
        raise UsageError("--alpha must be between 0 and 0.5")
    check_transform(wavelet, levels or 1)
    optics = make_optics(pixel_size_mm, dpi, md_axis, black_level)

    def work(path: Path, image: Image) -> MeasuredImage:
        return measure_image(path, image, image_spec(image, optics, method.value, wavelet, levels))

    normal, classes = _find_classes(good, reference)
    folders = {name: [folder] for name, folder in classes.items()} or {normal: good}
    files = {name: find_images(paths)[0] for name, paths in folders.items()}
    outcomes = process_pages(
        chain(*files.values()), work, "Measuring", gamma=gamma, bit_depth=bit_depth, one_camera=True
    )
    measured = [result for _, result in outcomes if isinstance(result, MeasuredImage)]
    class_of = {path: name for name, paths in files.items() for path in paths}
    images = {name: [i for i in measured if class_of[i.source.path] == name] for name in files}
    if not images[normal]:
        raise typer.Exit(1)
    if levels and (spec := images[normal][0].spec).levels < levels:
        raise UsageError(f"images of {spec.width}×{spec.height} allow {spec.levels} levels")

    model, left_out = learn_from_images(
        images[normal],
        images if classes else {},
        FileSettings(gamma is not None, pixel_size_from_files=optics.pixel_size_mm is None),
        grade=grade,
        n_components=components,
        alpha=alpha,
    )
    write_atomically(output, dump_model(model))
    for source, reason in left_out.items():
        warn(f"left out {source}: {reason}")
    warnings = [
        *(f"only the largest sheet of {i.source} was used" for i in measured if i.n_sheets > 1),
        *model.warnings,
    ]
    for warning in warnings:
        warn(f"warning: {warning}")
    used = [image for image in images[normal] if image.source not in left_out]
    record = {
        "model": str(output),
        "frames": len(used),
        "frames_left_out": len(left_out),
        "components": len(model.pca.variances),
        "t2_limit": model.pca.t2_limit,
        "q_limit": model.pca.q_limit,
        "formation_index": model.formation_index,
        "pixel_size_mm": model.spec.optics.pixel_size_mm,
        "gamma": model.spec.gamma,
        "bit_depth": used[0].source.bit_depth,
        "classes": list(model.examples) or None,
    }
    named = [{"file": str(source), "reason": reason} for source, reason in left_out.items()]
    print_records([record | {"left_out": named, "warnings": warnings}], output_format, list(record))
    if len(measured) < len(outcomes):
        raise typer.Exit(1)


def _find_classes(paths: Sequence[Path], reference: str) -> tuple[str, dict[str, Path]]:
    """Return the reference's name, and each class's folder if the one path holds such folders."""
    from formwatch_drivers.images import list_folder

    folder = paths[0]
    try:
        classes = class_folders(folder) if len(paths) == 1 and folder.is_dir() else {}
    except FormwatchError:
        return reference, {}
    try:
        normal = reference_class(folder, classes, reference)
    except UsageError:
        if classes and not list_folder(folder)[0]:
            raise
        return reference, {}
    report_outside_classes(folder, classes)
    return normal, classes
