"""Notebooks, feeds and gzipped files."""

import gzip
import json
import tarfile
from io import BytesIO

import pytest

from protocol.errors import ErrorKind, Failure
from tests.workers.page.helpers import PROSE, URL, failure, read
from workers.page.media import Resource, binary_format_of

PIXELS = "iVBORw0KGgo" * 500
OUTPUTS = [
    {"output_type": "stream", "text": ["10%\r100%\n", "done\n"]},
    {"data": {"image/png": PIXELS, "text/plain": ["<Figure size 640x480>"]}},
    {"data": {"text/html": "<table><tr><th>a<th>b<tr><td>1<td>2</table>", "text/plain": "a ..."}},
    {"ename": "KeyError", "evalue": "1", "traceback": ["\x1b[0;31mKeyError\x1b[0m: 1"]},
]
NOTEBOOK = json.dumps(
    {
        "cells": [
            {
                "cell_type": "markdown",
                "source": ["# Tides\n", f"![a](data:image/png;base64,{PIXELS})"],
            },
            {"cell_type": "code", "source": "# plot\nshow('```')", "outputs": OUTPUTS},
            {"cell_type": "code", "source": [], "outputs": []},
        ],
        "metadata": {"language_info": {"name": "python"}},
        "nbformat": 4,
    },
    indent=1,
)
RSS = """<?xml version="1.0"?><?xml-stylesheet href="a.xsl"?><!-- made > today -->
<rss xmlns:c="http://purl.org/rss/1.0/modules/content/" xmlns:dc="http://purl.org/dc/elements/1.1/">
<channel><title>Harbour&nbsp;news</title><item><title>Fish & chips</title>
<link>/a?b=1&c=2</link><pubDate>Tue, 05 Mar 2024 23:30:00 -0200</pubDate>
<dc:creator>Port office</dc:creator><enclosure url="/a.mp3" type="audio/mpeg"/>
<description>Short</description>
<c:encoded><![CDATA[<h1>Menu</h1><p>Cod &amp; <a href="/b">more</a><script>x()</script>]]>
</c:encoded>
</item><item><guid>https://example.org/2</guid><description>&lt;b>Shut&lt;/b></description></item>
</channel></rss>"""
ATOM = """<feed xmlns="http://www.w3.org/2005/Atom"><title>Releases</title>
<entry xml:base="https://example.net/r/"><title>Vec&lt;T></title><link rel="self" href="x"/>
<link href="1"/><updated>2024-03-05T10:00:00Z</updated><author><name>Port office</name></author>
<content type="xhtml"><div xmlns="http://www.w3.org/1999/xhtml"><ul><li>Fixed</li></ul></div>
</content></entry><entry><title>Old</title><updated>spring</updated>
<summary>Use &lt;T></summary></entry></feed>"""


@pytest.mark.parametrize("text", [NOTEBOOK, "\ufeff" + NOTEBOOK.replace("\n", "\r\n")])
def test_a_notebook_gives_cells_and_text_outputs(text):
    page = read(text, "text/plain")

    assert page.markdown == (
        "# Tides\n![a](data:image/png;base64,…)\n\n````python\n# plot\nshow('```')\n````\n\n"
        "```output\n100%\ndone\n```\n\n*(image left out)*\n\n"
        "| a | b |\n| --- | --- |\n| 1 | 2 |\n\n```output\nKeyError: 1\n```"
    )
    assert page.title == "Tides"
    assert "iVBOR" not in page.text + page.html


def test_other_json_stays_as_it_is_and_a_cut_notebook_is_refused():
    for text in ('{"nbformat": 4}', '{"cells": [1], "cell_type": "neuron"}'):
        assert read(text, "application/json").markdown == text
    error = failure(NOTEBOOK[:-99], "", url=URL + "a.ipynb")
    assert "damaged" in error.message and error.kind is ErrorKind.FATAL


@pytest.mark.parametrize("picture", [PIXELS, [PIXELS + "\n", PIXELS]], ids=["string", "list"])
@pytest.mark.parametrize("cut", [1, 999])
def test_a_damaged_notebook_under_another_name_loses_its_pictures(picture, cut):
    cell = {"cell_type": "code", "source": "plot()", "outputs": [{"data": {"image/png": picture}}]}
    text = read(json.dumps({"cells": [cell]}, indent=1)[:-cut], "application/json").markdown
    assert "plot()" in text and "(image left out)" in text and "iVBOR" not in text


def test_nulls_in_a_notebook_are_no_damage():
    cells = [{"cell_type": "code", "source": s, "outputs": None} for s in (None, "plot()")]
    assert read(json.dumps({"cells": cells}), "application/json").markdown == "```\nplot()\n```"


@pytest.mark.parametrize("label", ["application/rss+xml", "text/xml", "text/html", ""])
def test_rss_gives_dated_entries_with_links(label):
    assert read(RSS, label).markdown == (
        "# Harbour news\n\n## [Fish & chips](https://example.org/a?b=1&c=2)\n\n"
        "2024-03-06 01:30 UTC · Port office · [audio/mpeg](https://example.org/a.mp3)\n\n"
        "### Menu\n\nCod & [more](https://example.org/b)\n\n"
        "## [Untitled](https://example.org/2)\n\n**Shut**"
    )


def test_atom_gives_dated_entries_with_links():
    assert read(ATOM, "").markdown == (
        "# Releases\n\n## [Vec\\<T>](https://example.net/r/1)\n\n"
        "2024-03-05 10:00 UTC · Port office\n\n- Fixed\n\n## Old\n\nspring\n\nUse \\<T>"
    )


def test_a_feeds_own_entities_are_not_expanded(tmp_path):
    (private := tmp_path / "private.txt").write_text("contents")
    entities = f'<!ENTITY a "expanded"><!ENTITY b SYSTEM "{private.as_uri()}">'
    feed = f"<!DOCTYPE rss [{entities}]><rss><item><title>&a; &b;</title></item></rss>"

    assert read(feed, "").markdown == "## \\&a; \\&b;"


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.log", "one\ntwo"),
        ("a.md", "# Tides"),
        ("a.html", f"<!doctype html><p>{PROSE}"),
        ("a", RSS),
        ("a", NOTEBOOK),
    ],
    ids=["text", "markdown", "html", "feed", "notebook"],
)
def test_a_gzipped_file_reads_as_what_it_holds(name, text):
    page = read(gzip.compress(text.encode()), "application/gzip", url=f"{URL}{name}.gz")
    plain = read(text, "", url=URL + name)

    assert (page.markdown, page.kind, page.url) == (plain.markdown, plain.kind, f"{plain.url}.gz")


def test_a_gzipped_archive_is_refused_from_its_start():
    with tarfile.open(fileobj=(archive := BytesIO()), mode="w:gz") as tar:
        tar.add(__file__)
    for body in (archive.getvalue(), gzip.compress(gzip.compress(b"twice"))):
        with pytest.raises(Failure, match="cannot read application/gzip"):
            binary_format_of(Resource(body[:4096], "", URL))


def test_a_gzip_bomb_or_a_cut_file_ends_the_chain():
    member = gzip.compress(b"tide " * 1_000_000)
    for body, words in {member * 500: "over the limit", member[:-99]: "damaged"}.items():
        error = failure(body, "")
        assert error.kind is ErrorKind.FATAL
        assert words in error.message
