"""Spaces one provider's requests: to its known rate, and for a while after it said "too fast"."""

from collections import deque

from kernel.config.values import Rate

_CAUTION_S = 10.0
_SLACK = 1.05  # Our clock and the provider's see a request at slightly different times.


class Pacer:
    def __init__(self) -> None:
        self._booked: deque[float] = deque()
        self._gap_s = 0.0
        self._not_before = 0.0
        self._cautious_until = 0.0

    def next_slot_at(self, rate: Rate | None, now: float) -> float:
        at = max(now, self._not_before)
        if rate and len(self._booked) >= rate.calls:
            at = max(at, self._booked[-rate.calls] + rate.period_s * _SLACK)
        return at

    def book(self, rate: Rate | None, now: float, longest_wait_s: float) -> float | None:
        """Take the next slot and return the wait for it, or None if that would be too long."""
        at = self.next_slot_at(rate, now)
        if at > now and at - now > longest_wait_s:
            return None
        if rate:
            self._booked.append(at)
            while len(self._booked) > rate.calls:
                self._booked.popleft()
        if at < self._cautious_until:
            self._not_before = at + self._gap_s
        return at - now

    def slow_down(self, gap_s: float, now: float) -> None:
        self._gap_s = gap_s * _SLACK
        self._not_before = max(self._not_before, now + gap_s)
        self._cautious_until = now + _CAUTION_S
