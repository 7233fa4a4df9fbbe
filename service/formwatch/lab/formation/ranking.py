"""Ranking samples of paper by formation index, with confidence intervals."""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np
from scipy.special import stdtrit

from formwatch.lab.formation.measuring import Formation
from formwatch.lab.formation.pictures import BLOCKS, SheetPictures
from formwatch.texture.indices import Octave

CONFIDENCE = 0.95


@dataclass(frozen=True, slots=True, eq=False)
class MeasuredSheet:
    name: str
    formation: Formation
    pictures: SheetPictures


@dataclass(frozen=True, slots=True, eq=False)
class RankedSample:
    """The means over a sample's valid sheets."""

    name: str
    sheets: Sequence[MeasuredSheet]
    formation_index: float
    standard_error: float
    degrees_of_freedom: int
    floc_size_mm: float | None
    anisotropy: float | None
    bands: tuple[Octave, ...]
    better_than_next: bool | None = None
    """Whether Welch's t-test separates it from the next sample. None for the last."""

    @property
    def margin(self) -> float:
        """Half the width of the confidence interval."""
        return _t_quantile(self.degrees_of_freedom) * self.standard_error

    @property
    def typical_sheet(self) -> MeasuredSheet:
        return min(self.sheets, key=lambda sheet: abs(_index(sheet) - self.formation_index))


def rank_samples(samples: Mapping[str, Sequence[MeasuredSheet]]) -> list[RankedSample]:
    """Return the samples that have a sheet with an index, the best (lowest) first."""
    usable = {
        name: [sheet for sheet in sheets if sheet.formation.formation_index is not None]
        for name, sheets in samples.items()
    }
    ranked = [_summarise(name, sheets) for name, sheets in usable.items() if sheets]
    ranked.sort(key=lambda sample: sample.formation_index)
    tested = [replace(a, better_than_next=_differ(a, b)) for a, b in pairwise(ranked)]
    return tested + ranked[-1:]


def _summarise(name: str, sheets: Sequence[MeasuredSheet]) -> RankedSample:
    indices = np.array([_index(sheet) for sheet in sheets])
    count = len(sheets)
    within = math.hypot(*(_index(s) * s.pictures.relative_error for s in sheets)) / count
    # Neighbouring blocks are not quite independent, so only half of them count.
    estimates = [(within, count * (BLOCKS**2 // 2))]
    if count > 1:
        estimates.append((float(indices.std(ddof=1)) / math.sqrt(count), count - 1))
    # A few sheets may agree by chance, more closely than each one is known. Take the wider.
    error, degrees_of_freedom = max(estimates, key=lambda each: each[0] * _t_quantile(each[1]))
    results = [sheet.formation for sheet in sheets]
    return RankedSample(
        name,
        sheets,
        float(indices.mean()),
        error,
        degrees_of_freedom,
        _mean(result.floc_size_mm for result in results),
        _mean(result.anisotropy for result in results),
        tuple(
            replace(same[0], value=_mean(band.value for band in same))
            for same in zip(*(result.bands for result in results), strict=True)
        ),
    )


def _differ(first: RankedSample, second: RankedSample) -> bool:
    """Apply Welch's t-test, with the Welch–Satterthwaite degrees of freedom."""
    variance = first.standard_error**2 + second.standard_error**2
    spread = sum(each.standard_error**4 / each.degrees_of_freedom for each in (first, second))
    difference = second.formation_index - first.formation_index
    return spread > 0 and difference > _t_quantile(variance**2 / spread) * math.sqrt(variance)


def _t_quantile(degrees_of_freedom: float) -> float:
    return float(stdtrit(degrees_of_freedom, (1 + CONFIDENCE) / 2))


def _index(sheet: MeasuredSheet) -> float:
    return sheet.formation.formation_index or 0.0


def _mean(values: Iterable[float | None]) -> float | None:
    known = [value for value in values if value is not None]
    return sum(known) / len(known) if known else None
