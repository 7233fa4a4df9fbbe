"""Batches, their files and their certificates."""

import asyncio
import os
import time
from typing import Annotated, Any

from fastapi import APIRouter, Query, Request, Response
from fastapi.responses import HTMLResponse
from pydantic import Field

from formwatch.lab.batches import certificate, edits
from formwatch.lab.batches.forms import Details, FileOptions, Method, NewBatch
from formwatch.lab.batches.results import batch_json
from formwatch.outputs.lab.context import RunningLab, Store
from formwatch.outputs.page import HEADERS
from formwatch.outputs.rest.access import Engineer, Operator
from formwatch.outputs.rest.context import Id
from formwatch.outputs.rest.uploads import FILE_BODY, received_file

router = APIRouter(prefix="/lab", tags=["lab"])

_XLSX = "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet"
# The report holds its own styles and pictures, and no script.
_REPORT_POLICY = "default-src 'none'; style-src 'unsafe-inline'; img-src data:; base-uri 'none'"


class NewFile(FileOptions):
    name: str = Field(pattern=r"^[^\x00-\x1f\x7f-\x9f]+$", max_length=500)


@router.get("/batches")
def list_lab_batches(
    lab: RunningLab, store: Store, lot: Annotated[str, Query(max_length=80)] = ""
) -> dict[str, Any]:
    """List the 200 newest batches whose lot contains `lot`, and the storage that is used."""
    with store.reading() as tables:
        batches = tables.query(
            "SELECT * FROM batch WHERE instr(lower(json_extract(details, '$.lot')), lower(?)) "
            "ORDER BY id DESC LIMIT 200",
            lot,
        )
    storage = {"used_gb": store.used_bytes() / 1e9, "quota_gb": lab.quota_bytes / 1e9}
    return {"batches": batches, "beside_cameras": lab.beside_cameras} | storage


@router.post("/batches", status_code=201)
def create_lab_batch(store: Store, batch: NewBatch, user: Operator) -> dict[str, int]:
    forms = {
        "method": batch.model_dump(include=set(Method.model_fields)),
        "details": batch.model_dump(include=set(Details.model_fields)),
    }
    with store.writing() as tables:
        model = batch.model and tables.get("model", batch.model, "id")["id"]
        return {
            "id": tables.insert("batch", time=time.time(), user=user.name, model=model, **forms)
        }


@router.get("/batches/{id}")
async def get_lab_batch(lab: RunningLab, store: Store, id: Id) -> Response:
    """Return the totals, the verdict, the warnings, a row for each scan, and every change."""
    content = await lab.queries.run_async(batch_json, store, id)
    return Response(content, media_type="application/json")


@router.get("/batches/{id}/revision")
def get_lab_batch_revision(store: Store, id: Id) -> int:
    """Return a number that grows with every change to the batch."""
    with store.reading() as tables:
        return int(tables.get("batch", id)["revision"])


@router.put("/batches/{id}")
def change_lab_batch(store: Store, id: Id, details: Details, user: Operator) -> None:
    edits.change_details(store, id, details, user.name)


@router.delete("/batches/{id}")
def delete_lab_batch(store: Store, id: Id, _: Engineer) -> None:
    """Delete a batch with its scans, for good. Its training examples stay."""
    store.delete_batch(id)


@router.post("/batches/{id}/files", status_code=202, openapi_extra=FILE_BODY)
async def add_lab_file(
    lab: RunningLab,
    store: Store,
    request: Request,
    id: Id,
    file: Annotated[NewFile, Query()],
    _: Operator,
) -> dict[str, int]:
    """Send the image file itself as the body. It is stored, and then waits to be measured."""
    await asyncio.to_thread(lab.require_room, int(request.headers.get("content-length", 0)))
    async with received_file(request, lab.uploads) as path:

        def keep() -> int:
            lab.require_room(path.stat().st_size)
            with path.open("r+b") as content:
                os.fsync(content.fileno())
            return store.add_file(id, file.name, file.model_dump(exclude={"name"}), path)

        added = await asyncio.to_thread(keep)
    lab.wake()
    return {"id": added}


@router.put("/files/{id}")
async def retry_lab_file(
    lab: RunningLab, store: Store, id: Id, options: FileOptions, user: Operator
) -> None:
    """Measure a file again with these options. Its corrections no longer apply."""
    await lab.queries.run_async(edits.reset_file, store, id, options, user.name)
    lab.wake()


@router.delete("/files/{id}")
async def remove_lab_file(lab: RunningLab, store: Store, id: Id, user: Operator) -> None:
    """Take a file out of the totals. The certificate still names it."""
    await lab.queries.run_async(edits.reset_file, store, id, None, user.name)


@router.get("/batches/{id}/certificate.html", response_class=HTMLResponse)
async def get_lab_certificate(lab: RunningLab, store: Store, id: Id) -> Response:
    page = await lab.queries.run_async(certificate.certificate_html, store, id)
    return HTMLResponse(page, headers=HEADERS)


@router.get("/batches/{id}/certificate.xlsx", response_class=Response)
async def get_lab_workbook(lab: RunningLab, store: Store, id: Id) -> Response:
    book = await lab.queries.run_async(certificate.certificate_xlsx, store, id)
    saved = {"Content-Disposition": f'attachment; filename="certificate-{id}.xlsx"'}
    return Response(book, media_type=_XLSX, headers=HEADERS | saved)


@router.get("/batches/{id}/report.html", response_class=HTMLResponse)
async def get_lab_report(lab: RunningLab, store: Store, id: Id) -> Response:
    """Return the ranking report of a formation batch, as `formwatch measure` writes it."""
    page = await lab.queries.run_async(certificate.formation_report, store, id)
    return HTMLResponse(page, headers=HEADERS | {"Content-Security-Policy": _REPORT_POLICY})
