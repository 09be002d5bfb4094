import sys
import tomllib
from pathlib import Path

from tests.support.frugal import ALLOW_LOOPBACK, in_process
from tests.support.needs import ROOT
from tests.test_docs import blocks

DOCUMENTED = {
    name: table
    for block in blocks(ROOT / "docs/any-provider.md", "toml")
    for name, table in tomllib.loads(block)["workers"].items()
}
SERVER = [sys.executable, str(Path(__file__).with_name("unruly_server.py"))]


def config(**tables):
    """With time to start on a busy machine."""
    workers = {name: {"timeout": "40s"} | table for name, table in tables.items()}
    return {"workers": workers, "supervision": {"start_timeout": "60s", "heartbeat_timeout": "30s"}}


def frugal_with(env=None, **tables):
    return in_process(ALLOW_LOOPBACK, config(**tables), env=env)


def unruly(**more):
    mcp = {"command": SERVER, "tool": "search", "arguments": {"query": "{query}"}}
    return {"capability": "search", "mcp": mcp} | more


async def search(frugal, provider, query="tides", **arguments):
    return (await frugal.call("search", query=query, provider=provider, **arguments)).fields


async def extract(frugal, provider, url):
    return (await frugal.call("extract", url=url, provider=provider)).fields


def error_of(answer):
    return answer["attempts"][-1]["error"]
