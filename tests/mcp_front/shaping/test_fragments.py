from itertools import pairwise

import pytest
from hypothesis import given
from hypothesis import strategies as st

from mcp_front.shaping.excerpts import View, excerpt
from mcp_front.shaping.fragments import locate
from mcp_front.shaping.sections import sections_of
from protocol.results import Page, Section

MARKDOWN = """\
---
title: Front
---
# The *guide*

Set-up & use
------------

```sh
# comment
```

## Notes
first
## Notes
second
## Déjà vu {#again}
<a name="old"></a>

## `fs.rm(path[, options])`[#](https://a.org/fs#removing)

os.open(_path_)[¶](https://a.org/os#os.open "Link")

Opens it.

os.read(_fd_)[¶](https://a.org/os#os.read "Link")
"""
SOUP = ["# a\n", "## b c\n", "t\n", "===\n", "---\n", "\n", "```\n", "x[¶](#p)\n", "<a id=q>", "- "]
SOUP += ["|a|\n|-|\n", "[l](/x)", "\r\n", "{#r}", " "]
soup = st.lists(st.sampled_from(SOUP), max_size=30).map("".join)


def found(page, fragment):
    target = locate(page, sections_of(page), fragment)
    return target and page.markdown[target.start : target.end]


def test_markdown_headings_are_plain_and_never_in_code():
    assert [(each.level, each.title) for each in sections_of(Page("u", markdown=MARKDOWN))] == [
        (1, "The guide"),
        (2, "Set-up & use"),
        (2, "Notes"),
        (2, "Notes"),
        (2, "Déjà vu"),
        (2, "fs.rm(path[, options])"),
        (3, "os.open(path)"),
        (3, "os.read(fd)"),
    ]


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
@pytest.mark.parametrize(
    ("fragment", "start"),
    [
        ("set-up--use", "Set-up"),
        ("Set_up_use", "Set-up"),
        ("notes", "## Notes\nfirst"),
        ("user-content-notes-1", "## Notes\nsecond"),
        ("d%C3%A9j%C3%A0-vu", "## Déjà"),
        ("AGAIN", "## Déjà"),
        ("old", "## `fs.rm"),
        ("removing", "## `fs.rm"),
        ("fsrmpath-options", "## `fs.rm"),
        ("os.open", "os.open("),
        (":~:text=Opens%20it", "Opens it."),
        ("L4", "# The *guide*"),
        ("comment", None),
        ("/notes", None),
        ("L999", None),
    ],
)
def test_a_fragment_finds_its_place(fragment, start, newline):
    text = found(Page("u", markdown=MARKDOWN.replace("\n", newline)), fragment)
    assert text is None if start is None else text.replace("\r", "").startswith(start)


@pytest.mark.parametrize("fragment", ["L2-L3", "l2-3", "L3-L2", "L2C1-L3C9"])
def test_ranges_of_lines(fragment):
    assert found(Page("u", markdown="a\nb\nc\nd", kind="code"), fragment) == "b\nc\n"


@pytest.mark.parametrize(
    ("fragment", "text"),
    [("page=1", "one\n\n"), ("Page=03&zoom=50", "three"), ("page=2", None), ("page=4", None)],
)
def test_pages_of_a_pdf(fragment, text):
    pdf = Page("u", markdown="one\n\nthree", anchors={"page=1": 0, "page=3": 5}, kind="pdf")
    assert found(pdf, fragment) == text


def test_a_named_item_ends_at_the_next_named_item():
    page = Page("u", markdown="1. a\n   more\n2. b\n3. c\n", anchors={"one": 0, "two": 13})
    assert (found(page, "one"), found(page, "two")) == ("1. a\n   more\n", "2. b\n3. c\n")


offsets = st.integers(0, 80)
nonsense = st.lists(st.builds(Section, st.just("a"), st.integers(1, 9), offsets, offsets))


@given(soup, st.none() | nonsense)
def test_sections_nest_whatever_a_worker_sent(text, given_sections):
    sections = sections_of(Page("u", markdown=text, sections=given_sections))
    assert all(0 <= each.start < each.end <= len(text) for each in sections)
    assert all(
        b.start >= a.end or a.start <= b.start < b.end <= a.end for a, b in pairwise(sections)
    )


@given(
    soup,
    st.none() | nonsense,
    st.none() | st.fixed_dictionaries({"a": offsets}),
    st.sampled_from(["a", "b-c", "p", "q", "r", "L2-L4"]),
    st.integers(1, 90),
)
async def test_a_fragment_is_read_to_the_end_within_max_chars(text, sections, anchors, name, most):
    page, offset = Page("u", markdown=text, sections=sections, anchors=anchors), 0
    while True:
        part = await excerpt(page, View(most, offset, fragment=name))
        assert len(part.texts["markdown"]) <= most
        if part.next_offset is None:
            break
        assert offset < part.next_offset < len(text)
        offset = part.next_offset
