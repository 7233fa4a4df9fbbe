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

from formwatch.core.signals import Signal
from formwatch.errors import StorageError
from formwatch.outputs.opcua.tags import MACHINE, PROCESS, TYPES, Tag, declarations, tags
from formwatch.runtime.commands import Service
from formwatch.runtime.machine import MachineUpdate

NAMESPACE = "urn:formwatch"
_INDEX: Any = 2  # The first after the standard's namespace and the application's.
_TICK_S = 0.1
_OUT_OF_RANGE = (
    "greater_than",
    "less_than",
    "finite",
    "string_too",
    "string_pattern",
    "value_error",
)


def _id(name: Any) -> ua.NodeId:
    return ua.NodeId(name, _INDEX)


def _update_of(items: Sequence[ua.WriteValue]) -> MachineUpdate:
    fields: dict[str, Any] = {PROCESS: {}}
    for item in items:
        folder, _, name = str(item.NodeId.Identifier).partition(".")
        (fields[PROCESS] if folder == PROCESS else fields)[name] = item.Value.to_python()
    return MachineUpdate.model_validate(fields)


class Nodes:
    def __init__(self, server: InternalServer, service: Service) -> None:
        self._server = server
        self._service = service
        self._shown: dict[str, Tag] = {}
        self._writable = {
            *(_id(f"{MACHINE}.{key}") for key in MachineUpdate.model_fields),
            *(_id(f"{PROCESS}.{name}") for name in service.config.process),
        }

    async def create(self) -> None:
        for path, signal in declarations(self._service.config):
            await self._add(path, signal)

    async def keep_current(self) -> None:
        while True:
            await self._show()
            await asyncio.sleep(_TICK_S)

    async def write(self, items: Sequence[ua.WriteValue], who: str | None) -> list[int]:
        """Apply all the acceptable items as one update. `who` is None for a reader."""
        refusals = [self._refusal(item, who) for item in items]
        accepted = [item for item, code in zip(items, refusals, strict=True) if code is None]
        outcome = (
            await self._update_machine(accepted, who) if accepted and who else StatusCodes.Good
        )
        return [refusal or outcome for refusal in refusals]

    def _refusal(self, item: ua.WriteValue, who: str | None) -> int | None:
        if item.NodeId not in self._server.aspace:
            return StatusCodes.BadNodeIdUnknown
        if item.NodeId not in self._writable or item.AttributeId != AttributeIds.Value:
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
            _update_of([item])
        except ValidationError as error:
            beyond = any(problem["type"].startswith(_OUT_OF_RANGE) for problem in error.errors())
            return StatusCodes.BadOutOfRange if beyond else StatusCodes.BadTypeMismatch
        return None

    async def _update_machine(self, items: Sequence[ua.WriteValue], who: str) -> int:
        try:
            await self._service.machine.update(_update_of(items), who)
        except StorageError:
            return StatusCodes.BadResourceUnavailable
        finally:
            await self._show()
        return StatusCodes.Good

    async def _show(self) -> None:
        snapshot = self._service.snapshot
        for tag in tags(snapshot):
            if tag != self._shown.get(tag.name):
                self._shown[tag.name] = tag
                value = _data_value(tag, snapshot.made.utc)
                await self._server.write_attribute_value(_id(tag.name), value)

    async def _add(self, path: str, signal: Signal) -> None:
        *folders, leaf = path.split(".")
        parent = Node(self._server.isession, ua.NodeId(ua.Int32(ObjectIds.ObjectsFolder)))
        for depth, folder in enumerate(folders, 1):
            folder_id = _id(".".join(folders[:depth]))
            if folder_id not in self._server.aspace:
                await parent.add_folder(folder_id, ua.QualifiedName(folder, _INDEX))
            parent = Node(self._server.isession, folder_id)
        name, kind = ua.QualifiedName(leaf, _INDEX), TYPES[signal.type]
        node = await parent.add_variable(_id(path), name, ua.get_default_value(kind), kind)
        await node.set_writable(node.nodeid in self._writable)
        description = ua.DataValue(ua.Variant(ua.LocalizedText(signal.description)))
        await node.write_attribute(AttributeIds.Description, description)
        unknown = Tag(path, kind, None, StatusCodes.BadWaitingForInitialData)
        await self._server.write_attribute_value(
            node.nodeid, _data_value(unknown, datetime.now(UTC))
        )
        properties: dict[str, Any] = {}
        if signal.unit:
            unit: Any = {"UnitId": -1, "DisplayName": ua.LocalizedText(signal.unit)}
            properties["EngineeringUnits"] = ua.EUInformation(**unit), ObjectIds.EUInformation
        if signal.range:
            limits: Any = map(float, signal.range)
            properties["EURange"] = ua.Range(*limits), ObjectIds.Range
        for key, (value, data_type) in properties.items():
            place = _id(f"{path}.{key}"), ua.QualifiedName(key)
            await node.add_property(*place, value, datatype=ua.NodeId(data_type))


def _data_value(tag: Tag, source_time: datetime) -> ua.DataValue:
    variant = ua.Variant() if tag.value is None else ua.Variant(tag.value, tag.type)
    times: Any = source_time, datetime.now(UTC)
    return ua.DataValue(variant, ua.StatusCode(ua.UInt32(tag.code)), *times)
