"""Where a read goes once the page turns out to need JavaScript."""

import pytest

from tests.support.frugal import in_process
from tests.support.scripted import NEEDS_JS, error, hits, outcomes, page

URL = "https://93.184.215.14/app"  # Only the scripted workers see it, and it needs no DNS.
LONG = "".join(f"Rendered paragraph {n}.\n\n" for n in range(500))
NOT_INSTALLED = error("permanent", "declined", "no browser found. Install Chromium")


def add_chain(providers, local=None, hosted=None):
    providers.add("reader", NEEDS_JS, capability="extract")
    providers.add("hosted", hosted or page("Hosted"), capability="extract", hosted=True)
    providers.add("cloud", page("Cloud"), capability="browse", hosted=True)
    providers.add("paid", page("Paid"), capability="browse", cost_per_call=0.001, hosted=False)
    return providers.add("local", local or page(LONG), capability="browse")


async def test_the_local_browser_goes_before_a_hosted_reader_and_renders_once(providers):
    local = add_chain(providers)
    providers.add("search", hits(URL))
    async with in_process(providers.config, 'routing.extract.order = ["reader", "hosted"]') as f:
        first = await f.call("extract", url=URL, max_chars=500)
        more = await f.call("extract", url=URL, offset=first.fields["next_offset"])
        assert len(local.requests) == 1
        found = await f.call("search", query="paragraph", read_top=1)
    assert outcomes(first) == [("reader", "error"), ("local", "won")]
    assert first.fields["markdown"] + more.fields["markdown"] == LONG
    assert found.fields["pages"][0]["provider_used"] == "local"


@pytest.mark.parametrize(
    ("local", "layer"),
    [(NOT_INSTALLED, ""), (error("permanent"), ""), (None, 'routing.browse.deny = ["local"]')],
)
async def test_without_the_local_browser_the_chain_goes_on(providers, local, layer):
    add_chain(providers, local)
    async with in_process(providers.config, layer) as frugal:
        assert (await frugal.call("extract", url=URL)).fields["provider_used"] == "hosted"


async def test_only_execute_goes_to_a_paid_or_hosted_browser(providers):
    add_chain(providers, NOT_INSTALLED, error("permanent"))
    async with in_process(providers.config) as frugal:
        read = await frugal.call("extract", url=URL)
        executed = await frugal.call("execute", intent=URL)
    assert [name for name, _ in outcomes(read)] == ["reader", "local", "hosted"]
    assert "page likely requires JS" in read.text and "frugal__browse" in read.text
    assert executed.fields["provider_used"] == "cloud"


async def test_a_pin_keeps_the_browser_out(providers):
    local = add_chain(providers)
    async with in_process(providers.config) as frugal:
        result = await frugal.call("extract", url=URL, provider="reader")
    assert "frugal__browse" in result.text and not local.requests


@pytest.mark.parametrize("layer", ["", 'routing.browse.deny = ["local"]'])
async def test_browse_is_not_advised_when_it_would_fail_too(providers, layer):
    providers.add("reader", NEEDS_JS, capability="extract")
    providers.add("local", NOT_INSTALLED, capability="browse")
    async with in_process(providers.config, layer) as frugal:
        result = await frugal.call("extract", url=URL)
    assert "page likely requires JS" in result.fields["error"]
    assert "frugal doctor" in result.text and "frugal__browse" not in result.text
    assert layer or "Install Chromium" in result.text
