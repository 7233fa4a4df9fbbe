"""The manual's list of tags, alarms and Modbus registers."""

from formwatch.catalog import RULES, SIGNALS
from formwatch.config import load_config
from formwatch.outputs.modbus.registers import holding_registers
from formwatch.outputs.opcua.tags import TYPES
from formwatch.outputs.prometheus import metric_of

PAGE = """# Tags, alarms and registers

`python -m tools` generates this page from the declarations. A running service lists the same at
`GET /api/v1/signals` and `GET /api/v1/alarm-kinds`. [DCS and metrics](dcs.md) explains their use.

## Tags

Each camera has these. In JSON a reading also has `camera` and `time`. A metric's name starts with
`formwatch_`, and its value is in base units.
The register is the first of two Modbus input registers.

{tags}
## Alarms

An alarm on the paper is suppressed during a break, a stop and the settling time. An alarm of the
service belongs to no camera.

{alarms}
## Modbus holding registers

The DCS writes these. Process variables follow from register 100.

{holding}"""


def table(header, rows):
    lines = [header, ["---"] * len(header), *rows]
    return "".join(
        f"| {' | '.join('' if cell is None else str(cell) for cell in line)} |\n" for line in lines
    )


def tag_row(signal):
    metric = metric_of(signal)
    labels = "".join(f", `{name}` {value}" for name, value in metric.labels) if metric else ""
    return (
        f"`{signal.name}`",
        TYPES[signal.type].name,
        signal.unit,
        signal.description,
        metric and f"`{metric.name}`{labels}",
        signal.modbus_register,
    )


def tag_list():
    alarms = [
        (f"`{r.kind}`", r.priority, r.scope, r.description, r.advice, r.modbus_register)
        for r in RULES.values()
    ]
    holding = [
        (r.address, r.size, f"`{r.name}`", r.unit, r.description)
        for r in holding_registers(load_config(None))
    ]
    return PAGE.format(
        tags=table(
            ("tag", "type in OPC UA", "unit", "meaning", "metric", "register"),
            map(tag_row, SIGNALS.values()),
        ),
        alarms=table(("kind", "priority", "of the", "active while", "advice", "register"), alarms),
        holding=table(("register", "size", "name", "unit", "meaning"), holding),
    )
