"""Lines that were still there with no sheet. They are on the window, not in the paper."""

from collections.abc import Sequence
from typing import Any

from formwatch.analyzers.streaks.tracking import Sighting, Track, Tracker

_FORGET_AFTER_S = 10.0
_MIN_REACH_MM = 1.0
_SIMILAR = (0.6, 1.6)
"""A band that is much stronger or wider than the line is also a streak."""


class WindowLines:
    """Remembers such lines until paper has run for a while without them."""

    def __init__(self) -> None:
        self._tracker = Tracker()
        self._unseen_s: dict[Sighting, float] = {}
        self._stored: list[Sighting] = []

    def see_without_sheet(self, sightings: Sequence[Sighting], duration_s: float) -> None:
        """Take the bands of a window that shows no paper."""
        tracks = self._tracker.update(sightings, duration_s)
        for track in tracks:
            if not track.is_wandering and not any(_is_line(track, old) for old in self._unseen_s):
                self._unseen_s[track.latest] = 0.0

    def split(self, tracks: Sequence[Track], duration_s: float) -> tuple[list[Track], list[Track]]:
        """Return the tracks that are in the paper, and those that are on the window."""
        in_paper: list[Track] = []
        on_window: list[Track] = []
        self._unseen_s = {line: unseen_s + duration_s for line, unseen_s in self._unseen_s.items()}
        for track in tracks:
            lines = [line for line in self._unseen_s if _is_line(track, line)]
            self._unseen_s |= dict.fromkeys(lines, 0.0)
            (on_window if lines else in_paper).append(track)
        self._unseen_s = {line: s for line, s in self._unseen_s.items() if s < _FORGET_AFTER_S}
        return in_paper, on_window

    def take_state(self) -> dict[str, Any] | None:
        """Return the lines as JSON, or None if they have not changed since the last call."""
        if list(self._unseen_s) == self._stored:
            return None
        self._stored = list(self._unseen_s)
        return {"window_lines": [[line.cd_mm, line.width_mm, line.height] for line in self._stored]}

    def restore(self, state: Any) -> None:
        self._stored = [Sighting(*line) for line in state["window_lines"]]
        self._unseen_s = dict.fromkeys(self._stored, 0.0)


def _is_line(track: Track, line: Sighting) -> bool:
    band, (low, high) = track.latest, _SIMILAR
    return (
        abs(band.cd_mm - line.cd_mm) <= max(_MIN_REACH_MM, line.width_mm / 4)
        and low <= band.height / line.height <= high
        and low <= band.width_mm / line.width_mm <= high
    )
