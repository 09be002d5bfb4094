"""Every adapter as a user meets it: an MCP client, the kernel and a real worker process."""

import asyncio

import pytest

from kernel.config import SHIPPED, read_table
from tests.support.frugal import ALLOW_LOOPBACK, mcp_client
from tests.support.providers import KEY, Brave, Result, TargetPage
from tests.support.site import PARAGRAPH
from tests.workers.adapters.kit import READER_NAMES, SEARCH_NAMES

PRICES = {
    name: table.get("cost_per_call", 0) for name, table in read_table(SHIPPED)["workers"].items()
}
# Readers' mock servers fetch nothing, so nothing needs to listen here.
SITE = "http://127.0.0.1:1"


def frugal_with(*mocks, **tables):
    """Only these providers, with time to start on a busy machine."""
    workers = {name: {"enabled": False} for name in PRICES} | {
        s.name: s.table | {"timeout": "40s"} | tables.get(s.name, {}) for s in mocks
    }
    keys = {name: key for s in mocks for name, key in s.env.items()}
    return mcp_client(
        ALLOW_LOOPBACK, {"routing": {"hedge_after": "0"}, "workers": workers}, env=keys
    )


async def search(client, query="tides", **arguments):
    result = await client.call_tool("frugal__search", {"query": query, **arguments})
    return result.structured_content


async def read(client, name, path, **arguments):
    tool = "frugal__browse" if name == "browserless" else "frugal__extract"
    return (await client.call_tool(tool, {"url": SITE + path, **arguments})).structured_content


def outcomes(answer):
    return [f"{attempt['provider']} {attempt['outcome']}" for attempt in answer["attempts"]]


@pytest.mark.parametrize("name", SEARCH_NAMES)
async def test_a_search_provider_gives_hits_no_hits_and_errors(providers, name):
    provider, snippet = providers[name], 'It\'s a vector<int> & "潮汐"'
    provider.results[0] = Result("https://example.org/first", "Tides", snippet)

    async with frugal_with(provider) as client:
        found = await search(client, max_results=3)
        provider.results = []
        nothing = await search(client)
        provider.fail("challenge")
        blocked = await search(client)
        resting = await search(client)

    first = found["results"][0]
    assert (len(found["results"]), first["title"], first["snippet"]) == (3, "Tides", snippet)
    assert first["url"].endswith("/wiki/Tides" if name == "wikipedia" else "example.org/first")
    assert (found["provider_used"], found["cost_usd"]) == (name, PRICES[name])
    assert (nothing["results"], outcomes(nothing)) == ([], [f"{name} empty"])
    assert (outcomes(blocked), blocked["total_cost_usd"]) == ([f"{name} error"], 0)
    assert "blocked" in blocked["attempts"][0]["error"]
    assert outcomes(resting) == []
    assert provider.requests == 3


@pytest.mark.parametrize("name", READER_NAMES)
async def test_a_reader_tells_a_page_from_the_targets_faults_and_is_not_blamed(providers, name):
    reader, price = providers[name], PRICES[name]
    reader.pages = {
        f"{SITE}/old": TargetPage(final_url=f"{SITE}/new"),
        f"{SITE}/gone": TargetPage("Our harbour", PARAGRAPH, status=404),
        f"{SITE}/private": TargetPage("Members", PARAGRAPH, status=403),
        f"{SITE}/wall": TargetPage("Just a moment...", "Enable JavaScript and cookies to continue"),
        f"{SITE}/blank": TargetPage("", ""),
    }

    async with frugal_with(reader) as client:
        paths = ("/gone", "/private", "/wall", "/blank")
        gone, private, wall, blank = [await read(client, name, path) for path in paths]
        reader.fail("unreachable", times=3)
        for _ in range(3):
            assert "could not load the page" in (await read(client, name, "/down"))["error"]
        page = await read(client, name, "/old")

    attempts = [
        attempt for answer in (gone, private, wall, blank) for attempt in answer["attempts"]
    ]
    assert [attempt["error_kind"] for attempt in attempts] == ["fatal", *["permanent"] * 3]
    assert [attempt["cost_usd"] for attempt in attempts] == [price] * 4
    assert "404" in gone["error"]
    assert "bot check" in wall["error"]
    assert (page["url"], page["title"], page["cost_usd"]) == (f"{SITE}/new", "Tide tables", price)
    assert PARAGRAPH in page["markdown"]
    assert reader.requests == 8


