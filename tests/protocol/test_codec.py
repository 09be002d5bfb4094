from contextlib import suppress

import msgpack
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from protocol.codec import MAX_FRAME_BYTES, BadFrame, decode, encode
from protocol.errors import Cause, ErrorKind, Failure
from protocol.messages import Cancel, Heartbeat, Hello, Reply, Request, Stop
from protocol.params import BrowseParams, SearchParams
from protocol.results import Hit, Hits, Page

MESSAGES = [
    Hello(1, "token", "name"),
    Request("1", SearchParams("q", include_domains=("a.org",)), 1000, 0.001),
    Request("2", BrowseParams("https://a.org/", wait_for="#x"), 1000),
    Reply.of("1", Hits([])),
    Reply.of("1", Hits([Hit("https://a.org/", "Café 🌊")], cost_usd=0.002)),
    Reply.of("2", Page("https://a.org/", markdown="# A", links=["https://b.org/"])),
    Reply.of("3", Failure(ErrorKind.TRANSIENT, "slow down", Cause.RATE_LIMIT, retry_after_s=2)),
    Reply("4", cancelled=True),
    Cancel("4"),
    Heartbeat(),
    Stop("idle"),
]


@pytest.mark.parametrize("message", MESSAGES)
def test_a_message_survives_the_wire(message):
    assert decode(encode(message)) == message


def test_unknown_fields_types_and_words_are_tolerated_and_nil_is_absent():
    error = {"message": "m", "kind": "novel", "cause": "novel", "cost_usd": None, "more": 1}
    reply = decode(msgpack.packb({"type": "reply", "id": "1", "error": error, "page": None}))
    failure = reply.error.as_failure()
    assert (failure.kind, failure.cause) == (ErrorKind.UNKNOWN, Cause.PROVIDER)
    assert decode(msgpack.packb({"type": "gossip"})) is None


@pytest.mark.parametrize(
    "value",
    [
        [],
        {"type": 1},
        {"type": "reply", "id": "1"},
        {"type": "reply", "id": "1", "cancelled": True, "search": {"hits": []}},
        {"type": "reply", "id": "1", "search": {"hits": [], "cost_usd": -1}},
        {"type": "reply", "id": "1", "search": {"hits": [], "cost_usd": float("nan")}},
        {"type": "heartbeat", "padding": [[{}] * 1000] * 1000},
    ],
    ids=range(7),
)
def test_an_invalid_message_is_a_bad_frame(value):
    with pytest.raises(BadFrame):
        decode(msgpack.packb(value))


def test_a_result_too_big_for_a_frame_is_refused_before_it_is_sent():
    with pytest.raises(BadFrame, match="frame limit"):
        encode(Reply.of("1", Page("u", text="x" * MAX_FRAME_BYTES)))


@settings(max_examples=1500)
@given(st.sampled_from(MESSAGES), st.integers(0, 200), st.integers(0, 4), st.binary(max_size=6))
def test_a_mangled_frame_is_a_message_or_a_bad_frame(message, at, cut, patch):
    frame = encode(message)
    at %= len(frame)
    with suppress(BadFrame):
        if decoded := decode(frame[:at] + patch + frame[at + cut :]):
            assert decode(encode(decoded)) == decoded


URL = "https://a.org/"


def decoded(**fields):
    losses = []
    return decode(msgpack.packb({"type": "reply", "id": "1", **fields}), losses.append), losses


def test_a_number_in_place_of_a_label_is_read_as_text():
    hit = {"url": URL, "title": 1984, "snippet": 2.5}

    assert decoded(search={"hits": [hit]}) == (Reply.of("1", Hits([Hit(URL, "1984", "2.5")])), [])
    assert decoded(page={"url": URL, "title": 404})[0].page == Page(URL, "404")
    assert decoded(error={"message": "gone", "code": 404})[0].error.message == "gone"


@pytest.mark.parametrize("bad", [None, 7, URL, {}, {"url": 7}, {"url": b"a"}])
def test_a_bad_hit_costs_only_itself_unless_it_is_the_only_one(bad):
    reply, losses = decoded(search={"hits": [bad, {"url": URL}], "cost_usd": 0.5})

    assert (reply.search.hits, reply.search.cost_usd) == ([Hit(URL)], 0.5)
    assert len(losses) == len(reply.search.warnings) == 1 and "hit 1" in reply.search.warnings[0]
    with pytest.raises(BadFrame):
        decoded(search={"hits": [bad]})


@pytest.mark.parametrize("bad", [{"published_at": 1700000000}, {"title": True}, {"title": ["a"]}])
def test_a_bad_optional_field_is_left_out_and_named(bad):
    [name] = bad
    found = decoded(search={"hits": [{"url": URL, **bad}]})[0].search
    page = decoded(page={"url": URL, "text": "Words", **bad})[0].page

    assert (found.hits, page.text) == ([Hit(URL)], "Words")
    assert name in found.warnings[0] and name in page.warnings[0]


@pytest.mark.parametrize("bad", [{"markdown": b"a"}, {"cost_usd": "1"}, {"is_part": 1}, {"url": 1}])
def test_bad_content_or_a_bad_cost_is_never_passed_over(bad):
    with pytest.raises(BadFrame):
        decoded(page={"url": URL, "title": 1984, **bad})
