"""No page that a site can serve costs a worker, or counts against its provider."""

import pytest

from protocol.codec import MAX_VALUES, BadFrame, decode, encode
from protocol.messages import Reply
from protocol.results import Hit, Hits, Page, Section
from tests.support.frugal import ALLOW_LOOPBACK, in_process
from tests.support.site import Response, Site, article
from workers.truncation import MAX_LINKS, encode_reply

URL = "https://a.example/"
MB = 1_000_000


def sent(**fields):
    return decode(encode_reply(Reply.of("1", Page(URL, **fields)))).page


def test_encoding_and_decoding_count_values_alike():
    def reply(links):
        return Reply.of("1", Page(URL, links=["x"] * links))

    def fits(links):
        try:
            return decode(encode(reply(links))) == reply(links)
        except BadFrame as error:
            assert "values is over the frame limit" in str(error)  # The encoder's words.
            return False

    outcomes = [fits(links) for links in range(MAX_VALUES - 30, MAX_VALUES - 10)]
    assert outcomes[0] and not outcomes[-1]


def test_too_many_hits_are_refused_before_they_are_sent():
    with pytest.raises(BadFrame):
        encode_reply(Reply.of("1", Hits([Hit(URL)] * 30_000)))


def test_long_formats_share_the_frame_and_a_short_one_stays_whole():
    page = sent(markdown="é" * 20 * MB, html="x" * 20 * MB, text="short", links=[URL * 500] * 5000)

    assert page.text == "short" and set(page.markdown) == {"é"}
    assert 2 * len(page.markdown) == pytest.approx(len(page.html), rel=0.01)
    assert sum(map(len, page.links)) == pytest.approx(len(page.html), rel=0.01)
    assert len(page.warnings) == 3


def test_a_huge_title_or_a_flood_of_warnings_costs_no_content():
    assert sent(title="x" * 40 * MB, text="Hello").text == "Hello"
    assert sent(warnings=["x"] * MAX_VALUES, text="Hello").text == "Hello"


def test_too_much_structure_is_cut_and_costs_no_content():
    count = MAX_VALUES
    page = sent(
        markdown="x" * count,
        links=[URL] * 100,
        link_texts=["Home"] * 100,
        sections=[Section("é" * 200, 1, n, n + 1) for n in range(count)],
        anchors={f"a{n}": n for n in range(count)},
    )

    assert len(page.markdown) == count and len(page.links) == 100
    assert len(page.sections) > 8000 and len(page.anchors) > 40_000
    assert page.warnings == ["the page is too large: its last sections and anchors are not known"]


async def test_a_page_with_too_many_links_is_answered_and_the_circuit_stays_closed():
    count = MAX_VALUES + 1
    links = "\n".join(f"http://a.example/{n}" for n in range(count))
    routes = {"/links": Response(links, content_type="text/plain"), "/": article()}
    with Site(routes) as site:
        async with in_process(ALLOW_LOOPBACK) as frugal:
            for _ in range(4):
                result = await frugal.call("extract", url=site.url("/links"), formats=["links"])

                assert not result.is_error, result.text
                assert "http://a.example/0" in result.text
                assert f"{count:,} links; these are the first {MAX_LINKS:,}" in result.text
            assert not (await frugal.call("extract", url=site.url("/"))).is_error
