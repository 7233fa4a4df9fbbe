"""The Modbus TCP server. pymodbus decodes each request and encodes its answer.

pymodbus's own server does not tell who sent a request, and writes are allowed by address.
"""

import asyncio
import logging
import struct
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager, closing, suppress
from ipaddress import ip_address

from pymodbus.constants import ExcCodes
from pymodbus.exceptions import ModbusException
from pymodbus.framer.base import FramerSocket
from pymodbus.pdu import ModbusPdu, PDUexception

from formwatch.config.service import ModbusConfig
from formwatch.errors import NotFoundError, StorageError
from formwatch.outputs.connections import LimitedListener
from formwatch.outputs.modbus.registers import RegisterMap
from formwatch.runtime.commands import Service

log = logging.getLogger(__name__)

_READ_HOLDING, _READ_INPUT, _WRITE_ONE, _WRITE_SEVERAL = 3, 4, 6, 16
_HEADER = struct.Struct(">HHH")
_MAX_LENGTH = 254


@asynccontextmanager
async def serving(
    config: ModbusConfig, listener: LimitedListener, service: Service
) -> AsyncIterator[None]:
    # It logs each fault of a client's, who is told of it anyway.
    logging.getLogger("pymodbus").setLevel(logging.CRITICAL)
    registers = RegisterMap(service.config)

    async def serve_client(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        with closing(writer), suppress(OSError, EOFError, asyncio.CancelledError):
            if peer := writer.get_extra_info("peername"):
                await _Session(config, service, registers, peer[0]).run(reader, writer)

    server = await asyncio.start_server(serve_client, sock=listener)
    dropping = asyncio.create_task(listener.keep_dropping_idle())
    log.info("Modbus TCP is at %s port %d", *listener.getsockname()[:2])
    try:
        yield
    finally:
        dropping.cancel()
        server.close()


class _Session:
    """One client's connection."""

    def __init__(
        self, config: ModbusConfig, service: Service, registers: RegisterMap, peer: str
    ) -> None:
        self._service = service
        self._registers = registers
        self._cameras = service.config.modbus_units()
        self._who = f"Modbus {peer}"
        self._may_write = any(ip_address(peer) in network for network in config.write_from)
        self._framer = FramerSocket(True, None)

    async def run(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        while True:
            header = await reader.readexactly(_HEADER.size)
            transaction, protocol, length = _HEADER.unpack(header)
            if protocol or not 2 <= length <= _MAX_LENGTH:
                return  # It is not Modbus, so the start of the next request cannot be found.
            body = await reader.readexactly(length)
            answer = await self._answer(header + body, unit=body[0], function=body[1])
            answer.transaction_id, answer.dev_id = transaction, body[0]
            writer.write(self._framer.buildFrame(answer))
            await writer.drain()
            await asyncio.sleep(
                0
            )  # A client that sends without waiting must not starve the others.

    async def _answer(self, frame: bytes, unit: int, function: int) -> ModbusPdu:
        writes = function in (_WRITE_ONE, _WRITE_SEVERAL)
        if function not in (_READ_HOLDING, _READ_INPUT) and not (writes and self._may_write):
            return PDUexception(unit, function, ExcCodes.ILLEGAL_FUNCTION)
        if unit not in self._cameras:
            return PDUexception(unit, function, ExcCodes.GATEWAY_NO_RESPONSE)
        try:
            _, request = self._framer.handleFrame(frame, 0, 0)
            if request is not None and not isinstance(request, PDUexception):
                return await request.build_response(self._read, self._write)
        except NotFoundError:
            return PDUexception(unit, function, ExcCodes.ILLEGAL_ADDRESS)
        except StorageError:
            return PDUexception(unit, function, ExcCodes.DEVICE_FAILURE)
        except (ModbusException, ValueError, struct.error):
            pass
        return PDUexception(unit, function, ExcCodes.ILLEGAL_VALUE)

    async def _read(self, unit: int, function: int, address: int, count: int) -> list[int]:
        snapshot = self._service.snapshot
        if function == _READ_INPUT:
            return self._registers.read_inputs(snapshot, self._cameras[unit], address, count)
        return self._registers.read_holding(snapshot, address, count)

    async def _write(self, unit: int, function: int, address: int, words: Sequence[int]) -> None:
        await self._service.machine.update(self._registers.to_update(address, words), self._who)
