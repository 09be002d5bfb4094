"""Several client windows, each through the entry that `frugal mcp install` writes.

Five windows each search, read a page and render it. Memory is then PSS, summed over all their
processes, the shared kernel's included. A set of peers is `mcp-searxng`, `mcp-server-fetch`
(without Node) and `@playwright/mcp`, on the same Chromium. Times are medians of nine starts, taken
in turn with the peer's. The first window starts the shared kernel, and a further one joins it.
"""

import asyncio
import json
import os
import subprocess
import tempfile
from collections import defaultdict
from contextlib import AsyncExitStack, asynccontextmanager
from functools import partial
from pathlib import Path
from statistics import median

import uvloop

from bench import browse, extract
from bench.peers import from_npm, from_pypi
from bench.report import Row, ratio_row
from bench.stdio import SEARXNG, SEARXNG_REPLY, queries
from bench.wire import family, megabytes, provider
from tests.support.frugal import (
    ALLOW_LOOPBACK,
    FRUGAL,
    FRUGAL_KERNEL,
    environment,
    eventually,
    is_alive,
    write_config,
)
from tests.support.raw_client import stdio_client
from tests.support.shared_kernel import shared_kernels, stop_shared_kernels
from tests.support.site import Site, article

WINDOWS = 5
STARTS = 9
PAUSE_S = 1.0  # from the handshake to the first call
SETTLE_S = 4.0  # before memory is measured


def measure() -> list[Row]:
    with Site({"/": article()}) as site, tempfile.TemporaryDirectory() as folder:
        return uvloop.run(_measure(site.url(), Path(folder)))


async def _measure(page_url: str, folder: Path) -> list[Row]:
    async with provider(SEARXNG_REPLY) as search_url:
        servers = _Servers(search_url, folder)
        return [*await _memory_rows(servers, page_url), *await _time_rows(servers, page_url)]


class _Servers:
    """How to start each server. A call of one gives a client, as a context manager."""

    def __init__(self, search_url: str, folder: Path) -> None:
        self._search_url = search_url
        self.installed = _installed_command(folder)
        bare = {"PATH": os.environ["PATH"], "HOME": str(folder)}
        searxng, programs = from_npm(SEARXNG) / "mcp-searxng", from_pypi(extract.PEER)
        fetch = [programs / "mcp-server-fetch", "--allow-private-ips"]
        playwright = browse.peer_server(folder)
        self.searxng = partial(stdio_client, [searxng], bare | {"SEARXNG_URL": search_url})
        self.fetch = partial(stdio_client, fetch, bare | {"PATH": str(programs)})
        self.playwright = partial(
            stdio_client, [playwright.command, *playwright.args], bare, cwd=folder
        )

    @asynccontextmanager
    async def frugal(self, command: list[str]):
        """Yields a new home and a way to open windows on it. Its shared kernel is ended after."""
        with tempfile.TemporaryDirectory() as home:
            write_config(ALLOW_LOOPBACK, home=home)
            env = environment(home, SEARXNG_URL=self._search_url)
            try:
                yield home, partial(stdio_client, command, env)
            finally:
                left = family(*(kernel.pid for kernel in shared_kernels(home)))
                stop_shared_kernels(home)
                await eventually(lambda: not any(map(is_alive, left)))


def _installed_command(home: Path) -> list[str]:
    install = [FRUGAL, "mcp", "install", "--client", "cursor", "--yes"]
    write_config(home=home)
    subprocess.run(install, env=environment(home), check=True, capture_output=True, input=b"")
    entry = json.loads((home / ".cursor" / "mcp.json").read_text("utf-8"))["mcpServers"]["frugal"]
    return [entry["command"], *entry.get("args", [])]


async def _memory_rows(servers: _Servers, url: str) -> list[Row]:
    shared = await _our_memory(servers, servers.installed, url)
    private = await _our_memory(servers, [FRUGAL_KERNEL], url)
    peers = await _peers_memory(servers, url)
    what = "Memory of five windows after search, extract and browse"
    counts = f"private kernels: {private[1]}; the peers: {peers[1]}"
    return [
        ratio_row(what, shared[0], "five private kernels", private[0], at_most=0.3, unit="MB"),
        ratio_row(what, shared[0], "five sets of peers", peers[0], at_most=0.5, unit="MB"),
        Row("Their processes", str(shared[1]), counts),
    ]


async def _our_memory(servers: _Servers, command: list[str], url: str) -> tuple[float, int]:
    async with servers.frugal(command) as (home, window), AsyncExitStack() as stack:
        clients = [await stack.enter_async_context(window()) for _ in range(WINDOWS)]
        for client in clients:
            await client.timed("frugal__search", query=next(queries))
            await client.timed("frugal__extract", url=url)
            await client.timed("frugal__browse", url=url)
        return await _settled([*clients, *shared_kernels(home)])


async def _peers_memory(servers: _Servers, url: str) -> tuple[float, int]:
    async with AsyncExitStack() as stack:
        clients = []
        for _ in range(WINDOWS):
            searxng, fetch, playwright = [
                await stack.enter_async_context(server())
                for server in (servers.searxng, servers.fetch, servers.playwright)
            ]
            await searxng.timed("searxng_web_search", query=next(queries))
            await fetch.timed("fetch", url=url)
            await playwright.timed("browser_navigate", url=url)
            await playwright.timed("browser_snapshot")
            clients += [searxng, fetch, playwright]
        return await _settled(clients)


async def _settled(roots: list) -> tuple[float, int]:
    """The megabytes and the number of these processes and their descendants."""
    await asyncio.sleep(SETTLE_S)
    pids = [root.pid for root in roots]
    return megabytes(*pids), len(family(*pids))


async def _time_rows(servers: _Servers, url: str) -> list[Row]:
    taken = defaultdict(list)
    for _ in range(STARTS):
        async with servers.frugal(servers.installed) as (_, window), window() as first:
            taken["first window"].append(first.start_ms)
            await asyncio.sleep(PAUSE_S)
            taken["search"].append(await first.timed("frugal__search", query=next(queries)))
            taken["extract"].append(await first.timed("frugal__extract", url=url))
            async with window() as further:
                taken["further window"].append(further.start_ms)
        async with servers.searxng() as peer:
            taken["searxng start"].append(peer.start_ms)
            await asyncio.sleep(PAUSE_S)
            taken["searxng"].append(await peer.timed("searxng_web_search", query=next(queries)))
        async with servers.fetch() as peer:
            taken["fetch start"].append(peer.start_ms)
            taken["fetch"].append(await peer.timed("fetch", url=url))

    def row(measure: str, ours: str, theirs: str, at_most: float | None) -> Row:
        name = "`mcp-searxng`" if theirs.startswith("searxng") else "`mcp-server-fetch`"
        return ratio_row(measure, median(taken[ours]), name, median(taken[theirs]), at_most=at_most)

    return [
        row("A further window: start to the tool list", "further window", "searxng start", 0.25),
        row("The first window: start to the tool list", "first window", "fetch start", 1),
        row("The first search, one second after the handshake", "search", "searxng", 0.5),
        row("The first extract, after that search", "extract", "fetch", None),
    ]
