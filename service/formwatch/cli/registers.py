"""`formwatch modbus-map`."""

from dataclasses import asdict
from pathlib import Path
from typing import Annotated

import typer

from formwatch.cli.output import Format, FormatOption, print_records


def modbus_map(
    config: Annotated[
        Path | None, typer.Option(help="A TOML file, to include its units and process variables.")
    ] = None,
    output_format: FormatOption = Format.TABLE,
) -> None:
    """Print the Modbus register map. Addresses count from 0."""
    from formwatch.config import load_config
    from formwatch.outputs.modbus.registers import holding_registers, input_registers

    loaded = load_config(config)
    for unit, camera in loaded.modbus_units().items() if config else ():
        typer.echo(f"unit {unit} is camera {camera}", err=True)
    inputs = sorted(input_registers(), key=lambda register: register.address)
    print_records([asdict(each) for each in (*inputs, *holding_registers(loaded))], output_format)
