"""A batch's certificate, for printing and as a workbook, and its formation report."""

from collections.abc import Sequence
from datetime import datetime

from jinja2 import Environment, PackageLoader, StrictUndefined

from formwatch import __version__
from formwatch.errors import ConflictError
from formwatch.lab.batches.results import particles_of, read_batch
from formwatch.spreadsheet import to_workbook
from formwatch.storage.lab import LabStore, Row

_STATEMENT = (
    "Measured by image analysis with formwatch. "
    "No conformance with ISO 5350, TAPPI T 563 or any other standard is claimed."
)
_RULE = (
    "The measured value is compared with the limit. There is no pass while a warning stands. "
    "The 95% confidence intervals cover sampling alone."
)
# Each table's columns: the key in a row, and the heading.
_RESULTS = {"name": "Result", "value": "Value", "unit": "Unit", "low": "95% from", "high": "95% to"}
_RESULTS |= {"limit": "Upper limit", "outcome": "Verdict", "original": "Before corrections"}
_AMOUNTS = {"count": "Particles", "count_per_m2": "Per m²", "ppm": "mm²/m²"}
_PER_KG = {"count_per_kg": "Per kg", "area_mm2_per_kg": "mm²/kg"}
_FORMATION = {"formation_index": "Index, %", "floc_size_mm": "Floc size, mm"}
_FORMATION |= {"anisotropy": "Anisotropy"}
_READ_AS = {"dpi": "dpi", "gamma": "Gamma", "bit_depth": "Bits", "remark": "Remark"}
_CHANGES = {"when": "Time", "operator": "Operator", "user": "Token", "text": "Change"}
_PARTICLES = {"scan": "Scan", "number": "Particle", "x": "x, px", "y": "y, px"}
_PARTICLES |= {"area_mm2": "Area, mm²", "black_area_mm2": "Black area, mm²", "type": "Type"}
_PARTICLES |= {"model_type": "Model's type", "counted": "Kept", "small": "Under minimum area"}

_Table = tuple[list[str], list[Row]]


def certificate_html(store: LabStore, id: int) -> bytes:
    batch, _ = read_batch(store, id)
    loader = PackageLoader("formwatch.lab.batches", ".")
    environment = Environment(loader=loader, autoescape=True, undefined=StrictUndefined)
    environment.filters["shown"] = _shown
    page = environment.get_template("certificate.html").render(
        batch=batch, facts=_facts(batch), tables=_tables(batch), notes=(_RULE, _STATEMENT)
    )
    return page.encode(errors="replace")


def certificate_xlsx(store: LabStore, id: int) -> bytes:
    batch, pages = read_batch(store, id)
    facts = [
        ("Verdict", batch["verdict"]),
        *(("Warning", warning) for warning in batch["warnings"]),
        *_facts(batch).items(),
        ("Rule", _RULE),
        ("Statement", _STATEMENT),
    ]
    sheets = {"Certificate": (["Item", "Value"], [{"Item": a, "Value": b} for a, b in facts])}
    sheets |= _tables(batch)
    if batch["method"]["kind"] == "dirt":
        particles = [each | {"scan": page["name"]} for page in pages for each in particles_of(page)]
        sheets["Particles"] = _table(_PARTICLES, particles)
    return to_workbook(sheets)


def formation_report(store: LabStore, id: int) -> bytes:
    from formwatch.lab.batches.formation import samples_of
    from formwatch.lab.formation.report import render_report

    batch, pages = read_batch(store, id)
    if batch["method"]["kind"] != "formation":
        raise ConflictError("only a formation batch has a ranking report")
    left_out = [row for row in batch["rows"] if row["state"] != "done" or row["struck"]]
    return render_report(samples_of(pages), [f"{row['name']}: {_remark(row)}" for row in left_out])


