"""Timing another party's silence."""

_LONGEST_GLANCE_S = 0.2


class Silence:
    """How long nothing has been heard, to a listener that looks several times a second.

    Time in which the listener itself was held up does not count: what was sent meanwhile may be
    waiting unread, and a busy computer is no reason to give up a working camera.
    """

    def __init__(self, now_s: float) -> None:
        self._looked_s = now_s
        self._length_s = 0.0

    def measure(self, now_s: float, *, heard: bool) -> float:
        """Give the length of the silence, in seconds."""
        since_s = min(now_s - self._looked_s, _LONGEST_GLANCE_S)
        self._looked_s = now_s
        self._length_s = 0.0 if heard else self._length_s + since_s
        return self._length_s
