"""The values, the event and the alarm of the defect analyzer."""

from formwatch.core.alarm_rules import AlarmRule
from formwatch.core.events import EventType
from formwatch.core.signals import Metric, Signal

RATES = tuple(
    Signal(
        f"{name}_per_min",
        name.replace("_", " ").capitalize(),
        "1/min",
        f"{description} seen per minute, over the defect window (30 s by default).",
        aggregation="peak",
        metric=Metric(f"{name}_per_second", 1 / 60),
        modbus_register=register,
    )
    for name, description, register in (
        ("holes", "Holes", 88),
        ("light_spots", "Light spots", 90),
        ("dark_spots", "Large dark spots", 92),
    )
)
LARGEST_HOLE = Signal(
    "largest_hole_mm2",
    "Largest hole",
    "mm²",
    "The area of the largest hole in the defect window, or 0 if there was none.",
    aggregation="peak",
    metric=Metric("largest_hole_square_meters", 1e-6),
    modbus_register=94,
)
IN_VIEW = Signal(
    "web_in_view_percent",
    "Web in view",
    "%",
    "The share of the web's length that is inspected for defects. It needs the machine's speed.",
    metric=Metric("web_in_view_ratio", 0.01),
    modbus_register=96,
    range=(0, 100),
)
MIN_CONTRAST = Signal(
    "defect_min_contrast_percent",
    "Faintest defect looked for",
    "%",
    "How much lighter than the paper a defect must be to be found. Uneven paper raises it.",
    aggregation="peak",
    metric=Metric("defect_min_contrast_ratio", 0.01),
    modbus_register=98,
    range=(0, 100),
)

DEFECTS = EventType(
    "defects",
    "Holes, light spots and large dark spots, each with a picture.",
    (
        Signal("kind", "Kind", "", "hole, light_spot or dark_spot.", str, "label"),
        Signal("area_mm2", "Area", "mm²", "The area within half of the defect's contrast."),
        Signal("cd_mm", "CD position", "mm", "The position of its centre across the web."),
        Signal("md_size_mm", "Length", "mm", "Its size along MD."),
        Signal("cd_size_mm", "Width", "mm", "Its size along CD."),
        Signal("contrast_percent", "Contrast", "%", "Against the paper. Negative is dark."),
        Signal(
            "partial",
            "Partly in view",
            "",
            "Whether it touches the picture's border, so that it may be larger than measured.",
            bool,
            "any",
        ),
    ),
)

HOLE_ALARM = AlarmRule(
    "hole",
    "Hole",
    "A hole larger than `alarm_area_mm2` was seen within the defect window.",
    "Look at the defect's picture and CD position. Check the wire, the showers and the headbox "
    "there for slime, drips or damage: a hole can break the sheet.",
    priority="high",
    judged_by=LARGEST_HOLE.name,
    modbus_register=220,
)
