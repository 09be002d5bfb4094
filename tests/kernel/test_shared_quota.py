"""Providers that draw on one allowance have one cooldown."""

from tests.support.frugal import in_process
from tests.support.scripted import HITS, error, outcomes

KEYS = {"TWIN_KEY": "a-key"}


async def test_a_spent_quota_cools_its_reader_in_another_kernel_but_not_its_keyed_twin(providers):
    vendor = providers.add("free", error("permanent", "quota"), HITS, quota="pool")
    shared = {"quota": "pool", "base_url": providers.url("/free")}
    providers.add("reader", capability="extract", **shared)
    providers.add("keyed", api_key_env="TWIN_KEY", **shared)
    providers.add("elsewhere", quota="pool")

    async with in_process(providers.config, env=KEYS) as frugal:
        result = await frugal.call("search", query="tides")
    async with in_process(providers.config, env=KEYS) as frugal:
        read = await frugal.call("extract", url="https://example.org/")
        other = await frugal.call("search", query="tides", provider="elsewhere")

    assert outcomes(result) == [("free", "error"), ("keyed", "won")]
    assert read.is_error and "quota or credit ran out" in read.text
    assert len(vendor.requests) == 2
    assert outcomes(other) == [("elsewhere", "won")]
