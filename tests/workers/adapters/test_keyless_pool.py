"""The keyless tiers: their refusals, what they are sent, and what they are never sent."""

from datetime import UTC, date, datetime
from ipaddress import ip_address

import pytest

from tests.support.providers import KEY, TargetPage
from tests.workers.adapters.kit import PAGE_URL, ask, failure_of
from tests.workers.adapters.test_through_mcp import SITE, frugal_with, outcomes, read, search
from workers.net import dns, stream

REFUSALS = """
tavily-free            quota              quota       600
tavily-free            quota_in_200       quota       30000
tavily-free            month_spent        quota       86400
firecrawl-free         quota              quota       600
firecrawl-free         quota_no_wait      quota       -
firecrawl-free         quota_in_200       quota       600
firecrawl-free         rate_limit         rate_limit  2
firecrawl-free         ipv6               blocked     3600
firecrawl-free         vpn                blocked     3600
firecrawl-free         slow               provider    -
firecrawl-free-reader  quota              quota       600
firecrawl-free-reader  vpn                blocked     3600
firecrawl-free-reader  site_refused       declined    -
firecrawl-free-reader  unresolvable       target      -
firecrawl-free-reader  slow_target        target      -
keenable               quota              quota       600
keenable               quota_in_200       quota       600
keenable               no_credit          quota       -
keenable               rate_limit         rate_limit  1
keenable               bad_query          declined    -
keenable               backend            provider    -
keenable-reader        quota              quota       600
keenable-reader        quota_in_200       quota       600
keenable-reader        site_refused       declined    -
parallel-free          rate_limit         rate_limit  240
parallel-free          rate_limit_in_200  rate_limit  240
"""


@pytest.mark.parametrize(
    ("name", "fault", "cause", "wait"), list(map(str.split, REFUSALS.strip().splitlines()))
)
def test_a_refusal_gets_its_cause_and_its_cooldown(providers, name, fault, cause, wait):
    providers[name].fail(fault)

    failure = failure_of(providers[name])

    assert (failure.cause, failure.retry_after_s) == (cause, None if wait == "-" else float(wait))


@pytest.mark.parametrize("name", ["tavily-free", "firecrawl-free", "firecrawl-free-reader"])
def test_a_keyless_adapter_sends_our_name_and_no_key_even_if_it_is_given_one(providers, name):
    ask(providers[name], key=KEY)

    (visit,) = providers[name].visits
    assert KEY not in f"{visit.path} {visit.headers} {visit.body}"
    assert visit.headers["User-Agent"].startswith("Frugal/")


async def test_the_keyless_tier_goes_first_and_only_the_paid_one_gets_the_key(providers):
    free, paid = providers["tavily-free"], providers["tavily"]

    async with frugal_with(free, paid) as client:
        first = await search(client)
        free.fail("quota")
        second, third = await search(client), await search(client)

    assert (outcomes(first), first["total_cost_usd"]) == (["tavily-free won"], 0)
    assert outcomes(second) == ["tavily-free error", "tavily won"]
    assert outcomes(third) == ["tavily won"]
    assert not any(KEY in str(visit.headers) for visit in free.visits)


@pytest.mark.parametrize(("name", "path"), [("keenable", "search"), ("keenable-reader", "fetch")])
def test_keenable_takes_its_own_key_at_another_path(providers, name, path):
    keenable = providers[name]

    ask(keenable)
    ask(keenable, key=KEY)

    assert [p.partition("?")[0] for p in keenable.paths] == [f"/v1/{path}/public", f"/v1/{path}"]
    assert keenable.visits[0].headers["X-Keenable-Title"] == "Frugal"
    keenable.fail("revoked_key")
    assert failure_of(keenable, key=KEY).cause == "auth"


def test_keenable_is_sent_the_filters_and_declines_too_many_domains(providers):
    keenable, domains = providers["keenable"], tuple(f"site{n}.org" for n in range(51))

    assert failure_of(keenable, include_domains=domains).cause == "declined"
    ask(keenable, freshness="week", include_domains=domains[:50], exclude_domains=("a.org",))

    sent = keenable.sent
    assert (datetime.now(UTC).date() - date.fromisoformat(sent["published_after"])).days == 7
    assert (len(sent["include_domains"]), sent["exclude_domains"]) == (50, ["a.org"])


async def test_no_fault_of_a_target_cools_keenable_down(providers):
    reader = providers["keenable-reader"]
    faults = ("target_limited", "target_blocked", "paywalled", "unreachable", "slow_target", "gone")

    async with frugal_with(reader) as client:
        for fault in faults:
            reader.fail(fault, times=1)
            (attempt,) = (await read(client, reader.name, f"/{fault}"))["attempts"]
            assert attempt["error_kind"] == ("fatal" if fault == "gone" else "permanent")
        page = await read(client, reader.name, "/page")

    assert (page["title"], page["url"], page["cost_usd"]) == ("Tide tables", f"{SITE}/page", 0)
    assert (reader.requests, reader.sent["live"]) == (len(faults) + 1, "true")


@pytest.mark.parametrize(("chars", "is_cut"), [(60_000, False), (1_000_001, True)])
def test_keenable_reads_past_its_default_length_and_says_when_it_stops(providers, chars, is_cut):
    providers["keenable-reader"].pages[PAGE_URL] = TargetPage(text="x" * chars)

    capture, warnings = ask(providers["keenable-reader"])

    assert (len(capture.content), bool(warnings)) == (min(chars, 1_000_000), is_cut)


@pytest.mark.parametrize("name", ["firecrawl", "firecrawl-free-reader"])
async def test_firecrawl_gives_a_whole_pdf_for_one_credit(providers, name):
    firecrawl = providers[name]
    firecrawl.pages[f"{SITE}/report"] = TargetPage(pdf_pages=12)

    async with frugal_with(firecrawl) as client:
        page = await read(client, name, "/report")

    assert "Tides of day 1." in page["markdown"] and "Tides of day 12." in page["markdown"]
    assert (firecrawl.credits_billed, page["cost_usd"]) == (1, 0.001 if name == "firecrawl" else 0)


def test_the_shared_allowance_is_not_spent_on_a_site_that_costs_thirty_credits(providers):
    reader = providers["firecrawl-free-reader"]

    assert failure_of(reader, url="https://x.com/a", usd=0).cause == "declined"
    assert reader.requests == 0


def test_keyless_firecrawl_is_called_over_ipv4(providers, monkeypatch):
    dialled, dial = [], stream.dial

    async def resolve(host):
        return [ip_address("::1"), ip_address("127.0.0.1")]

    async def recording_dial(addresses, port):
        dialled.extend(map(str, addresses))
        return await dial(addresses, port)

    monkeypatch.setattr(dns, "resolve", resolve)
    monkeypatch.setattr(stream, "dial", recording_dial)

    assert ask(providers["firecrawl-free"])[0].hits
    assert dialled == ["127.0.0.1"]


@pytest.mark.parametrize("name", ["firecrawl-free", "keenable"])
async def test_a_spent_search_cools_down_the_reader_that_shares_its_allowance(providers, name):
    searcher, reader = providers[name], providers[f"{name}-reader"]
    searcher.fail("quota")

    async with frugal_with(searcher, reader, **{reader.name: searcher.table}) as client:
        await search(client)
        page = await client.call_tool("frugal__extract", {"url": f"{SITE}/page"})

    assert (outcomes(page.structured_content), searcher.requests) == ([], 1)
    assert "quota or credit ran out" in page.content[0].text
