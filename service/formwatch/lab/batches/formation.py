"""Formation samples in a batch: storing each sheet's result, and ranking the samples."""

from base64 import b64decode, b64encode
from collections.abc import Sequence
from dataclasses import fields
from itertools import islice
from typing import Any

import numpy as np

from formwatch.dirt.settings import Box
from formwatch.errors import UsageError
from formwatch.formation.feature_spec import Optics
from formwatch.lab.batches.forms import Method, method_for
from formwatch.lab.formation.labels import without_regions
from formwatch.lab.formation.measuring import Formation, measure_sheets
from formwatch.lab.formation.pictures import SheetPictures, sheet_pictures
from formwatch.lab.formation.ranking import MeasuredSheet, rank_samples
from formwatch.storage.lab import LabStore, Row, Tables
from formwatch.texture.indices import Octave
from formwatch_drivers.images import Image, read_pages


def measure_page(image: Image, method: Method, leave_out: Sequence[Box] = ()) -> list[Row]:
    """Return a JSON record for each sheet, with the pictures that the report needs."""
    image = without_regions(image, leave_out)
    optics = Optics(25.4 / method.dpi if method.dpi else None, method.md_axis)
    records = []
    for number, (result, area) in enumerate(measure_sheets(image, optics), 1):
        pictures = sheet_pictures(image, area, result.pixel_size_mm)
        packed = {
            "overview": b64encode(pictures.overview).decode(),
            "detail": b64encode(pictures.detail.astype("<f2").tobytes()).decode(),
            "shape": pictures.detail.shape,
            "relative_error": pictures.relative_error,
        }
        more = {"number": number, "dpi": 25.4 / result.pixel_size_mm, "pictures": packed}
        records.append(result.record() | more)
    return records


def measure_outside(store: LabStore, tables: Tables, page: Row, boxes: Sequence[Box]) -> list[Row]:
    """Measure a page again without these regions. Each sheet keeps its number."""
    file = tables.get("file", page["file"])
    method = method_for(tables.get("batch", page["batch"]), file)
    images = read_pages(store.folder(file) / "original", method.gamma, method.bit_depth)
    image = next(islice(images, page["number"] - 1, None))
    sheets, originals = measure_page(image, method, boxes), page["record"]["sheets"]
    if len(originals) > 1:
        centres = np.array([np.mean(each["outline"], axis=0) for each in originals])
        for sheet in sheets:
            distances = np.hypot(*(centres - np.mean(sheet["outline"] or [[0, 0]], axis=0)).T)
            sheet["number"] = int(distances.argmin()) + 1
    if sorted(sheet["number"] for sheet in sheets) != [each["number"] for each in originals]:
        raise UsageError("that region would divide or hide a sheet: strike the sheet out instead")
    return sheets


def samples_of(pages: Sequence[Row], which: str = "current") -> dict[str, list[MeasuredSheet]]:
    """Group the sheets by sample. `which` is `current`, or `record` for before any correction."""
    samples: dict[str, list[MeasuredSheet]] = {}
    for page in pages:
        several = len(page["record"]["sheets"]) > 1
        samples.setdefault(page["sample"], []).extend(
            _sheet(f"{page['name']} sheet {each['number']}" if several else page["name"], each)
            for each in page[which]["sheets"]
        )
    return samples


def ranking(pages: Sequence[Row], which: str = "current") -> list[dict[str, Any]]:
    return [
        {
            "sample": each.name,
            "sheets": len(each.sheets),
            "formation_index": each.formation_index,
            "margin": each.margin,
            "floc_size_mm": each.floc_size_mm,
            "anisotropy": each.anisotropy,
            "better_than_next": each.better_than_next,
        }
        for each in rank_samples(samples_of(pages, which))
    ]


def _sheet(name: str, record: Row) -> MeasuredSheet:
    values: Row = {each.name: record.get(each.name) for each in fields(Formation)}
    values["bands"] = tuple(Octave(**band) for band in record["bands"])
    packed = record["pictures"]
    detail = np.frombuffer(b64decode(packed["detail"]), "<f2").reshape(packed["shape"])
    pictures = SheetPictures(b64decode(packed["overview"]), detail, packed["relative_error"])
    return MeasuredSheet(name, Formation(**values), pictures)
