"""Corrections. A page's original result is never changed: its edits are applied when it is read."""

from collections.abc import Sequence

from formwatch.dirt.model import UNKNOWN
from formwatch.dirt.totals import recount
from formwatch.errors import ConflictError, UsageError
from formwatch.lab.batches.forms import Details, Edit, FileOptions
from formwatch.storage.lab import LabStore, Row, Tables, require_idle

_PARTICLE_LISTS = ("particles", "small_particles")
_MAX_NAMED = 8


def edits_of(tables: Tables, page: int, batch: int) -> list[Row]:
    """Return the edits that are in force, the oldest first."""
    sql = "SELECT edit FROM change WHERE batch = ? AND page = ? AND undone IS NULL ORDER BY id"
    return [row["edit"] for row in tables.query(sql, batch, page)]


def struck_numbers(edits: Sequence[Row]) -> set[int]:
    return {number for edit in edits if edit["action"] == "strike" for number in edit["numbers"]}


def given_types(edits: Sequence[Row]) -> dict[int, str]:
    return {number: edit["type"] for edit in edits if edit["type"] for number in edit["numbers"]}


def boxes_of(edits: Sequence[Row]) -> list[tuple[int, int, int, int]]:
    return [tuple(edit["box"]) for edit in edits if edit["box"]]


def corrected(record: Row, edits: Sequence[Row]) -> Row:
    """Return a page's result with its edits applied."""
    struck, types = struck_numbers(edits), given_types(edits)
    if "particles" not in record:
        sheets = record.get("sheets_outside_boxes") or record["sheets"]
        return {"sheets": [sheet for sheet in sheets if sheet["number"] not in struck]}
    kept = {
        name: [
            each | {"type": types.get(each["number"], each["type"])}
            for each in record[name]
            if each["number"] not in struck
        ]
        for name in _PARTICLE_LISTS
    }
    return recount(record | kept, leave_out=boxes_of(edits))


def add_edit(store: LabStore, page_id: int, edit: Edit, user: str) -> int:
    """Record a correction, and return its id."""
    with store.writing() as tables:
        page = tables.get("page", page_id)
        if edit.type:
            edit = edit.model_copy(update={"type": _known_spelling(tables, edit.type)})
        text = f"{page_name(tables, page)}: {_describe(edit, page['record'])}"
        id = tables.log(page["batch"], user, text, page=page_id, edit=edit.model_dump())
        _follow_edits(store, tables, page, edit.action)
        return id


def undo(store: LabStore, change_id: int, user: str) -> None:
    with store.writing() as tables:
        change = tables.get("change", change_id)
        if not change["edit"] or change["undone"]:
            raise ConflictError("that change was undone already, or is not a correction")
        undone = tables.log(change["batch"], user, f"Undid “{change['text']}”")
        tables.update("change", change_id, undone=undone)
        _follow_edits(store, tables, tables.get("page", change["page"]), change["edit"]["action"])


def change_details(store: LabStore, batch: int, details: Details, user: str) -> None:
    with store.writing() as tables:
        old, new = tables.get("batch", batch)["details"], details.model_dump()
        differences = [
            f"{name} from {_shown(old[name])} to {_shown(value)}"
            for name, value in new.items()
            if value != old[name]
        ]
        if differences:
            tables.update("batch", batch, details=new)
            tables.log(batch, user, f"Changed {', '.join(differences)}")


def reset_file(store: LabStore, file_id: int, options: FileOptions | None, user: str) -> None:
    """Measure a file again with these options, or with None take it out of its batch."""
    with store.writing() as tables:
        file = tables.get("file", file_id)
        require_idle(file)
        pages = tables.where("page", "file", file_id)
        text = f"{file['name']}: removed from the batch"
        if options:
            given = options.model_dump(exclude_none=True)
            listed = "".join(f", {name} {_shown(value)}" for name, value in given.items())
            text = f"{file['name']}: measured again{listed}"
            tables.update("file", file_id, options=options.model_dump())
        if results := [_result(page["record"]) for page in pages if page["record"]]:
            text += f" (it had {'; '.join(results)})"
        id = tables.log(file["batch"], user, text)
        for page in pages:
            sql = "UPDATE change SET undone = ? WHERE page = ? AND undone IS NULL"
            tables.query(sql, id, page["id"])
            tables.delete("example", "page", page["id"])
        tables.delete("page", "file", file_id)
        tables.update("file", file_id, state="waiting" if options else "removed", error=None)


