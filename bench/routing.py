"""What a hung provider, a burst, an outage and a long history cost.

The hung `searxng` accepts each request and never answers; `youcom-free` behind it, like the
healthy chain's `searxng`, answers in 100 ms. Calls begin before any worker is warm. The long ledger
holds a million attempts over a year, and the calls timed on it are paid ones under a budget, so
each is reserved on disk before it is sent.

The bursts use the default limits, with Firecrawl next in the chain. The `searxng` that drops
packets is a loopback port whose listen queue is full, with the paid `serper` behind it. The outage
takes `searxng`'s address away for 6 s in a network namespace, while searches go on.
"""

import asyncio
import tempfile
import time
from pathlib import Path
from statistics import median

import uvloop

from bench.cli import fill_ledger
from bench.report import Row, figure, ratio_row
from bench.stdio import SEARXNG_REPLY, queries
from bench.wire import frugal, provider
from tests.support.frugal import ALLOW_LOOPBACK
from tests.support.outage import black_hole, search_through_outage
from tests.support.providers import Firecrawl, YoucomFree
from tests.support.site import Site, article

DELAY_S = 0.1
NEXT_CALLS = 50
STARTS = 7
SERPER_REPLY = {"organic": [{"title": "Tides", "link": "https://example.org/", "snippet": "High"}]}


def measure() -> list[Row]:
    parts = (_hung, _bursts, _dropped_packets, _history)
    return [*(row for part in parts for row in uvloop.run(part())), _outage()]


async def _searches(client, calls: int) -> list[float]:
    return [await client.timed("frugal__search", query=next(queries)) for _ in range(calls)]


async def _hung() -> list[Row]:
    async with provider(SEARXNG_REPLY, DELAY_S) as url, frugal(SEARXNG_URL=url) as client:
        _, *healthy = await _searches(client, 1 + NEXT_CALLS)
    with YoucomFree() as youcom:
        youcom.delay_s = DELAY_S
        chain = {"workers": {"youcom-free": youcom.table}}
        async with provider({}, 3600) as url, frugal(chain, SEARXNG_URL=url) as client:
            first, *rest = await _searches(client, 1 + NEXT_CALLS)
    return [
        Row(
            "The first answer behind a hung provider",
            f"{figure(first)} ms",
            target="at most 3,500 ms",
            met=first <= 3500,
        ),
        ratio_row(
            f"The median of the next {NEXT_CALLS}",
            median(rest),
            "a healthy chain",
            median(healthy),
            at_most=1.2,
        ),
    ]


async def _bursts() -> list[Row]:
    def read(url: str):
        return client.ask("tools/call", {"name": "frugal__extract", "arguments": {"url": url}})

    with Firecrawl() as firecrawl, Site() as site, Site() as hung:
        site.routes["/slow"] = lambda _: time.sleep(3) or article()
        site.routes["/quick"] = article()
        hung.routes["/"] = lambda _: hung.closing.wait() and article()
        # A hosted reader would be kept from loopback URLs anyway.
        chain = {"workers": {"firecrawl": firecrawl.table | {"hosted": False}}}
        async with frugal(ALLOW_LOOPBACK, chain, **firecrawl.env) as client:
            started = time.perf_counter()
            results = await asyncio.gather(*(read(site.url(f"/slow?{n}")) for n in range(300)))
            took_s = time.perf_counter() - started
            stuck = [asyncio.create_task(read(hung.url(f"/?{n}"))) for n in range(32)]
            await asyncio.sleep(1)
            healthy_ms = await client.timed("frugal__extract", url=site.url("/quick"))
            for task in stuck:
                task.cancel()
    cost = sum(result["structuredContent"]["total_cost_usd"] for result in results)
    answered = sum(not result.get("isError") for result in results)
    return [
        Row(
            "300 parallel reads of a site that takes 3 s",
            f"${cost:g}; {answered} answered in {figure(took_s)} s",
            target="$0, all answered",
            met=not cost and answered == 300,
        ),
        Row("A healthy page behind 32 reads of a hung site", f"{figure(healthy_ms)} ms"),
    ]


async def _dropped_packets() -> list[Row]:
    async with provider(SERPER_REPLY, DELAY_S) as url:
        chain = {"workers": {"serper": {"base_url": url}}}
        async with frugal(chain, SERPER_API_KEY="key") as client:
            healthy = await _searches(client, 5)
        with black_hole() as hole:
            async with frugal(chain, SERPER_API_KEY="key", SEARXNG_URL=hole) as client:
                behind = await _searches(client, 5)
    name = "The fifth search behind a provider that drops packets"
    return [ratio_row(name, behind[-1], "a healthy chain", healthy[-1], at_most=1.2)]


def _outage() -> Row:
    report = search_through_outage()
    return Row(
        "From the network's return to an answer",
        f"{figure(report['took_ms'])} ms",
        target="at most 2,000 ms",
        met=report["then"] == [["searxng", "won"]] and report["took_ms"] <= 2000,
    )


async def _history() -> list[Row]:
    with tempfile.TemporaryDirectory() as folder:
        homes = Path(folder, "long"), Path(folder, "empty")
        fill_ledger(homes[0], 1_000_000)
        times = {home: ([], [], []) for home in homes}
        async with provider(SERPER_REPLY) as url:
            config = {"workers": {"serper": {"base_url": url}}, "budget": {"monthly_usd": 1000}}
            for home in homes * STARTS:
                async with frugal(config, home=home, SERPER_API_KEY="key") as client:
                    first, *warm = await _searches(client, 100)
                for samples, new in zip(
                    times[home], ([client.start_ms], [first], warm), strict=True
                ):
                    samples += new
    names = ("Start to the tool list", "The first paid search", "A warm paid search")
    return [
        ratio_row(
            f"{name}, a million attempts in the ledger",
            median(long),
            "an empty one",
            median(empty),
            at_most=1.2,
        )
        for name, long, empty in zip(names, *times.values(), strict=True)
    ]
