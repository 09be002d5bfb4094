"""Replies that no provider's documentation shows."""

import html
import json
from urllib.parse import quote

import httpx
import pytest
from hypothesis import given
from hypothesis import strategies as st

from protocol.errors import Failure
from protocol.generic import Api, McpTool, ResultMap
from protocol.launch import Settings
from tests.support.site import Response, Site
from workers.adapter.errors import ErrorReply
from workers.generic.json_api import JsonApi
from workers.generic.mcp_http import HttpServer
from workers.generic.results import Payload, read_hits, read_page
from workers.net.client import open_client

URL = "https://example.org/"


@pytest.mark.parametrize(("title", "shown"), [(1984, "1984"), (2.5, "2.5"), (True, "")])
def test_a_title_may_be_a_number(title, shown):
    row = {"url": URL, "title": title, "text": "Tides"}
    payload = Payload([json.dumps(row | {"results": [row]})])

    assert read_hits(payload, ResultMap()).hits[0].title == shown
    assert read_page(payload, ResultMap(text="text"), URL, 0).title == shown


def in_json(text):
    return json.dumps(text)[1:-1].replace("/", "\\/").replace("+", "\\u002B")


@given(
    st.text("aZ9/+=&<\"'\\-", max_size=6),
    st.sampled_from([quote, html.escape, in_json, lambda key: in_json(in_json(key))]),
)
def test_an_echoed_key_is_hidden_however_it_is_escaped(middle, escape):
    key = f"first{middle}last"
    error = ErrorReply(httpx.Response(401, text=f"no such key: {escape(key)}"), key)

    assert error.by_status().message.endswith("no such key: [key]")


@pytest.mark.parametrize("charset", ["hex", "idna", "none", "latin-1"])
async def test_a_reply_is_read_whatever_charset_it_names(charset):
    with Site({"/": Response("[1]", f"application/json; charset={charset}")}) as site:
        async with open_client() as client:
            api = JsonApi(Api(), Settings(base_url=site.url("/")), client)
            assert (await api.ask({}, 5)).text == "[1]"


def test_an_error_in_a_charset_that_it_does_not_have_keeps_its_meaning():
    headers = {"Content-Type": "text/plain; charset=utf-16"}
    response = httpx.Response(402, headers=headers, content=b"pay up")

    assert ErrorReply(response).by_status().message.startswith("quota")


async def test_a_version_that_no_header_can_hold_is_an_unreadable_reply():
    reply = json.dumps({"id": 1, "result": {"protocolVersion": "²"}})
    with Site({"/": Response(reply, "application/json")}) as site:
        async with open_client() as client:
            tool = McpTool(tool="search", arguments={})
            server = HttpServer(tool, Settings(base_url=site.url("/")), client)
            with pytest.raises(Failure, match="unreadable reply: its session id"):
                await server.ask({}, 5)