def page_name(tables: Tables, page: Row) -> str:
    name: str = tables.get("file", page["file"])["name"]
    is_stack = len(tables.query("SELECT id FROM page WHERE file = ? LIMIT 2", page["file"])) > 1
    return f"{name} page {page['number']}" if is_stack else name


def _known_spelling(tables: Tables, type: str) -> str:
    """Return the name of a type as it is already written, so that "Bark" is the type "bark"."""
    known = [UNKNOWN, *(row["type"] for row in tables.query("SELECT DISTINCT type FROM example"))]
    return next((name for name in known if name.casefold() == type.casefold()), type)


def _describe(edit: Edit, record: Row | None) -> str:
    """Check an edit against its page, and put it in words."""
    if record is None:
        raise ConflictError("that page was not measured, so it cannot be corrected")
    if edit.box:
        left, top, width, height = edit.box
        if left >= record["tiles"]["width"] or top >= record["tiles"]["height"]:
            raise UsageError("the region lies outside the scan")
        return f"left out {width} × {height} pixels at {left}, {top}"
    noun, lists = ("particle", _PARTICLE_LISTS) if "particles" in record else ("sheet", ["sheets"])
    if max(edit.numbers) > sum(len(record[name]) for name in lists):
        raise UsageError(f"there is no {noun} {max(edit.numbers)}")
    if edit.type and max(edit.numbers) > len(record.get("particles", ())):
        raise UsageError("only a particle of at least the minimum area can have a type")
    numbers = sorted(set(edit.numbers))
    named = f"{noun}{'s' * (len(numbers) > 1)} {', '.join(map(str, numbers))}"
    named = f"{len(numbers)} {noun}s" if len(numbers) > _MAX_NAMED else named
    return f"gave {named} the type {edit.type}" if edit.type else f"struck out {named}"


def _follow_edits(store: LabStore, tables: Tables, page: Row, action: str) -> None:
    """Bring up to date what is derived from a page's edits."""
    edits = edits_of(tables, page["id"], page["batch"])
    if "particles" in page["record"]:
        _store_examples(store, tables, page, edits)
    elif action == "leave_out":
        _measure_outside_boxes(store, tables, page, edits)


def _store_examples(store: LabStore, tables: Tables, page: Row, edits: Sequence[Row]) -> None:
    """Keep as an example each particle that a person has given a type, and that still counts."""
    from formwatch.lab.batches.models import read_crops

    tables.delete("example", "page", page["id"])
    if types := given_types(edits):
        crops, dpi = read_crops(store, tables, page["id"]), round(page["record"]["dpi"])
        for each in corrected(page["record"], edits)["particles"]:
            if each["number"] in types and each["type"] != UNKNOWN:
                crop = crops[each["number"] - 1]
                tables.insert("example", page=page["id"], type=each["type"], dpi=dpi, crop=crop)


def _measure_outside_boxes(store: LabStore, tables: Tables, page: Row, edits: list[Row]) -> None:
    """Measure formation again: unlike a count, it cannot be corrected without the pixels."""
    from formwatch.lab.batches.formation import measure_outside

    record, boxes = page["record"], boxes_of(edits)
    sheets = measure_outside(store, tables, page, boxes) if boxes else None
    tables.update("page", page["id"], record=record | {"sheets_outside_boxes": sheets})


def _result(record: Row) -> str:
    if "particles" in record:
        return f"{record['count']} particles"
    return "index " + ", ".join(_shown(sheet["formation_index"]) for sheet in record["sheets"])


def _shown(value: object) -> str:
    return f"{value:g}" if isinstance(value, float) else str(value or "none")
