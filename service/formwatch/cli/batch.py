"""Working through image files on every core, so that one bad file does not stop the rest."""

import os
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import TypeVar

import typer

from formwatch.cli.output import Format, Record, print_records
from formwatch.errors import FormwatchError

T = TypeVar("T")
Outcome = tuple[Path, T | FormwatchError]


def process_images(
    paths: Iterable[Path], work: Callable[[Path], T], label: str, workers: int | None = None
) -> list[Outcome[T]]:
    """Apply `work` to each file, and each image in each folder, keeping their order.

    A failure is told on standard error, and stands in the result's place.
    """
    from formwatch_drivers.images import list_images

    def expand(path: Path) -> Sequence[Path | Outcome[T]]:
        try:
            return list_images(path) if path.is_dir() else [path]
        except FormwatchError as error:
            return [(path, error)]

    def attempt(item: Path | Outcome[T]) -> Outcome[T]:
        if not isinstance(item, Path):
            return item
        try:
            return item, work(item)
        except FormwatchError as error:
            # A bare copy, since the traceback would keep each refused image in memory.
            return item, FormwatchError(str(error))

    items = [item for path in paths for item in expand(path)]
    with ThreadPoolExecutor(workers or os.cpu_count()) as pool:
        outcomes = list(with_progress(pool.map(attempt, items), len(items), label))
    for path, result in outcomes:
        if isinstance(result, FormwatchError):
            named = str(path) in str(result)
            typer.echo(
                f"formwatch: {result}" if named else f"formwatch: {path}: {result}", err=True
            )
    return outcomes


def with_progress(items: Iterable[T], total: int, label: str) -> Iterator[T]:
    """Show a progress bar on standard error, if a person is there to see it."""
    if total < 2 or not sys.stderr.isatty():
        return iter(items)
    from rich.console import Console
    from rich.progress import track

    return iter(track(items, label, total, console=Console(stderr=True), transient=True))


def print_outcomes(
    outcomes: Sequence[Outcome[Record]], output_format: Format, table_columns: Sequence[str] = ()
) -> None:
    """Print a record per file, a failed one with its `error`; exit with 1 if any failed."""
    records = [
        {"file": str(path)}
        | ({"error": str(result)} if isinstance(result, FormwatchError) else dict(result))
        for path, result in outcomes
    ]
    print_records(records, output_format, table_columns)
    if any(isinstance(result, FormwatchError) for _, result in outcomes):
        raise typer.Exit(1)
