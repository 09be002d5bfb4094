"""Which providers are the user's own: what `routing.keyless` leaves on, and who may hedge."""

from pathlib import Path

import pytest

from kernel import steps
from kernel.chain import Candidate
from kernel.config.loading import build_config
from tests.support.frugal import in_process
from tests.support.scripted import hits, outcomes

LOCAL = {"readability", "playwright"}
NEW = {"capability": "search", "command": ["new"], "base_url": "https://new.example.org"}


@pytest.fixture
def configured(tmp_path):
    def build(workers=None, **variables):
        user = {"routing": {"keyless": False}, "workers": workers or {}}
        return build_config(user, Path("user.toml"), {"FRUGAL_HOME": str(tmp_path), **variables})

    return build


@pytest.mark.parametrize(
    ("workers", "variables", "also_on"),
    [
        ({"exa-free": {"enabled": True}}, {}, set()),
        ({}, {"SEARXNG_URL": "http://localhost:8080"}, {"searxng"}),
        ({}, {"SEARXNG_URL": "https://search.example.org"}, {"searxng"}),
        ({"searxng": {"base_url": "https://search.example.org"}}, {}, {"searxng"}),
        ({"searxng": {"hosted": True}}, {"SEARXNG_URL": "https://search.example.org"}, set()),
        ({}, {"MARGINALIA_API_KEY": "key", "SERPER_API_KEY": "key"}, {"marginalia", "serper"}),
        ({"jina": {"base_url": "http://reader.internal"}}, {}, {"jina"}),
        ({"jina": {"base_url_env": "UNSET"}}, {}, set()),
        ({"new": NEW}, {}, set()),
        ({"new": NEW | {"hosted": False}}, {}, {"new"}),
    ],
)
def test_without_keyless_providers_only_own_and_keyed_ones_stay(
    configured, workers, variables, also_on
):
    config = configured(workers, **variables)
    assert {provider.name for provider in config.callable_providers()} == LOCAL | also_on


async def test_a_keyless_provider_is_not_called_even_when_pinned(providers):
    hosted = providers.add("hosted", hosted=True)
    async with in_process(providers.config, "routing.keyless = false") as frugal:
        for arguments in ({}, {"provider": "hosted"}):
            result = await frugal.call("search", query="tides", **arguments)
            assert result.is_error and "denied by routing.keyless = false" in result.text
    assert not hosted.requests


@pytest.mark.parametrize("address", ["http://localhost:8080", "https://search.example.org"])
def test_a_hedge_never_leaves_the_users_own_providers(configured, address):
    workers = configured({"new": NEW | {"hosted": False}}, SEARXNG_URL=address).workers
    searxng, hosted, own = (Candidate(workers[n], 0) for n in ("searxng", "youcom-free", "new"))
    assert steps.hedge_for(searxng, [hosted]) is None
    assert steps.hedge_for(searxng, [hosted, own]) is own
    assert steps.hedge_for(hosted, [searxng]) is searxng


async def test_a_slow_provider_of_ones_own_is_waited_for(providers):
    providers.add("own", hits("https://example.org/", delay=0.3))
    hosted = providers.add("hosted", hosted=True)
    async with in_process(providers.config, 'routing.hedge_after = "50ms"') as frugal:
        assert outcomes(await frugal.call("search", query="tides")) == [("own", "won")]
    assert not hosted.requests
