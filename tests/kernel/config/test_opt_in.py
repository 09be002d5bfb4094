"""No upgrade widens who sees queries. These only load configs; no provider is called."""

import tomllib

import pytest

from kernel.config import SHIPPED, build_config, read_table

IN_0_1_0 = {
    *("searxng", "youcom-free", "exa-free", "marginalia", "wikipedia", "serper", "youcom", "brave"),
    *("exa", "tavily", "readability", "jina", "firecrawl", "playwright", "browserless"),
}
SEARCH = {"tavily-free", "firecrawl-free", "keenable"}
READERS = {"firecrawl-free-reader", "keenable-reader"}
OWN = 'capability = "search"\ncommand = ["node", "mine.js"]'


@pytest.fixture
def load(tmp_path):
    def load(text, **variables):
        environment = {"FRUGAL_HOME": str(tmp_path), **variables}
        return build_config(tomllib.loads(text), tmp_path / "supervisor.toml", environment)

    return load


def joined(config):
    return {provider.name for provider in config.callable_providers()} & (SEARCH | READERS)


def test_every_later_provider_says_so_and_takes_no_alias():
    for name, table in read_table(SHIPPED)["workers"].items():
        assert (table.get("generation", 1) == 1) == (name in IN_0_1_0), name
        assert name in IN_0_1_0 or "aliases" not in table


@pytest.mark.parametrize(
    "written_for_0_1_0, held",
    [
        ("", set()),
        ('routing.search = { order = ["wikipedia"], deny = ["brave"] }', set()),
        ('routing.extract.deny = ["goreadability"]', set()),
        ('workers.searxng.base_url = "http://127.0.0.1:8888"', set()),
        ('workers.youcom-free = { enabled = true, timeout = "5s" }', set()),
        ('routing.search.deny = ["youcom-free"]', SEARCH),
        ('routing.search.deny = [" Wikipedia"]', SEARCH),
        ('routing.search.deny = ["exa-free"]', SEARCH),
        ('routing.search.deny = ["you"]\nworkers.youcom-free.aliases = ["you"]', SEARCH),
        ("workers.Marginalia.enabled = false", SEARCH),
        ("workers.youcom-free.pinned_only = true", SEARCH),
        ('workers.youcom-free.base_url = "https://proxy.example.org"', SEARCH),
        (f"[workers.mine]\n{OWN}\nhosted = true\nenabled = false", SEARCH),
        ("workers.jina.enabled = false", READERS),
        ('workers.jina.base_url = "http://127.0.0.1:3000"', READERS),
        ('workers.jina.command = ["my-reader"]', READERS),
        ('workers.jina.hosts = ["example.org"]', READERS),
        ('routing.search.deny = ["tavily"]', {"tavily-free"}),
        ("workers.firecrawl.enabled = false", {"firecrawl-free", "firecrawl-free-reader"}),
        (
            'workers.firecrawl.base_url = "http://127.0.0.1:3002"',
            {"firecrawl-free", "firecrawl-free-reader"},
        ),
        ("routing.keyless = false", SEARCH | READERS),
    ],
)
@pytest.mark.parametrize("keys", [{}, {"KEENABLE_API_KEY": "k", "MARGINALIA_API_KEY": "m"}])
def test_who_joins_after_an_upgrade(load, written_for_0_1_0, held, keys):
    assert joined(load(written_for_0_1_0, **keys)) == (SEARCH | READERS) - held


@pytest.mark.parametrize(
    "line, joins",
    [
        ("workers.Keenable.enabled = true", {"keenable"}),
        ('routing.search.order = ["keenable"]', {"keenable"}),
        ('workers.keenable = { timeout = "5s", generation = 1 }', set()),
        ('workers.keenable.base_url = "http://127.0.0.1:1"', set()),
        ("workers.keenable.enabled = true\nrouting.keyless = false", set()),
    ],
)
def test_only_naming_it_lets_one_join(load, line, joins):
    assert joined(load(f'routing.search.deny = ["youcom-free"]\n{line}')) & SEARCH == joins


def test_denying_a_new_one_leaves_those_that_came_with_it(load):
    assert joined(load('routing.search.deny = ["keenable"]')) == (SEARCH | READERS) - {"keenable"}


def test_a_new_one_at_an_address_of_the_users_joins_beside_an_old_one_there(load):
    moved = (f'workers.{name}.base_url = "http://127.0.0.1:1"' for name in ("jina", *READERS))
    assert joined(load("\n".join(moved))) >= READERS


@pytest.mark.parametrize("worker", [OWN, f'capability = "search"\nremote_keys = ["{"k" * 40}"]'])
def test_a_worker_with_a_new_providers_name_inherits_nothing(load, worker):
    config = load(f"workers.wikipedia.enabled = false\n[workers.Keenable]\n{worker}")
    own = config.workers["keenable"]
    assert not (own.base_url or own.api_key_env or own.quota or own.filters or own.why_off)
    assert "{python}" not in own.command


def test_an_alias_still_means_the_users_worker(load):
    config = load(
        f'routing.search.order = ["keenable"]\n[workers.mine]\n{OWN}\naliases = ["Keenable"]'
    )
    assert config.routing.search.order == ("mine",) and "keenable" not in config.workers
