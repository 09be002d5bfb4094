"""`frugal__extract` over MCP beside `mcp-server-fetch`, and its growth with a document's size.

The peer parses in Python when it finds no Node, and otherwise starts Node for each page, which is
slower. The target is held against the quicker mode. Both servers get the same pages from loopback,
turn and turn about, and return up to 20,000 characters.
"""

import asyncio
import gzip
import json
import os
import shutil
import subprocess
import tempfile
import time
from contextlib import asynccontextmanager, suppress
from pathlib import Path
from statistics import mean

import psutil
from mcp import Client, StdioServerParameters, stdio_client

from bench.peers import CORPUS, from_pypi
from bench.report import Row, ratio_row
from tests.support.frugal import ALLOW_LOOPBACK, kernels, mcp_client
from tests.support.site import PARAGRAPH, Response, Site, article, article_html
from tests.workers.page.helpers import pdf

PEER = "mcp-server-fetch==2026.10.24"
SPEED_UP = 15
MAX_CHARS = 20_000
EVERY_NTH_PAGE = 4
PAGES_WITH_NODE = 10


def measure() -> list[Row]:
    return asyncio.run(_measure())


async def _measure() -> list[Row]:
    pages = _corpus()
    routes = {f"/{n}": Response(html.encode()) for n, html in enumerate(pages)}
    with Site(routes | {"/": article()}) as site:
        urls = [site.url(path) for path in routes]
        rows = [await _beside_peer(site, urls, with_node=False)]
        if shutil.which("node"):
            few = urls[:: len(urls) // PAGES_WITH_NODE][:PAGES_WITH_NODE]
            rows.append(await _beside_peer(site, few, with_node=True))
        rows += await _growth(site, "a 10 MB page", "1 MB", _page(1), _page(10))
        rows += await _growth(site, "a 500-page PDF", "50 pages", _book(50), _book(500))
    return rows


def _corpus() -> list[str]:
    pages = []
    for name in ("aeb-dev", "wcxb-dev"):
        with gzip.open(CORPUS / f"{name}.jsonl.gz", "rt", encoding="utf-8") as lines:
            pages += [json.loads(line)["html"] for line in lines]
    return pages[::EVERY_NTH_PAGE]


async def _beside_peer(site, urls, with_node) -> Row:
    ours, theirs = [], []
    async with _frugal() as (frugal, _), _peer(with_node) as peer:
        for url in [site.url(), *urls]:
            our_ms, our_error = await _timed(frugal, "frugal__extract", url, max_chars=MAX_CHARS)
            their_ms, their_error = await _timed(peer, "fetch", url, max_length=MAX_CHARS)
            if url == site.url():  # The warm-up, which also shows that both are set up right.
                assert not our_error and not their_error
            elif not our_error and not their_error:  # A refusal would be a cheap way to be quick.
                ours.append(our_ms)
                theirs.append(their_ms)
    return ratio_row(
        f"`frugal__extract` over MCP, mean of the {len(ours)} of {len(urls)} pages that both read",
        mean(ours),
        f"`mcp-server-fetch` {'with' if with_node else 'without'} Node",
        mean(theirs),
        at_most=1 / SPEED_UP,
    )


async def _growth(site, large_name, small_name, small, large) -> list[Row]:
    """Ten times the size may take about ten times the time and memory, and no more."""
    small_ms, small_mb = await _cost(site, small)
    large_ms, large_mb = await _cost(site, large)
    memory = f"Peak resident memory of all processes, {large_name}"
    return [
        ratio_row(f"Extract {large_name}", large_ms, small_name, small_ms, at_most=12),
        ratio_row(memory, large_mb, small_name, small_mb, at_most=12, unit="MB"),
    ]


async def _cost(site, document) -> tuple[float, float]:
    """The best of three times, and the memory at its highest while a fresh Frugal reads it."""
    site.routes["/document"] = document
    times, peak_mb = [], 0.0
    async with _frugal() as (frugal, kernel):
        await _timed(frugal, "frugal__extract", site.url())
        reading = asyncio.create_task(_timed(frugal, "frugal__extract", site.url("/document")))
        while not reading.done():
            peak_mb = max(peak_mb, _memory_mb(kernel))
            await asyncio.sleep(0.005)
        for n in range(3):
            await _timed(frugal, "frugal__extract", site.url())
            ms, is_error = await _timed(frugal, "frugal__extract", site.url(f"/document?{n}"))
            assert not is_error
            times.append(ms)
    return min(times), peak_mb


def _memory_mb(kernel) -> float:
    total = 0
    for process in [kernel, *kernel.children(recursive=True)]:
        with suppress(psutil.Error):
            total += process.memory_info().rss
    return total / 1e6


def _page(megabytes: int) -> Response:
    section = (
        f'<section><h2>Tides</h2><p>{PARAGRAPH} See <a href="/tables">the <b>tables</b></a>.</p>'
        f"<ul><li>{PARAGRAPH}<li>Neap</ul><pre><code>if tide:\n    sail()</code></pre></section>"
    )
    return Response(article_html(extra=section * (megabytes * 10**6 // len(section))).encode())


def _book(pages: int) -> Response:
    leaves = ("\n".join(f"{n}.{line} {PARAGRAPH[:90]}" for line in range(50)) for n in range(pages))
    return Response(pdf(*leaves), "application/pdf")


async def _timed(client, tool, url, **arguments) -> tuple[float, bool]:
    start = time.perf_counter()
    result = await client.call_tool(tool, {"url": url, **arguments})
    return (time.perf_counter() - start) * 1000, result.is_error


@asynccontextmanager
async def _frugal():
    with tempfile.TemporaryDirectory() as home:
        async with mcp_client(ALLOW_LOOPBACK, home=home) as client:
            yield client, kernels(home)[0]


@asynccontextmanager
async def _peer(with_node: bool):
    programs = from_pypi(PEER)
    search_path = str(programs)
    if with_node:
        # Left to itself, the peer would run npm in the middle of its first call.
        (scripts,) = programs.parent.glob("lib/*/site-packages/readabilipy/javascript")
        if not (scripts / "node_modules").is_dir():
            npm = ["npm", "install", "--silent", "--ignore-scripts", "--prefix", scripts]
            subprocess.run(npm, check=True)
        search_path = os.environ["PATH"]
    server = StdioServerParameters(
        command=str(programs / "mcp-server-fetch"),
        args=["--allow-private-ips"],
        env={"PATH": search_path},
    )
    with Path(os.devnull).open("w") as log:  # It warns of the missing Node on every call.
        async with Client(stdio_client(server, errlog=log)) as client:
            yield client
