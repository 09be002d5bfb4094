"""The `contact` setting, from the config file to the header that a site receives."""

import re

import httpx
import pytest
from hypothesis import given
from hypothesis import strategies as st

from kernel.config import ConfigError, build_config
from tests.frugal_cli.commands.kit import Terminal, frugal
from tests.support.frugal import ALLOW_LOOPBACK, mcp_client, write_config
from tests.support.providers import Wikipedia
from tests.support.site import PARAGRAPH, Response, Site
from workers.net.identity import user_agent, wants_contact

CONTACT = "ops@example.org"
INSTALL = ("mcp", "install", "--client", "cursor")


@pytest.fixture
def site():
    with Site({}) as running:
        yield running


async def search_and_read(site, settings, options):
    """Both results and both User-Agents, from a site and a search that want a contact."""
    with Wikipedia() as wikipedia:
        article = Response(f"<title>Tides</title><p>{PARAGRAPH}</p><p>{PARAGRAPH}</p>")
        site.routes["/wiki/Tides"] = lambda visit: (
            article if "@" in visit.headers["User-Agent"] else wikipedia.faults["bad_agent"]
        )
        workers = {"workers": {"wikipedia": wikipedia.table | {"options": options}}}
        async with mcp_client(ALLOW_LOOPBACK, settings, workers) as client:
            results = [
                await client.call_tool(f"frugal__{tool}", arguments)
                for tool, arguments in {
                    "search": {"query": "tides", "provider": "wikipedia"},
                    "extract": {"url": site.url("/wiki/Tides"), "provider": "readability"},
                }.items()
            ]
        return results, [server.visits[0].headers["User-Agent"] for server in (wikipedia, site)]


async def test_searches_and_reads_name_the_contact(site):
    results, agents = await search_and_read(site, {"contact": CONTACT}, {})

    assert [result.is_error for result in results] == [False, False]
    assert all(f"({CONTACT})" in agent for agent in agents)


async def test_without_one_none_is_invented_and_the_403_names_the_setting(site):
    results, agents = await search_and_read(site, {}, {})

    assert all("frugal config set contact" in result.content[0].text for result in results)
    assert not re.search("@|://", " ".join(agents))


async def test_the_wikipedia_workers_own_contact_works_and_goes_nowhere_else(site):
    (found, _), agents = await search_and_read(site, {}, {"contact": CONTACT})

    assert not found.is_error
    assert [CONTACT in agent for agent in agents] == [True, False]


@pytest.mark.parametrize(
    ("host", "status", "expected"),
    [("de.wikipedia.org", 403, True), ("de.wikipedia.org", 404, False), ("a.org", 403, False)],
)
def test_only_wikimedias_403_asks_for_a_contact(host, status, expected):
    response = httpx.Response(status, text="No", request=httpx.Request("GET", f"https://{host}/"))

    assert wants_contact(response) is expected


@given(st.text())
def test_any_contact_stays_inside_its_comment(contact):
    assert re.fullmatch(r"Frugal/[\d.]+( \([ -'*-\[\]-~]+\))?", user_agent(contact))


@pytest.mark.parametrize("value", ["a@b.org\r\nX-Evil: 1", "yes", 7, "a@" + "b" * 200])
def test_a_bad_contact_is_refused_by_name(tmp_path, value):
    with pytest.raises(ConfigError, match="contact must be"):
        build_config({"contact": value}, tmp_path / "supervisor.toml")


def contact_check():
    checks = frugal("doctor", "--json").json["checks"]
    return next((c["status"], c["detail"]) for c in checks if c["name"] == "contact")


def test_install_asks_for_it_and_doctor_warns_until_then(tmp_path):
    write_config({"workers": {name: {"enabled": False} for name in ("playwright", "readability")}})
    env = {"HOME": str(tmp_path), "XDG_CONFIG_HOME": str(tmp_path)}
    assert "frugal config set contact" in frugal(*INSTALL, "--yes", env=env).out
    assert contact_check()[0] == "warn"

    with Terminal(*INSTALL, env=env) as terminal:
        terminal.answer("Enter to skip", "y")
        terminal.expect("must be an e-mail address or a URL")
        terminal.answer("Enter to skip", CONTACT)
        assert terminal.finish() == 0

    assert contact_check() == ("ok", CONTACT)
    assert "contact" not in frugal(*INSTALL, "--yes", env=env).out
