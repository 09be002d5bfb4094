import html
from datetime import UTC, datetime, timedelta
from email.utils import format_datetime

import pytest
from hypothesis import given
from hypothesis import strategies as st

from workers.adapter.dates import iso_date, wait_of
from workers.adapter.search import MAX_SNIPPET_CHARS, hit
from workers.adapter.text import shortened, without_markup

NOW = datetime(2027, 1, 2, 12, tzinfo=UTC)
ANY_TEXT = st.text(st.characters())
MARKUP = st.lists(
    st.sampled_from(["<b>", "</b>", "<", ">", "&", "amp;", "&#", "9", ";", " a", '="'])
)


def snippet_of(raw):
    return hit("https://example.org/", "", raw).snippet


@pytest.mark.parametrize(
    ("raw", "clean"),
    [
        ('The red <span class="searchmatch">fox</span> &amp; kin', "The red fox & kin"),
        ("It&#x27;s <strong>q</strong>", "It's q"),
        ("<B>un</B>usual<br>next<br/>line", "unusual next line"),
        ("<p>One.</p><p>Two.</p>", "One. Two."),
        ('cut in <span class="searchmatch">the mid', "cut in the mid"),
        ("<b>vector</b>&lt;int&gt; and &lt;b&gt;x&lt;/b&gt;", "vector<int> and <b>x</b>"),
        ("&amp;lt; is how to write it", "&lt; is how to write it"),
        ("  two\n\nlines\t&nbsp;here ", "two lines here"),
        ("red\x1b[31m \u202egnp.exe&#x202e; half \ud83d", "red[31m gnp.exe half"),
    ],
)
def test_markup_and_invisible_characters_leave_a_snippet(raw, clean):
    assert snippet_of(raw) == clean


@pytest.mark.parametrize(
    "text",
    [
        "std::vector<int> and List<String>",
        "Foo<A> extends Bar<B>, Pair<S, U>",
        "if a <b and c> d, or 1 < 2 > 0",
        "Use the <span> element inside a <p>",
        "#include <time.h> <stdio.h>",
        "/page?a=1&copy=2&section=3 AT&T R&D; &notit;",
        "mail <bo@example.org>",
        "می\u200cخواهم 👩\u200d🔬",
    ],
)
def test_text_that_only_looks_like_markup_is_unharmed(text):
    assert snippet_of(text) == text


@given(st.text(st.characters(exclude_categories=["C"])) | MARKUP.map("".join))
def test_escaped_and_highlighted_text_comes_back_as_it_was(text):
    assert without_markup(f"<strong>{html.escape(text)}</strong>") == text


@given(ANY_TEXT | MARKUP.map("".join), st.integers(1, 500))
def test_a_snippet_is_one_short_line_that_can_be_sent(text, repeats):
    snippet = snippet_of(text * repeats)

    assert len(snippet) <= MAX_SNIPPET_CHARS
    assert len(snippet.encode().splitlines()) <= 1


def test_long_text_is_cut_between_words_where_it_has_any():
    assert shortened("alpha beta gamma delta", 20) == "alpha beta gamma de…"
    assert shortened("alpha beta gamma pi delta", 21) == "alpha beta gamma pi…"
    assert shortened("潮" * 30, 10) == "潮" * 9 + "…"


@pytest.mark.parametrize(
    ("written", "iso"),
    [
        ("2026-03-03", "2026-03-03"),
        ("2026-03-03T10:00:00", "2026-03-03T10:00:00"),
        ("2026-03-03T10:00:00.000Z", "2026-03-03T10:00:00+00:00"),
        ("Tue, 03 Mar 2026 10:00:00 GMT", "2026-03-03T10:00:00+00:00"),
        ("Mar 3, 2026", "2026-03-03"),
        ("3 March 2026", "2026-03-03"),
        ("3 days ago", "2026-12-30"),
        ("an hour ago", "2027-01-02"),
        ("2 months ago", "2026-11"),
        ("3 years ago", "2024"),
        ("Feb 30, 2026", None),
        ("03/04/2026", None),
        ("vor 3 Tagen", None),
        ("N/A", None),
    ],
)
def test_dates_become_iso_8601_and_are_never_guessed(written, iso):
    assert iso_date(written, NOW) == iso


def test_retry_after_may_be_seconds_or_a_date():
    in_an_hour = format_datetime(datetime.now(UTC) + timedelta(hours=1), usegmt=True)

    assert wait_of(" 7 ") == 7
    assert wait_of(in_an_hour) == pytest.approx(3600, abs=300)
    assert wait_of("Tue, 03 Mar 2020 10:00:00 GMT") == 0
    assert [wait_of(text) for text in ("", "-1", "nan", "inf", "soon")] == [None] * 5


DATE_WORDS = ["Mar", "3,", "31", "2026", "0001", "9999", "10:00", "25:61", "+9999", "GMT", ",", "-"]


@given(ANY_TEXT | st.lists(st.sampled_from(DATE_WORDS)).map(" ".join) | st.datetimes().map(str))
def test_no_text_breaks_the_reading_of_a_time(text):
    assert (iso_date(text) or "0000")[:4].isdigit()
    assert 0 <= (wait_of(text) or 0) <= 31 * 86_400
