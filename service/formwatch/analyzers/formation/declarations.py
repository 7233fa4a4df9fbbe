"""The values and the alarms of the formation analyzer."""

from itertools import pairwise

from formwatch.core.alarm_rules import AlarmRule
from formwatch.core.signals import Detail, Metric, Signal
from formwatch.formation.assessment import Band, Contribution
from formwatch.formation.chart_signals import CHART_SIGNALS
from formwatch.texture.indices import OCTAVE_EDGES_MM

_PER_CENT = 0.01

BAND_SIGNALS = tuple(
    Signal(
        f"band_{low:g}_{high:g}_mm".replace(".", "p"),
        f"{low:g}–{high:g} mm",
        "%",
        f"The variation in floc sizes of {low:g}–{high:g} mm, if the camera can resolve them.",
        metric=Metric(
            "band_ratio",
            _PER_CENT,
            (("band_mm", f"{low:g}-{high:g}"),),
            "Variation in one octave of floc sizes.",
        ),
        modbus_register=38 + 2 * place,
        paper_property=True,
        wanders=True,
    )
    for place, (low, high) in enumerate(pairwise(OCTAVE_EDGES_MM))
)

SIGNALS = (
    Signal(
        "t2",
        "T²",
        "",
        "Hotelling's T²: change of a kind that the reference also shows.",
        aggregation="peak",
        requires="verdict",
        modbus_register=20,
        limit="t2_limit",
    ),
    Signal("t2_limit", "T² limit", "", "The limit of T².", requires="verdict", modbus_register=22),
    Signal(
        "q",
        "Q",
        "",
        "The residual Q: change of any other kind.",
        aggregation="peak",
        requires="verdict",
        modbus_register=24,
        limit="q_limit",
    ),
    Signal("q_limit", "Q limit", "", "The limit of Q.", requires="verdict", modbus_register=26),
    Signal(
        "diagnosis",
        "Diagnosis",
        "",
        'What has changed, such as "flocs of 3–6 mm up 44%".',
        str,
        "none",
        "verdict",
    ),
    Signal(
        "formation_class",
        "Formation class",
        "",
        "The nearest class, if the model was given examples of classes.",
        str,
        "none",
        "verdict",
    ),
    Signal(
        "formation_index",
        "Formation index",
        "%",
        "The look-through's coefficient of variation over 1–8 mm. Lower is more even.",
        aggregation="range",
        metric=Metric("formation_index_ratio", _PER_CENT),
        modbus_register=28,
        limit="index_limit",
        paper_property=True,
        wanders=True,
    ),
    Signal(
        "floc_size_mm",
        "Floc size",
        "mm",
        "The typical floc size, as a wavelength.",
        metric=Metric("floc_size_meters", 1e-3),
        modbus_register=34,
        paper_property=True,
    ),
    Signal(
        "anisotropy",
        "Anisotropy",
        "",
        "Above 1, flocs are stretched along MD.",
        metric=Metric("anisotropy_ratio"),
        modbus_register=36,
        paper_property=True,
    ),
    *BAND_SIGNALS,
    Signal(
        "fixed_pattern_percent",
        "Fixed pattern",
        "%",
        "The variation that is the same in every frame, as from a smudge or a streak. It is left "
        "out of the index and the verdict.",
        metric=Metric("fixed_pattern_ratio", _PER_CENT),
        modbus_register=50,
    ),
    Signal(
        "defect_frames_percent",
        "Frames left out",
        "%",
        "The share of the recent frames that is left out of formation, for a hole or a spot.",
        metric=Metric("defect_frames_ratio", _PER_CENT),
        modbus_register=52,
        range=(0, 100),
    ),
    *CHART_SIGNALS,
)

DETAILS = (
    Detail("bands", tuple[Band, ...], "The variation in each octave, beside the reference's."),
    Detail("contributions", tuple[Contribution, ...], "Each band's part in T² and Q.", "verdict"),
)

RULES: tuple[AlarmRule, ...] = (
    AlarmRule(
        "formation",
        "Formation",
        "T² or Q is out of limits.",
        "Compare the pictures and see which floc sizes rose. Check what changed at the wet end: "
        "jet-to-wire ratio, consistency, retention aid, drainage.",
        "high",
        judged_by="t2",
        out_of_limits=True,
        blocks_learning=True,
        modbus_register=200,
    ),
    AlarmRule(
        "index_limit",
        "Index limit",
        "The formation index is above the grade's absolute limit.",
        "The formation index is over this grade's absolute limit. Act as for a formation alarm; "
        "learning a new reference will not clear it.",
        "high",
        on_delay_s=5.0,
        off_delay_s=5.0,
        deadband=0.02,
        judged_by="formation_index",
        out_of_limits=True,
        blocks_learning=True,
        modbus_register=202,
    ),
    AlarmRule(
        "reference",
        "Reference",
        "The model does not fit the frames, or is outdated.",
        "The reference no longer fits, as after a wire change. Learn a new one while the paper is "
        "good.",
        "low",
        "camera",
        modbus_register=210,
    ),
)
