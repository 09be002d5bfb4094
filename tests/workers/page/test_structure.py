"""Where a page's sections and anchors are said to be."""

import random

import pytest

from tests.workers.page.helpers import PROSE, pdf, read

P = f"<p>{PROSE}</p>"


def page_of(html, **options):
    return read(f"<!doctype html><meta charset=utf-8><body><h1>Guide</h1>{P}{html}", **options)


def outline(page):
    return [(section.level, section.title) for section in page.sections[1:]]


def text_of(page, title):
    section = next(section for section in page.sections if section.title == title)
    return page.markdown[section.start : section.end].strip()


@pytest.mark.parametrize(
    "html",
    [
        "<h2 id=x>Usage</h2>",
        "<h2 id=user-content-x>Usage</h2>",
        "<a name=x></a><h2>Usage</h2>",
        "<a name=x><h2>Usage</h2></a>",
        "<div id=x></div><h2>Usage</h2>",
        "<a id=x style='display:none'></a><h2>Usage</h2>",
        "<p>The end.<a name=x></a></p><h2>Usage</h2>",
        "<h2><button id=x>Usage</button></h2>",
        "<h2><span id=x></span>Usage</h2>",
        "<h2>Usage<a id=x href=#x>¶</a></h2><h3>More</h3>",
        "<div><h2>Usage</h2><a id=x href=#x></a></div>",
        "<section id=x><nav><a href=/>Home</a></nav><h2>Usage</h2></section>",
        "<section id=x><p>Since 1.2</p><h2>Usage</h2></section>",
        "<a name=x></a><p>Up: <a href=a.html>The first part</a></p><h2>Usage</h2>",
        "<img src=a.png alt=Boat><h2 id=x>Usage</h2>",
    ],
)
def test_an_anchor_leads_to_its_heading(html):
    page = page_of(html + P)

    assert page.markdown[page.anchors["x"] :].startswith("## Usage\n")
    assert page.anchors["x"] == page.sections[1].start


@pytest.mark.parametrize(
    ("html", "line"),
    [
        ("<p id=x>Here</p>", "Here"),
        ("<p>Here <dfn id=x>it</dfn> is</p><h2>Next</h2>", "Here it is"),
        ("<ol><li>One<li id=x>Two</ol>", "2. Two"),
        ("<pre id=x>one\n<a name=y>two</a></pre>", "```"),
        ("<pre>\n\none\n\n<b><a name=x>3.1</a>. Two</b>\nthree</pre>", "3.1. Two"),
        ("<table id=x><tr><td>a<td>b<tr><td>c<td>d</table>", "|  |  |"),
        ("<table><tr><th>a<th>b<tr><td>c<td>d<tr id=x><td>e<td>f</table>", "| e | f |"),
        ("<table><tr><td>a<td>b<tr><td>c<td><a name=x></a>d</table>", "| c | d |"),
        ("<table><tr><td>a<td>b<tr><td>c<td>d</table><p id=x>After</p>", "After"),
    ],
)
def test_an_anchor_elsewhere_leads_to_its_line(html, line):
    page = page_of(html + P)

    assert page.markdown[page.anchors["x"] :].partition("\n")[0] == line


def test_what_is_not_written_has_no_anchor():
    page = page_of(f"<div id=a hidden>Secret</div><nav id=b><a href=/>Home</a></nav>{P}")

    assert page.anchors == {}


def test_an_entry_holds_its_signatures_and_members_and_no_more():
    page = page_of(
        "<h2>Boats</h2><dl><dt id=Boat>class Boat(name)<dt id=Ship>class Ship(name)<dd><p>Floats."
        "<dl><dt>Parameters:<dd>name</dl>"
        "<dl><dt id=Boat.row>row()<dd><a name=index-row></a><p>Rows.<h2>Example</h2><p>Oars.</dl>"
        "<p>Still the boat.</dl><p>Back in the chapter.<h2>Ports</h2>" + P
    )

    boat = "class Boat(name); class Ship(name)"
    assert outline(page) == [(2, "Boats"), (3, boat), (4, "row()"), (5, "Example"), (2, "Ports")]
    assert text_of(page, boat).endswith("Still the boat.")
    assert text_of(page, "row()") == "row()\n\nRows.\n\n## Example\n\nOars."
    assert text_of(page, "Boats").endswith("Back in the chapter.")
    assert page.anchors["Boat"] == page.anchors["Ship"] == page.sections[2].start
    assert page.anchors["Boat.row"] == page.anchors["index-row"] == page.sections[3].start
    assert [section.is_entry for section in page.sections[1:4]] == [False, True, True]


