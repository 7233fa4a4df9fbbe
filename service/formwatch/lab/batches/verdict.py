"""Comparing a batch's results with its limits."""

from collections.abc import Sequence
from typing import Any

from formwatch.dirt.settings import EBA_RANGE_MM2
from formwatch.dirt.tally import poisson_interval
from formwatch.storage.lab import Row


def dirt_checks(details: Row, records: Sequence[Row], originals: Sequence[Row]) -> list[Row]:
    """Return the count and the area per m² on the batch's basis, each with its 95% interval."""
    eba = details["basis"] == "eba"
    (areas, m2), (before, before_m2) = _areas(records, eba), _areas(originals, eba)
    count = "Particles of 0.02–3.0 mm²" if eba else "Particles"
    area = "Equivalent black area" if eba else "Dirt area"
    return [
        _check(
            count,
            "per m²",
            _per(len(areas), m2),
            [_per(end, m2) for end in poisson_interval(len(areas))],
            _per(len(before), before_m2),
            details["max_count_per_m2"],
        ),
        _check(
            area,
            "mm²/m² (ppm)",
            _per(sum(areas), m2),
            [_per(end, m2) for end in area_interval(areas)],
            _per(sum(before), before_m2),
            details["max_ppm"],
        ),
    ]


def formation_checks(details: Row, samples: Sequence[Row], originals: Sequence[Row]) -> list[Row]:
    before = {each["sample"]: each["formation_index"] for each in originals}
    return [
        _check(
            f"Formation index of {each['sample']}",
            "%",
            each["formation_index"],
            (each["formation_index"] - each["margin"], each["formation_index"] + each["margin"]),
            before.get(each["sample"]),
            details["max_formation_index"],
        )
        for each in samples
    ]


def judge(checks: Sequence[Row], doubts: Sequence[str], is_finished: bool) -> str:
    """Return `pass`, `fail`, `no limits` or `no verdict`. Any doubt rules out a pass.

    The result of each check is changed to agree with that.
    """
    for check in checks:
        if check["result"] and (not is_finished or (doubts and check["result"] == "pass")):
            check["result"] = "no verdict"
    results = {check["result"] for check in checks} - {None}
    if not checks:
        return "no verdict"
    return next((each for each in ("fail", "no verdict", "pass") if each in results), "no limits")


def area_interval(areas: Sequence[float]) -> tuple[float | None, float | None]:
    """Return the 95% gamma interval for a weighted sum of Poisson counts (Fay and Feuer 1997).

    Their upper end allows for one more count of the largest weight. Our sizes are random too, so
    it is the next record of an exponential tail: the largest area plus the mean.
    With no particle there is no size to go by, and so no upper end.
    """
    from scipy.special import gammaincinv

    def quantile(weights: Sequence[float], probability: float) -> float:
        mean, variance = sum(weights), sum(weight**2 for weight in weights)
        return variance / mean * float(gammaincinv(mean**2 / variance, probability))

    if sum(areas) <= 0:
        return 0.0, None
    unseen = max(areas) + sum(areas) / len(areas)
    return quantile(areas, 0.025), quantile([*areas, unseen], 0.975)


def _areas(records: Sequence[Row], eba: bool) -> tuple[list[float], float]:
    """Return each particle's area, and the inspected area: 0 if the basis is out of reach."""
    inspected_m2 = sum(record["inspected_m2"] for record in records)
    if not eba:
        return [each["area_mm2"] for r in records for each in r["particles"]], inspected_m2
    low, high = EBA_RANGE_MM2
    particles = [each for r in records for each in r["particles"] + r["small_particles"]]
    areas = [each["black_area_mm2"] for each in particles if low <= each["area_mm2"] <= high]
    resolved = all(r["eba_count"] is not None for r in records if r["inspected_m2"])
    return areas, inspected_m2 if resolved else 0.0


def _per(amount: float | None, m2: float) -> float | None:
    return amount / m2 if amount is not None and m2 else None


def _check(
    name: str,
    unit: str,
    value: float | None,
    interval: Sequence[float | None],
    original: float | None,
    limit: float | None,
) -> dict[str, Any]:
    (low, high), result, is_close = interval, None, False
    if limit is not None:
        result = "no verdict" if value is None else "pass" if value <= limit else "fail"
        is_close = low is not None and high is not None and low < limit < high
    figures = {"value": value, "low": low, "high": high, "original": original, "limit": limit}
    return {"name": name, "unit": unit, **figures, "result": result, "limit_in_interval": is_close}