async def test_a_targets_404_ends_the_chain_but_a_wall_or_the_readers_404_moves_on(providers):
    jina, firecrawl = providers["jina"], providers["firecrawl"]
    jina.pages = {
        f"{SITE}/gone": TargetPage(status=404),
        f"{SITE}/wall": TargetPage("Just a moment...", "Verify you are human"),
    }

    async with frugal_with(jina, firecrawl) as client:
        gone = await read(client, "jina", "/gone")
        walled = await read(client, "jina", "/wall", formats=["text", "html"])
        jina.routes, routes = {}, jina.routes
        moved = await read(client, "jina", "/page")
        jina.routes = routes

    assert outcomes(gone) == ["jina error"]
    assert outcomes(walled) == outcomes(moved) == ["jina error", "firecrawl won"]
    assert PARAGRAPH in walled["text"]
    assert f"<p>{PARAGRAPH}" in walled["html"]


async def test_firecrawl_reads_the_pdf_pages_that_the_operator_pays_for(providers):
    firecrawl = providers["firecrawl"]
    firecrawl.pages = {f"{SITE}/{n}": TargetPage(pdf_pages=n) for n in (3, 300)}
    table = {"cost_per_call": 0.01, "options": {"credits_per_call": 10}}

    async with frugal_with(firecrawl, firecrawl=table) as client:
        short = await read(client, "firecrawl", "/3")
        long = await read(client, "firecrawl", "/300", max_cost_usd=0.01)

    assert (short["cost_usd"], long["total_cost_usd"], firecrawl.credits_billed) == (
        0.003,
        0.01,
        13,
    )
    assert "only up to page 10" in long["warnings"][0]


async def test_searxng_refusing_json_fails_over_and_says_what_to_change(providers):
    providers["searxng"].fail("json_off")

    async with frugal_with(providers["searxng"], providers["marginalia"]) as client:
        found = await search(client)

    assert outcomes(found) == ["searxng error", "marginalia won"]
    assert "add `json` to `search.formats`" in found["attempts"][0]["error"]
    assert providers["searxng"].requests == 1


async def test_refusals_cost_nothing_and_rest_their_providers(providers):
    spent, bad_key, limited, last = (providers[n] for n in ("serper", "youcom", "brave", "exa"))
    spent.fail("quota")
    bad_key.fail("bad_key")
    limited.fail("quota")

    async with frugal_with(spent, bad_key, limited, last) as client:
        first, second = await search(client), await search(client)

    assert outcomes(first) == ["serper error", "youcom error", "brave error", "exa won"]
    assert outcomes(second) == ["exa won"]
    assert first["total_cost_usd"] == 0.007
    assert KEY not in str(first)


@pytest.mark.parametrize("paced", [False, True])
async def test_five_searches_at_once_on_a_plan_of_one_a_second_all_get_answers(providers, paced):
    with Brave(per_second=1) as brave:
        table = {"rate_limit": "1/1s"} if paced else {}
        async with frugal_with(brave, providers["tavily"], brave=table) as client:
            answers = await asyncio.gather(*(search(client, f"tides {n}") for n in range(5)))
            sent = brave.requests
            await asyncio.sleep(2.2)  # the limit's window, and the rest that it asked for
            later = await search(client)

    assert all(answer["results"] for answer in answers)
    assert sent <= 5
    assert later["provider_used"] == "brave"


async def test_a_query_too_long_for_one_provider_goes_to_the_next_at_no_cost(providers):
    async with frugal_with(providers["brave"], providers["exa"]) as client:
        found = await search(client, "tide " * 60)

    assert (found["provider_used"], found["total_cost_usd"]) == ("exa", 0.007)
    assert providers["brave"].requests == 0


async def test_an_unreadable_paid_answer_counts_as_spent(providers):
    providers["serper"].reply(providers["searxng"].faults["engines_failed"])

    async with frugal_with(providers["serper"]) as client:
        failed = await search(client)

    assert outcomes(failed) == ["serper error"]
    assert (failed["total_cost_usd"], failed["cost_uncertain"]) == (0.001, True)
    assert providers["serper"].requests == 1
