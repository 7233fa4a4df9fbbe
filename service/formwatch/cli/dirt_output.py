"""How `dirt count` lays out its nested results in flat tables."""

from collections.abc import Sequence

from formwatch.cli.output import Format, Record, print_records

_AMOUNTS = ("count", "area_mm2", "count_per_m2", "ppm")
_PER_KG = ("count_per_kg", "area_mm2_per_kg")
_OF_SCAN = ("black_ppm", "eba_ppm", "inspected_m2", "min_area_mm2", "min_contrast", "dpi", "gamma")
_OF_PARTICLE = ("x", "y", "area_mm2", "type", "contrast", "max_diameter_mm")
# A table has these columns only if some scan has more than this of them.
_UNUSUAL = {"sheet_count": 1, "hole_count": 0, "scanner_line_count": 0}


def print_scans(
    scans: Sequence[Record], whole: Record, output_format: Format, with_total: bool
) -> None:
    """Print a row for each scan. A table goes on to break down the `whole` by size and type."""
    rows = [*scans, {"file": "total"} | dict(whole)] if with_total else scans
    if output_format is not Format.TABLE:
        print_records(
            [*map(_flattened, rows)] if output_format is Format.CSV else rows, output_format
        )
        return
    amounts = _AMOUNTS if whole["count_per_kg"] is None else _AMOUNTS + _PER_KG
    unusual = [
        name for name, usual in _UNUSUAL.items() if any(each.get(name, 0) > usual for each in scans)
    ]
    columns = (*_source_columns(scans), *amounts[:3], "95%", *amounts[3:], *_OF_SCAN, *unusual)
    counted = [{**each, "95%": _interval(each)} for each in rows if "count" in each]
    print_records(counted, output_format, columns)
    if counted and whole["warning"]:
        print(f"\nWarning: {whole['warning']}")
    for part, names in ("classes", ("from_mm2", "to_mm2")), ("types", ("type",)):
        if whole[part]:
            print()
            print_records(whole[part], output_format, (*names, *amounts))


def print_particles(scans: Sequence[Record], output_format: Format) -> None:
    """Print a row for each particle."""
    source = _source_columns(scans)
    rows = [
        {name: scan[name] for name in source} | particle
        for scan in scans
        for particle in scan.get("particles", ())
    ]
    print_records(rows, output_format, (*source, *_OF_PARTICLE))


def _source_columns(scans: Sequence[Record]) -> tuple[str, ...]:
    return ("file", "page") if any("page" in scan for scan in scans) else ("file",)


def _interval(scan: Record) -> str:
    return f"{scan['count_per_m2_low']:.0f}-{scan['count_per_m2_high']:.0f}"


def _flattened(scan: Record) -> Record:
    """Put each size class and type in columns of its own, for a spreadsheet."""
    parts = {f"from_{each['from_mm2']:g}": each for each in scan.get("classes", ())}
    parts |= {f"type_{each['type']}": each for each in scan.get("types", ())}
    return {name: value for name, value in scan.items() if not isinstance(value, list | dict)} | {
        f"{amount}_{name}": part[amount]
        for name, part in parts.items()
        for amount in ("count", "area_mm2")
    }
