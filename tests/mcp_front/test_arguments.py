"""Schemas that every client accepts, and arguments as models really send them."""

import json
from contextlib import suppress

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from kernel.config import load_config
from mcp_front.arguments import BadArgument
from mcp_front.tools import TOOLS, list_tools
from protocol.codec import decode, encode
from protocol.messages import Request
from protocol.params import ExtractParams, SearchParams

CONFIG = load_config(None, {"FRUGAL_HOME": "/nonexistent"})


def build(tool, **given):
    request = TOOLS[f"frugal__{tool}"].read(CONFIG, given)
    return request.call, request.ceiling


def test_schemas_are_flat_and_the_list_is_small():
    tools = list_tools(CONFIG)
    assert len(tools) == 4 and len(json.dumps(tools, separators=(",", ":"))) < 5000
    for tool in tools:
        for schema in tool["inputSchema"]["properties"].values():
            assert schema.keys() <= {"type", "description", "enum", "items"}
            assert isinstance(schema["type"], str)
            assert ("items" in schema) == (schema["type"] == "array")


def test_values_sent_as_text_are_converted():
    call, ceiling = build(
        "search",
        query=2024,
        max_results="99",
        freshness="Week",
        include_domains='["https://Docs.Python.org/", "münchen.de"]',
        exclude_domains="b.org, a.org",
        language="pt_br",
        max_cost_usd="0.002",
    )
    included = ("docs.python.org", "xn--mnchen-3ya.de")
    assert call.params == SearchParams("2024", 20, "week", included, ("a.org", "b.org"), "pt-BR")
    assert ceiling == 2_000_000


def test_blank_optional_arguments_are_omitted_but_a_zero_ceiling_is_real():
    call, ceiling = build("extract", url="a.org/x", provider="", max_chars=None, formats=[])
    assert (call.params, call.pin, ceiling) == (ExtractParams("https://a.org/x"), None, None)
    assert build("search", query="q", max_cost_usd=0)[1] == 0


@pytest.mark.parametrize(
    ("given", "complaint"),
    [
        ({"query": "  "}, "query is required"),
        ({"query": "x" * 2001}, "query must be at most 2,000 characters"),
        ({"query": ["a"]}, "query must be text"),
        ({"max_results": "many"}, "max_results must be a whole number"),
        ({"max_results": True}, "max_results must be a whole number"),
        ({"max_results": 1.5}, "max_results must be a whole number"),
        ({"max_cost_usd": -1}, "max_cost_usd must be a number, 0 or more"),
        ({"max_cost_usd": "nan"}, "max_cost_usd must be a number, 0 or more"),
        ({"max_cost": 0}, "max_cost is not an argument; did you mean max_cost_usd?"),
        ({"freshness": "hour"}, "freshness must be one of day, week, month, year"),
        ({"include_domains": ["a.org OR b"]}, "include_domains must be domains"),
        ({"include_domains": ["a.org/docs"]}, "not paths like 'a.org/docs'; pass a.org for"),
        ({"exclude_domains": ["https://a.org/?p=1"]}, "exclude_domains takes domains, not paths"),
        ({"language": "en&x=1"}, "language must be a code"),
    ],
)
def test_a_bad_argument_is_named_with_what_it_accepts(given, complaint):
    with pytest.raises(BadArgument) as raised:
        build("search", **{"query": "q"} | given)
    assert complaint in str(raised.value)


@pytest.mark.parametrize(
    ("given", "url"),
    [
        ("README.md", "./README.md"),
        ("docs/guide.md", "./docs/guide.md"),
        ("localhost:3000/docs", "http://localhost:3000/docs"),
        ("app.localhost:5173", "http://app.localhost:5173"),
        ("192.168.1.10/status", "http://192.168.1.10/status"),
        ("192.168.1.10:443", "https://192.168.1.10:443"),
        ("93.184.215.14/a", "https://93.184.215.14/a"),
        ("docs.rs", "https://docs.rs"),
        ("a.com/README.md", "https://a.com/README.md"),
        ("art.museum/guide.pdf", "https://art.museum/guide.pdf"),
        ("<a.com/x>", "https://a.com/x"),
        ("ftp://a.com/x.pdf", "ftp://a.com/x.pdf"),
    ],
)
def test_every_tool_makes_the_same_guess_at_a_bare_url(given, url):
    calls = [build("extract", url=given), build("browse", url=given)]
    calls.append(build("execute", intent=f"read {given}"))
    assert [call.params.url for call, _ in calls] == [url] * 3


@pytest.mark.parametrize("given", ["wiki.corp", "//wiki.corp:8080/a", "a.com/Ohm's", "a.xn--p1ai"])
def test_a_url_argument_may_name_a_host_that_a_sentence_would_not(given):
    assert build("extract", url=given)[0].params.url == f"https://{given.removeprefix('//')}"


JSON = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(st.characters())
    | st.sampled_from(["[", '["\\ud800"]', "1e999", "//[", "\ud800", "[" * 5000, 10**400]),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text(), inner, max_size=2),
    max_leaves=3,
)  # fmt: skip


@settings(max_examples=1000)
@given(st.data(), st.sampled_from(list(TOOLS)), JSON)
def test_any_value_makes_a_valid_request_or_a_bad_argument(data, tool, value):
    known = TOOLS[tool].arguments
    given = {next(iter(known)): "a.org", data.draw(st.sampled_from(list(known))): value}
    with suppress(BadArgument):
        request = Request("1", build(tool.removeprefix("frugal__"), **given)[0].params, 1)
        assert decode(encode(request)) == request
