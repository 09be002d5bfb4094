"""Paging, focus, read_top and execute, as a caller meets them."""

import asyncio

import pytest
from msgspec.structs import replace

from mcp_front import copies
from tests.support.frugal import eventually, in_process
from tests.support.scripted import NEEDS_JS, error, hits, outcomes, page

URL = "https://example.org/a"
LONG = "".join(
    f"## Part {n}\n\nParagraph {n} is about topic{n} and little else.\n\n" for n in range(6000)
)


async def test_a_long_page_is_capped_by_default_and_both_forms_say_how_to_go_on(providers):
    providers.add("reader", page(LONG, title="Long"), capability="extract")
    async with in_process(providers.config) as frugal:
        result = await frugal.call("extract", url=URL, max_chars=0)
    fields = result.fields
    assert 15_000 < fields["chars_returned"] == len(fields["markdown"]) <= 20_000
    assert (fields["truncated"], fields["chars_total"]) == (True, len(LONG))
    outline = sum(len(f"{each['offset']} {each['title']}") for each in fields["outline"])
    assert fields["est_tokens"] == -(-(fields["chars_returned"] + outline) // 4)
    for part in (fields["markdown"].rstrip(), "Long", URL, f"offset={fields['next_offset']}"):
        assert part in result.text


async def test_following_next_offset_gives_the_whole_page_for_one_payment(providers):
    steps = (page(LONG, html="<p>Rendered</p>" * 9000), page("Changed"))
    paid = providers.add("paid", *steps, capability="extract", cost_per_call=0.001)
    arguments = {"url": URL, "formats": ["markdown", "html"], "max_chars": 90_000}
    async with in_process(providers.config) as frugal:
        parts = [(await frugal.call("extract", **arguments)).fields]
        while offset := parts[-1].get("next_offset"):
            parts.append((await frugal.call("extract", offset=offset, **arguments)).fields)
    assert "".join(part["markdown"] for part in parts) == LONG
    assert "".join(part["html"] for part in parts) == "<p>Rendered</p>" * 9000
    assert all(part["cached"] and not part["total_cost_usd"] for part in parts[1:])
    assert len(paid.requests) == 1


async def test_without_a_copy_the_page_is_fetched_again_with_a_warning(providers):
    providers.add("reader", page(LONG), capability="extract")
    async with in_process(providers.config) as frugal:
        await frugal.call("extract", "one caller", url=URL)
        result = await frugal.call("extract", "another", url=URL, offset=500)
    assert "may have changed" in result.fields["warnings"][0] and "cached" not in result.fields


async def test_a_copy_is_found_by_its_final_url_but_not_under_another_scope(providers):
    reader = providers.add("reader", page(LONG, f"{URL}/final"), capability="extract")
    async with in_process(providers.config) as frugal:
        await frugal.call("extract", url=URL, scope="page")
        same = await frugal.call("extract", url=f"{URL}/final", scope="page", offset=500)
        other = await frugal.call("extract", url=URL, offset=500)
    assert same.fields["cached"] and "cached" not in other.fields
    assert [each["params"].get("scope", "main") for each in reader.requests] == ["page", "main"]


async def test_a_copy_with_two_urls_takes_its_room_once(providers, monkeypatch):
    monkeypatch.setattr(copies, "_MAX_MB", 1)  # room for two copies of LONG

    def redirect(request):
        return page(LONG, request["params"]["url"] + "/final")

    providers.add("reader", redirect, capability="extract")
    async with in_process(providers.config) as frugal:
        for n in range(3):
            await frugal.call("extract", url=f"{URL}{n}")
        later = [await frugal.call("extract", url=f"{URL}{n}", offset=500) for n in (2, 1, 0)]
    assert ["cached" in result.fields for result in later] == [True, True, False]


async def test_copies_leave_memory_when_old_or_forbidden(providers, monkeypatch):
    providers.add("reader", page(LONG), capability="extract")
    async with in_process(providers.config) as frugal:
        kept, config = frugal.toolbox._copies._cache, frugal.kernel.config
        await frugal.call("extract", url=URL)
        frugal.toolbox.reload(replace(config))
        assert list(kept.items())
        domains = replace(config.routing.domains, deny=("example.org",))
        frugal.toolbox.reload(replace(config, routing=replace(config.routing, domains=domains)))
        assert not list(kept.items())

        frugal.toolbox.reload(config)
        monkeypatch.setattr(copies, "_TTL_S", 0.2)
        await frugal.call("extract", url=URL)
        await eventually(lambda: not list(kept.items()))


@pytest.mark.parametrize("max_chars", [1, 2, 3])
async def test_focus_with_two_formats_keeps_to_a_tiny_limit(providers, max_chars):
    providers.add("reader", page(LONG[:500]), capability="extract")
    async with in_process(providers.config) as frugal:
        result = await frugal.call(
            "extract", url=URL, focus="topic3", formats=["markdown", "text"], max_chars=max_chars
        )
    assert 0 < result.fields["chars_returned"] <= max_chars and result.fields["truncated"]


async def test_an_offset_past_the_end_is_an_error_that_still_shows_what_was_paid(providers):
    providers.add("paid", page("Short."), capability="extract", cost_per_call=0.001)
    async with in_process(providers.config) as frugal:
        result = await frugal.call("extract", url=URL, offset=500)
    assert result.is_error and "offset must be below 6" in result.text
    assert result.fields["total_cost_usd"] == 0.001


async def test_focus_returns_the_answer_or_says_that_nothing_matches(providers):
    providers.add("reader", page(LONG), capability="extract")
    async with in_process(providers.config) as frugal:
        found = await frugal.call("extract", url=URL, focus="topic4321", max_chars=300)
        missed = await frugal.call("extract", url=URL, focus="zzyzx", max_chars=300)
    assert (
        "## Part 4321\n\nParagraph 4321" in found.fields["markdown"] and found.fields["truncated"]
    )
    assert missed.fields["markdown"].startswith("## Part 0") and "nothing" in missed.text


async def test_read_top_reads_at_once_and_one_bad_page_does_not_fail_the_search(providers):
    providers.add("free", hits(*(f"{URL}{n}" for n in range(5))))

    def answer(request):
        return (
            error("fatal", "target") if request["params"]["url"][-1] == "1" else page(LONG, delay=2)
        )

    reader = providers.add("reader", answer, capability="extract")
    async with in_process(providers.config) as frugal:
        call = asyncio.create_task(frugal.call("search", query="topic77", read_top=3))
        await eventually(lambda: len(reader.requests) == 3)
        assert frugal.kernel.status().calls_in_flight >= 2
        result = await call
    pages = result.fields["pages"]
    assert [each["fetch_status"] for each in pages] == ["ok", "error", "ok"]
    assert "Paragraph 77 " in pages[0]["content"] and len(pages[0]["content"]) <= 4000
    assert pages[0]["content"] in result.text


async def test_read_top_shares_the_calls_one_ceiling(providers):
    providers.add("search", hits(*(f"{URL}{n}" for n in range(5))), cost_per_call=0.001)
    reader = providers.add("reader", page(), capability="extract", cost_per_call=0.001)
    async with in_process(providers.config) as frugal:
        result = await frugal.call("search", query="q", read_top=5, max_cost_usd=0.003)
    assert (result.fields["total_cost_usd"], len(reader.requests)) == (0.003, 2)
    assert [each["fetch_status"] for each in result.fields["pages"]].count("skipped") == 3


def add_readers(providers):
    providers.add("reader", NEEDS_JS, capability="extract")
    paid = providers.add("paid", page("Extracted"), capability="extract", cost_per_call=0.001)
    return paid, providers.add("browser", page(LONG), capability="browse")


async def test_execute_tries_a_free_browser_before_a_paid_extractor(providers):
    paid, browser = add_readers(providers)
    async with in_process(providers.config) as frugal:
        result = await frugal.call("execute", intent=f"read {URL}")
        onward = dict(result.fields["continue_with"])
        more = await frugal.call(onward.pop("tool").removeprefix("frugal__"), **onward)
    assert outcomes(result) == [("reader", "error"), ("browser", "won")]
    assert result.fields["capability"] == "browse"
    assert result.fields["reason"].endswith("provider=browser won on attempt 2")
    assert LONG.startswith(result.fields["markdown"] + more.fields["markdown"])
    assert (len(paid.requests), len(browser.requests)) == (0, 1)


async def test_the_text_says_plainly_why_a_provider_was_skipped(providers):
    providers.add("dear", cost_per_call=0.01)
    providers.add("limited", error("transient", "rate_limit", retry_after_s=600))
    providers.add("free")
    async with in_process(providers.config, 'routing.search.order = ["dear"]') as frugal:
        await frugal.call("search", query="moon", max_cost_usd=0)
        result = await frugal.call("execute", intent="search tides", max_cost_usd=0)
    assert "; ceiling: skipped dear; resting: skipped limited;" in result.fields["reason"]
    assert "too expensive for this call: skipped dear; in cooldown: skipped limited;" in result.text


async def test_falling_forward_keeps_to_the_deny_list(providers):
    _, browser = add_readers(providers)
    async with in_process(providers.config, 'routing.browse.deny = ["browser"]') as frugal:
        result = await frugal.call("execute", intent=f"read {URL}")
    assert "denied: skipped browser; provider=paid won" in result.fields["reason"]
    assert not browser.requests


async def test_execute_focuses_on_the_question_in_its_intent_and_says_so(providers):
    providers.add("reader", page(LONG), capability="extract")
    async with in_process(providers.config) as frugal:
        result = await frugal.call("execute", intent=f"what does {URL} say about topic4321?")
    assert "Paragraph 4321 " in result.fields["markdown"] and result.fields["focus"] == "topic4321"
    assert "with focus on: topic4321" in result.text and "frugal__extract" in result.text