def _facts(batch: Row) -> Row:
    details, method = batch["details"], batch["method"]
    facts = {
        "Lot": details["lot"],
        "Date of test": _local(batch["time"]),
        "Operator": details["operator"],
        "Note": details["note"],
        "Batch": f"{batch['id']}, revision {batch['revision']}",
        "Issued": datetime.now().astimezone(),
        "Software": f"formwatch {__version__}",
    }
    if method["kind"] == "dirt":
        eba = details["basis"] == "eba"
        facts |= {
            "Method": "Equivalent black area over 0.02–3.0 mm²" if eba else "Dirt by size class",
            "Minimum area, mm²": method["min_area_mm2"],
            "Minimum contrast, %": 100 * method["min_contrast"],
            "Highest contrast limit used, %": 100 * (batch["total"]["min_contrast"] or 0) or None,
            "Grammage, g/m²": method["grammage_g_m2"],
            "Dirt model": batch["model"],
            "Sheets": batch["total"]["sheet_count"],
            "Inspected area, m²": batch["total"]["inspected_m2"],
            "Particles found": batch["total"]["original_count"],
            "Particles after corrections": batch["total"]["count"],
        }
    else:
        facts["Method"] = "Coefficient of variation of the transmitted light over 1–8 mm"
        facts["MD in the image"] = method["md_axis"]
    return {name: value for name, value in facts.items() if value not in (None, "")}


def _tables(batch: Row) -> dict[str, _Table]:
    close = " (the limit is within the interval)"
    checks = [
        each | {"outcome": (each["result"] or "no limit") + close * each["limit_in_interval"]}
        for each in batch["checks"]
    ]
    rows = [row | {"remark": _remark(row)} for row in batch["rows"]]
    tables = {"Results": _table(_RESULTS, checks)}
    if batch["method"]["kind"] == "dirt":
        amounts = _AMOUNTS | (_PER_KG if batch["method"]["grammage_g_m2"] else {})
        if batch["details"]["basis"] == "classes":
            bounds = {"from_mm2": "From, mm²", "to_mm2": "To, mm²"}
            tables["Size classes"] = _table(bounds | amounts, batch["total"]["classes"])
        tables["Types"] = _table({"type": "Type"} | amounts, _with_untyped(batch["total"]))
        columns = {"name": "Scan", "inspected_m2": "m²", "original_count": "Found"} | _AMOUNTS
    else:
        samples = {"sample": "Sample", "sheets": "Sheets"} | _FORMATION
        samples["better_than_next"] = "Better than the next"
        tables["Ranking"] = _table(samples, batch["samples"])
        columns = {"name": "Scan", "sheet": "Sheet", "sample": "Sample"} | _FORMATION
    tables["Scans"] = _table(columns | _READ_AS, rows)
    changes = [each | {"when": _local(each["time"])} for each in batch["changes"]]
    tables["Changes"] = _table(_CHANGES, changes)
    return {name: table for name, table in tables.items() if table[1]}


def _with_untyped(total: Row) -> list[Row]:
    """Return the types and a row for the particles that have none, so that the rows add up."""
    types = total["types"]
    if not types or sum(each["count"] for each in types) == total["count"]:
        return list(types)
    amounts = [name for name in _AMOUNTS | _PER_KG if total.get(name) is not None]
    rest = {name: total[name] - sum(each[name] for each in types) for name in amounts}
    return [*types, rest | {"type": "(no type)"}]


def _table(columns: dict[str, str], rows: Sequence[Row]) -> _Table:
    named = [{heading: row.get(key) for key, heading in columns.items()} for row in rows]
    return list(columns.values()), named


def _remark(row: Row) -> str:
    if row["state"] != "done":
        return str(row["error"] or row["state"])
    return "struck out" if row.get("struck") else row["warning"] or ""


def _local(time_s: float) -> datetime:
    return datetime.fromtimestamp(time_s).astimezone()


def _shown(value: object) -> str:
    match value:
        case None:
            return "—"
        case bool():
            return "yes" if value else "no"
        case float():
            if float(f"{value:.7g}") == value:  # As it was entered, such as a limit.
                return f"{value:.7g}"
            return f"{value:.0f}" if abs(value) >= 1000 else f"{value:.4g}"
        case datetime():
            return f"{value:%Y-%m-%d %H:%M %Z}"
    return str(value)
