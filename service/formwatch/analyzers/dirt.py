"""Dirt on the running web, over a moving window."""

from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Annotated, Any

from pydantic import Field, NonNegativeFloat

from formwatch.analyzers.base import Analyzer, CameraSetup, MeasuredFrame, Result, Window
from formwatch.core.alarm_rules import AlarmRule, Condition
from formwatch.core.events import Counter
from formwatch.core.signals import Detail, Metric, Signal
from formwatch.dirt.settings import CountSettings
from formwatch.dirt.tally import Tally
from formwatch.formation.model import FormationModel

_M2_PER_MM2 = 1e-6
_BUCKET_S = 0.999


@dataclass(frozen=True, kw_only=True)
class DirtSettings:
    """The table `[cameras.NAME.dirt]`. Its presence turns the analyzer on."""

    model: Path | None = None
    min_area_mm2: Annotated[float, Field(gt=0, le=100)] = CountSettings().min_area_mm2
    min_contrast: Annotated[float, Field(ge=0.02, le=0.9)] = CountSettings().min_contrast
    window_s: Annotated[int, Field(ge=1, le=300)] = 30
    max_ppm: NonNegativeFloat | None = None
    max_per_m2: NonNegativeFloat | None = None


@dataclass(frozen=True, slots=True)
class DirtTotals:
    tally: Tally

    def __add__(self, other: "DirtTotals") -> "DirtTotals":
        return DirtTotals(self.tally + other.tally)

    def record(self) -> dict[str, Any]:
        return self.tally.record()

    def counters(self) -> Iterator[Counter]:
        tally = self.tally
        yield Counter(
            "dirt_inspected_square_meters", "Paper inspected for dirt.", tally.inspected_m2
        )
        sizes = [
            ("size", "from_mm2", f"{c.from_mm2:g}", c.count, c.area_mm2) for c in tally.classes
        ]
        types = [
            ("type", "type", t, n, tally.type_areas_mm2[t]) for t, n in tally.type_counts.items()
        ]
        for by, label, name, count, area_mm2 in (*sizes, *types):
            if count is not None and area_mm2 is not None:
                labels, area_m2 = ((label, name),), area_mm2 * _M2_PER_MM2
                yield Counter(f"dirt_specks_by_{by}", f"Specks found, by {by}.", count, labels)
                yield Counter(
                    f"dirt_by_{by}_square_meters", f"Their area, by {by}.", area_m2, labels
                )


