"""Modbus TCP, for a plain PLC. The server needs the `modbus` extra; the register map does not."""
