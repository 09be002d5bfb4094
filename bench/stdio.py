"""`frugal-kernel` over stdio: its start, a search, throughput and memory.

One lean client drives Frugal and each peer, turn and turn about, and medians are reported. Both
search servers ask the same loopback SearXNG stand-in for five hits, with a new query each time, 100
times after each of five starts.
Memory is PSS, summed over the server and all its descendants.

`mcp-searxng` is one Node process, where Frugal's search also crosses to a worker and back, and
its first search waits for that worker to start.
"""

import asyncio
import json
import os
import tempfile
import time
from itertools import count
from statistics import median

import psutil
import uvloop

from bench.browse import PEER as PLAYWRIGHT_MCP
from bench.extract import PEER as FETCH
from bench.peers import from_npm, from_pypi
from bench.report import Row, figure, ratio_row
from bench.wire import frugal, provider, stdio_client
from tests.support.frugal import ALLOW_LOOPBACK, eventually
from tests.support.site import Site, article

SEARXNG = "mcp-searxng@2.4.0"
STARTS = 11
SEARCHES = 500
IN_FLIGHT = 64
PROVIDER_DELAY_S = 0.1
LOAD_S = 8

SEARXNG_REPLY = {
    "query": "tides",
    "results": [
        {
            "url": f"https://example.org/{n}",
            "title": f"Tide tables {n}",
            "content": "High water at the harbour mouth comes fifty minutes later each day. " * 2,
            "engine": "alpha",
            "score": 1.0,
        }
        for n in range(5)
    ],
    "unresponsive_engines": [],
}
queries = (f"tide tables {n}" for n in count())


def measure() -> list[Row]:
    return uvloop.run(_measure())


async def _measure() -> list[Row]:
    fetch, searxng = from_pypi(FETCH) / "mcp-server-fetch", from_npm(SEARXNG) / "mcp-searxng"
    with tempfile.TemporaryDirectory() as home:
        bare = {"PATH": os.environ["PATH"], "HOME": home}
        async with provider(SEARXNG_REPLY) as url:

            def searxng_peer():
                return stdio_client([searxng], bare | {"SEARXNG_URL": url})

            return [
                await _start(lambda: stdio_client([fetch], bare)),
                *await _tool_list(searxng_peer, bare),
                *await _search(url, searxng_peer),
                await _throughput(),
                *await _memory(url, lambda: stdio_client([fetch], bare)),
            ]


async def _start(peer) -> Row:
    ours, theirs = [], []
    for _ in range(STARTS):
        async with frugal() as client:
            assert not psutil.Process(client.pid).children()
            ours.append(client.start_ms)
        async with peer() as client:
            theirs.append(client.start_ms)
    measure = "Start to the tool list, with no worker started"
    return ratio_row(measure, median(ours), "`mcp-server-fetch`", median(theirs), at_most=0.85)


async def _tool_list(searxng_peer, bare) -> list[Row]:
    async def size(server) -> int:
        async with server as client:
            return len(json.dumps(client.tools, separators=(",", ":"), ensure_ascii=False).encode())

    ours, searxng = await size(frugal()), await size(searxng_peer())
    playwright = await size(stdio_client([from_npm(PLAYWRIGHT_MCP) / "playwright-mcp"], bare))
    peers = f"`mcp-searxng`: {searxng:,}; `@playwright/mcp`: {playwright:,}"
    ratio = f"{ours / searxng:.2f}x"
    return [Row("The tool list", f"{ours:,} bytes", peers, ratio, "at most 5,000", ours <= 5000)]


async def _search(url, peer) -> list[Row]:
    cold, warm = [], []
    for _ in range(5):
        async with frugal(SEARXNG_URL=url) as ours, peer() as theirs:
            for turn in range(1 + SEARCHES // 5):
                pair = (
                    await ours.timed("frugal__search", query=next(queries)),
                    await theirs.timed("searxng_web_search", query=next(queries)),
                )
                (warm if turn else cold).append(pair)
    (our_cold, their_cold), (our_warm, their_warm) = (
        map(median, zip(*pairs, strict=True)) for pairs in (cold, warm)
    )
    return [
        ratio_row("A warm search", our_warm, "`mcp-searxng`", their_warm, at_most=0.5),
        ratio_row("The first search, on a cold worker", our_cold, "`mcp-searxng`", their_cold),
    ]


async def _throughput() -> Row:
    async def keep_calling(client, until: float) -> int:
        calls = 0
        while time.perf_counter() < until:
            await client.timed("frugal__search", query=next(queries))
            calls += 1
        return calls

    async with provider(SEARXNG_REPLY, PROVIDER_DELAY_S) as url, frugal(SEARXNG_URL=url) as client:
        for seconds in (1, LOAD_S):  # The first round is the warm-up.
            started = time.perf_counter()
            calling = (keep_calling(client, started + seconds) for _ in range(IN_FLIGHT))
            per_s = sum(await asyncio.gather(*calling)) / (time.perf_counter() - started)
    ideal = IN_FLIGHT / PROVIDER_DELAY_S
    return Row(
        f"{IN_FLIGHT} calls in flight against a {PROVIDER_DELAY_S * 1000:g} ms provider",
        f"{figure(per_s)} calls/s",
        f"the ideal: {ideal:g} calls/s",
        f"{per_s / ideal:.2f}x",
        "at least 0.9x",
        per_s >= 0.9 * ideal,
    )


async def _memory(url, fetch_peer) -> list[Row]:
    async with fetch_peer() as client:
        peer_mb = _megabytes(client.pid)
    brief = {name: {"idle_timeout": "8s"} for name in ("searxng", "readability", "playwright")}
    with Site({"/": article()}) as site:
        async with frugal(ALLOW_LOOPBACK, {"workers": brief}, SEARXNG_URL=url) as client:
            idle_mb = _megabytes(client.pid)
            rows = [ratio_row("Memory, idle", idle_mb, "`mcp-server-fetch`", peer_mb, unit="MB")]
            for tool, arguments, when in (
                ("search", {"query": "tides"}, "after a search"),
                ("extract", {"url": site.url()}, "after an extract as well"),
                ("browse", {"url": site.url()}, "after a browse as well"),
            ):
                took_ms = await client.timed(f"frugal__{tool}", **arguments)
                if tool != "search":
                    rows.append(Row(f"The first {tool}, on a cold worker", f"{figure(took_ms)} ms"))
                rows.append(Row(f"Memory, {when}", f"{figure(_megabytes(client.pid))} MB"))
            await eventually(lambda: not psutil.Process(client.pid).children(), timeout=30)
            rows.append(Row("Memory, after the idle stop", f"{figure(_megabytes(client.pid))} MB"))
    return sorted(rows, key=lambda row: row.measure.startswith("Memory"))


def _megabytes(pid: int) -> float:
    server = psutil.Process(pid)
    return sum(p.memory_full_info().pss for p in (server, *server.children(recursive=True))) / 1e6
