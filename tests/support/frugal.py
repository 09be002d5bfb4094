"""Runs the real Frugal for a test, with every hosted provider off unless it is on loopback."""

import asyncio
import inspect
import os
import sys
import time
import tomllib
from contextlib import asynccontextmanager
from pathlib import Path

import psutil
import tomlkit

from kernel import Kernel
from kernel.config import SHIPPED, load_config, overlay
from mcp_front.toolbox import Toolbox

BIN = Path(sys.executable).parent
FRUGAL_KERNEL = str(BIN / "frugal-kernel")
FRUGAL = str(BIN / "frugal")
ALLOW_LOOPBACK = {"routing": {"domains": {"allow_private": ["127.0.0.1"]}}}
_SHIPPED_WORKERS = tomllib.loads(SHIPPED.read_text(encoding="utf-8"))["workers"]


def config_table(*layers):
    """Overlay tables or TOML texts. A hosted provider stays off unless given a `base_url`."""
    table = {"routing": {"loop_limit": 0}, "workers": {}}
    for layer in layers:
        table = overlay(table, tomllib.loads(layer) if isinstance(layer, str) else layer)
    for name, shipped in _SHIPPED_WORKERS.items():
        own = table["workers"].get(name, {})
        if "base_url" in shipped:
            table["workers"][name] = own | {
                "enabled": own.get("enabled", True) and "base_url" in own
            }
    return table


def write_config(*layers, home=None):
    """Write the user's file into FRUGAL_HOME, which conftest.py makes anew for each test."""
    path = Path(home or os.environ["FRUGAL_HOME"]) / "supervisor.toml"
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(tomlkit.dumps(config_table(*layers)), encoding="utf-8")
    return path


def environment(home=None, **variables):
    """A bare environment, as a desktop client would give."""
    home = str(home or os.environ["FRUGAL_HOME"])
    return {"PATH": os.environ["PATH"], "HOME": home, "FRUGAL_HOME": home, **variables}


@asynccontextmanager
async def mcp_client(*layers, env=None, home=None, cwd=None, args=(), **client_options):
    """The official client, connected over stdio to a `frugal-kernel` with this config.

    `result = await client.call_tool("frugal__search", {...})` has `is_error`,
    `structured_content` (for failures too: `error`, `attempts`) and `content[0].text`.
    """
    from mcp import Client, StdioServerParameters

    write_config(*layers, home=home)
    server = StdioServerParameters(
        command=FRUGAL_KERNEL, args=list(args), env=environment(home, **(env or {})), cwd=cwd
    )
    async with Client(server, **client_options) as client:
        yield client


class InProcess:
    """The tools and a real kernel with real workers, without the cost of importing the SDK."""

    def __init__(self, kernel):
        self.kernel, self.toolbox = kernel, Toolbox(kernel)

    async def call(self, tool, caller=None, **arguments):
        """Returns a ToolResult: `text`, `fields`, `is_error`."""
        return await self.toolbox.call(f"frugal__{tool}", arguments, caller)


@asynccontextmanager
async def in_process(*layers, env=None, home=None):
    path = write_config(*layers, home=home)
    kernel = Kernel(load_config(path, environment(home, **(env or {}))))
    try:
        yield InProcess(kernel)
    finally:
        await kernel.close()


def kernels(home=None):
    """The `frugal-kernel` processes that this test started."""
    home = str(home or os.environ["FRUGAL_HOME"])
    return [
        child
        for child in psutil.Process().children()
        if is_alive(child) and child.environ().get("FRUGAL_HOME") == home
    ]


def is_alive(process):
    try:
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


async def eventually(condition, timeout=20):
    """Wait for a plain or async condition to hold, and return its value."""
    deadline = time.monotonic() + timeout
    while True:
        value = condition()
        if value := await value if inspect.isawaitable(value) else value:
            return value
        assert time.monotonic() < deadline, f"{condition} did not come true in {timeout} s"
        await asyncio.sleep(0.02)
