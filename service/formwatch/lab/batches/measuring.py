"""Measuring an uploaded file. This runs in a worker process."""

import json
import shutil
from pathlib import Path
from typing import Any

from formwatch.dirt.count import count_sheet
from formwatch.dirt.model import DirtModel
from formwatch.errors import FormwatchError, StorageError
from formwatch.files import write_atomically
from formwatch.lab.batches.forms import Method, method_for
from formwatch.lab.batches.models import CROPS, load_model, with_types
from formwatch.lab.batches.tiles import write_tiles
from formwatch.lab.training.labelled import example_of
from formwatch.storage.lab import LabStore, Row
from formwatch_drivers.errors import ImageError
from formwatch_drivers.images import Image, read_pages

_PARTICLE_KEYS = ("x", "y", "area_mm2", "black_area_mm2", "contrast", "type", "sheet", "outline")


def measure_file(store: LabStore, file: Row, quota_bytes: float) -> None:
    """Measure each page, and store all of the results in one transaction."""
    with store.reading() as tables:
        batch = tables.get("batch", file["batch"])
        model = load_model(tables, batch["model"])
    method, folder = method_for(batch, file), store.folder(file)
    original = folder / "original"
    free_bytes = quota_bytes - store.used_bytes() + file["bytes"]
    pages: list[Row] = []
    try:
        for image in read_pages(original, method.gamma, method.bit_depth):
            place = folder / str(len(pages) + 1)
            shutil.rmtree(place, ignore_errors=True)
            place.mkdir()
            pages.append(_measure_page(image, method, model, place))
            del image  # Otherwise two pages would be in memory at once.
            if _size(folder) > free_bytes:
                raise StorageError("the lab's storage is full: delete a batch, and retry")
    except FormwatchError as error:
        pages.append({"error": str(error).replace(str(original), "the file")})
    except OSError as error:
        pages.append({"error": f"cannot store the pictures: {error.strerror}"})
    with store.writing() as tables:
        tables.delete("page", "file", file["id"])
        for number, page in enumerate(pages, 1):
            tables.insert("page", batch=batch["id"], file=file["id"], number=number, **page)
        tables.update("file", file["id"], state="done", bytes=_size(folder))
        tables.revise(batch["id"])


def _measure_page(image: Image, method: Method, model: DirtModel | None, folder: Path) -> Row:
    try:
        if not (method.dpi or image.dpi):
            problem = image.dpi_problem or "does not state its resolution"
            raise ImageError(f"the file {problem}: enter its dpi, and retry")
        if method.kind == "dirt":
            record = _count(image, method, model, folder)
        else:
            from formwatch.lab.batches.formation import measure_page

            record = {"sheets": measure_page(image, method)}
    except FormwatchError as error:
        return {"error": str(error)}
    return {"record": record | {"tiles": write_tiles(image, folder)}}


def _count(image: Image, method: Method, model: DirtModel | None, folder: Path) -> dict[str, Any]:
    """Count without the model, so that choosing another one changes nothing but the types."""
    scan = count_sheet(image, method.count_settings())
    record, first = scan.record(outlines=True), 1
    for name in "particles", "small_particles":
        record[name] = [
            {"number": number} | {key: particle[key] for key in _PARTICLE_KEYS}
            for number, particle in enumerate(record[name], first)
        ]
        first += len(record[name])
    crops = [example_of(particle) for particle in scan.particles]
    write_atomically(folder / CROPS, json.dumps(crops).encode())
    return with_types(record, crops, model)


def _size(folder: Path) -> int:
    return sum(path.stat().st_size for path in folder.rglob("*") if path.is_file())
