"""What a technician enters."""

from typing import Annotated, Literal, Self

from pydantic import (
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    NonNegativeFloat,
    model_validator,
)

from formwatch.core.names import Name, Note
from formwatch.dirt.settings import CountSettings
from formwatch.storage.lab import Row

_DEFAULTS = CountSettings()
_Pixels = Annotated[int, Field(ge=0, le=10**6)]
_Length = Annotated[int, Field(ge=1, le=10**6)]


def _not_a_flag(value: object) -> object:
    if isinstance(value, bool):
        raise ValueError("it must be a number")
    return value


_Limit = Annotated[NonNegativeFloat, BeforeValidator(_not_a_flag)]


class _Form(BaseModel):
    model_config = ConfigDict(extra="forbid", allow_inf_nan=False)


class Details(_Form):
    """What the certificate states. It may be changed at any time."""

    lot: Name
    operator: Name
    note: Note = ""
    basis: Literal["classes", "eba"] = Field(
        default="classes", description="Size classes, or equivalent black area over 0.02–3.0 mm²."
    )
    max_count_per_m2: _Limit | None = None
    max_ppm: _Limit | None = None
    max_formation_index: _Limit | None = None


class ReadOptions(_Form):
    """How a file is read. By default, as the file states."""

    dpi: float | None = Field(default=None, ge=10, le=50_000)
    gamma: Literal["sRGB"] | Annotated[float, Field(ge=0.2, le=5)] | None = None
    bit_depth: int | None = Field(default=None, ge=8, le=16)


class FileOptions(ReadOptions):
    """These override the batch's options for one file."""

    sample: Name | None = Field(default=None, description="For formation. By default, the file.")


class Method(ReadOptions):
    """How a batch is measured. It is fixed, so that all of its scans can be added up."""

    kind: Literal["dirt", "formation"] = "dirt"
    min_area_mm2: float = _DEFAULTS.min_area_mm2
    min_contrast: float = _DEFAULTS.min_contrast
    class_edges_mm2: tuple[float, ...] = Field(default=_DEFAULTS.class_edges_mm2, max_length=20)
    grammage_g_m2: float | None = None
    md_axis: Literal["vertical", "horizontal"] = "vertical"

    def count_settings(self) -> CountSettings:
        return CountSettings(
            self.dpi,
            self.min_area_mm2,
            self.min_contrast,
            self.class_edges_mm2,
            grammage_g_m2=self.grammage_g_m2,
        )

    @model_validator(mode="after")
    def _check(self) -> Self:
        self.count_settings()
        return self


class NewBatch(Details, Method):
    model: int | None = Field(default=None, ge=1, lt=2**63, description="The dirt model's id.")


class Edit(_Form):
    """A correction to one page."""

    action: Literal["strike", "retype", "leave_out"]
    numbers: list[_Length] = Field(
        default=[], description="The particles, or the sheets of a formation sample, from 1."
    )
    type: Name | None = None
    box: tuple[_Pixels, _Pixels, _Length, _Length] | None = Field(
        default=None, description="Left, top, width and height in pixels."
    )

    @model_validator(mode="after")
    def _check(self) -> Self:
        needed = {"strike": {"numbers"}, "retype": {"numbers", "type"}, "leave_out": {"box"}}
        given = {name for name in ("numbers", "type", "box") if getattr(self, name)}
        if given != needed[self.action]:
            raise ValueError(f"{self.action} takes {' and '.join(sorted(needed[self.action]))}")
        if self.type and not self.type.isprintable():
            raise ValueError("the name of a type must be printable text")
        return self


def method_for(batch: Row, file: Row) -> Method:
    """Return the batch's method, with the options that were given for this file."""
    own = {name: value for name, value in file["options"].items() if value and name != "sample"}
    return Method(**batch["method"] | own)
