from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from mcp_front.intent import classify
from protocol.errors import Failure
from protocol.url_policy import parse_url

LINES = Path(__file__).with_name("intents.txt").read_text(encoding="utf-8").splitlines()
ROWS = [line.split(" | ") for line in LINES if line and not line.startswith("#")]
TABLE = [row[:3] for row in ROWS if row[1] != "refused"]
FOCUS = {row[0]: row[3] for row in ROWS if len(row) > 3}

FRAGMENTS = [word for intent, _, _ in TABLE for word in intent.split()] + list("()[]<>\"'./:\\\n ")
sentences = st.lists(st.sampled_from(FRAGMENTS) | st.text(max_size=4), max_size=12).flatmap(
    lambda words: st.sampled_from([" ".join(words), "".join(words)])
)


@pytest.mark.parametrize(("intent", "route", "target"), TABLE, ids=[row[0] for row in TABLE])
def test_intent_takes_its_labelled_route(intent, route, target):
    capability, _, detail = route.partition(" ")

    result = classify(intent)

    assert result.capability == capability
    assert ("screenshot" if result.screenshot else result.freshness) == (detail or None)
    assert not result.needs_interaction
    assert result.target == (intent if target == "=" else target)
    assert result.focus == FOCUS.get(intent)


@pytest.mark.parametrize(
    "intent", [row[0] for row in TABLE if classify(row[0]).reason == "local path"]
)
def test_a_local_path_is_refused_by_name(intent):
    with pytest.raises(Failure, match="local path"):
        parse_url(classify(intent).target)


@pytest.mark.parametrize("intent", [row[0] for row in ROWS if row[1] == "refused"])
def test_an_order_to_click_or_type_is_marked(intent):
    assert classify(intent).needs_interaction


def test_line_breaks_and_padding_change_nothing():
    assert classify("  search\tfor\r\n rust  traits\n") == classify("search for rust traits")


def test_reason_says_that_further_urls_were_not_read():
    assert classify("read https://a.com and https://b.com").reason == "first of 2 URLs to read"


@settings(max_examples=500)
@given(sentences)
def test_any_text_gets_a_target_made_of_its_own_words(text):
    result = classify(text)

    words = " ".join(text.split())
    assert result.reason
    assert bool(result.target) == bool(words)
    if result.capability == "search":
        assert words.endswith(result.target)
    else:
        assert result.freshness is None
        assert any(
            result.target.removeprefix(added) in words
            for added in ("https://", "http://", "./", "~")
        )


@given(sentences, sentences)
def test_a_path_in_a_home_folder_is_never_searched_for(before, after):
    assert classify(f"{before} /home/bo/diary {after}").capability == "extract"


@given(st.lists(st.sampled_from(["render", "search", "javascript", "headless", "latest", "find"])))
def test_words_inside_a_url_are_not_cues(words):
    url = "https://a.com/" + "/".join(words)

    assert (classify(f"read {url}").capability, classify(url).target) == ("extract", url)
