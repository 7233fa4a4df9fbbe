"""The address space: the tags as a tree of nodes, and writes to the machine's."""

import asyncio
from collections.abc import Sequence
from datetime import UTC, datetime
from typing import Any

from asyncua import ua
from asyncua.common.node import Node
from asyncua.server.internal_server import InternalServer
from asyncua.ua.attribute_ids import AttributeIds
from asyncua.ua.object_ids import ObjectIds
from asyncua.ua.status_codes import StatusCodes
from pydantic import ValidationError

from formwatch.errors import StorageError
from formwatch.outputs.opcua.tags import MACHINE, Tag, tags
from formwatch.runtime.commands import Service
from formwatch.runtime.machine import MachineUpdate

NAMESPACE = "urn:formwatch"
_INDEX: Any = 2  # The first after the standard's namespace and the application's.
_TICK_S = 0.1
_OUT_OF_RANGE = ("greater_than", "less_than", "finite", "string_too", "string_pattern")


def _id(name: Any) -> ua.NodeId:
    return ua.NodeId(name, _INDEX)


_WRITABLE = {_id(f"{MACHINE}.{key}"): key for key in MachineUpdate.model_fields if key != "process"}


class Nodes:
    def __init__(self, server: InternalServer, service: Service) -> None:
        self._server = server
        self._service = service
        self._shown: dict[str, Tag] = {}

    async def keep_current(self) -> None:
        while True:
            await self._show()
            await asyncio.sleep(_TICK_S)

    async def write(self, items: Sequence[ua.WriteValue], who: str | None) -> list[int]:
        """Apply all the acceptable items as one update. `who` is None for a reader."""
        refusals = [self._refusal(item, who) for item in items]
        accepted = {
            _WRITABLE[item.NodeId]: item.Value.to_python()
            for item, refusal in zip(items, refusals, strict=True)
            if refusal is None
        }
        outcome = (
            await self._update_machine(accepted, who) if accepted and who else StatusCodes.Good
        )
        return [refusal or outcome for refusal in refusals]

    def _refusal(self, item: ua.WriteValue, who: str | None) -> int | None:
        if item.NodeId not in self._server.aspace:
            return StatusCodes.BadNodeIdUnknown
        if item.NodeId not in _WRITABLE or item.AttributeId != AttributeIds.Value:
            return StatusCodes.BadNotWritable
        if who is None:
            return StatusCodes.BadUserAccessDenied
        # A gateway may pass on a value that its own source has marked as not to be believed.
        if item.IndexRange or (item.Value.StatusCode and not item.Value.StatusCode.is_good()):
            return StatusCodes.BadWriteNotSupported
        value = item.Value.to_python()
        if not isinstance(value, str | int | float):
            return StatusCodes.BadTypeMismatch
        try:
            MachineUpdate.model_validate({_WRITABLE[item.NodeId]: value})
        except ValidationError as error:
            beyond = any(problem["type"].startswith(_OUT_OF_RANGE) for problem in error.errors())
            return StatusCodes.BadOutOfRange if beyond else StatusCodes.BadTypeMismatch
        return None

    async def _update_machine(self, values: dict[str, object], who: str) -> int:
        try:
            await self._service.machine.update(MachineUpdate.model_validate(values), who)
        except StorageError:
            return StatusCodes.BadResourceUnavailable
        finally:
            await self._show()
        return StatusCodes.Good

    async def _show(self) -> None:
        snapshot = self._service.snapshot
        for tag in tags(snapshot):
            if tag.name not in self._shown:
                await self._add(tag)
            if tag != self._shown.get(tag.name):
                self._shown[tag.name] = tag
                value = _data_value(tag, snapshot.made.utc)
                await self._server.write_attribute_value(_id(tag.name), value)

    async def _add(self, tag: Tag) -> None:
        *folders, leaf = tag.name.split(".")
        parent = Node(self._server.isession, ua.NodeId(ua.Int32(ObjectIds.ObjectsFolder)))
        for depth, folder in enumerate(folders, 1):
            folder_id = _id(".".join(folders[:depth]))
            if folder_id not in self._server.aspace:
                await parent.add_folder(folder_id, ua.QualifiedName(folder, _INDEX))
            parent = Node(self._server.isession, folder_id)
        name, blank = ua.QualifiedName(leaf, _INDEX), ua.get_default_value(tag.type)
        node = await parent.add_variable(_id(tag.name), name, blank, tag.type)
        await node.set_writable(node.nodeid in _WRITABLE)


def _data_value(tag: Tag, source_time: datetime) -> ua.DataValue:
    variant = ua.Variant() if tag.value is None else ua.Variant(tag.value, tag.type)
    times: Any = source_time, datetime.now(UTC)
    return ua.DataValue(variant, ua.StatusCode(ua.UInt32(tag.code)), *times)
