"""Random pages, read by the real page reader and then shaped as a caller would ask."""

import json
import re
from html import escape

from hypothesis import given
from hypothesis import strategies as st

from mcp_front.shaping.excerpts import View, excerpt
from tests.mcp_front.shaping.pages import pages as markdown_pages
from tests.workers.page.helpers import PROSE, pdf, read

# Each `@` becomes a word that occurs once, and each `?` an id.
BLOCKS = [
    *(f"<h{level} id=?>@ @</h{level}>" for level in (1, 2, 3, 5)),
    "<h2><span id=?></span>@</h2>",
    "<a name=?></a><h3>@</h3>",
    f"<p id=?>@ {PROSE} @</p>",
    f"<p>@ <a href=/docs/tides>@</a>, <span id=?>@</span> 海藻很长。 {PROSE}</p>",
    "<ul><li id=?>@<ul><li>@</ul><li id=?>@ @</ul>",
    "<table><tr><th>@<th>@<tr id=?><td>@<td>@<tr id=?><td>@<td>@</table>",
    "<dl><dt id=?><code>@(x)</code><dd><p>@</p><pre>@\n@</pre></dl>",
    "<pre id=?>" + escape("# @\n```\n@ = 1\n\n") * 4 + "</pre>",
    "<blockquote id=?><p>@</p><pre>@\n@</pre></blockquote>",
    "<section id=?><h2>@</h2><p>@</p></section>",
]
WORD = re.compile(r"w\d+z")
SYNTAX = ["L", "-", "0", "2", "9" * 12, "page=", "search=", ":~:", "text=", ",", "&", "%", "%FF"]
SYNTAX += ["/", "!", "top", "kelp", "w1z", "id1z", "user-content-", ".", "(", "\\", "²", "\n"]
syntax = st.lists(st.sampled_from(SYNTAX) | st.text(max_size=2), min_size=1, max_size=5)


def numbered(template):
    numbers = iter(range(10**6))
    names = {"@": "w", "?": "id"}
    return re.sub(r"[@?]", lambda mark: f"{names[mark[0]]}{next(numbers)}z", template)


def read_as(content_type, url):
    return lambda body: read(body, content_type, f"https://example.org/{url}", ["markdown"])


def repeated(*pieces):
    return st.lists(st.sampled_from(pieces), min_size=1, max_size=14).map("".join).map(numbered)


html = repeated(*BLOCKS).map(lambda body: f"<meta charset=utf-8><main><p>{PROSE}</p>{body}")
numbered_pages = st.one_of(
    html.map(read_as("text/html", "a")),
    repeated("def @():\n    return @\n\n", "class @:\n    x = @\n", "# @\r\n").map(
        read_as("text/plain", "a.py")
    ),
    repeated("@,@\n", '"@, @",@\r\n').map(read_as("text/csv", "a.csv")),
    repeated("@ ", "@, ")
    .map(lambda s: json.dumps({w: [w[::-1]] for w in s.split()}))
    .map(read_as("application/json", "a.json")),
    repeated("@ rises.\n", "@ falls.\f@ ").map(lambda text: read(pdf(*text.split("\f")), "")),
)
any_pages = numbered_pages | markdown_pages().map(read_as("text/markdown", "a.md"))


async def parts_of(page, max_chars, offset=0, **view):
    while True:
        part = await excerpt(page, View(max_chars, offset, **view))
        assert sum(map(len, part.texts.values())) <= max_chars
        yield part
        if part.next_offset is None:
            return
        assert part.next_offset > offset
        offset = part.next_offset


def letters(text):
    return "".join(filter(str.isalnum, text))


@given(numbered_pages, st.integers(1, 500))
async def test_the_parts_hold_the_whole_page_once_and_in_order(page, max_chars):
    parts = [part async for part in parts_of(page, max_chars, link_targets="all")]

    for name in parts[0].texts:
        assert letters("".join(part.texts[name] for part in parts)) == letters(getattr(page, name))


@given(html, st.integers(300, 3000))
async def test_every_id_leads_to_its_own_text_and_then_on_to_the_end(body, max_chars):
    page = read_as("text/html", "a")(body)

    for name, first_word in re.findall(rf"(id\d+z).*?({WORD.pattern})", body, re.S):
        parts = [part async for part in parts_of(page, max_chars, fragment=name)]
        section = next(n for n, part in enumerate(parts) if part.is_whole_section)
        assert first_word in "".join(part.texts["markdown"] for part in parts[: section + 1])
        shown = WORD.findall("".join(part.texts["markdown"] for part in parts))
        rest = WORD.findall(page.markdown[page.markdown.index(first_word) :])
        assert shown[-len(rest) :] == rest


@given(any_pages, syntax.map("".join), st.none() | syntax.map("".join), st.integers(1, 500))
async def test_any_fragment_gives_text_and_an_unknown_one_says_so(page, name, focus, max_chars):
    part = await excerpt(page, View(max_chars, question=focus, fragment=name, wants_outline=True))

    assert 0 < sum(map(len, part.texts.values())) <= max_chars
    assert part.is_anchor_unknown == any("URL's #fragment" in w.template for w in part.warnings)


@given(numbered_pages, st.integers(0, 200), st.integers(800, 3000))
async def test_a_focus_shows_its_word_and_each_gap_leads_to_what_was_left_out(page, pick, room):
    words = WORD.findall(page.markdown)
    word = words[pick % len(words)]

    part = await excerpt(page, View(room, question=word))

    shown = part.texts["markdown"]
    assert word in shown
    for mark in re.finditer(r"\[… offset (\d+)\]", shown):
        assert int(mark[1]) in part.gaps
        before = WORD.findall(page.markdown[: int(mark[1])])
        assert WORD.findall(shown[: mark.start()])[-1:] == before[-1:]
