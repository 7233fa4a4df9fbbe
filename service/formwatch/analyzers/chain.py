"""One camera's analyzers in a row: frames go in, and a window of results comes out."""

import logging
from collections.abc import Sequence

from formwatch.analyzers.base import WINDOW_S, Analyzer, Context, MeasuredFrame, Result, Window
from formwatch.analyzers.measuring import FrameMeter
from formwatch.formation.model import FormationModel
from formwatch_drivers.frame import Frame

log = logging.getLogger(__name__)

_MIN_GAP_S = 5.0
_GAP_PERIODS = 3
_ROUNDING_S = 1e-6


class AnalyzerChain:
    """It runs on the frames' own time, so a replay at any speed gives the same results."""

    def __init__(self, meter: FrameMeter, analyzers: Sequence[Analyzer], phase: float = 0) -> None:
        """`phase` lengthens the first window by that share, so that cameras flush in turn."""
        self.analyzers = analyzers
        self.next_context = Context()
        """Any thread may assign it. It is taken when the next window starts."""
        self.context = self.next_context
        """The context of the present window, or of the one just returned."""
        self.meter = meter
        self.survives_failures = False
        """Whether an exception in an analyzer that is not essential is reported, not raised."""
        self._failures: dict[str, str] = {}
        self._ever_failed: set[str] = set()
        self._selectors = [
            each for each in analyzers if type(each).select_region is not Analyzer.select_region
        ]
        self._start_s = self._last_s = self._period_s = 0.0
        self._window_s = WINDOW_S * (1 + phase)
        self._n_frames = 0
        self._started = self._after_gap = False

    def prepare(self, reference: FormationModel | None) -> None:
        """Compile all that frames will need under this reference. Safe from any thread."""
        for analyzer in self.analyzers:
            analyzer.prepare(reference)
        self.meter.prepare(reference)  # Last, because another process may be compiling it.

    def add(self, frame: Frame) -> tuple[MeasuredFrame, Window | None]:
        """Analyse a frame. Return it as measured, and the window if this frame ends one."""
        if not self._n_frames:
            self.context = self.next_context
            for analyzer in self.analyzers:
                analyzer.context = self.context
        region = None
        for selector in self._selectors:
            region = region or selector.select_region(frame)
        measured = self.meter.measure(frame, self.context, region)
        self._advance_clock(frame.time_s)
        for analyzer in self.analyzers:
            try:
                analyzer.process(measured)
            except Exception as error:  # noqa: BLE001
                self._note_failure(analyzer, error)
        self._n_frames += 1
        duration_s = frame.time_s - self._start_s
        if duration_s < self._window_s - _ROUNDING_S:
            return measured, None
        window = Window(duration_s, self._n_frames, self._after_gap)
        self._start_s, self._n_frames, self._after_gap = frame.time_s, 0, False
        self._window_s = WINDOW_S
        for analyzer in self.analyzers:
            try:
                window.results[analyzer.name] = analyzer.flush(window)
            except Exception as error:  # noqa: BLE001
                self._note_failure(analyzer, error)
            if failure := self._failures.pop(analyzer.name, None):
                window.results[analyzer.name], window.failures[analyzer.name] = Result(), failure
        return measured, window

    def _note_failure(self, analyzer: Analyzer, error: Exception) -> None:
        if analyzer.essential or not self.survives_failures:
            raise error
        if analyzer.name not in self._ever_failed:
            log.error("the analyzer %s has failed", analyzer.name, exc_info=error)
            self._ever_failed.add(analyzer.name)
        self._failures[analyzer.name] = f"{type(error).__name__}: {error}"

    def _advance_clock(self, time_s: float) -> None:
        """Leave a pause out of the window's duration, so that it cannot use up an alarm's delay."""
        interval_s = time_s - self._last_s
        if not self._started:
            self._start_s, interval_s = time_s, 0.0
        elif not 0 <= interval_s <= _GAP_PERIODS * self._period_s + WINDOW_S:
            self._start_s += interval_s - self._period_s
            self._after_gap |= not 0 <= interval_s <= _MIN_GAP_S
        self._started, self._last_s = True, time_s
        # One long interval is a pause. Several in a row are a lower frame rate.
        self._period_s = min(abs(interval_s), _GAP_PERIODS * self._period_s + WINDOW_S)
