"""A kernel's descendants: who they are, what they use, and who is still there. Blocking."""

import threading
import time
from contextlib import suppress
from typing import NamedTuple

import psutil

from tests.soak import mcp_server
from tests.soak.config import PROVIDERS
from tests.soak.records import Usage
from tests.support.frugal import is_alive


class Descendant(NamedTuple):
    process: psutil.Process  # It knows its start time, so a reused id is never signalled.
    provider: str
    role: str  # reaper, worker, parser, driver, browser, renderer, (MCP) server or helper
    started_at: float


class ProcessTree:
    """Remembers every descendant that it has seen, since an orphan leaves the tree."""

    def __init__(self, pid):
        self.kernel = psutil.Process(pid)
        self.members = {}
        self._lock = threading.Lock()

    def living(self):
        with self._lock:
            with suppress(psutil.NoSuchProcess):
                for process in self.kernel.children(recursive=True):  # Parents come first.
                    if process not in self.members:
                        self._classify(process)
            return [member for member in self.members.values() if is_alive(member.process)]

    def kill(self):
        for process in (self.kernel, *(member.process for member in self.living())):
            with suppress(psutil.NoSuchProcess):
                process.kill()

    def usage(self):
        """Of the kernel, and of each provider's processes together."""
        parts = {"kernel": [self.kernel]} | {name: [] for name in PROVIDERS}
        for member in self.living():
            parts[member.provider].append(member.process)
        return {
            part: Usage(*map(sum, zip(Usage(0, 0, 0, 0), *map(_usage, processes), strict=True)))
            for part, processes in parts.items()
        }

    def _classify(self, process):
        with suppress(psutil.Error):
            words, parent = " ".join(process.cmdline()).split(), self.members.get(process.parent())
            provider = parent.provider if parent else process.environ().get("PROVIDER")
            # Between fork and exec, a process still has its parent's command.
            is_forking = parent and parent.role != "helper" and words == _words(parent.process)
            if provider and words and not is_forking:
                age_s = time.clock_gettime(time.CLOCK_BOOTTIME) - _since_boot_s(process)
                role = _role(words, parent)
                self.members[process] = Descendant(
                    process, provider, role, time.monotonic() - age_s
                )


def _words(process):
    return " ".join(process.cmdline()).split()


def _since_boot_s(process):
    return process.create_time() - psutil.boot_time()


def _role(words, parent):
    if not parent:
        return "reaper"
    if PROVIDERS[parent.provider].module in words:
        return "worker"
    signs = {"workers.parser_child": "parser", "run-driver": "driver"}
    signs |= {"--type=renderer": "renderer", mcp_server.__file__: "server"}
    role = next((role for sign, role in signs.items() if sign in words), "helper")
    return "browser" if parent.role == "driver" else role


def _usage(process):
    """Private memory, since a share of the libraries changes as others come and go."""
    with suppress(psutil.Error):
        memory = process.memory_info()
        memory_mb = (memory.rss - memory.shared) / 2**20
        return Usage(memory_mb, process.num_fds(), process.num_threads(), 1)
    return Usage(0, 0, 0, 0)
