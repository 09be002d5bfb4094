"""A supervised kernel: `--attach` beside `mcp-server-fetch`, and HTTP under 200 clients.

The clients and the provider are bare sockets in this process, so that the machine's few cores go
to Frugal. Each client has a token and a connection of its own. The provider is a paid one, so
every call is booked. The limits are the shipped ones, except for a larger daily budget.
"""

import asyncio
import statistics
import tempfile
import time
from itertools import count

import psutil
import uvloop

from bench.extract import PEER
from bench.peers import from_pypi
from bench.report import Row, figure, ratio_row
from bench.wire import provider
from kernel.config import SHIPPED, read_table
from tests.support.frugal import FRUGAL_KERNEL, environment
from tests.support.http_kernel import http_kernel
from tests.support.raw_client import (
    HANDSHAKE,
    MODERN,
    HttpClient,
    request_in,
    stdio_client,
)

STARTS = 9
CLIENTS = 200
TARGET_PER_S = 500
PROVIDER_DELAY_S = 0.1
LOAD_S = 10

_TOKENS = {f"CLIENT_{n}": f"bench-token-{n:016}" for n in range(CLIENTS)}
_HITS = [
    {
        "title": f"Tide tables {n}",
        "link": f"https://example.org/{n}",
        "snippet": "High water. " * 13,
    }
    for n in range(5)
]
_queries = count()


def measure() -> list[Row]:
    return uvloop.run(_measure())


async def _measure() -> list[Row]:
    peer = str(from_pypi(PEER) / "mcp-server-fetch")
    config = {
        "routing": {"loop_limit": read_table(SHIPPED)["routing"]["loop_limit"]},
        "budget": {"daily_usd": 1000},
        "http": {"tokens": {variable.lower(): variable for variable in _TOKENS}},
    }
    keys = _TOKENS | {"SERPER_API_KEY": "k"}
    with tempfile.TemporaryDirectory() as home:
        async with (
            provider({"organic": _HITS}, PROVIDER_DELAY_S) as url,
            http_kernel(
                config, {"workers": {"serper": {"base_url": url}}}, env=keys, home=home
            ) as kernel,
        ):
            rows = await _attach_rows(peer, environment(home))
            await _load(kernel.url, MODERN, seconds=1)
            for version in (MODERN, HANDSHAKE):
                rows += await _http_rows(kernel, version)
    return rows


async def _attach_rows(peer: str, env: dict) -> list[Row]:
    attach = [FRUGAL_KERNEL, "--attach"]
    runs = [(await _start(attach, env), await _start([peer], env)) for _ in range(STARTS)]
    (our_ms, our_mb), (their_ms, their_mb) = (
        map(statistics.median, zip(*side, strict=True)) for side in zip(*runs, strict=True)
    )
    name = "`mcp-server-fetch`"
    memory = ratio_row(
        "`--attach`: memory (RSS) for each client", our_mb, name, their_mb, unit="MB"
    )
    return [
        ratio_row("`--attach`: start to the tool list", our_ms, name, their_ms, at_most=0.15),
        Row(
            memory.measure,
            memory.frugal,
            memory.baseline,
            memory.ratio,
            "at most 15 MB",
            our_mb <= 15,
        ),
    ]


async def _start(command: list[str], env: dict) -> tuple[float, float]:
    """Milliseconds from exec to the tool list, and the megabytes resident by then."""
    async with stdio_client(command, env) as client:
        return client.start_ms, psutil.Process(client.pid).memory_info().rss / 1e6


async def _http_rows(kernel, version: str) -> list[Row]:
    steady, steady_errors, _ = await _load(kernel.url, version, LOAD_S, per_s=TARGET_PER_S)
    process = psutil.Process(kernel.process.pid)
    cpu_before = sum(process.cpu_times()[:2])
    flat_out, errors, seconds = await _load(kernel.url, version, LOAD_S)
    cpu_ms = (sum(process.cpu_times()[:2]) - cpu_before) * 1000 / (len(flat_out) + errors)
    per_s = len(flat_out) / seconds
    centiles = statistics.quantiles(steady, n=100)
    due = TARGET_PER_S * LOAD_S
    what = f"HTTP, MCP {version}, {CLIENTS} clients"
    return [
        Row(
            f"{what}, flat out",
            f"{figure(per_s)} calls/s, {errors} errors, {figure(cpu_ms)} ms of kernel CPU each",
            target=f"at least {TARGET_PER_S} calls/s, no errors",
            met=per_s >= TARGET_PER_S and not errors,
        ),
        Row(
            f"{what}, at {TARGET_PER_S} calls/s",
            f"{len(steady):,} of {due:,} answered, {steady_errors} errors, "
            f"median {figure(centiles[49])} ms, p99 {figure(centiles[98])} ms",
            f"the provider alone: {PROVIDER_DELAY_S * 1000:g} ms",
            target="keeps up, no errors",
            met=len(steady) >= 0.99 * due and not steady_errors,
        ),
    ]


async def _load(url: str, version: str, seconds: float, per_s: float | None = None):
    """Returns the milliseconds of each good call, the number of bad ones, and the time taken.

    At a set rate a call is timed from when it was due, so that falling behind shows.
    """
    took_ms, errors = [], []
    started = time.perf_counter()

    async def client(number: int, token: str) -> None:
        http = HttpClient(url, token, version)
        for turn in count(number, CLIENTS):
            due = started + turn / per_s if per_s else time.perf_counter()
            if max(due, time.perf_counter()) >= started + seconds:
                break
            if per_s:
                await asyncio.sleep(due - time.perf_counter())
            params = {"name": "frugal__search", "arguments": {"query": f"tides {next(_queries)}"}}
            status, body = await http.post(request_in(version, "tools/call", params))
            if status == 200 and b'"provider_used":"serper"' in body:
                took_ms.append((time.perf_counter() - due) * 1000)
            else:
                errors.append(body)
        http.close()

    await asyncio.gather(*(client(n, token) for n, token in enumerate(_TOKENS.values())))
    return took_ms, len(errors), time.perf_counter() - started
