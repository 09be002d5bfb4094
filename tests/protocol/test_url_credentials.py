"""Which URLs look as if they hold a credential."""

import random
import re
import string
from pathlib import Path
from urllib.parse import quote

import pytest
from hypothesis import given
from hypothesis import strategies as st

from protocol.url_credentials import find_credential

ALPHABETS = {
    "mixed": string.ascii_letters + string.digits,
    "hex": "0123456789abcdef",
    "upper": string.ascii_uppercase + string.digits,
}
LINES = Path(__file__).with_name("urls.txt").read_text(encoding="utf-8").splitlines()
TABLE = [line.split() for line in LINES if line and not line.startswith("#")]
SECRET = [path for label, path in TABLE if label == "secret"]
WORDS = st.sampled_from(["page", "q", "keyword", "tides", "sort", "lang", "2", "2024", "High"])


def url_of(path):
    """Tokens are made here, so that no scanner takes the table for a leak."""
    dice = random.Random(path)

    def fill(slot):
        return "".join(dice.choices(ALPHABETS[slot[1]], k=int(slot[2])))

    return "https://example.org" + re.sub(r"\{(\w+):(\d+)\}", fill, path)


@pytest.mark.parametrize(("label", "path"), TABLE)
def test_the_table(label, path):
    assert ("secret" if find_credential(url_of(path)) else "plain") == label


@given(st.sampled_from(SECRET), st.lists(st.tuples(WORDS, WORDS), max_size=6))
def test_a_secret_is_found_however_deeply_it_is_nested_and_is_never_repeated(path, wrappers):
    url = url_of(path)
    values = re.findall(r"[A-Za-z0-9]{20,}", url)
    for name, value in wrappers:
        url = f"https://example.net/go?{name}={value}&next={quote(url, safe='')}&{value}={name}"
    found = find_credential(url)
    assert found and not any(value in found for value in values)


@given(st.lists(st.tuples(WORDS, st.lists(WORDS), st.sampled_from(["+", "-", "_", "%20"]))))
def test_a_query_of_words_is_plain(fields):
    query = "&".join(f"{name}={space.join(words)}" for name, words, space in fields)
    assert find_credential(f"https://example.org/search?{query}") is None


@given(st.text(st.sampled_from("%25?&=#/:@;aZ9") | st.characters()))
def test_no_text_hides_a_named_credential(noise):
    assert find_credential(f"https://example.org/{noise}&api_key=abc&{noise}")
