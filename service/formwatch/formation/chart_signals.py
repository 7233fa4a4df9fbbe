"""The values that show the chart's present limits."""

from formwatch.core.signals import Metric, Signal

_PER_CENT = 0.01

CHART_SIGNALS = (
    Signal(
        "level_limit_percent",
        "Level limit",
        "%",
        "How far a band of floc sizes may rise above the reference. It follows the history.",
        requires="verdict",
        metric=Metric("level_limit_ratio", _PER_CENT),
        modbus_register=54,
    ),
    Signal(
        "step_limit_percent",
        "Step limit",
        "%",
        "How far a band may rise above its own last two minutes. It follows the history.",
        requires="verdict",
        metric=Metric("step_limit_ratio", _PER_CENT),
        modbus_register=56,
    ),
    Signal(
        "poor_share_percent",
        "Poor frames",
        "%",
        "The share of the frames of about the last 20 s that were each over the level limit.",
        requires="verdict",
        metric=Metric("poor_share_ratio", _PER_CENT),
        modbus_register=58,
    ),
)
