"""The OPC UA server, for a DCS that cannot poll HTTP. It needs the `opcua` extra."""

from formwatch.outputs.opcua.identity import load_identity
from formwatch.outputs.opcua.server import serving

__all__ = ["load_identity", "serving"]
