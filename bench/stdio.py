"""`frugal-kernel` over stdio: its start, a search, throughput and memory.

One lean client drives Frugal and each peer, turn and turn about, and medians are reported. Both
search servers ask the same mock SearXNG on loopback for five hits, with a new query each time, 100
times after each of five starts.
Memory is PSS, summed over the server and all its descendants.

`mcp-searxng` is one Node process, where Frugal's search also crosses to a worker and back.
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
from bench.wire import frugal, megabytes, provider
from tests.support.frugal import ALLOW_LOOPBACK, eventually
from tests.support.raw_client import stdio_client
from tests.support.site import Site, article

SEARXNG = "mcp-searxng@2.4.0"
STARTS = 11
SEARCHES = 500
IN_FLIGHT = 64
PROVIDER_DELAY_S = 0.1
LOAD_S = 8
WARM_UP_S = 1.0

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
                await _search(url, searxng_peer),
                await _throughput(),
                *await _memory(url, lambda: stdio_client([fetch], bare)),
            ]


async def _start(peer) -> Row:
    ours, theirs = [], []
    for _ in range(STARTS):
        async with frugal() as client:
            ours.append(client.start_ms)
        async with peer() as client:
            theirs.append(client.start_ms)
    measure = "Start to the tool list"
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


async def _search(url, peer) -> Row:
    our_ms, their_ms = [], []
    for _ in range(5):
        async with frugal(SEARXNG_URL=url) as ours, peer() as theirs:
            await asyncio.sleep(WARM_UP_S)
            for _ in range(SEARCHES // 5):
                our_ms.append(await ours.timed("frugal__search", query=next(queries)))
                their_ms.append(await theirs.timed("searxng_web_search", query=next(queries)))
    return ratio_row("A warm search", median(our_ms), "`mcp-searxng`", median(their_ms))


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
        peer_mb = megabytes(client.pid)
    brief = {name: {"idle_timeout": "8s"} for name in ("searxng", "readability", "playwright")}
    with Site({"/": article()}) as site:
        async with frugal(ALLOW_LOOPBACK, {"workers": brief}, SEARXNG_URL=url) as client:
            await asyncio.sleep(WARM_UP_S)
            warm_mb = megabytes(client.pid)
            await client.timed("frugal__search", query="tides")
            await client.timed("frugal__extract", url=site.url())
            took_ms = await client.timed("frugal__browse", url=site.url())
            used_mb = megabytes(client.pid)
            await eventually(lambda: not psutil.Process(client.pid).children(), timeout=30)
            idle_mb = megabytes(client.pid)
    return [
        Row("The first browse, on a cold worker", f"{figure(took_ms)} ms"),
        Row("Memory, with search and extract warm", f"{figure(warm_mb)} MB"),
        Row("Memory, after search, extract and browse", f"{figure(used_mb)} MB"),
        ratio_row("Memory, after the idle stop", idle_mb, "`mcp-server-fetch`", peer_mb, unit="MB"),
    ]
