"""How long the machine kept the driver and the kernels waiting, so that a busy one is no fault.

The driver's is how late its own timer fires. A kernel's is the time that Linux says its loop was
ready to run and had no core; time that it spends blocked or computing is its own.
"""

import asyncio
import time
from bisect import bisect_left, bisect_right
from contextlib import suppress
from pathlib import Path

_TICK_S = 0.02
_TIMER_SLACK_S = 0.002


class SchedulingDelay:
    def __init__(self):
        self._times = []
        self._driver = []  # running totals, as are the kernels'
        self._kernels = {}
        self.worst_stall_s = 0.0

    async def measure(self, pids):
        self._kernels = {kernel: [] for kernel in pids}
        late_s = 0.0
        while True:
            now = time.monotonic()
            self._times.append(now)
            self._driver.append(late_s)
            for kernel, totals in self._kernels.items():
                totals.append(_queued_s(pids[kernel]) or (totals[-1] if totals else 0))
            await asyncio.sleep(_TICK_S)
            stall_s = max(0, time.monotonic() - now - _TICK_S - _TIMER_SLACK_S)
            self.worst_stall_s = max(self.worst_stall_s, stall_s)
            late_s += stall_s

    def during(self, kernel, start, end):
        first = max(bisect_right(self._times, start) - 1, 0)
        last = min(bisect_left(self._times, end), len(self._times) - 1)
        measured = filter(None, (self._driver, self._kernels.get(kernel)))
        return sum(totals[last] - totals[first] for totals in measured)


def _queued_s(pid):
    with suppress(OSError):
        return int(Path(f"/proc/{pid}/schedstat").read_text().split()[1]) / 1e9
    return 0
