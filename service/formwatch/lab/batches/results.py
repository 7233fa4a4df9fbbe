"""A batch and its pages, with the corrections applied, as the page and certificate show them."""

import json
from pathlib import PurePosixPath

from formwatch.dirt.totals import batch_total
from formwatch.errors import NotFoundError
from formwatch.lab.batches.edits import boxes_of, corrected, edits_of, given_types, page_name
from formwatch.lab.batches.verdict import dirt_checks, formation_checks, judge
from formwatch.storage.lab import LabStore, Row, Tables

_DIRT_COLUMNS = ("count", "count_per_m2", "ppm", "eba_ppm", "inspected_m2", "sheet_count")
_FORMATION_COLUMNS = ("formation_index", "floc_size_mm", "anisotropy", "area_mm2")
_ASSUMPTIONS = ("dpi", "gamma", "gamma_source", "bit_depth")


def batch_json(store: LabStore, id: int) -> str:
    return json.dumps(read_batch(store, id)[0])


def read_batch(store: LabStore, id: int) -> tuple[Row, list[Row]]:
    """Return a batch's summary, and its measured pages with their `record` and `current` result."""
    with store.reading() as tables:
        batch = tables.get("batch", id)
        files = tables.where("file", "batch", id)
        pages = [_read_page(tables, page) for page in tables.where("page", "batch", id)]
        changes = tables.where("change", "batch", id)
    rows = [row for file in files for row in _rows(file, pages)]
    measured = [page for page in pages if page["record"]]
    pending = sum(row["state"] in ("waiting", "counting") for row in rows)
    doubts = [f"Not measured: {r['name']}: {r['error']}." for r in rows if r["state"] == "failed"]
    if pending:
        doubts.insert(0, f"{pending} of {len(files)} files are not measured yet.")
    summarise = _dirt if batch["method"]["kind"] == "dirt" else _formation
    summary = summarise(batch, measured)
    doubts += summary.pop("doubts")
    for change in changes:
        change["can_undo"] = bool(change.pop("edit")) and not change["undone"]
    verdict = judge(summary["checks"], doubts, not pending)
    more = {"rows": rows, "changes": changes, "warnings": doubts, "verdict": verdict}
    return batch | summary | more, measured


def page_json(store: LabStore, id: int) -> str:
    """Return what the viewer draws: the outlines, and each particle with its corrections."""
    with store.reading() as tables:
        page = _read_page(tables, tables.get("page", id))
    if not page["record"]:
        raise NotFoundError(f"{page['name']} was not measured: {page['error']}")
    record, current = page["record"], page["current"]
    view = {"id": id, "name": page["name"], "tiles": record["tiles"]}
    view["left_out"] = boxes_of(page["edits"])
    if "particles" not in record:
        kept = {sheet["number"]: sheet for sheet in current["sheets"]}
        sheets = [
            kept.get(each["number"], each) | {"pictures": None, "counted": each["number"] in kept}
            for each in record["sheets"]
        ]
        return json.dumps(view | {"sheets": sheets, "dpi": sheets[0]["dpi"]})
    return json.dumps(
        view
        | {name: current[name] for name in ("dpi", "sheets", "holes", "scanner_lines")}
        | {"particles": particles_of(page)}
    )


def particles_of(page: Row) -> list[Row]:
    """Return every particle that was found on a page, and what has become of it."""
    record, current, types = page["record"], page["current"], given_types(page["edits"])
    kept = {each["number"] for each in current["particles"] + current["small_particles"]}
    return [
        each
        | {
            "type": types.get(each["number"], each["type"]),
            "model_type": each["type"],
            "retyped": each["number"] in types,
            "counted": each["number"] in kept,
            "small": name == "small_particles",
        }
        for name in ("particles", "small_particles")
        for each in record[name]
    ]


def _read_page(tables: Tables, page: Row) -> Row:
    file, edits = tables.get("file", page["file"]), edits_of(tables, page["id"], page["batch"])
    return page | {
        "name": page_name(tables, page),
        "sample": file["options"]["sample"] or PurePosixPath(file["name"]).stem,
        "edits": edits,
        "current": page["record"] and corrected(page["record"], edits),
    }


def _rows(file: Row, pages: list[Row]) -> list[Row]:
    """Return a row for each page of a file, or for each formation sheet, or one for the file."""
    common = {"file": file["id"]} | {
        key: file[key] for key in ("name", "state", "error", "options")
    }
    rows = []
    for page in (page for page in pages if page["file"] == file["id"]):
        row, record, current = common | {"name": page["name"]}, page["record"], page["current"]
        if not record:
            rows.append(row | {"state": "failed", "error": page["error"]})
        elif "particles" in record:
            warning = " ".join(filter(None, (current["warning"], record["model_problem"])))
            more = {"page": page["id"], "original_count": record["count"], "warning": warning}
            rows.append(row | more | {key: current[key] for key in _DIRT_COLUMNS + _ASSUMPTIONS})
        else:
            kept = {sheet["number"]: sheet for sheet in current["sheets"]}
            for original in record["sheets"]:
                sheet = kept.get(original["number"], original)
                more = {"page": page["id"], "sample": page["sample"], "sheet": sheet["number"]}
                more |= {"warning": _sheet_problem(sheet), "struck": sheet["number"] not in kept}
                rows.append(row | more | {k: sheet[k] for k in _FORMATION_COLUMNS + _ASSUMPTIONS})
    return rows or [common]


def _dirt(batch: Row, pages: list[Row]) -> Row:
    records, originals = ([page[which] for page in pages] for which in ("current", "record"))
    total, doubts = batch_total(records), []
    if total["warning"]:
        doubts.append(total["warning"])
    if batch["details"]["basis"] == "eba":
        if total["inspected_m2"] and total["eba_count"] is None:
            doubts.append("Particles of 0.02 mm² are not resolved: scan at 300 dpi or more.")
    elif (total["min_area_mm2"] or 0) > batch["method"]["min_area_mm2"]:
        smallest = f"{total['min_area_mm2']:.2g} mm²"
        doubts.append(f"The resolution is too low for particles under {smallest}: scan finer.")
    return {
        "total": total | {"original_count": sum(record["count"] for record in originals)},
        "checks": dirt_checks(batch["details"], records, originals),
        "doubts": doubts,
    }


def _formation(batch: Row, pages: list[Row]) -> Row:
    from formwatch.lab.batches.formation import ranking

    samples = ranking(pages)
    return {
        "samples": samples,
        "checks": formation_checks(batch["details"], samples, ranking(pages, "record")),
        "doubts": [
            f"{page['name']}: {problem}."
            for page in pages
            for problem in map(_sheet_problem, page["current"]["sheets"])
            if problem
        ],
    }


def _sheet_problem(sheet: Row) -> str | None:
    invalid = sheet["reason"] and f"no index ({sheet['reason'].replace('_', ' ')})"
    return "; ".join(filter(None, (invalid, sheet["warning"]))) or None
