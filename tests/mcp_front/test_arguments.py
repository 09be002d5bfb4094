"""Schemas that every client accepts, and arguments as models really send them."""

import json
from contextlib import suppress

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from mcp_front.catalog import TOOLS, list_tools

from kernel.config import load_config
from mcp_front import calls
from mcp_front.arguments import BadArgument, read_arguments
from protocol.codec import decode, encode
from protocol.messages import Request
from protocol.params import ExtractParams, SearchParams

CONFIG = load_config(None, {"FRUGAL_HOME": "/nonexistent"})


def build(tool, **given):
    arguments = read_arguments(TOOLS[f"frugal__{tool}"].arguments, given)
    return calls.build(CONFIG, f"frugal__{tool}", arguments)[0], calls.ceiling(arguments)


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
        include_domains='["https://Docs.Python.org/3/", "münchen.de"]',
        exclude_domains="b.org, a.org",
        language="pt_br",
        max_cost_usd="0.002",
    )
    included = ("docs.python.org", "xn--mnchen-3ya.de")
    assert call.params == SearchParams("2024", 20, "week", included, ("a.org", "b.org"), "pt-BR")
    assert ceiling == 2_000_000


def test_blank_optional_arguments_are_omitted_but_a_zero_ceiling_is_real():
    call, ceiling = build("extract", url="a.org/x", provider="", max_chars=None, formats=[])
    assert (call.params, call.pin, ceiling) == (ExtractParams("https://a.org/x"), "", None)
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
        ({"language": "en&x=1"}, "language must be a code"),
    ],
)
def test_a_bad_argument_is_named_with_what_it_accepts(given, complaint):
    with pytest.raises(BadArgument) as raised:
        build("search", **{"query": "q"} | given)
    assert complaint in str(raised.value)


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
