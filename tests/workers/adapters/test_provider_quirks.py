"""Documented habits of single providers, each of which gives a wrong answer if it is ignored."""

from urllib.parse import quote

import httpx
import pytest

from protocol.errors import Cause, Failure
from protocol.url_policy import DomainPolicy
from tests.support.frugal import ALLOW_LOOPBACK, mcp_client
from tests.support.providers import Result, TargetPage
from tests.support.providers.base import as_html, as_text, query_of
from tests.support.providers.keyless import event_stream, searxng_reply, text_result, tool_error
from tests.workers.adapters.kit import PAGE_URL, adapter_of, ask, call_to, failure_of
from tests.workers.adapters.test_through_mcp import SITE, frugal_with, outcomes, read, search

TOKEN = "s3cr3t+/=&x y"


async def test_jina_stays_in_use_after_it_refuses_one_domain(providers):
    providers["jina"].fail("domain_blocked", times=1)

    async with frugal_with(providers["jina"]) as client:
        refused = await read(client, "jina", "/a")
        served = await read(client, "jina", "/b")

    assert (outcomes(refused), outcomes(served)) == (["jina error"], ["jina won"])


async def test_jina_does_not_serve_a_redirect_to_a_denied_domain(providers):
    jina, rules = providers["jina"], {"routing": {"domains": {"deny": ["denied.example"]}}}
    jina.pages[f"{SITE}/a"] = TargetPage(final_url="https://denied.example/")

    async with mcp_client(ALLOW_LOOPBACK, rules, {"workers": {"jina": jina.table}}) as client:
        refused = await read(client, "jina", "/a", provider="jina")

    assert outcomes(refused) == ["jina error"]
    assert "denied.example" in refused["error"]


@pytest.mark.parametrize("echo", [TOKEN, quote(TOKEN, safe=""), "s3cr3t%2b/%3d%26x%20y"])
def test_browserless_gets_its_token_in_the_url_and_never_gives_it_back(providers, echo):
    browserless = providers["browserless"]
    browserless.reply(as_text(f"No route for {'x' * 200} /content?token={echo}", 404))
    failure = failure_of(browserless, key=TOKEN)
    page = as_html(f"<html><p>Köln /content?token={echo}</p></html>")
    page.headers = {"X-Response-URL": f"{PAGE_URL}?token={echo}"}
    browserless.reply(page)
    capture, _ = ask(browserless, key=TOKEN)

    assert query_of(browserless.visits[0])["token"] == TOKEN
    assert "Authorization" not in browserless.visits[0].headers
    assert failure.message.endswith("token=[key]")
    assert capture.content.decode() == "<html><p>Köln /content?token=[key]</p></html>"
    assert capture.url == f"{PAGE_URL}?token=[key]"


def test_browserless_without_a_final_url_warns_or_under_domain_rules_fails():
    adapter, call = adapter_of("browserless"), call_to("browserless")
    response = httpx.Response(200, text="<html><p>Tides</p></html>")

    assert adapter.interpret(response, call).url == PAGE_URL
    assert "status or final URL" in call.warnings[0]
    call.policy = DomainPolicy(deny=("denied.example",))
    with pytest.raises(Failure, match="final URL") as raised:
        adapter.interpret(response, call)
    assert raised.value.cost_usd == call.max_cost_usd


@pytest.mark.parametrize(
    ("available", "wanted", "found", "requests"),
    [(30, 5, 10, 1), (30, 10, 10, 1), (30, 20, 20, 2), (3, 20, 3, 1), (12, 20, 12, 2)],
)
def test_searxng_is_asked_for_no_more_pages_than_help(
    providers, available, wanted, found, requests
):
    searxng = providers["searxng"]
    del searxng.results[available:]

    answer, warnings = ask(searxng, max_results=wanted, freshness="day")

    assert [hit.url for hit in answer.hits] == [row.url for row in searxng.results[:found]]
    assert (searxng.requests, warnings) == (requests, [])


@pytest.mark.parametrize(("why", "allowed_ms"), [("rate limited", 30_000), ("timed out", 800)])
def test_searxng_keeps_page_one_when_page_two_fails(providers, why, allowed_ms):
    searxng = providers["searxng"]

    def reply(visit):
        if "pageno" not in query_of(visit):
            return searxng_reply([{"url": row.url} for row in searxng.results[:10]])
        if why == "timed out":
            searxng.closing.wait(30)
        return searxng.faults["rate_limit"]

    searxng.reply(reply)
    answer, [warning] = ask(searxng, max_results=20, timeout_ms=allowed_ms)

    assert len(answer.hits) == 10
    assert warning.startswith(f"searxng could not get page 2 of its hits: {why}")


async def test_searxng_says_that_freshness_may_have_left_it_no_engine(providers):
    providers["searxng"].filters_by_date = False

    async with frugal_with(providers["searxng"]) as client:
        found = await search(client, freshness="week")

    assert found["results"] == []
    assert "try without freshness" in " ".join(found["warnings"])


@pytest.mark.parametrize("wrap", [tool_error, lambda text: event_stream(text_result(text))])
def test_keyless_exas_402_is_a_spent_quota(providers, wrap):
    providers["exa-free"].reply(wrap("web_search_exa error (402): out of credits"))

    assert failure_of(providers["exa-free"]).cause is Cause.QUOTA


@pytest.mark.parametrize("title", ["Two\nlines", "Two\r\n\n  lines", "Two\nText: lines"])
def test_a_title_of_several_lines_is_one_hit_of_keyless_exa(providers, title):
    exa = providers["exa-free"]
    exa.results = [Result(f"https://example.org/{n}", title, f"Text {n}") for n in range(3)]

    answer, _ = ask(exa)

    expected = [(row.url, " ".join(title.split()), row.snippet) for row in exa.results]
    assert [(hit.url, hit.title, hit.snippet) for hit in answer.hits] == expected
