"""Whatever a provider sends, an adapter gives an answer or a Failure that the kernel accepts."""

import json

import httpx
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from protocol.codec import decode, encode
from protocol.errors import Failure
from protocol.messages import Reply
from protocol.results import Hits, Page
from tests.support.providers import KEY
from tests.support.providers.keyless import event_stream, text_result
from tests.workers.adapters.kit import READER_NAMES, SEARCH_NAMES, adapter_of, call_to

ALL = SEARCH_NAMES + READER_NAMES
TEXT = st.text(st.characters(), max_size=20)
TELLING = ["https://example.org/a", "http://", "ftp://a.org", "404", "٤٠٤", "9 days ago", KEY]
SCALAR = st.none() | st.booleans() | st.integers() | st.floats() | TEXT | st.sampled_from(TELLING)
VALUE = SCALAR | st.lists(SCALAR, max_size=2) | st.dictionaries(TEXT, SCALAR, max_size=1)
FIELDS = (
    "url link key title content snippet snippets description excerpt highlights date page_age "
    "publishedDate total tokens statusCode numPages totalPages creditsUsed message detail reset_at"
)
ROW = st.dictionaries(st.sampled_from(FIELDS.split()), VALUE, max_size=8)
ROWS = st.lists(
    ROW | ROW.map(lambda row: row | {"url": TELLING[0], "link": TELLING[0]}), max_size=3
)
RECORD_PARTS = ["Title: ", "URL: ", TELLING[0], "Published: ", "Highlights:", "\n", "\n\n---\n\n"]
RECORDS = st.lists(st.sampled_from(RECORD_PARTS) | TEXT).map(
    lambda parts: "Title: " + "".join(parts)
)


def json_of(**fields):
    return st.fixed_dictionaries(fields).map(json.dumps)


def tool_answer(text):
    return event_stream(text_result(text)).body


YOUCOM = json_of(results=st.fixed_dictionaries({"web": ROWS}, optional={"news": ROWS}))
NEARLY_RIGHT = {
    "searxng": json_of(results=ROWS, unresponsive_engines=st.lists(st.lists(SCALAR), max_size=2)),
    "youcom-free": YOUCOM.map(tool_answer),
    "exa-free": RECORDS.map(tool_answer),
    "marginalia": json_of(results=ROWS),
    "wikipedia": json_of(pages=ROWS),
    "serper": json_of(organic=ROWS, credits=VALUE),
    "youcom": YOUCOM,
    "brave": json_of(web=st.fixed_dictionaries({"results": ROWS})),
    "exa": json_of(results=ROWS, costDollars=ROW),
    "tavily": json_of(results=ROWS),
    "jina": json_of(
        data=st.fixed_dictionaries(
            {"content": TEXT, "url": VALUE, "httpStatus": VALUE, "warning": TEXT, "usage": ROW}
        )
    ),
    "firecrawl": json_of(
        success=st.just(True), data=st.fixed_dictionaries({"markdown": TEXT, "metadata": ROW})
    ),
    "browserless": TEXT.map("<html>{}".format),
}
NEARLY_RIGHT |= {
    "tavily-free": NEARLY_RIGHT["tavily"],
    "firecrawl-free": json_of(success=st.just(True), data=st.fixed_dictionaries({"web": ROWS})),
    "keenable": json_of(results=ROWS),
    "parallel-free": json_of(results=ROWS).map(tool_answer),
    "firecrawl-free-reader": NEARLY_RIGHT["firecrawl"],
    "keenable-reader": json_of(content=TEXT, url=VALUE, title=SCALAR),
}
HEADERS = st.dictionaries(
    st.sampled_from(["Retry-After", "X-RateLimit-Reset", "X-Response-Code", "X-Response-URL"]),
    st.text("0123456789 ,.-e", max_size=14),
)
STATUS = st.sampled_from([200, 202, 302, 400, 401, 402, 403, 408, 422, 429, 432, 500])


def outcome_of(name, status, body, headers):
    call, adapter = call_to(name, key=KEY), adapter_of(name)
    content = body if isinstance(body, bytes) else body.encode(errors="surrogatepass")
    request = adapter.build_request(call)
    try:
        answer = adapter.interpret(
            httpx.Response(status, headers=headers, content=content, request=request), call
        )
    except Failure as failure:
        return failure
    return answer if isinstance(answer, Hits) else Page(answer.url, cost_usd=answer.cost_usd)


@pytest.mark.parametrize("name", ALL)
@settings(max_examples=60)
@given(data=st.data())
def test_odd_fields_in_a_right_envelope_give_a_valid_reply(name, data):
    outcome = outcome_of(name, 200, data.draw(NEARLY_RIGHT[name]), data.draw(HEADERS))

    reply = decode(encode(Reply.of("1", outcome)))

    urls = [hit.url for hit in reply.search.hits] if reply.search else []
    assert all(url.startswith("http") for url in urls)
    assert len(set(urls)) == len(urls)


@settings(max_examples=150)
@given(STATUS, st.binary(max_size=40) | VALUE.map(json.dumps) | ROW.map(json.dumps), HEADERS)
def test_rubbish_is_never_an_answer_never_fatal_and_never_shows_the_key(status, body, headers):
    for name in ALL:
        if name == "browserless" and status == 200:
            continue  # Any HTML is an answer here; the page pipeline judges it.
        error = decode(encode(Reply.of("1", outcome_of(name, status, body, headers)))).error

        assert error.kind != "fatal"
        assert KEY not in error.message
        assert len(error.message) < 400


@given(
    st.lists(st.sampled_from(["!", "!!", ":", "<", "3", "²", "g", " ", "\u00a0", '"']), min_size=1)
)
def test_no_word_reaches_searxng_as_a_command(parts):
    request = adapter_of("searxng").build_request(call_to("searxng", query="x " + "".join(parts)))

    for word in request.url.params["q"].split():
        assert word in "!:" or not word.startswith(("!", ":"))
        assert not (word.startswith("<") and word[1:].isdigit())
