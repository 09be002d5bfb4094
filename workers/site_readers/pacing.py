"""Spaces the requests to each API host, and remembers which hosts have asked for a pause."""

import math
import time
from collections.abc import Callable

from protocol.errors import Failure, declined

_LONGEST_WAIT_S = 3.5  # Beyond this, the ordinary page is the quicker answer.
_LONGEST_COOLDOWN_S = 86_400.0


class HostPacer:
    def __init__(self, clock: Callable[[], float] = time.time) -> None:
        self._clock = clock  # Wall time, since a quota also renews while the machine sleeps.
        self._next_slot: dict[str, float] = {}
        self._cooldown_until: dict[str, float] = {}

    def book(self, host: str, gap_s: float) -> float:
        """Take the host's next slot and return the wait for it. Raises Failure if that is long."""
        self.check(host)
        now = self._clock()
        self._next_slot = {name: at for name, at in self._next_slot.items() if at > now}
        slot = self._next_slot.get(host, now)
        if slot - now > _LONGEST_WAIT_S:
            raise declined(f"too many requests are waiting for {host}")
        self._next_slot[host] = slot + gap_s
        return slot - now

    def check(self, host: str) -> None:
        if self._cooldown_until.get(host, 0) > self._clock():
            raise self._refusal(host)

    def cool_down(self, host: str, seconds: float) -> Failure:
        """Send the host nothing for a while. Returns the Failure that says so."""
        now = self._clock()
        cooling = {name: at for name, at in self._cooldown_until.items() if at > now}
        cooling[host] = max(cooling.get(host, 0), now + min(seconds, _LONGEST_COOLDOWN_S))
        self._cooldown_until = cooling
        return self._refusal(host)

    def _refusal(self, host: str) -> Failure:
        left_s = self._cooldown_until[host] - self._clock()
        left = f"{math.ceil(left_s / 60)} min" if left_s > 90 else f"{math.ceil(left_s)} s"
        return declined(f"{host} allows no more requests for {left}")