class DirtAnalyzer(Analyzer):
    name = "dirt"
    order = 60
    settings_type = DirtSettings
    totals_type = DirtTotals
    signals = (
        Signal(
            "dirt_per_m2",
            "Dirt count",
            "1/m²",
            "Specks per square metre over the dirt window, if this camera counts dirt.",
            metric=Metric("dirt_density"),
            modbus_register=70,
            range=(0, 1000),
            limit="dirt_per_m2_limit",
        ),
        Signal(
            "dirt_ppm",
            "Dirt area",
            "ppm",
            "Their share of the paper's area, in mm² per m².",
            metric=Metric("dirt_area_ratio", _M2_PER_MM2),
            modbus_register=72,
            range=(0, 500),
            limit="dirt_ppm_limit",
        ),
        Signal(
            "dirt_per_m2_limit",
            "Dirt count limit",
            "1/m²",
            "The configured `max_per_m2`.",
            requires="frames",
            metric=Metric("dirt_density_limit"),
            modbus_register=74,
        ),
        Signal(
            "dirt_ppm_limit",
            "Dirt area limit",
            "ppm",
            "The configured `max_ppm`.",
            requires="frames",
            metric=Metric("dirt_area_limit_ratio", _M2_PER_MM2),
            modbus_register=76,
        ),
    )
    details = (Detail("dirt", dict[str, Any], "The dirt of the moving window, by size and type."),)
    rules = (
        AlarmRule(
            "dirt",
            "Dirt",
            "Dirt is above `max_ppm` or `max_per_m2`.",
            "Check screens, cleaners and broke, and note the reel.",
            deadband=0.2,
            judged_by="dirt_ppm",
            modbus_register=204,
        ),
    )

    def __init__(self, setup: CameraSetup, settings: DirtSettings) -> None:
        from formwatch.dirt.live import LiveDirt
        from formwatch.dirt.model import load_dirt_model

        super().__init__(setup)
        geometry = setup.geometry
        self._settings = settings
        self._counter = LiveDirt(
            geometry.pixel_size_mm or 0.0,
            geometry.black_level,
            CountSettings(min_area_mm2=settings.min_area_mm2, min_contrast=settings.min_contrast),
            load_dirt_model(settings.model) if settings.model else None,
        )
        self._tallies: list[Tally] = []
        self._bucket = self._recent = Tally()
        self._bucket_s = self._blind_s = 0.0
        self._buckets: deque[tuple[float, Tally]] = deque()
        self._record: dict[str, Any] | None = None
        self._was_suppressed = self._is_full = False

    @classmethod
    def is_enabled(cls, setup: CameraSetup, settings: DirtSettings | None) -> bool:
        if settings and setup.geometry.pixel_size_mm is None:
            raise ValueError("needs pixel_size_mm to size dirt")
        return settings is not None

    def prepare(self, reference: FormationModel | None) -> None:
        from formwatch.dirt.live import prepare

        for dtype in self.setup.pixel_types:
            prepare(dtype)

    def process(self, frame: MeasuredFrame) -> None:
        if not frame.invalid:
            self._tallies.append(self._counter.add(frame.frame, frame.measurement))

    def flush(self, window: Window) -> Result:
        new, self._tallies = _total(self._tallies), []
        settings, suppressed = self._settings, self.context.suppressed
        self._blind_s = 0.0 if new.inspected_m2 else self._blind_s + window.duration_s
        # A few lost frames only delay the window. Paper from before an upset does not belong in it.
        upset_ended = window.after_gap or (self._was_suppressed and not suppressed)
        if upset_ended or self._blind_s > settings.window_s:
            self._buckets.clear()
            self._bucket, self._recent, self._record, self._is_full = Tally(), Tally(), None, False
        self._was_suppressed = suppressed
        if new.inspected_m2:
            self._add(new, window.duration_s)
        recent = self._recent
        limits = (
            (recent.ppm, settings.max_ppm, "ppm"),
            (recent.count_per_m2, settings.max_per_m2, "specks per m²"),
        )
        conditions = [
            Condition(
                value / max(limit, 1e-9), f"dirt is {value:.4g} {unit}, and its limit {limit:g}"
            )
            for value, limit, unit in limits
            if value is not None and limit is not None
        ]
        worst = sorted(conditions, key=lambda condition: condition.level or 0)[-1:]
        return Result(
            values={
                "dirt_per_m2": recent.count_per_m2,
                "dirt_ppm": recent.ppm,
                "dirt_per_m2_limit": settings.max_per_m2,
                "dirt_ppm_limit": settings.max_ppm,
            },
            details={"dirt": self._record},
            # In less paper than a whole window, one speck could pass any limit.
            alarms={"dirt": worst} if self._is_full else {},
            totals=DirtTotals(new) if new.inspected_m2 else None,
        )

    def _add(self, new: Tally, duration_s: float) -> None:
        """Move the window on, in steps of about a second of inspected paper."""
        self._bucket, self._bucket_s = self._bucket + new, self._bucket_s + duration_s
        if self._bucket_s < _BUCKET_S:
            return
        self._buckets.append((self._bucket_s, self._bucket))
        self._bucket, self._bucket_s = Tally(), 0.0
        window_s, held_s = _BUCKET_S * self._settings.window_s, sum(s for s, _ in self._buckets)
        while held_s - self._buckets[0][0] >= window_s:
            held_s -= self._buckets.popleft()[0]
        self._is_full = held_s >= window_s
        self._recent = sum((tally for _, tally in self._buckets), Tally())
        self._record = self._recent.record()


def _total(tallies: list[Tally]) -> Tally:
    """Add up frames. A clean one adds only its area, which is far quicker than a whole sum."""
    inspected = [tally for tally in tallies if tally.inspected_m2]
    total = sum((tally for tally in inspected[1:] if tally.count), sum(inspected[:1], Tally()))
    return replace(total, inspected_m2=sum(tally.inspected_m2 for tally in inspected))
