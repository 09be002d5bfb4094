import pytest

from protocol.capabilities import CAPABILITIES, FILTERS
from protocol.codec import decode, encode
from protocol.messages import Reply, Request
from protocol.params import BrowseParams, ExtractParams, SearchParams
from protocol.results import Hit, Hits, Page

URL = "https://a.example/"


@pytest.mark.parametrize("row", CAPABILITIES.values(), ids=list(CAPABILITIES))
def test_each_row_agrees_with_the_wire(row):
    params = row.make_params(URL)

    assert decode(encode(Request("1", params, 1000))).params == params
    assert row.params.__struct_config__.tag == row.name
    assert row.reply_field in Reply.__struct_fields__
    assert row.js_fallback in (None, *CAPABILITIES)
    assert params.target_url == (URL if row.has_target else None)
    assert not params.filters


def test_only_a_filter_that_is_in_use_counts():
    assert SearchParams("q", language="de").filters == {"language"}
    assert ExtractParams(URL, scope="page").filters == {"scope"}
    assert BrowseParams(URL, wait_ms=5, scope="page").filters == {"scope"}
    assert {"language", "scope"} < set(FILTERS)


def test_a_request_keeps_its_shared_fields_in_another_capability():
    extract = ExtractParams(URL, ("text",), "page")
    browse = BrowseParams(URL, ("text",), scope="page")

    assert CAPABILITIES["browse"].convert(extract) == browse
    assert CAPABILITIES["extract"].convert(browse) == extract


def test_a_result_says_whether_it_is_empty_and_how_much_text_it_holds():
    assert Hits([]).is_empty and not Hits([Hit(URL)]).is_empty
    for result in (Hits([Hit(URL, snippet="x" * 9000)]), Page(URL, links=["x" * 9000])):
        assert 9000 < result.text_bytes() < 10_000
        assert Reply.of("1", result).result is result
