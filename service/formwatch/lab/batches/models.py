"""Dirt models in the lab: training them on corrections, and naming particles with them."""

import json
import time
from collections import Counter
from collections.abc import Sequence
from typing import Any

from formwatch.dirt.model import DirtModel, decode_dirt_model, encode_dirt_model, same_resolution
from formwatch.errors import ConflictError, ModelError
from formwatch.lab.training.examples import MIN_PER_TYPE
from formwatch.lab.training.labelled import particle_of, train_from_examples
from formwatch.storage.lab import LabStore, Row, Tables

CROPS = "particles.json"
"""The file in a page's folder that holds the pixels of each particle."""


def read_crops(store: LabStore, tables: Tables, page: int) -> list[Row]:
    crops: list[Row] = json.loads((store.page_folder(tables, page) / CROPS).read_bytes())
    return crops


def load_model(tables: Tables, id: int | None) -> DirtModel | None:
    return decode_dirt_model(tables.get("model", id)["content"], f"model {id}") if id else None


def add_model(store: LabStore, model: DirtModel, user: str, examples: int | None = None) -> int:
    """Store a model, unless it is there already. Return its id."""
    content = encode_dirt_model(model)
    summary = {"types": model.types, "dpi": model.dpi, "examples": examples}
    with store.writing() as tables:
        for same in tables.query("SELECT id FROM model WHERE content = ?", content):
            return int(same["id"])
        return tables.insert("model", time=time.time(), user=user, summary=summary, content=content)


def train(store: LabStore, dpi: float, user: str) -> dict[str, Any]:
    """Train on every example of this resolution. Name the types that have too few to be used."""
    with store.reading() as tables:
        rows = tables.query("SELECT * FROM example ORDER BY id")
    # A scan that was added twice gives each particle twice. Its last type holds.
    latest = {(row["crop"]["pixels"], row["crop"]["mask"]): row for row in rows}
    rows = [row for row in latest.values() if same_resolution(row["dpi"], dpi)]
    counts = Counter(row["type"] for row in rows)
    too_few = sorted(name for name, count in counts.items() if count < MIN_PER_TYPE)
    if len(counts) - len(too_few) < 2:
        have = ", ".join(f"{name} has {count}" for name, count in counts.items()) or "none has any"
        raise ModelError(f"two types need {MIN_PER_TYPE} examples each, but {have}")
    examples = [
        row["crop"] | {"type": row["type"], "scan": str(row["page"])}
        for row in rows
        if row["type"] not in too_few
    ]
    id = add_model(store, train_from_examples(examples), user, len(examples))
    return {"id": id, "types_left_out": too_few}


def with_types(record: Row, crops: Sequence[Row], model: DirtModel | None) -> Row:
    """Return the record with the model's types, or with the reason why it gives none."""
    types: Sequence[str | None] = [None] * len(crops)
    problem = None
    if model and crops:
        try:
            model.check(record["dpi"], len(crops[0]["shape"]) == 3)
            types = model.classify(list(map(particle_of, crops)))
        except ModelError as error:
            problem = f"The particles have no types: {error}."
    named = [each | {"type": name} for each, name in zip(record["particles"], types, strict=True)]
    return record | {"particles": named, "model_problem": problem}


def choose_model(store: LabStore, batch: int, id: int | None, user: str) -> None:
    """Name a batch's particles with another model. Types that a person gave stay."""
    with store.reading() as tables:
        before, model = tables.get("batch", batch), load_model(tables, id)
        if before["method"]["kind"] != "dirt":
            raise ConflictError("a formation batch has no dirt model")
        if any(f["state"] in ("waiting", "counting") for f in tables.where("file", "batch", batch)):
            raise ConflictError("scans are being counted: choose the model when they are done")
        records = {
            page["id"]: with_types(page["record"], read_crops(store, tables, page["id"]), model)
            for page in tables.where("page", "batch", batch)
            if page["record"]
        }
    with store.writing() as tables:
        if tables.get("batch", batch)["revision"] != before["revision"]:
            raise ConflictError("the batch was changed meanwhile: choose the model again")
        for page, record in records.items():
            tables.update("page", page, record=record)
        tables.update("batch", batch, model=id)
        tables.log(batch, user, f"Chose dirt model {id}" if id else "Chose no dirt model")
