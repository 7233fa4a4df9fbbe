"""Following bands from one window to the next."""

import math
from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta

_MIN_SIGHTINGS = 3
_SMOOTHING_S = 0.7
_VARIANCE_WEIGHT = 0.1
_SHOWN_UNSEEN_S = 1.0
_KEPT_UNSEEN_S = 5.0
_MAX_SPEED_MM_S = 20.0
_MAX_JUMP_MM = 30.0
_WANDER_MEMORY_S = 20.0
_MIN_WANDER_MM = 2.0
_MIN_WANDER_WIDTHS = 0.2


@dataclass(frozen=True, slots=True)
class Sighting:
    """A band in one window, in the web's coordinates. Heights are logarithms of the light."""

    cd_mm: float
    width_mm: float
    height: float
    variance_along_md: float = 0.0


@dataclass(slots=True)
class Track:
    """One band over time. `latest` has its last position, and its other figures smoothed."""

    latest: Sighting
    seen_s: float
    since: datetime
    first_cd_mm: float
    n_sightings: int = 1
    positions: deque[tuple[float, float]] = field(default_factory=deque)

    @property
    def is_wandering(self) -> bool:
        places_mm = [cd_mm for _, cd_mm in self.positions]
        travel_mm = max(places_mm, default=0) - min(places_mm, default=0)
        return travel_mm > max(_MIN_WANDER_MM, _MIN_WANDER_WIDTHS * self.latest.width_mm)

    def update(self, new: Sighting, time_s: float) -> None:
        self.n_sightings += 1
        elapsed_s, old = time_s - self.seen_s, self.latest
        weight = max(1 / self.n_sightings, min(0.4, -math.expm1(-elapsed_s / _SMOOTHING_S)))
        # When a smudge is wiped off, the averaged profile shows it for longer than the frames do.
        variance_weight = max(1 / self.n_sightings, _VARIANCE_WEIGHT)
        variance_change = new.variance_along_md - old.variance_along_md
        self.latest = Sighting(
            new.cd_mm,
            old.width_mm + weight * (new.width_mm - old.width_mm),
            old.height + weight * (new.height - old.height),
            old.variance_along_md + variance_weight * variance_change,
        )
        self.seen_s = time_s
        self.positions.append((time_s, new.cd_mm))
        while self.positions[0][0] < time_s - _WANDER_MEMORY_S:
            self.positions.popleft()


class Tracker:
    """Matches each sighting to the nearest track of the same sign. Its time runs only on paper."""

    def __init__(self) -> None:
        self._tracks: list[Track] = []
        self._time_s = 0.0

    def update(self, sightings: Sequence[Sighting], duration_s: float) -> list[Track]:
        """Return the tracks that have been seen often and recently enough, the strongest first."""
        now_s = self._time_s = self._time_s + duration_s
        for sighting in sorted(sightings, key=lambda each: -abs(each.height)):
            near = [track for track in self._tracks if self._matches(track, sighting)]
            if near:
                nearest = min(near, key=lambda track: abs(track.latest.cd_mm - sighting.cd_mm))
                nearest.update(sighting, now_s)
            else:
                since = datetime.now(UTC) - timedelta(seconds=duration_s)
                self._tracks.append(Track(sighting, now_s, since, sighting.cd_mm))
        self._tracks = [
            track
            for track in self._tracks
            if now_s - track.seen_s <= _KEPT_UNSEEN_S * (track.n_sightings >= _MIN_SIGHTINGS)
        ]
        shown = [
            track
            for track in self._tracks
            if track.n_sightings >= _MIN_SIGHTINGS and now_s - track.seen_s < _SHOWN_UNSEEN_S
        ]
        return sorted(shown, key=lambda track: -abs(track.latest.height))

    def _matches(self, track: Track, sighting: Sighting) -> bool:
        old, elapsed_s = track.latest, self._time_s - track.seen_s
        reach_mm = old.width_mm / 2 + min(_MAX_SPEED_MM_S * elapsed_s, _MAX_JUMP_MM)
        return (
            elapsed_s > 0
            and old.height * sighting.height > 0
            and abs(old.cd_mm - sighting.cd_mm) <= reach_mm
        )
