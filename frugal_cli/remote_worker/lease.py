"""Whether a request is still wanted, judged by the gaps in the kernel's stream of heartbeats.

TCP delivers what a partition held back, in order and as if it were new. By then the kernel may
have paid another provider, and its cancel is still behind the request.
"""

_LONGEST_GAP_S = 2.0
_BACKLOG_S = 1.0  # What was held back arrives within this time of the gap's end.
SILENCE_S = 5.0  # After this the connection is given up.


class Lease:
    def __init__(self, now: float) -> None:
        self._heard_at = now
        self._stale_until = float("-inf")

    def renew(self, now: float) -> None:
        """Call this for each message from the kernel."""
        if self._has_gap(now):
            self._stale_until = now + _BACKLOG_S
        self._heard_at = now

    def holds(self, now: float) -> bool:
        return not self._has_gap(now) and now >= self._stale_until

    def _has_gap(self, now: float) -> bool:
        # Wall-clock time, so that sleep counts as a gap. So does a clock that is set back.
        return not 0 <= now - self._heard_at <= _LONGEST_GAP_S
