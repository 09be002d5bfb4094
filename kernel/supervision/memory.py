"""What a worker and its descendants use. Blocking."""

from collections.abc import Iterable
from contextlib import suppress
from typing import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:
    import psutil

_CONSOLE_HOST = "conhost.exe"  # Windows starts one under each reaper, before the worker.


class MemoryUsage(NamedTuple):
    worker_pid: int | None
    memory_bytes: int


def measure_memory(reaper_pids: Iterable[int]) -> dict[int, MemoryUsage]:
    import psutil  # Here, so that it loads off the loop and after the tool list has been served.

    from protocol.process_tree import descendants

    usage = {}
    for reaper_pid in reaper_pids:
        family, worker_pid = [], None
        with suppress(psutil.Error, OSError):
            family = descendants(psutil.Process(reaper_pid))
            oldest_first = sorted(family, key=psutil.Process.create_time)
            worker_pid = next((p.pid for p in oldest_first if p.name() != _CONSOLE_HOST), None)
        usage[reaper_pid] = MemoryUsage(worker_pid, sum(map(_own_share, family)))
    return usage


def _own_share(process: "psutil.Process") -> int:
    """PSS, or USS off Linux: RSS would count Chromium's shared pages once a process."""
    import psutil

    with suppress(psutil.Error, OSError):
        memory = process.memory_full_info()
        return getattr(memory, "pss", memory.uss)
    with suppress(psutil.Error, OSError):  # A sandbox or the system hides the process's map.
        return process.memory_info().rss
    return 0
