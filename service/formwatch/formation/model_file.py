"""A formation model as JSON. Every later version of formwatch must open what this one writes."""

import json
from pathlib import Path
from typing import Annotated, Any, Literal, Self

import numpy as np
from pydantic import BaseModel, ConfigDict, Field, ValidationError, model_validator

from formwatch.errors import ModelError
from formwatch.formation.feature_spec import FeatureSpec
from formwatch.formation.model import MAX_CLASSES, MAX_EXAMPLES, MAX_SAMPLES, FormationModel
from formwatch.formation.sample import columns_of, pad_samples
from formwatch.mspc.fitting import MIN_ROWS
from formwatch.mspc.pca import Pca
from formwatch.texture.signature import WAVELETS

FORMAT = "formwatch formation model"
VERSION = 2
MAX_BYTES = 8 * 2**20

_Number = Annotated[float, Field(gt=-1e12, lt=1e12)]
_Positive = Annotated[float, Field(gt=1e-30, lt=1e30)]
_Rows = list[list[_Number]]
_LARGEST_LOG_DEVIATION = 20


class _Stored(BaseModel):
    model_config = ConfigDict(extra="forbid", allow_inf_nan=False)


class _StoredPca(_Stored):
    mean: list[_Number]
    scale: list[_Positive]
    loadings: _Rows
    variances: Annotated[list[_Positive], Field(min_length=1)]
    t2_limit: _Positive
    q_limit: _Positive


class _StoredModel(_Stored):
    format: str
    version: int
    grade: str
    source: Literal["camera", "simulated", "replay", "files"]
    spec: FeatureSpec
    pca: _StoredPca
    left_out: list[int]
    times_s: list[_Number]
    samples: Annotated[_Rows, Field(min_length=MIN_ROWS, max_length=MAX_SAMPLES)]
    examples: Annotated[
        dict[str, Annotated[_Rows, Field(min_length=1, max_length=MAX_EXAMPLES)]],
        Field(max_length=MAX_CLASSES),
    ]

    @model_validator(mode="after")
    def _parts_agree(self) -> Self:
        columns, pca, n_bands = columns_of(self.spec), self.pca, self.spec.n_bands
        rows = [row for part in (self.samples, *self.examples.values()) for row in part]
        if self.spec.wavelet not in WAVELETS:
            raise ValueError(f"unknown wavelet {self.spec.wavelet!r}")
        width = columns.mark.start if self.version == 1 else columns.width
        if {len(row) for row in rows} != {width} or len(self.times_s) != len(self.samples):
            raise ValueError("the samples do not fit the spec")
        table = np.array(rows)
        if (
            np.abs(table[:, : columns.static.stop]).max() > _LARGEST_LOG_DEVIATION
            or table[:, columns.brightness].min() <= 0
            or table[:, columns.static].max() >= 1
        ):
            raise ValueError("the samples are out of range")
        if {len(pca.mean), len(pca.scale), len(pca.loadings)} != {n_bands} or {
            len(row) for row in pca.loadings
        } != {len(pca.variances)}:
            raise ValueError("the components do not fit the spec")
        loadings = np.array(pca.loadings)
        if not np.allclose(loadings.T @ loadings, np.eye(len(pca.variances)), atol=1e-6):
            raise ValueError("the loadings are not orthonormal")
        return self


def dump_model(model: FormationModel) -> bytes:
    """Return the content of a model's file."""
    pca = {name: np.asarray(getattr(model.pca, name)).tolist() for name in _StoredPca.model_fields}
    stored = _validated(
        {
            "format": FORMAT,
            "version": VERSION,
            "grade": model.grade,
            "source": model.source,
            "spec": model.spec,
            "pca": pca,
            "left_out": model.left_out,
            "times_s": model.times_s.tolist(),
            "samples": model.samples.tolist(),
            "examples": {name: rows.tolist() for name, rows in model.examples.items()},
        },
        "the model",
    )
    return stored.model_dump_json().encode() + b"\n"


def parse_model(data: bytes, name: str) -> FormationModel:
    """Read the content of a model's file. `name` is for error messages."""
    if len(data) > MAX_BYTES:
        raise ModelError(f"{name} is too large for a formation model (over {MAX_BYTES >> 20} MB)")
    try:
        content = json.loads(data)
    except (ValueError, RecursionError) as error:
        raise ModelError(f"{name} is damaged, or is not a model: it is not valid JSON") from error
    kind = content.get("format") if isinstance(content, dict) else None
    if kind != FORMAT:
        found = "a dirt model, " if "dirt" in str(kind) else ""
        raise ModelError(f"{name} is {found}not a formation model; `formwatch fit` makes one")
    if content.get("version") not in (1, VERSION):
        raise ModelError(
            f"{name} has format version {content.get('version')!r:.20}, and this formwatch reads "
            f"versions 1 to {VERSION}; upgrade formwatch"
        )
    if content["version"] == 1:
        # It has another name for the spec, and its samples have no columns for the wire mark.
        content["spec"] = content.pop("recipe", None)
    stored = _validated(content, name)
    pca = stored.pca
    return FormationModel(
        stored.spec,
        stored.grade,
        stored.source,
        pad_samples(stored.spec, stored.samples),
        np.array(stored.times_s),
        Pca(
            np.array(pca.mean),
            np.array(pca.scale),
            np.array(pca.loadings),
            np.array(pca.variances),
            pca.t2_limit,
            pca.q_limit,
        ),
        tuple(stored.left_out),
        {label: pad_samples(stored.spec, rows) for label, rows in stored.examples.items()},
    )


def load_model(path: Path) -> FormationModel:
    """Read a model's file."""
    try:
        with path.open("rb") as file:
            return parse_model(file.read(MAX_BYTES + 1), str(path))
    except OSError as error:
        raise ModelError(f"cannot read the model {path}: {error.strerror}") from error


def _validated(content: dict[str, Any], name: str) -> _StoredModel:
    try:
        return _StoredModel.model_validate(content)
    except ValidationError as error:
        first = error.errors()[0]
        place = ".".join(map(str, first["loc"]))
        cause = f"{place!r:.60}: {first['msg']}" if place else first["msg"]
        raise ModelError(f"{name} is damaged: {cause.replace('Value error, ', '')}") from error
