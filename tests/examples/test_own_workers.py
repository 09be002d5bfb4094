"""A table is all that a worker of the user's own needs."""

import pytest

from tests.support.frugal import in_process, mcp_client
from tests.support.providers import Browserless, Firecrawl, Jina, Serper
from tests.support.recording_worker import PAGE, RecordingWorker
from tests.support.site import Site, article


@pytest.fixture
def recorder(tmp_path):
    return RecordingWorker(tmp_path, "own")


@pytest.fixture
def hosted():
    """Mock servers that the kernel takes for hosted readers."""
    with Jina() as jina, Firecrawl() as firecrawl, Browserless() as browserless:
        readers = (jina, firecrawl, browserless)
        tables = {reader.name: reader.table | {"hosted": True} for reader in readers}
        yield tables, firecrawl.env | browserless.env
        assert [reader.requests for reader in readers] == [0, 0, 0]


def tried(result):
    return [attempt["provider"] for attempt in result.fields["attempts"]]


async def test_its_price_sets_its_place_its_receipt_and_its_budget(recorder):
    with Serper() as serper:
        own = recorder.table(cost_per_call=0.0004, daily_budget_usd=0.0008)
        workers = {"serper": serper.table, "own": own}
        async with in_process({"workers": workers}, env=serper.env) as frugal:
            too_dear = await frugal.call("search", query="zero", max_cost_usd=0.0001)
            results = [await frugal.call("search", query=f"tides {n}") for n in range(3)]

    assert too_dear.is_error
    receipts = [(each.fields["provider_used"], each.fields["total_cost_usd"]) for each in results]
    assert receipts == [("own", 0.0004), ("own", 0.0004), ("serper", 0.001)]
    assert [request["max_cost_usd"] for request in recorder.requests] == [0.0004, 0.0004]


async def test_a_policy_can_deny_it(recorder):
    config = {"workers": {"own": recorder.table()}, "routing": {"search": {"deny": ["own"]}}}
    async with in_process(config) as frugal:
        result = await frugal.call("search", query="tides", provider="own")

    assert "denied" in result.text and not recorder.asked


async def test_its_page_comes_in_parts_and_is_paid_for_once(recorder):
    own = recorder.table(capability="extract", hosts=["wiki.internal"], cost_per_call=0.002)
    async with in_process({"workers": {"own": own}}) as frugal:
        parts, offset = [], 0
        while offset is not None:
            url = "http://wiki.internal/"
            parts.append(await frugal.call("extract", url=url, max_chars=4000, offset=offset))
            offset = parts[-1].fields.get("next_offset")

    assert " ".join(part.fields["markdown"] for part in parts).split() == PAGE.split()
    assert [part.fields["total_cost_usd"] for part in parts] == [0.002, 0, 0]
    assert len(recorder.asked) == 1


async def test_when_it_crashes_the_call_moves_on_unrepeated_and_it_is_started_again(recorder):
    with Serper() as serper:
        workers = {"serper": serper.table, "own": recorder.table(cost_per_call=0.0004)}
        async with in_process({"workers": workers}, env=serper.env) as frugal:
            crashed = await frugal.call("search", query="crash")
            after = await frugal.call("search", query="tides")

    assert tried(crashed) == ["own", "serper"] and crashed.fields["cost_uncertain"]
    assert tried(after) == ["own"]
    assert recorder.asked == ["crash", "tides"]


async def test_a_pinned_only_worker_is_described_to_the_agent_and_is_in_no_chain(recorder):
    own = recorder.table(pinned_only=True, description="Our incident reports")
    with Serper() as serper:
        serper.fail("outage")
        workers = {"serper": serper.table, "own": own}
        async with mcp_client({"workers": workers}, env=serper.env) as client:
            tools = {tool.name: tool.description for tool in (await client.list_tools()).tools}
            routed = await client.call_tool("frugal__search", {"query": "routed"})
            intended = await client.call_tool("frugal__execute", {"intent": "search for tides"})
            pinned = await client.call_tool("frugal__search", {"query": "mine", "provider": "own"})

    assert 'provider="own": Our incident reports' in tools["frugal__search"]
    assert "incident" not in tools["frugal__extract"]
    assert routed.is_error and intended.is_error
    assert pinned.structured_content["provider_used"] == "own"
    assert recorder.asked == ["mine"]


@pytest.mark.parametrize("capability", ["extract", "browse"])
async def test_every_tool_sends_its_hosts_to_it_alone_even_when_it_fails(
    recorder, hosted, capability
):
    tables, env = hosted
    with Site({"/": article()}) as site:
        own = recorder.table(capability=capability, hosts=["127.0.0.1"], cost_per_call=0.05)
        async with in_process({"workers": tables | {"own": own}}, env=env) as frugal:
            for url in (site.url("/"), site.url("/leak")):
                for result in (
                    await frugal.call("extract", url=url),
                    await frugal.call("browse", url=url),
                    await frugal.call("execute", intent=f"read {url}"),
                    await frugal.call("execute", intent=f"render {url}", priority="premium"),
                ):
                    assert set(tried(result)) <= {"own"}
                    assert result.is_error == ("leak" in url), result.text
            pinned = await frugal.call("extract", url=site.url("/"), provider="jina")

    assert "is reserved for the provider" in pinned.text
    assert not site.visits


@pytest.mark.parametrize("state", [{"enabled": False}, {"api_key_env": "UNSET_TOKEN"}])
async def test_its_hosts_go_to_nobody_else_while_it_cannot_run(recorder, hosted, state):
    tables, env = hosted
    with Site({"/": article()}) as site:
        own = recorder.table(capability="extract", hosts=["127.0.0.1"], **state)
        async with in_process({"workers": tables | {"own": own}}, env=env) as frugal:
            results = [await frugal.call(tool, url=site.url()) for tool in ("extract", "browse")]

    assert all(result.is_error and not tried(result) for result in results)
    assert not site.visits


async def test_it_gets_its_subdomains_and_opens_no_other_private_address(recorder):
    own = recorder.table(capability="extract", hosts=["wiki.internal"])
    with Site({"/": article()}) as site:
        async with in_process({"workers": {"own": own}}) as frugal:
            owned = await frugal.call("extract", url="https://EU.Wiki.Internal./page")
            other = await frugal.call("extract", url=site.url())
            pinned = await frugal.call("extract", url=site.url(), provider="own")

    assert tried(owned) == ["own"]
    assert "allow_private" in other.text and pinned.is_error
    assert len(recorder.asked) == 1 and not site.visits
