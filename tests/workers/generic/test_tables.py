"""Checking a table, filling its templates and reading its result, without any process."""

import json
import re
import tomllib
from pathlib import Path
from urllib.parse import parse_qsl, unquote

import pytest
from hypothesis import given
from hypothesis import strategies as st

from kernel.config import ConfigError, build_config, overlay
from protocol.errors import Failure
from protocol.generic import Api, ResultMap
from workers.generic.results import Payload, read_hits, read_page
from workers.generic.templates import fill, http_request

API = 'capability = "search"\nbase_url = "https://api.example"\napi.query.q = "{query}"'
MCP = 'capability = "search"\nmcp = { command = ["x"], tool = "t", arguments.q = "{query}" }'
SYNTAX = ['"', "\\", "{key}", "{{query}}", "&a=", "#", "?", "/", "..", "%2F", "\r\n", "+", "\\1"]
TEXTS = st.lists(st.sampled_from(SYNTAX) | st.text(min_size=1), min_size=1).map("".join)
JSON = st.recursive(
    st.none() | st.integers() | st.text() | st.just("https://example.org"),
    lambda inner: st.lists(inner) | st.dictionaries(st.sampled_from(["results", "url"]), inner),
    max_leaves=8,
)


def provider(*layers):
    table = {}
    for layer in layers:
        table = overlay(table, tomllib.loads(layer))
    return build_config({"workers": {"own": table}}, Path("supervisor.toml")).workers["own"]


@pytest.mark.parametrize(
    ("base", "change", "key", "words"),
    [
        (API, "api.heders = {}", "api.heders", "did you mean headers?"),
        (API, 'api.query.q = "{qeury}"', "api.query", "did you mean query?"),
        (API, 'api.query.q = "tides"', "api", "must hold {query}"),
        (API, "api.query.a.b = 1", "api.query", "cannot nest"),
        (API, 'api.path = "/s?q={query}"', "api.path", "parameters go in"),
        (API, 'api.path = "/{language}"', "api.path", "not every call"),
        (API, 'api.headers.X = "{query}"', "api.headers", "only {key}"),
        (API, 'api.headers.X = "a\\nb"', "api.headers", "not valid in an HTTP header"),
        (API, 'api.headers.X = "{key}"', "api_key_env", "is required"),
        (API, 'api_key_env = "K"', "api.headers", "where the key goes"),
        (API, "api.body.day = 2026-01-01", "api.body", "in quotes"),
        (API, 'api.method = "GET"\napi.body.a = 1', "api.body", "GET"),
        (API, 'base_url = ""', "base_url", "is required"),
        (API, 'command = ["x"]', "command", "together with `api`"),
        (API, 'capability = "browse"', "capability", "search or extract"),
        (API, 'capability = "extract"\napi.query.q = "{url}"', "result.text", "is required"),
        (API, 'result.text = "a"', "result.text", "does not apply"),
        (API, 'result.pattern = "("', "result.pattern", "not a regular expression"),
        (API, 'result.pattern = "(?P<title>.)"', "result.pattern", "needs a group"),
        (API, 'result.no_hits = [""]', "result.no_hits", "cannot be empty"),
        (API, 'mcp.tool = "t"', "api", "together with `mcp`"),
        (MCP, 'mcp.command = ["x", "--key={key}"]', "mcp.command", "cannot hold {key}"),
        (MCP, 'mcp.command = ["x", "{query}"]', "mcp.command", "cannot hold {query}"),
        (MCP, 'mcp.headers.X = "1"', "mcp.headers", "over HTTP"),
        (MCP, "mcp.command = []", "base_url", "or else `mcp.command`"),
        (MCP, "guards_addresses = true", "guards_addresses", "cannot be true"),
        ('capability = "search"', "mcp.arguments = {}", "mcp.tool", "is required"),
    ],
)
def test_a_mistake_names_its_key(base, change, key, words):
    with pytest.raises(ConfigError, match=rf"workers\.own\.{key}\W.*{re.escape(words)}"):
        provider(base, change)


def test_what_a_table_implies():
    assert (provider(API).is_hosted, provider(MCP).is_hosted) == (True, True)
    assert not provider(MCP, "hosted = false").is_hosted
    assert provider(API, 'api.query.from = "{since}"').filters == ("freshness",)
    assert provider(API, 'api.query.from = "{since}"\nfilters = []').filters == ()
    assert provider(API, f'command = []\nremote_keys = ["{"k" * 40}"]').command == ()


@given(TEXTS)
def test_a_value_stays_data(query):
    api = Api(path="/v1/q-{query}/hits", query={"q": "{query}", "n": 1}, headers={"X": "{key}"})
    template = {"q": "{query}", "all": ["about {query}", "{{query}}"], "n": "{max_results}"}
    values = {"query": query, "max_results": 3, "key": "secret"}

    request = http_request("POST", "https://api.example/a?v=2", api, values, fill(template, values))

    path, _, parameters = request.url.raw_path.decode().partition("?")
    assert (request.url.host, request.url.fragment) == ("api.example", "")
    assert list(map(unquote, path.split("/"))) == ["", "a", "v1", f"q-{query}", "hits"]
    assert parse_qsl(parameters) == [("v", "2"), ("q", query), ("n", "1")]
    assert json.loads(request.content) == {"q": query, "all": [f"about {query}", "{query}"], "n": 3}


def test_a_value_cannot_climb_the_path():
    with pytest.raises(Failure, match="only dots"):
        http_request("GET", "https://api.example", Api(path="/s/{query}"), {"query": ".."}, None)


def test_only_what_has_no_value_is_left_out():
    constants = {"off": False, "zero": 0, "blank": "", "none": [], "empty": {}, "graph": "{ a }"}
    assert fill(constants | {"a": {"b": ["{language}"]}, "c": "in {language}"}, {}) == constants


@given(JSON)
def test_any_reply_is_an_answer_or_a_failure(reply):
    payload = Payload([json.dumps(reply)])
    try:
        assert all(hit.url.startswith("http") for hit in read_hits(payload, ResultMap()).hits)
    except Failure as failure:
        assert "`result." in failure.message


def test_a_page_has_the_sites_status_and_final_url():
    result = ResultMap(text="0.html", url="0.at", status="0.code", format="html")
    reply = json.dumps([{"html": "<p>Gone", "at": "https://example.org/b", "code": 404}])

    page = read_page(Payload([reply]), result, "https://example.org/a", 0)

    assert (page.content, page.url, page.status) == (b"<p>Gone", "https://example.org/b", 404)
