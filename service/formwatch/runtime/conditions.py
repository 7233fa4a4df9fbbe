"""When each of a camera's alarms is raised, and when it returns."""

from formwatch.config import Config
from formwatch.core.clock import Instant, Lasting
from formwatch.core.names import AlarmKind, Status
from formwatch.dirt.tally import Tally
from formwatch.formation.assessment import Assessment
from formwatch.runtime.alarms import AlarmList
from formwatch.runtime.status import OUTDATED, Finding

FORMATION: tuple[AlarmKind, ...] = ("formation", "index_limit")
"""The kinds behind a reading's plain `alarm`."""
_OF_THE_PAPER: tuple[AlarmKind, ...] = (*FORMATION, "dirt")

_SENSOR_FOUND_S = 10.0
_INDEX_DELAY_S = 5.0
_INDEX_RETURN = 0.98
_DIRT_RETURN = 0.8


class Conditions:
    """Whatever cannot be told just now is left as it stands: not knowing never clears an alarm."""

    def __init__(self, camera: str, config: Config, alarms: AlarmList) -> None:
        self._camera = camera
        self._config = config
        self._alarms = alarms
        self._index_over = Lasting()
        self._index_under = Lasting()
        self._unmonitored = Lasting()
        self._sure_from: Instant | None = None

    def start_afresh(self, now: Instant) -> None:
        """Allow a restarted watch the time to find a standing sensor fault again."""
        self._sure_from = now + _SENSOR_FOUND_S

    def judge_formation(self, believed: Assessment, now: Instant) -> None:
        if believed.alarm:
            self._judge("formation", believed.diagnosis or "formation is abnormal", now)
        elif believed.alarm is not None:
            self._judge("formation", None, now)

    def judge_index(self, believed: Assessment, limit: float | None, now: Instant) -> None:
        if limit is None:
            self._judge("index_limit", None, now)
            return
        index = None if believed.sensor else believed.formation_index
        over = index is not None and index > limit
        under = index is not None and index < _INDEX_RETURN * limit
        if self._index_over.exceeds(_INDEX_DELAY_S, over, now):
            self._judge("index_limit", f"formation index {index:.2f} is above {limit:g}", now)
        if self._index_under.exceeds(_INDEX_DELAY_S, under, now):
            self._judge("index_limit", None, now)

    def judge_sensor(self, seen: Assessment, now: Instant) -> None:
        faults = "; ".join(fault.message for fault in seen.sensor)
        misfit = seen.mismatch or (OUTDATED if seen.reference_outdated else None)
        is_sure = self._sure_from is None or now - self._sure_from >= 0
        if faults or (is_sure and not seen.invalid):
            self._judge("sensor", faults or None, now)
        if misfit or (is_sure and seen.alarm is not None):
            self._judge("reference", misfit, now)

    def judge_dirt(self, whole_window: Tally | None, now: Instant) -> None:
        config = self._config.cameras[self._camera].dirt
        if config is None:
            self._judge("dirt", None, now)
        elif whole_window:
            share = _DIRT_RETURN if self._alarms.active(self._camera, "dirt") else 1
            over = (
                f"dirt is {value:.4g} {unit}, and its limit {limit:g}"
                for value, limit, unit in (
                    (whole_window.ppm, config.max_ppm, "ppm"),
                    (whole_window.count_per_m2, config.max_per_m2, "specks per m²"),
                )
                if limit is not None and value is not None and value > share * limit
            )
            self._judge("dirt", next(over, None), now)

    def judge_watching(
        self, finding: Finding, delivering: bool, halted: bool, now: Instant
    ) -> None:
        down = finding.status in (Status.CAMERA_DOWN, Status.STALLED)
        if down or delivering:
            self._judge("camera", finding.reason if down else None, now)
        blind = not (finding.status.has_verdict or halted or down)
        if self._unmonitored.exceeds(self._config.machine.unmonitored_after_s, blind, now):
            self._judge("unmonitored", f"formation is not being judged: {finding.reason}", now)
        elif finding.status.has_verdict:
            self._judge("unmonitored", None, now)

    def suppress(self, reason: str | None) -> None:
        self._alarms.suppress(self._camera, _OF_THE_PAPER, reason)

    def _judge(self, kind: AlarmKind, fault: str | None, now: Instant) -> None:
        self._alarms.judge(self._camera, kind, fault, now)
