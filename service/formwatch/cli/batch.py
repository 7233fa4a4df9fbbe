"""Working through image files on every core, so that one bad file does not stop the rest."""

import os
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple, TypeVar

import typer

from formwatch.cli.output import Format, Record, print_records
from formwatch.errors import FormwatchError

if TYPE_CHECKING:
    from formwatch_drivers.frame import Gamma
    from formwatch_drivers.images import Image

T = TypeVar("T")

_FORMATS = "PNG, TIFF, BMP, JPEG or PGM"


class Source(NamedTuple):
    """A file, or one page of a stack."""

    path: Path
    page: int | None = None

    def __str__(self) -> str:
        return f"{self.path} page {self.page}" if self.page else str(self.path)

    def describe(self, error: FormwatchError) -> str:
        """Return an error's message, with the file's name once."""
        return str(error) if str(self) in str(error) else f"{self}: {error}"


def process_pages(
    paths: Iterable[Path],
    work: "Callable[[Path, Image], T]",
    label: str,
    *,
    gamma: "Gamma | None" = None,
    bit_depth: int | None = None,
    reference_bit_depth: int | None = None,
    one_camera: bool = False,
    workers: int | None = None,
) -> list[tuple[Source, T | FormwatchError]]:
    """Apply `work` to each page of each file; otherwise like `process_images`.

    With `one_camera`, a bit depth that has to be guessed is guessed from all the files together.
    """
    from formwatch_drivers.images import common_bit_depth, read_pages

    files, _ = find_images(paths)
    if one_camera and not bit_depth:
        reference_bit_depth = common_bit_depth(files)

    def each_page(path: Path) -> list[tuple[Source, T | FormwatchError]]:
        outcomes: list[tuple[Source, T | FormwatchError]] = []
        try:
            for image in read_pages(path, gamma, bit_depth, reference_bit_depth):
                outcomes.append((Source(path, image.page), _attempt(work, path, image)))
                del image  # Free a scan before the next page is decoded.
        except FormwatchError as error:
            outcomes.append((Source(path), FormwatchError(str(error))))
        return outcomes

    outcomes = [
        outcome
        for path, pages in _map_files(files, each_page, label, workers)
        for outcome in ([(Source(path), pages)] if isinstance(pages, FormwatchError) else pages)
    ]
    _report_errors(outcomes)
    return outcomes


def process_images(
    paths: Iterable[Path], work: Callable[[Path], T], label: str, workers: int | None = None
) -> list[tuple[Path, T | FormwatchError]]:
    """Apply `work` to each file, and to each image file in each folder, keeping their order.

    An error takes the place of its result. It is printed on standard error, and so is the name of
    everything in a folder that is not read.
    """
    outcomes = _map_files(find_images(paths)[0], work, label, workers)
    _report_errors([(Source(path), result) for path, result in outcomes])
    return outcomes


def find_images(paths: Iterable[Path], subfolders: bool = False) -> tuple[list[Path], list[str]]:
    """Replace each folder by its images. Print, and return, a line for each entry that is not read.

    A folder that has no images, or cannot be read, stays in the list, and fails in its turn.
    """
    from formwatch_drivers.images import list_folder

    files: list[Path] = []
    not_read: list[str] = []

    def add(folder: Path, descend: bool) -> None:
        images, others = list_folder(folder)
        files.extend(images)
        for other in others:
            if not other.is_dir():
                not_read.append(f"{other} was not read: it is not a {_FORMATS} file")
            elif descend:
                before = len(files)
                with suppress(FormwatchError):
                    add(other, descend=False)
                if len(files) == before:
                    not_read.append(f"{other} was not read: no images were found in it")
            else:
                not_read.append(f"{other} was not read: it is a folder")

    for path in paths:
        count = len(files)
        if path.is_dir():
            with suppress(FormwatchError):
                add(path, subfolders)
        if len(files) == count:
            files.append(path)
    for line in not_read:
        warn(line)
    return files, not_read


def warn(message: str) -> None:
    """Print one line on standard error."""
    typer.echo(f"formwatch: {message}", err=True)


def with_progress(items: Iterable[T], total: int, label: str) -> Iterator[T]:
    """Show a progress bar on standard error, if that is a terminal."""
    if total < 2 or not sys.stderr.isatty():
        return iter(items)
    from rich.console import Console
    from rich.progress import track

    return iter(track(items, label, total, console=Console(stderr=True), transient=True))


def print_outcomes(
    outcomes: Sequence[tuple[Path | Source, Record | FormwatchError]],
    output_format: Format,
    table_columns: Sequence[str] = (),
    optional_columns: Sequence[str] = (),
) -> None:
    """Print a record for each page, a failed one with its `error`. Exit with 1 if any failed.

    A table shows `table_columns`, and those `optional_columns` that have a value in some row.
    """
    sources = [where if isinstance(where, Source) else Source(where) for where, _ in outcomes]
    paged = any(source.page for source in sources)
    records = [
        {"file": str(source.path)}
        | ({"page": source.page} if paged else {})
        | ({"error": str(result)} if isinstance(result, FormwatchError) else dict(result))
        for source, (_, result) in zip(sources, outcomes, strict=True)
    ]
    columns = list(table_columns)
    if columns and paged and "page" not in columns:
        columns.insert(1, "page")
    columns += [name for name in optional_columns if any(record.get(name) for record in records)]
    print_records(records, output_format, columns)
    if any(isinstance(result, FormwatchError) for _, result in outcomes):
        raise typer.Exit(1)


def _map_files(
    files: Sequence[Path], work: Callable[[Path], T], label: str, workers: int | None
) -> list[tuple[Path, T | FormwatchError]]:
    from formwatch_drivers.images import list_images

    def run(path: Path) -> T:
        if path.is_dir():
            list_images(path)  # Raises the reason why this folder gave no images.
        return work(path)

    with ThreadPoolExecutor(workers or os.cpu_count()) as pool:
        results = pool.map(partial(_attempt, run), files)
        return list(zip(files, with_progress(results, len(files), label), strict=True))


def _attempt(work: Callable[..., T], *arguments: object) -> T | FormwatchError:
    try:
        return work(*arguments)
    except FormwatchError as error:
        # A bare copy, since the traceback would keep each refused image in memory.
        return FormwatchError(str(error))


def _report_errors(outcomes: Iterable[tuple[Source, object]]) -> None:
    for source, result in outcomes:
        if isinstance(result, FormwatchError):
            warn(source.describe(result))
