"""The manual's tables for JSON APIs, through the kernel and a real worker."""

import pytest

from tests.support.frugal import mcp_client
from tests.support.providers import KEY, Result, TargetPage, as_json
from tests.support.providers.by_table import Linkup, Ollama, OllamaFetch, Parallel, Perplexity
from tests.support.site import PARAGRAPH, Raw, redirect
from tests.workers.generic.kit import DOCUMENTED, config, error_of, extract, frugal_with, search

SITE = "http://127.0.0.1:1"  # A reader's mock server fetches nothing.


def documented(mock, **more):
    table = DOCUMENTED[mock.name] | mock.table | more
    return frugal_with(mock.env, **{mock.name: table})


@pytest.mark.parametrize("vendor", [Ollama, Perplexity, Linkup, Parallel])
async def test_a_documented_table_searches(vendor):
    query = 'tides", "mode": "{key}" & 潮汐\\'
    filters = {"freshness": "week", "language": "pt-BR", "include_domains": ["example.org"]}
    with vendor() as api:
        api.results[0] = Result("https://example.org/first", "Tides", "A vector<int>")
        async with documented(api) as frugal:
            found = await search(frugal, api.name, query, max_results=3)
            sent = api.sent
            filtered = await search(frugal, api.name, **filters, exclude_domains=["b.example"])
            api.results = []
            nothing = await search(frugal, api.name)
            api.reply(as_json({"error": f"{KEY} is revoked"}, 401))
            refused = await search(frugal, api.name)

    first = found["results"][0]
    assert (first["url"], first["title"]) == ("https://example.org/first", "Tides")
    assert (first["snippet"], len(found["results"])) == ("A vector<int>", 3)
    assert found["cost_usd"] == DOCUMENTED[api.name].get("cost_per_call", 0)
    assert query in sent.values() or [query] in sent.values()
    assert (len(filtered["results"]), nothing["results"], api.rejections) == (5, [], [])
    assert error_of(refused) == "the key was refused (HTTP 401): [key] is revoked"


async def test_a_client_gets_a_receipt_and_the_budget_holds():
    with Perplexity() as api:
        table = DOCUMENTED["perplexity"] | api.table | {"daily_budget_usd": 0.007}
        async with mcp_client(config(perplexity=table), env=api.env) as client:
            arguments = {"query": "tides", "language": "pt-BR"}
            first = await client.call_tool("frugal__search", arguments)
            second = await client.call_tool("frugal__search", arguments)

    receipt = first.structured_content
    assert (receipt["provider_used"], receipt["total_cost_usd"]) == ("perplexity", 0.005)
    assert (receipt["results"][0]["published_at"], receipt.get("warnings", [])) == (
        "2026-03-01",
        [],
    )
    assert (second.is_error, api.requests) == (True, 1)
    assert api.sent == {"query": "tides", "max_results": 5, "search_language_filter": ["pt"]}


async def test_a_paid_request_is_sent_once_and_each_fault_is_named():
    faults = [
        (Raw(), "did not send a whole HTTP response"),
        (as_json({}, 503), "provider error (HTTP 503)"),
        (redirect("/v1/search", 307), "check base_url"),
        (as_json({"data": []}), "no list at `result.hits`"),
        (as_json({"results": [{"link": "https://example.org"}]}), "`result.url`"),
        (Linkup.faults["quota"], "quota or credit used up"),
    ]
    with Linkup() as api:
        table = DOCUMENTED["linkup"] | api.table
        names = [f"linkup{n}" for n in range(2)]  # Three failures in a row start a cooldown.
        async with frugal_with(api.env, **dict.fromkeys(names, table)) as frugal:
            for count, (reply, words) in enumerate(faults, 1):
                api.reply(reply)
                assert words in error_of(await search(frugal, names[count > 3]))
                assert api.requests == count


async def test_a_documented_reader_reads_and_is_not_blamed_for_pages():
    with OllamaFetch() as api:
        api.pages[f"{SITE}/gone"] = TargetPage(status=404)
        async with documented(api) as frugal:
            for _ in range(4):
                assert "could not load" in error_of(await extract(frugal, api.name, f"{SITE}/gone"))
            page = await extract(frugal, api.name, f"{SITE}/tides")

    assert (page["title"], PARAGRAPH in page["markdown"]) == ("Tide tables", True)


async def test_a_hosted_reader_gets_no_private_url_and_no_credential():
    with OllamaFetch() as api:
        async with documented(api, hosted=True) as frugal:
            private = await extract(frugal, api.name, f"{SITE}/tides")
            secret = await extract(frugal, api.name, "http://me:hunter22@127.0.0.1:1/")

    assert "the URL is private" in str(private)
    assert "holds a password" in str(secret)
    assert api.requests == 0