def test_a_heading_in_a_note_does_not_end_the_section_around_it():
    page = page_of(f"<h3>Tides</h3><div class=note><h2>Note</h2><p>Mind.</div>{P}<h3>Wind</h3>{P}")

    assert text_of(page, "Note") == "## Note\n\nMind."
    assert text_of(page, "Tides").endswith(PROSE)


def test_a_paragraph_named_as_a_signature_opens_an_entry():
    cell = "<tr><td><p class=func_signature><code>{}</code> ( text )<p>{}"
    page = page_of(f"<table>{cell.format('lower', 'Down.')}{cell.format('upper', 'Up.')}</table>")

    assert text_of(page, "lower ( text )") == "`lower` ( text )\n\nDown."


def test_without_markdown_the_offsets_are_in_the_text():
    page = page_of(f"<p><b>Bold</b></p><h2 id=x>Usage</h2>{P}", formats=["text"])

    assert page.text[page.anchors["x"] : page.sections[1].end] == f"Usage\n\n{PROSE}"


def test_each_link_has_its_first_text():
    page = page_of("<a href=/a></a><a href=/a>The\n docks</a><a href=/b><img alt=Map></a>")

    assert page.links == ["https://example.org/a", "https://example.org/b"]
    assert page.link_texts == ["The docks", "Map"]


def test_a_pdfs_pages_are_anchors():
    page = read(pdf("One", "", "Three", ""), "application/pdf")

    rests = [page.markdown[page.anchors[f"page={n}"] :] for n in (1, 2, 3, 4)]
    assert rests == ["[Page 1]\n\nOne\n\n[Page 3]\n\nThree", *["[Page 3]\n\nThree"] * 2, ""]


@pytest.mark.parametrize(
    ("name", "body", "kind"),
    [
        ("a.py", "# A comment", "code"),
        ("run", "#!/bin/sh", "code"),
        ("api", '[ {"a": 1}]', "json"),
        ("a.md", "# Title", "markdown"),
        ("a.txt", "[1] A note", "text"),
    ],
)
def test_the_kind_of_a_text(name, body, kind):
    assert read(body, "text/plain", f"https://example.org/{name}").kind == kind


def test_sections_nest_and_anchors_start_lines_in_any_markup():
    names = ["h1", "h2", "h3", "dl", "dt", "dd", "aside", "li", "p", "a", "table", "tr", "td", "th"]
    for seed in range(300):
        rng = random.Random(seed)
        pieces = ("<{} id=a{}>", "<{}>w{} ", "<{} class=signature><code>w{}</code>", "</{}>")
        page = page_of("".join(rng.choice(pieces).format(rng.choice(names), n) for n in range(60)))

        around = []
        for section in page.sections:
            around = [outer for outer in around if outer.end > section.start]
            assert section.start < section.end <= len(page.markdown), seed
            assert all(section.end <= o.end and section.level > o.level for o in around), seed
            around.append(section)
        for offset in page.anchors.values():
            assert offset == 0 or page.markdown[offset - 1] == "\n", seed


def test_each_field_of_a_rust_struct_is_an_entry():
    field = "<span id=structfield.{0} class=structfield><code>{0}: u8</code></span>"
    fields = f"{field.format('x')}<div class=docblock><p>Across.</div>{field.format('y')}"
    page = read(f"<body class=rustdoc><section id=main-content><h1>Point</h1>{P}{fields}</section>")

    assert outline(page) == [(2, "x: u8"), (2, "y: u8")]
    assert text_of(page, "x: u8") == "`x: u8`\n\nAcross."


def test_a_doxygen_signature_is_one_line():
    rows = "<tr><td>void row<td>(<td>int<td><em>oars</em>,<tr><td><td><td>int<td><em>pace</em><td>)"
    page = page_of(f"</p><div id=top><p id=titlearea></div><div class=memproto><table>{rows}")

    assert page.markdown.endswith("\n\nvoid row ( int *oars*, int *pace* )")
