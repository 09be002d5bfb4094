"""Past a limit the refusal names it. Up to it, and on any rubbish, the pipeline holds."""

import random
import zlib
from html import escape

import pytest

from protocol.errors import Cause, Failure
from tests.workers.page.helpers import PROSE, failure, pdf, pdf_of_streams, read
from tests.workers.page.test_shapes import SHAPES, shape
from workers.page.blocks import visible
from workers.page.limits import MAX_DEPTH, MAX_PDF_PAGES, MAX_PDF_STREAM_BYTES, MAX_TAGS

SPLICES = [
    *(f"<{end}{tag}>".encode() for end in ("", "/") for tag in ("table", "td", "tr", "pre", "li")),
    *(b"<ol start=\xc2\xb2>", b"<td colspan=99999 rowspan=0>", b"<math>", b"<svg>", b"<br>"),
    *(b"<a href='http://[' class>", b"<base href='//['>", b"<frameset>", b"<caption>", b"<!--"),
    *(b"<div hidden id='S:0'>", b"<template id='B:0'></template>", b"<span class=katex>"),
    *(b"<div role=row>", b"<span role=cell>", b"<p role=table>", b"<td class=blob-code>"),
    *(b"<template shadowrootmode=open>", b"<slot>", b"<style>.a{", b"<iframe srcdoc=a>"),
    *(b"<b role=tab>", b"<p role=tabpanel>", b"<mjx-container>", b"<ol reversed type=i>"),
    *(b"<img alt=a src=b>", b"<h2>", b"<sup>", b"\xff\xfe", b"&#0;", b"&#xD800;", b"&#27;"),
]


@pytest.mark.parametrize("tag", ["<div>", "<sup>", "<table><tr><td>", "<ul><li>"])
@pytest.mark.parametrize("depth", [MAX_DEPTH + 1, 10_000, 300_000])
def test_deep_nesting_is_refused(tag, depth):
    error = failure(tag * depth + PROSE)

    assert error.cause is Cause.TARGET
    assert f"limit of {MAX_DEPTH}" in error.message


@pytest.mark.parametrize("tag", ["<div>", "<blockquote>", "<sup>"])
def test_nesting_up_to_the_limit_is_read(tag):
    assert PROSE in read(tag * MAX_DEPTH + PROSE).markdown


@pytest.mark.parametrize("tag", ["<b>", "<font size=2>", "<span class=a>", "<font><i>"])
@pytest.mark.parametrize("count", [600, 10_000])
def test_formatting_tags_left_open_do_not_count_as_depth(tag, count):
    text = read("".join(f"{tag}line{n} " for n in range(count))).text

    assert text.split() == [f"line{n}" for n in range(count)]


def test_a_huge_select_is_read():
    options = "<option selected>Port" * 30_000

    assert read(f"<p>{PROSE}</p><select>{options}</select>").text == PROSE


def test_frames_inside_frames_stop_at_the_depth_limit():
    html = PROSE
    for _ in range(8):
        html = f'<iframe srcdoc="{escape(html)}"></iframe>'

    assert f"limit of {MAX_DEPTH}" in failure(html).message


def test_too_many_tags_are_refused():
    assert "limit of 1,000,000" in failure("<p>" * (MAX_TAGS + 1)).message


@pytest.mark.parametrize("parts", [1_000, 6_000])
def test_a_long_page_is_read_to_its_end(parts):
    content = "".join(f"<h2>Part {n}</h2><p>{n}: {PROSE}</p>" for n in range(parts))

    page = read(shape("mkdocs").replace(b"</article>", content.encode() + b"</article>"))

    assert page.markdown.count(PROSE) == page.markdown.count("## Part") == parts
    assert "Release notes" not in page.markdown


def test_spans_cannot_blow_a_table_up():
    html = "<table>" + ("<tr>" + "<td colspan=50 rowspan=50>a" * 20) * 20

    assert len(read(html).markdown) < len(html)


def test_a_pdf_is_read_up_to_the_page_limit_and_no_further():
    pages = [f"Page {n}" for n in range(MAX_PDF_PAGES + 1)]

    whole = read(pdf(*pages[:-1]))
    most = read(pdf(*pages), url="https://example.org/a.pdf#page=1-5000")

    assert whole.text == "\n\n".join(f"[Page {n + 1}]\n\nPage {n}" for n in range(MAX_PDF_PAGES))
    assert (whole.is_part, whole.warnings) == (False, [])
    assert most.text == whole.text and "only pages 1 to 1000 of the PDF's 1001" in most.warnings[0]


def test_a_pdf_bomb_is_refused():
    packed = zlib.compress(b" " * (MAX_PDF_STREAM_BYTES + 1))
    packed_twice = pdf_of_streams([zlib.compress(packed)], filters="[/FlateDecode /FlateDecode]")

    assert "unpacks to over the limit" in failure(pdf_of_streams([packed])).message
    assert "unpacks to over the limit" in failure(packed_twice).message


@pytest.mark.parametrize("seed", range(8))
def test_any_damage_gives_a_page_or_a_failure_that_blames_the_target(seed):
    rng = random.Random(seed)
    samples = [*map(shape, SHAPES), pdf("One", "Two"), b"# A\n\n- [b](c)\n\n|d|e|\n|-|-|\n", b""]
    for _ in range(60):
        body = bytearray(rng.choice(samples))
        for _ in range(rng.randrange(1, 25)):
            at = rng.randrange(len(body) + 1)
            splice = rng.choice(SPLICES) if rng.random() < 0.8 else rng.randbytes(3)
            body[at : at + rng.choice([0, 0, 5, 300])] = splice
        header = rng.choice(["text/html", "text/html", "text/markdown", ""])
        try:
            page = read(bytes(body), header, rendered=rng.random() < 0.3)
        except Failure as error:
            assert error.cause in (Cause.TARGET, Cause.NEEDS_JS)
        else:
            assert page.markdown.strip()
            assert all(visible(text) == text for text in (page.markdown, page.text, page.html))
