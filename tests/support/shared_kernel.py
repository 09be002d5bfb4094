"""The kernels that `--attach` starts. They are nobody's children, so their sockets name them."""

import os
import subprocess
import time
from contextlib import asynccontextmanager, contextmanager, suppress
from pathlib import Path

import psutil

from tests.support.frugal import FRUGAL_KERNEL, environment, is_alive


def shared_kernels(home=None):
    found = []
    for entry in Path(home or os.environ["FRUGAL_HOME"], "run").glob("shared-*.sock"):
        with suppress(psutil.Error):
            process = psutil.Process(int(entry.name.split("-")[1]))
            if is_alive(process) and "--shared" in process.cmdline():
                found.append(process)
    return found


def stop_shared_kernels(home=None):
    """conftest.py does this after each test, for that test's FRUGAL_HOME."""
    for process in shared_kernels(home):
        with suppress(psutil.Error):
            process.kill()  # The reapers end its workers.


@contextmanager
def open_window(home=None, **env):
    """A window whose client says nothing. Yields the shared kernel that it started."""
    command, deadline = [FRUGAL_KERNEL, "--attach"], time.monotonic() + 90
    with subprocess.Popen(command, stdin=subprocess.PIPE, env=environment(home, **env)) as relay:
        try:
            while not shared_kernels(home):
                assert relay.poll() is None and time.monotonic() < deadline
                time.sleep(0.02)
            yield shared_kernels(home)[0]
        finally:
            relay.kill()
            stop_shared_kernels(home)


@asynccontextmanager
async def window(env=None, cwd=None, **client_options):
    """The official client on `frugal-kernel --attach`. Write the config first."""
    from mcp import Client, StdioServerParameters

    server = StdioServerParameters(
        command=FRUGAL_KERNEL, args=["--attach"], env=environment(**(env or {})), cwd=cwd
    )
    async with Client(server, **client_options) as client:
        yield client
