"""The totals of a scan and of a batch, computed from JSON records and so without any pixels."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple

import cv2
import numpy as np

from formwatch.dirt.settings import EBA_RANGE_MM2, Box, CountSettings
from formwatch.dirt.tally import Tally
from formwatch_drivers.images.gamma import may_hide_gamma

Record = Mapping[str, Any]

# The contrast limit moves in steps of 0.005, and so does not equal every setting exactly.
_LIMIT_ROUNDING = 0.004
_MAP_SIDE = 1500
_LABEL_MM2 = 50


class _Size(NamedTuple):
    area_mm2: float
    black_area_mm2: float
    type: str | None


def recount(
    record: Record, particles: Iterable[Record] | None = None, leave_out: Iterable[Box] = ()
) -> dict[str, Any]:
    """Return a scan's record with its totals computed again.

    `particles` replaces the record's list, for example with some struck out or given another type.
    The regions in `leave_out` lose their area, and every particle whose centroid they hold.
    """
    earlier, boxes = list(record.get("left_out", ())), [list(box) for box in leave_out]

    def kept(listed: Iterable[Record]) -> list[Record]:
        return [each for each in listed if not any(_holds(box, each) for box in earlier + boxes)]

    edited = dict(record) | {
        "particles": kept(record["particles"] if particles is None else particles),
        "small_particles": kept(record["small_particles"]),
        "left_out": earlier + boxes,
    }
    excluded = [*record["settings"]["exclude"], *earlier]
    edited["sheets"] = [
        sheet
        | {
            "inspected_m2": sheet["inspected_m2"] * _share_kept(sheet, excluded, boxes),
            "count": sum(each.get("sheet", 1) == number for each in edited["particles"]),
        }
        for number, sheet in enumerate(record["sheets"], 1)
    ]
    totals = _totals([edited])
    return totals | edited | totals


def batch_total(records: Sequence[Record]) -> dict[str, Any]:
    """Add up the records of several scans. One with an `error` is counted as missing."""
    counted = [record for record in records if "error" not in record]
    totals, missing = _totals(counted), len(records) - len(counted)
    if missing:
        note = f"The total lacks {missing} of {len(records)} scans, which could not be counted."
        totals["warning"] = " ".join(filter(None, (totals["warning"], note)))
    counts = ("sheet_count", "hole_count", "scanner_line_count")
    totals |= {name: sum(record[name] for record in counted) for name in counts}
    return totals | {"scans": len(counted), "scans_not_counted": missing}


def _totals(records: Sequence[Record]) -> dict[str, Any]:
    tally, in_range, covers_range = Tally(), [], True
    for record in records:
        settings, pixel_size_mm = CountSettings(**record["settings"]), 25.4 / record["dpi"]
        sizes, small = (
            [_Size(each["area_mm2"], each["black_area_mm2"], each["type"]) for each in record[name]]
            for name in ("particles", "small_particles")
        )
        inspected_m2 = sum(sheet["inspected_m2"] for sheet in record["sheets"])
        tally += Tally.of(sizes, inspected_m2, pixel_size_mm, settings)
        low, high = EBA_RANGE_MM2
        in_range += [each.black_area_mm2 for each in sizes + small if low <= each.area_mm2 <= high]
        covers_range &= settings.covers_eba_range(pixel_size_mm)
    grammages = {record["settings"]["grammage_g_m2"] for record in records}
    eba = dict.fromkeys(("eba_count", "eba_mm2", "eba_count_per_m2", "eba_ppm"))
    if covers_range and tally.inspected_m2:
        count, area_mm2 = len(in_range), sum(in_range, 0.0)
        values = count, area_mm2, count / tally.inspected_m2, area_mm2 / tally.inspected_m2
        eba = dict(zip(eba, values, strict=True))
    return tally.record(grammages.pop() if len(grammages) == 1 else None) | eba | _limits(records)


def _limits(records: Sequence[Record]) -> dict[str, Any]:
    """Return the highest contrast limit, and a warning about whatever may falsify the count."""
    limits = [(sheet["min_contrast"], each) for each in records for sheet in each["sheets"]]
    raised = [
        (limit, each["settings"]["min_contrast"])
        for limit, each in limits
        if limit > each["settings"]["min_contrast"] + _LIMIT_ROUNDING
    ]
    warnings = []
    if raised:
        highest, setting = (f"{100 * value:.3g}%" for value in max(raised))
        where = f" on {len(raised)} of {len(limits)} sheets" if len(limits) > 1 else ""
        warnings.append(
            f"The paper is uneven{where}, so the contrast limit rose from {setting} to "
            f"{'as much as ' if len(raised) > 1 else ''}{highest}. Fainter specks were not counted."
        )
    if any(each["gamma_source"] == "model" and each["gamma"] == 1 for each in records):
        warnings.append(
            "Pixel values were taken as light, as the dirt model was trained. If the scanner "
            "applies a gamma, faint specks were not counted: train the model again."
        )
    return {
        "min_contrast": max((limit for limit, _ in limits), default=None),
        "contrast_raised": bool(raised),
        "warning": " ".join([*warnings, *_scan_warnings(records)]) or None,
    }


def _scan_warnings(records: Sequence[Record]) -> list[str]:
    """Return a sentence for each fault in the way that the sheets were scanned."""
    sheets = [sheet for each in records for sheet in each["sheets"]]
    largest_mm2 = max((p["area_mm2"] for each in records for p in each["particles"]), default=0)
    warnings = []
    if any(map(may_hide_gamma, records)):
        warnings.append(
            "No gamma is stated, so pixel values were taken as light. That hides faint specks "
            "on a usual scan: count again with gamma sRGB, or with 1 if the values are linear."
        )
    if any(sheet.get("overexposed") for sheet in sheets):
        warnings.append(
            "The paper is overexposed, which hides faint specks and can hide the sheet's edge: "
            "scan it darker."
        )
    elif any(sheet.get("may_be_lid") for sheet in sheets):
        warnings.append(
            "No edge or texture of paper was seen, so the inspected area may be the lid: "
            "scan with a black lid."
        )
    if largest_mm2 >= _LABEL_MM2:
        warnings.append(
            f"A mark of {largest_mm2:.0f} mm² was counted as dirt. If it is a label, leave it out."
        )
    return warnings


def _holds(box: Sequence[float], particle: Record) -> bool:
    left, top, width, height = box
    return bool(0 <= particle["x"] + 0.5 - left < width and 0 <= particle["y"] + 0.5 - top < height)


def _share_kept(
    sheet: Record, excluded: Sequence[Sequence[float]], boxes: Sequence[Sequence[float]]
) -> float:
    """Return the share of a sheet's inspected area that lies outside `boxes`."""
    if not boxes:
        return 1.0
    scale = _MAP_SIDE / np.max(sheet["outline"])
    inside = np.zeros((_MAP_SIDE, _MAP_SIDE), np.uint8)
    rings = [np.multiply(ring, scale) for ring in (sheet["outline"], *sheet["openings"])]
    cv2.fillPoly(inside, [ring.round().astype(np.int32) for ring in rings], 1)
    areas = []
    for regions in excluded, boxes:
        for left, top, width, height in regions:
            corners = np.multiply((top, top + height, left, left + width), scale).round().clip(0)
            inside[int(corners[0]) : int(corners[1]), int(corners[2]) : int(corners[3])] = 0
        areas.append(int(np.count_nonzero(inside)))
    return areas[1] / max(areas[0], 1)
