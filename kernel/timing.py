"""An attempt's clock, which stands still while the call waits on this machine."""

import time

from msgspec import Struct

NEARLY_OVER_S = 0.15  # with less time than this, nothing is worth starting


class Timing(Struct):
    timeout_s: float
    deadline: float  # of the call
    late_s: float  # after which a hedge may start
    started_at: float
    late_at: float
    sent_at: float = 0.0  # of the latest request
    queued_s: float = 0.0

    @property
    def ends_at(self) -> float:
        return min(self.started_at + self.timeout_s, self.deadline)

    @property
    def allowed_s(self) -> float:
        return self.ends_at - self.started_at

    @property
    def used_s(self) -> float:
        return time.monotonic() - self.started_at

    @property
    def left_s(self) -> float:
        return self.ends_at - NEARLY_OVER_S - time.monotonic()

    def leave_out(self, waited_s: float, *, queued: bool) -> None:
        """A worker's start is no queue: it may hang, so it does not put off a hedge."""
        self.started_at += waited_s
        if queued:
            self.queued_s += waited_s
            self.late_at += waited_s
