"""What the DCS tells us."""

import json
import re
from typing import Any
from urllib.parse import parse_qsl

from fastapi import APIRouter, Request
from fastapi.responses import PlainTextResponse
from pydantic import ValidationError

from formwatch.errors import UsageError
from formwatch.outputs.rest.access import Dcs, Engineer
from formwatch.outputs.rest.context import Running
from formwatch.outputs.rest.routes.plain_text import as_lines
from formwatch.runtime.machine import MachineUpdate
from formwatch.runtime.snapshot import MachineView

router = APIRouter(prefix="/machine", tags=["machine"])

_FORM = "application/x-www-form-urlencoded"
_FORM_SCHEMA: dict[str, Any] = {
    "type": "object",
    "properties": {
        name: {"type": "string"} for name in MachineUpdate.model_fields if name != "process"
    },
}


def _body_of(media_type: str, schema: dict[str, Any]) -> dict[str, Any]:
    return {"requestBody": {"content": {media_type: {"schema": schema}}}}


@router.get("")
async def get_machine(service: Running) -> MachineView:
    return service.snapshot.machine


@router.put("", openapi_extra=_body_of("application/json", MachineUpdate.model_json_schema()))
async def update_machine(service: Running, request: Request, user: Dcs) -> MachineView:
    """Write cyclically: the speed, the break and each process variable are forgotten when old."""
    await service.machine.update(_parse(await request.body()), user.name)
    return service.snapshot.machine


@router.post("", response_class=PlainTextResponse, openapi_extra=_body_of(_FORM, _FORM_SCHEMA))
async def update_machine_by_form(service: Running, request: Request, user: Dcs) -> Any:
    """The same as form fields, with `process.NAME` for a process variable."""
    machine = await update_machine(service, request, user)
    return as_lines({name: getattr(machine, name) for name in _FORM_SCHEMA["properties"]})


def _parse(body: bytes) -> MachineUpdate:
    """Read JSON or form fields. Many PLCs cannot set the Content-Type, so it is not looked at."""
    try:
        # A PLC's buffer is padded with NULs, after the text of a field or after the whole body.
        text = body.decode("utf-8-sig").strip("\0 \t\r\n")
        if text.startswith(("{", "[")):
            return MachineUpdate.model_validate(json.loads(text, strict=False))
        fields = _form_fields(text)
        names = [name for name in fields if name.startswith("process.")]
        process = {name.removeprefix("process."): fields.pop(name) for name in names}
        return MachineUpdate.model_validate({"process": process} | fields)
    except UnicodeDecodeError as error:
        byte = error.object[error.start]
        raise UsageError(f"the body is not UTF-8 text: it has the byte {byte:#04x}") from error
    except ValidationError as error:
        first = error.errors()[0]
        place = first["loc"][: 2 if first["loc"][:1] == ("process",) else 1]
        cause = first["msg"].removeprefix("Value error, ")
        raise UsageError(f"{'.'.join(map(str, place)) or 'body'}: {cause}") from error
    except (ValueError, RecursionError) as error:
        raise UsageError(f"the body is neither JSON nor form fields: {error}") from error


def _form_fields(text: str) -> dict[str, Any]:
    """Read fields as a PLC joins them: by `&` or line ends, with one left over at the end."""
    if text.startswith("--"):
        raise ValueError("multipart forms are not read; send name=value&name=value")
    query = "&".join(filter(None, re.split(r"[&\r\n]", text)))
    fields = dict(parse_qsl(query, True, bool(query), errors="strict"))
    for name in fields.keys() - {"grade", "reel"}:
        # A PLC prints 1.5E+02 and does not encode it, and in a form a plus sign means a space.
        fields[name] = re.sub(r"(?<=[eE]) (?=\d)", "+", fields[name])
    return fields


@router.delete("/link")
async def unlink_dcs(service: Running, user: Engineer) -> MachineView:
    """Expect no DCS until it next writes. This ends a link alarm; the grade and the reel stay."""
    await service.machine.unlink(user.name)
    return service.snapshot.machine
