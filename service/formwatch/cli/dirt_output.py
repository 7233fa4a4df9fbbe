"""How `dirt count` lays out its nested results in flat tables."""

from collections.abc import Sequence

from formwatch.cli.output import Format, Record, print_records

_AMOUNTS = ("count", "area_mm2", "count_per_m2", "ppm")
_PER_KG = ("count_per_kg", "area_mm2_per_kg")
_OF_SHEET = ("black_ppm", "inspected_m2", "min_area_mm2", "min_contrast")
_OF_PARTICLE = ("file", "x", "y", "area_mm2", "type", "contrast", "max_diameter_mm")


def print_sheets(sheets: Sequence[Record], whole: Record, output_format: Format) -> None:
    """Print a row per sheet. A table goes on to break down the `whole` by size and type."""
    if output_format is not Format.TABLE:
        rows = [*map(_flattened, sheets)] if output_format is Format.CSV else sheets
        print_records(rows, output_format)
        return
    amounts = _AMOUNTS if whole["count_per_kg"] is None else _AMOUNTS + _PER_KG
    counted = [{**each, "95%": _interval(each)} for each in sheets if "count" in each]
    print_records(counted, output_format, ("file", *amounts[:3], "95%", *amounts[3:], *_OF_SHEET))
    for part, names in ("classes", ("from_mm2", "to_mm2")), ("types", ("type",)):
        if whole[part]:
            print()
            print_records(whole[part], output_format, (*names, *amounts))


def print_particles(sheets: Sequence[Record], output_format: Format) -> None:
    """Print a row per particle."""
    rows = [{"file": each["file"]} | one for each in sheets for one in each.get("particles", ())]
    print_records(rows, output_format, _OF_PARTICLE)


def _interval(sheet: Record) -> str:
    return f"{sheet['count_per_m2_low']:.0f}-{sheet['count_per_m2_high']:.0f}"


def _flattened(sheet: Record) -> Record:
    """Give each size class and type its own columns, as a spreadsheet wants."""
    parts = {f"from_{each['from_mm2']:g}": each for each in sheet.get("classes", ())}
    parts |= {f"type_{each['type']}": each for each in sheet.get("types", ())}
    return {name: value for name, value in sheet.items() if not isinstance(value, list)} | {
        f"{amount}_{name}": part[amount]
        for name, part in parts.items()
        for amount in ("count", "area_mm2")
    }
