"""Tells a request that waited for this machine from one whose site was slow."""

import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar

from protocol.errors import Cause, ErrorKind, Failure

_FULL = 90  # per cent of all the machine's cores
_waits: ContextVar[dict[str, float]] = ContextVar("waits")


@contextmanager
def waiting_for(what: str, *, behind_others: bool) -> Iterator[None]:
    began = time.monotonic()
    try:
        yield
    finally:
        if behind_others and (waits := _waits.get(None)) is not None:
            waits[what] = waits.get(what, 0) + time.monotonic() - began


class CpuMeter:
    """Adds up the time in which this worker's requests competed for a fully used CPU."""

    def __init__(self) -> None:
        self.crowded_s = 0.0
        self._last: tuple[float, dict[int, float]] | None = None  # when, and CPU seconds by pid

    def sample(self, requests: int) -> None:
        last, self._last = self._last, None
        if requests < 2:
            return
        import psutil  # Imported late, because only bursts need it.

        with suppress(psutil.Error, OSError):
            now, used, is_full = time.monotonic(), _cpu_seconds(), psutil.cpu_percent() > _FULL
            self._last = now, used
            if last and is_full:
                passed_s = now - last[0]
                worked_s = sum(total - last[1].get(pid, 0) for pid, total in used.items())
                if worked_s > passed_s / 10:  # Requests that wait for their sites need no CPU.
                    self.crowded_s += passed_s


def _cpu_seconds() -> dict[int, float]:
    import psutil

    used, worker = {}, psutil.Process()
    for process in (worker, *worker.children(recursive=True)):
        with suppress(psutil.Error):
            times = process.cpu_times()
            used[process.pid] = times.user + times.system
    return used


class RequestClock:
    """Make it in the request's own task."""

    def __init__(self, allowed_s: float, cpu: CpuMeter) -> None:
        self._allowed_s, self._began = allowed_s, time.monotonic()
        self._cpu, self._crowded_before_s = cpu, cpu.crowded_s
        self._waits: dict[str, float] = {}
        _waits.set(self._waits)

    def explain(self, failure: Failure) -> Failure:
        """A late failure is ours if our queues took much of the time."""
        # Opening a tab takes some CPU even if its site then hangs, so a short spell is ignored.
        if (crowded_s := self._cpu.crowded_s - self._crowded_before_s) > self._allowed_s / 2:
            self._waits["the CPU"] = crowded_s
        used_s = time.monotonic() - self._began
        waited_s = min(sum(self._waits.values()), used_s)
        was_held_up = waited_s > self._allowed_s / 4 and used_s > self._allowed_s * 2 / 3
        if was_held_up and failure.kind is not ErrorKind.FATAL:
            failure.message += f", having waited {waited_s:.1f} s for {' and '.join(self._waits)}"
            failure.kind, failure.cause = ErrorKind.TRANSIENT, Cause.BUSY
        return failure
