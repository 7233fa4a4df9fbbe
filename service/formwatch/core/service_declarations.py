"""The values and alarms of the service itself, which exist whatever the analyzers are."""

from functools import partial

from formwatch.core.alarm_rules import AlarmRule
from formwatch.core.signals import Metric, Signal

_always = partial(Signal, requires="nothing")
_text = partial(_always, unit="", type=str, aggregation="none")

SERVICE_SIGNALS = (
    _always(
        "simulated",
        "Simulated",
        "",
        "The frames are simulated or replayed. Do not act on such a reading.",
        bool,
        "none",
        modbus_register=6,
    ),
    _always(
        "status",
        "Status",
        "",
        "The status code. Below 10 there is a verdict.",
        int,
        "label",
        modbus_register=0,
    ),
    _text("state", "State", description="The status as a word."),
    _always(
        "heartbeat",
        "Heartbeat",
        "",
        "Rises by one each second while the pipeline works, even with the camera down. "
        "It starts again from 0 at 2²⁴ and at a restart.",
        int,
        "none",
        modbus_register=2,
    ),
    _text("quality", "Quality", description="`good`, `uncertain` or `bad`."),
    _text("reason", "Reason", description="Why the quality is not good."),
    _always(
        "grade",
        "Grade",
        "",
        "The grade being made; `default` until the DCS names one.",
        str,
        "label",
    ),
    _always(
        "reel", "Reel", "", "As the DCS wrote it. In JSON a number stays a number.", str, "label"
    ),
    Signal(
        "alarm",
        "Alarm",
        "",
        "A `formation` or `index_limit` alarm is active, even if shelved or suppressed.",
        bool,
        "any",
        "verdict",
        Metric("alarm_active"),
        modbus_register=4,
    ),
    Signal(
        "out_of_limits",
        "Out of limits",
        "",
        "`alarm`, but known only while running paper is compared with a reference or a limit.",
        bool,
        "any",
        modbus_register=12,
    ),
    _always(
        "speed_m_min",
        "Speed",
        "m/min",
        "The machine's speed, as the DCS wrote it.",
        metric=Metric("speed_meters_per_second", 1 / 60),
        modbus_register=8,
        range=(0, 2500),
    ),
    _always(
        "model_version",
        "Reference version",
        "",
        "The version of the grade's reference that is in force.",
        int,
        "none",
        modbus_register=10,
    ),
    _always(
        "reference_index",
        "Reference index",
        "%",
        "The formation index of the reference.",
        metric=Metric("reference_index_ratio", 0.01),
        modbus_register=16,
        range=(0, 20),
    ),
    _always(
        "index_limit",
        "Index limit",
        "%",
        "The grade's absolute limit on the formation index, if it has one.",
        metric=Metric("index_limit_ratio", 0.01),
        modbus_register=18,
        range=(0, 20),
    ),
)

CAMERA_RULE = AlarmRule(
    "camera",
    "Camera",
    "The camera is down, or its pipeline has stalled.",
    "Formation is not being watched. Check the camera's power, cable and trigger. "
    "The service keeps trying by itself.",
    scope="camera",
    modbus_register=206,
)
UNMONITORED_RULE = AlarmRule(
    "unmonitored",
    "Unmonitored",
    "The machine has run for `unmonitored_after_s` with no verdict.",
    "Paper has been made for a long time with no verdict. Correct the cause that is named. "
    "Usually this grade needs a reference.",
    scope="camera",
    modbus_register=212,
)
ANALYZER_RULE = AlarmRule(
    "analyzer",
    "Analysis",
    "An analysis other than that of formation has failed with an error.",
    "Formation is still being watched, but the analysis that is named is not. "
    "Restart the service, and send its log to the maintainer.",
    scope="camera",
    off_delay_s=60,
    modbus_register=226,
)
LINK_RULE = AlarmRule(
    "link",
    "DCS link",
    "The DCS is silent.",
    "Grade and reel may be out of date, and breaks are not signalled. Have the link checked.",
    scope="service",
    modbus_register=214,
)
SPEED_RULE = AlarmRule(
    "speed",
    "Speed signal",
    "The DCS has said for `link_timeout_s` that the machine is stopped, with no sheet break, "
    "while a camera saw running paper.",
    "Have the tachometer and the DCS's speed tag checked. Until then the paper is judged, "
    "but lengths and wavelengths along MD are not known.",
    scope="service",
    off_delay_s=5,
    modbus_register=224,
)
STORAGE_RULE = AlarmRule(
    "storage",
    "Storage",
    "The disk is full or failing, or a stored file is damaged or missing.",
    "Watching goes on, but records may be lost. Do as the message says.",
    "low",
    "service",
    off_delay_s=5,
    modbus_register=216,
)
SERVICE_RULES = (CAMERA_RULE, UNMONITORED_RULE, ANALYZER_RULE, LINK_RULE, SPEED_RULE, STORAGE_RULE)
