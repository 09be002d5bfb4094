"""What a worker and its descendants use. Blocking."""

from collections import defaultdict
from collections.abc import Iterable
from contextlib import suppress
from typing import NamedTuple


class MemoryUsage(NamedTuple):
    worker_pid: int | None
    memory_bytes: int


def measure_memory(reaper_pids: Iterable[int]) -> dict[int, MemoryUsage]:
    import psutil  # Here, so that it loads off the loop and after the tool list has been served.

    def own_share(process: psutil.Process) -> int:
        """PSS, or USS off Linux: RSS would count Chromium's shared pages once a process."""
        with suppress(psutil.Error):
            try:
                memory = process.memory_full_info()
                return getattr(memory, "pss", memory.uss)
            except psutil.AccessDenied:  # A sandboxed process hides its map.
                return process.memory_info().rss
        return 0

    children: defaultdict[int, list[psutil.Process]] = defaultdict(list)
    for process in psutil.process_iter(["ppid"]):
        children[process.info["ppid"]].append(process)
    usage = {}
    for reaper_pid in reaper_pids:
        family = list(children[reaper_pid])
        for process in family:  # which grows as we go
            family += children.pop(process.pid, [])
        worker_pid = None
        with suppress(psutil.Error, ValueError):
            worker_pid = min(children[reaper_pid], key=psutil.Process.create_time).pid
        usage[reaper_pid] = MemoryUsage(worker_pid, sum(map(own_share, family)))
    return usage
