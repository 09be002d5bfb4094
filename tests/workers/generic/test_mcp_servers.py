"""Real MCP servers behind the manual's tables."""

import asyncio
import os
import socket
import threading
from contextlib import contextmanager

import uvicorn
from mcp.server import MCPServer

from tests.support.frugal import in_process
from tests.support.needs import ROOT, require
from tests.support.providers import KEY, Searxng
from tests.support.site import PARAGRAPH, Site, article
from tests.workers.generic.kit import DOCUMENTED, config, error_of, extract, frugal_with, search


def installed(pattern):
    return require(
        max((ROOT / ".cache/peers").glob(pattern), default=None), "scripts/install-test-tools"
    )


def with_mcp(table, **keys):
    return table | {"mcp": table["mcp"] | keys}


async def test_mcp_searxng_answers_in_json_and_in_plain_text():
    program = installed("mcp-searxng-*/node_modules/.bin/mcp-searxng")
    as_json = with_mcp(DOCUMENTED["searxng-mcp"], command=[str(program)])
    as_json["env"] = {"PATH": f"{ROOT / '.cache/node22/bin'}{os.pathsep}{os.environ['PATH']}"}
    as_text = with_mcp(as_json, arguments={"query": "{query}"})
    as_text["result"] = {
        "pattern": r"Title: (?P<title>.*)\nDescription: (?P<snippet>.*)\nURL: (?P<url>.*)",
        "no_hits": ["No results found"],
    }
    with Searxng() as searxng:
        async with frugal_with({"SEARXNG_URL": searxng.url("")}, a=as_json, b=as_text) as frugal:
            found = [await search(frugal, name, "tides & $HOME", max_results=3) for name in "ab"]
            asked, searxng.results = searxng.sent["q"], []
            nothing = [await search(frugal, name, "nothing") for name in "ab"]

    assert asked == "tides & $HOME"
    assert found[0]["results"] == found[1]["results"]
    assert [hit["title"] for hit in found[0]["results"]] == ["Tides 1", "Tides 2", "Tides 3"]
    assert found[0]["results"][0]["snippet"] == "High water at the harbour mouth."
    assert [answer["results"] for answer in nothing] == [[], []]


async def test_mcp_server_fetch_reads_only_what_the_kernel_allows():
    python = installed("mcp-server-fetch-*/bin/python")
    command = [str(python), "-m", "mcp_server_fetch", "--allow-private-ips"]
    table = with_mcp(DOCUMENTED["fetch"], command=command)
    table["env"] = {"PATH": str(python.parent)}  # If it finds Node.js, it runs `npm install`.
    with Site({"/": article()}) as site, Site({"/": article()}) as other:
        allowed = {"routing": {"domains": {"allow_private": [f"127.0.0.1:{site.port}"]}}}
        async with in_process(allowed, config(fetch=table)) as frugal:
            gone = [await extract(frugal, "fetch", site.url("/gone")) for _ in range(4)]
            page = await extract(frugal, "fetch", site.url())
            refused = await extract(frugal, "fetch", other.url(host="localhost"))

    assert all("status code 404" in error_of(answer) for answer in gone)
    assert PARAGRAPH in page["markdown"]
    assert "Contents of" not in page["markdown"]
    assert ("private" in str(refused), other.visits) == (True, [])


@contextmanager
def sdk_server():
    """Yields its URL, the queries that it ran, and a list that makes it forget a session."""
    server, queries, forget = MCPServer("company"), [], []

    @server.tool(name="search")
    async def find(query: str, limit: int) -> dict[str, list[dict[str, str]]]:
        queries.append(query)
        return {
            "results": [{"url": f"https://example.org/{n}", "title": query} for n in range(limit)]
        }

    inner = server.streamable_http_app()

    async def app(scope, receive, send):
        if scope["type"] == "http":
            headers = dict(scope["headers"])
            assert headers[b"authorization"] == f"Bearer {KEY}".encode()
            if forget:
                scope["headers"] = list((headers | {b"mcp-session-id": forget.pop()}).items())
        await inner(scope, receive, send)

    runner = uvicorn.Server(uvicorn.Config(app, log_config=None))
    with socket.create_server(("127.0.0.1", 0)) as listener:
        thread = threading.Thread(target=runner.run, args=([listener],))
        thread.start()
        try:
            yield f"http://127.0.0.1:{listener.getsockname()[1]}/mcp", queries, forget
        finally:
            runner.should_exit = True
            thread.join()


async def test_a_server_over_http_keeps_a_session_and_a_paid_call_is_not_repeated():
    with sdk_server() as (url, queries, forget):
        free = DOCUMENTED["company-search"] | {"base_url": url}
        tables = {"free": free, "paid": free | {"cost_per_call": 0.01}}
        tables["no-tool"] = with_mcp(free, tool="find")
        tables["no-limit"] = with_mcp(free, arguments={"query": "{query}"})
        async with frugal_with({"COMPANY_SEARCH_TOKEN": KEY}, **tables) as frugal:
            found = await asyncio.gather(*(search(frugal, "free", word) for word in "abc"))
            forget.append(b"ended")
            renewed = await search(frugal, "free", "d")
            await search(frugal, "paid", "e")
            forget.append(b"ended")
            ended = await search(frugal, "paid", "f")
            later = await search(frugal, "paid", "g")
            for name in ("no-tool", "no-limit"):
                assert "`mcp.tool` or `mcp.arguments`" in error_of(await search(frugal, name))

    titles = [answer["results"][4]["title"] for answer in (*found, renewed, later)]
    assert (titles, sorted(queries)) == (list("abcdg"), list("abcdeg"))
    assert ("ended the session" in error_of(ended), ended["total_cost_usd"]) == (True, 0)
