"""What a hung provider and a long history cost.

The hung `searxng` accepts each request and never answers; `youcom-free` behind it, like the
healthy chain's `searxng`, answers in 100 ms. Every worker starts cold. The long ledger holds a
million attempts over a year, and the calls timed on it are paid ones under a budget, so each is
reserved on disk before it is sent.
"""

import tempfile
from pathlib import Path
from statistics import median

import uvloop

from bench.cli import fill_ledger
from bench.report import Row, figure, ratio_row
from bench.stdio import SEARXNG_REPLY, queries
from bench.wire import frugal, provider
from tests.support.providers import YoucomFree

DELAY_S = 0.1
NEXT_CALLS = 50
STARTS = 7
SERPER_REPLY = {"organic": [{"title": "Tides", "link": "https://example.org/", "snippet": "High"}]}


def measure() -> list[Row]:
    return [*uvloop.run(_hung()), *uvloop.run(_history())]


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
