"""Tells a request that waited in one of this worker's queues from one whose site was slow."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

from protocol.errors import Cause, ErrorKind, Failure

_waits: ContextVar[dict[str, float]] = ContextVar("waits")


@contextmanager
def waiting_for(what: str, *, behind_others: bool) -> Iterator[None]:
    began = time.monotonic()
    try:
        yield
    finally:
        if behind_others and (waits := _waits.get(None)) is not None:
            waits[what] = waits.get(what, 0) + time.monotonic() - began


class RequestClock:
    """Make it in the request's own task."""

    def __init__(self, allowed_s: float) -> None:
        self._allowed_s, self._began = allowed_s, time.monotonic()
        self._waits: dict[str, float] = {}
        _waits.set(self._waits)

    def explain(self, failure: Failure) -> Failure:
        """A late failure is ours if our queues took much of the time."""
        waited_s, used_s = sum(self._waits.values()), time.monotonic() - self._began
        was_held_up = waited_s > self._allowed_s / 4 and used_s > self._allowed_s * 2 / 3
        if was_held_up and failure.kind is not ErrorKind.FATAL:
            failure.message += f", having waited {waited_s:.1f} s for {' and '.join(self._waits)}"
            failure.kind, failure.cause = ErrorKind.TRANSIENT, Cause.BUSY
        return failure
