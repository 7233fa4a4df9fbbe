"""The register map. A number is an IEEE 754 float in two registers, high word first."""

import math
import struct
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from formwatch.catalog import RULES, SIGNALS
from formwatch.config import Config
from formwatch.errors import NotFoundError
from formwatch.runtime.machine import MachineUpdate
from formwatch.runtime.snapshot import Snapshot

_INPUT_REGISTERS = 400
_TEXT_REGISTERS = 20


@dataclass(frozen=True, slots=True)
class Register:
    table: str
    address: int
    name: str
    unit: str
    description: str
    size: int = 2


_MACHINE = (
    Register("holding", 0, "speed_m_min", "m/min", "The machine's speed."),
    Register("holding", 2, "sheet_break", "", "1 during a sheet break, or else 0."),
    Register("holding", 4, "reel", "", "The reel as a number, up to 16,777,216. 0 is ignored."),
    Register("holding", 6, "grade", "", "The grade as a number. 0 is ignored."),
    Register("holding", 10, "grade", "text", "The grade as text.", _TEXT_REGISTERS),
    Register("holding", 30, "reel", "text", "The reel as text.", _TEXT_REGISTERS),
)


def input_registers() -> Iterator[Register]:
    for signal in SIGNALS.values():
        if signal.modbus_register is not None:
            yield Register("input", signal.modbus_register, signal.name, signal.unit, signal.label)
    for rule in RULES.values():
        if rule.modbus_register is not None:
            meaning = f"{rule.label} alarm: 1 while active."
            yield Register("input", rule.modbus_register, f"alarm_{rule.kind}", "", meaning)


def holding_registers(config: Config) -> Iterator[Register]:
    yield from _MACHINE
    for name, address in config.process_registers().items():
        variable = config.process[name]
        yield Register("holding", address, f"process.{name}", variable.unit, variable.description)


class RegisterMap:
    """Converts between the snapshot and registers. A number that is not known is NaN."""

    def __init__(self, config: Config) -> None:
        self._inputs = list(input_registers())
        self._holding = list(holding_registers(config))
        self._holding_size = max(register.address + register.size for register in self._holding)

    def read_inputs(self, snapshot: Snapshot, camera: str, address: int, count: int) -> list[int]:
        values = snapshot.plain_values(camera)
        floats = np.full(_INPUT_REGISTERS // 2, np.nan, ">f4")
        for register in self._inputs:
            if values[register.name] is not None:
                floats[register.address // 2] = values[register.name]
        return _words(floats.tobytes(), address, count)

    def read_holding(self, snapshot: Snapshot, address: int, count: int) -> list[int]:
        machine = snapshot.machine
        values = {f"process.{name}": each.value for name, each in machine.process.items()}
        content = bytearray(_float_bytes(None) * (self._holding_size // 2))
        for register in self._holding:
            value = values.get(register.name, getattr(machine, register.name, None))
            size = 2 * register.size
            text = str(value or "").encode()[:size].ljust(size, b"\0")
            start = 2 * register.address
            content[start : start + size] = text if register.size > 2 else _float_bytes(value)
        return _words(bytes(content), address, count)

    def to_update(self, address: int, words: Sequence[int]) -> MachineUpdate:
        """Raise `NotFoundError` for part of a value, and `ValueError` for a bad one."""
        content, end = struct.pack(f">{len(words)}H", *words), address + len(words)
        touched = [r for r in self._holding if r.address < end and address < r.address + r.size]
        # Text may end early, but it must be written from its start.
        cut = any(r.address < address or (r.size == 2 and r.address + 2 > end) for r in touched)
        if cut or not touched or end > self._holding_size:
            raise NotFoundError("write whole values")
        update: dict[str, Any] = {"process": {}}
        for register in touched:
            part = content[2 * (register.address - address) :][: 2 * register.size]
            if register.size > 2:
                value: Any = part.partition(b"\0")[0].decode().strip()
            else:
                # 1.002 stays 1.002, rather than 1.00199997.
                value = float(str(np.frombuffer(part, ">f4")[0]))
            if register.name.startswith("process."):
                update["process"][register.name.removeprefix("process.")] = value
            elif value == value and (value or register.name not in ("grade", "reel")):
                update[register.name] = value
        return MachineUpdate.model_validate(update)


def _float_bytes(value: Any) -> bytes:
    is_number = isinstance(value, int | float) or str(value).isdecimal()
    return struct.pack(">f", np.clip(float(value), -3e38, 3e38) if is_number else math.nan)


def _words(content: bytes, address: int, count: int) -> list[int]:
    if 2 * (address + count) > len(content):
        raise NotFoundError("there is no such register")
    return list(struct.unpack_from(f">{count}H", content, 2 * address))
