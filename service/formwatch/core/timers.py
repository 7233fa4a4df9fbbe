"""On-delays and off-delays, as in ISA-18.2. Every delay in the service uses this module."""

_ROUNDING_S = 1e-6


def advance_delay(
    output: bool,
    pending_s: float,
    condition: bool,
    duration_s: float,
    on_delay_s: float,
    off_delay_s: float,
) -> tuple[bool, float]:
    """Advance a delay timer by `duration_s`. Return its new output and pending time.

    The timer counts up while the condition differs from the output, and down while they agree.
    Therefore one short interruption does not restart the delay. Numba can compile this function.
    """
    if condition == output:
        return output, max(pending_s - duration_s, 0.0)
    pending_s += duration_s
    if pending_s >= (on_delay_s if condition else off_delay_s) - _ROUNDING_S:
        return condition, 0.0
    return output, pending_s


def is_over_limit(level: float, active: bool, deadband: float) -> bool:
    """Compare a value divided by its limit with 1, less the deadband while the alarm is active."""
    return level > (1.0 - deadband if active else 1.0)


class DelayTimer:
    """A condition that turns on after an on-delay, and off after an off-delay."""

    def __init__(self, on_delay_s: float, off_delay_s: float = 0.0) -> None:
        self.output = False
        self._pending_s = 0.0
        self._delays_s = on_delay_s, off_delay_s

    def update(self, condition: bool, duration_s: float) -> bool:
        """Advance by `duration_s`, during which `condition` held, and return the output."""
        self.output, self._pending_s = advance_delay(
            self.output, self._pending_s, condition, duration_s, *self._delays_s
        )
        return self.output
