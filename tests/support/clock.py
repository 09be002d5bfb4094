"""A fake clock for this process, and so for a kernel that runs in it (`in_process`).

call = asyncio.create_task(frugal.call("search", query="q"))
await eventually(lambda: hung.requests)     # first wait for the real part
clock.skip(30)                              # then pass the time-out, the cooldown or the TTL
assert (await call).is_error

Workers keep the real clock.
"""

import time

from kernel.supervision.supervisor import _TICK_S


class Clock:
    """It runs as the real one does, and jumps when told to. asyncio's timers follow it."""

    def __init__(self, monkeypatch):
        self._skipped_s = 0.0
        for name in ("monotonic", "time"):
            real = getattr(time, name)
            monkeypatch.setattr(time, name, lambda real=real: real() + self._skipped_s)

    def skip(self, seconds):
        self._skipped_s += seconds


def run_watchdog(kernel, seconds):
    """The watchdog counts its own ticks and not the clock, so that a laptop may sleep."""
    for _ in range(round(seconds / _TICK_S)):
        kernel._services.supervisor._tick()
