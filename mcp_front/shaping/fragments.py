"""Finds the part of a page that a URL's `#fragment` names."""

import re
from collections import Counter
from collections.abc import Callable, Container, Iterator
from difflib import get_close_matches
from itertools import islice
from typing import NamedTuple
from urllib.parse import unquote

from msgspec.structs import replace

from mcp_front.shaping.entries import find_entries, stacked_end
from mcp_front.shaping.fences import STRIDE, find, outside_fences, strides
from mcp_front.shaping.gaps import Source, page_mark_at, page_marks
from mcp_front.shaping.sections import (
    LIST_MARK,
    LONGEST_LINE,
    PERMALINK_MARKS,
    is_markdown,
    main_text,
    sections_around,
)
from protocol.results import Page, Section
from protocol.url_fragments import is_hash_route, pdf_pages

_LINES = re.compile(r"L(\d{1,9})(?:C\d+)?(?:-L?(\d{1,9})(?:C\d+)?)?", re.I)
_MARKED_TEXT = re.compile(r"text=(?:[^,&]*-,)?([^,&]+)")
# How Markdown gives a place a name: in HTML, as `{#name}`, or by a permalink.
_NAMED = re.compile(
    r"""<\w{1,9} (?:[^<>\n]{0,200}? )?(?:id|name)=["']?([^\s"'<>]{1,300})"""
    r"|\{:? ?#([^\s{}]{1,300}) ?\}"
    rf"|(?:\[[{PERMALINK_MARKS}]{{0,3}}\]"
    r"|^#{1,6} \[[^\[\]\n]{1,300}\])"
    r"\([^\s#()]{0,2000}+#((?:[^\s()]|\([^\s()]*+\)){1,300})",
    re.M,
)
_API_NAME = re.compile(r"(?:(?:ty)?method\.|c\.)?([\w$.]{1,200})")
_SPACE = re.compile(r"\s{0,1000}")
_TABLE_HEAD = re.compile(r"\|[^\n]{0,2000}+\n\|[-:| ]{1,2000}+\n")
_LIST_ITEM = re.compile(LIST_MARK)
_ITEM_END = re.compile(r"\n++(?=\S)")
_LONGEST_PARENT = 300
_MOST_COMPARED, _LONGEST_COMPARED = 3000, 80


class Target(NamedTuple):
    start: int
    end: int
    parents: list[Section]  # outermost first
    is_lines: bool = False
    table_head: str | None = None  # if the target is a row


def has_anchor(page: Page, fragment: str) -> bool:
    """Whether the page's own markup has this very name."""
    return _own_name(page.anchors, fragment) is not None


def is_left_out(page: Page, fragment: str) -> bool:
    """Whether the page has this anchor, but outside its main content."""
    return not has_anchor(page, fragment) and _own_name(page.other_anchors, fragment) is not None


def _own_name(names: Container[str] | None, fragment: str) -> str | None:
    return next((name for name in _spellings(fragment) if name in (names or ())), None)


def has_pdf_pages(page: Page, fragment: str) -> bool:
    """Whether the fragment names pages of a PDF, and all of them were read."""
    pages = pdf_pages(fragment)
    return pages is not None and all(f"page={n}" in (page.anchors or ()) for n in pages)


def locate(page: Page, sections: list[Section], fragment: str) -> Target | None:
    text = main_text(page)
    fragment, _, directive = fragment.partition(":~:")
    if page.kind not in ("html", "pdf") and (lines := _LINES.fullmatch(unquote(fragment))):
        return _lines(text, *sorted((int(lines[1]), int(lines[2] or lines[1]))))
    if page.kind == "pdf" and (pages := pdf_pages(fragment)):
        return _pdf_range(page.anchors or {}, *pages, len(text))
    offset = _find_anchor(page, sections, fragment) if fragment else None
    if offset is None and (marked := _MARKED_TEXT.search(directive)):
        offset = _line_start(text, find(text, unquote(marked[1]), 0))
    if offset is None and page.anchors is None and not is_hash_route(fragment):
        return _entry_named(page, sections, unquote(fragment))
    if offset is None or offset >= len(text):
        return None
    target = _target_at(text, sections, offset)
    end = (page.anchor_ends or {}).get(_own_name(page.anchors, fragment) or "", 0)
    if end > target.start:
        return target._replace(end=min(end, len(text)))
    return _narrowed(page, target)


def similar_anchors(page: Page, sections: list[Section], fragment: str) -> list[str]:
    """The few names that an unknown fragment most likely meant."""
    known = page.anchors or dict(_slugs(sections))
    names = [name for name in islice(known, _MOST_COMPARED) if len(name) <= _LONGEST_COMPARED]
    return get_close_matches(unquote(fragment)[:_LONGEST_COMPARED], names, cutoff=0.7)


def lead_in(page: Page, target: Target, max_chars: int) -> str:
    """The headings that the target stands under. The outermost go first if room is short."""
    text, lead = main_text(page), target.table_head or ""
    marks = page_marks(page)
    if (mark := page_mark_at(marks, target.start)) and not text.startswith(mark, target.start):
        lead = f"{mark}\n\n{lead}"
    for parent in reversed(target.parents):
        line = parent.title
        if page.markdown is not None and not parent.is_entry:
            line = text[parent.start : find(text, "\n", parent.start, parent.end)]
            if not line.startswith("#") or len(line) > _LONGEST_PARENT:
                line = f"{'#' * min(parent.level, 6)} {parent.title}"
        if len(line + lead) + 2 > max_chars:
            break
        lead = f"{line}\n\n{lead}"
    return lead if len(lead) <= max_chars else ""


def as_page(page: Page, sections: list[Section], target: Target) -> Page:
    """The target as a page of its own, whose offsets count from its start."""
    start, end = target.start, target.end
    text, anchors = main_text(page)[start:end], page.anchors or {}
    return Page(
        page.url,
        page.title,
        markdown=text if page.markdown is not None else None,
        text=text if page.markdown is None else None,
        sections=[
            replace(section, start=section.start - start, end=min(section.end, end) - start)
            for section in sections
            if start <= section.start < end
        ],
        anchors={name: at - start for name, at in anchors.items() if start <= at < end},
        kind=page.kind,
    )


def _entry_named(page: Page, sections: list[Section], fragment: str) -> Target | None:
    """Where the ids are lost, as in a hosted reader's Markdown: an entry's id is its name."""
    if not (name := _API_NAME.fullmatch(fragment)):
        return None
    source = Source(main_text(page), is_markdown(page))
    matches = find_entries(source, name[1], sections, page)
    if len(matches) != 1:
        return None
    entry = matches[0].section
    parents = [each for each in sections_around(sections, entry.start) if each.start < entry.start]
    return Target(entry.start, entry.end, parents)


def _narrowed(page: Page, target: Target) -> Target:
    """A table's row stands alone, and so does an item in a list of named items."""
    text, start = main_text(page), target.start
    if text.startswith("|", start):
        blank_line = text.rfind("\n\n", 0, start)
        head = _TABLE_HEAD.match(text, blank_line + 2 if blank_line >= 0 else 0)
        if head and head.end() <= start:
            end = min(find(text, "\n", start) + 1, target.end)
            return target._replace(end=end, table_head=head[0])
    elif _LIST_ITEM.match(text, start):
        gap = _ITEM_END.search(text, start, min(start + STRIDE, target.end))
        if gap and _LIST_ITEM.match(text, gap.end()) and gap.end() in (page.anchors or {}).values():
            return target._replace(end=gap.end())
    return target


def _lines(text: str, first: int, last: int) -> Target | None:
    start = _skip_lines(text, 0, max(first, 1) - 1)
    end = _skip_lines(text, start, last - max(first, 1) + 1)
    return Target(start, end, [], is_lines=True) if start < end else None


def _skip_lines(text: str, position: int, count: int) -> int:
    while count and position < len(text):
        position, count = find(text, "\n", position) + 1, count - 1
    return min(position, len(text))


def _pdf_range(anchors: dict[str, int], first: int, last: int, length: int) -> Target | None:
    if (start := anchors.get(f"page={first}", length)) >= length:
        return None
    last_start = anchors.get(f"page={last}", length)
    return Target(start, min([length, *(at for at in anchors.values() if at > last_start)]), [])


def _target_at(text: str, sections: list[Section], offset: int) -> Target:
    """A whole section if one starts here; otherwise, all up to the next section's start or end."""
    space = _SPACE.match(text, offset)
    assert space
    following = next((section for section in sections if section.start >= offset), None)
    if following and following.start <= space.end():
        around = sections_around(sections, following.start)
        end = stacked_end(text, following, {section.start: section for section in sections})
        return Target(following.start, end, around[: around.index(following)])
    parents = sections_around(sections, offset)
    end = min([following.start if following else len(text), *(each.end for each in parents)])
    return Target(offset, end, parents)


def _find_anchor(page: Page, sections: list[Section], fragment: str) -> int | None:
    """The closest spelling wins. Among equals, the page's own names come before made-up slugs."""
    spellings, anchors = _spellings(fragment), page.anchors
    if anchors is None:
        anchors = _markdown_anchors(main_text(page)) if is_markdown(page) else {}
    if (own := _own_name(anchors, fragment)) is not None:
        return anchors[own]
    names = [*anchors.items(), *_slugs(sections)]
    folds: list[Callable[[str], str]] = [str.casefold]
    if not re.search(r"^!|[/?]", spellings[-1]):  # `#/docs` is a route, not the heading "Docs".
        folds.append(_letters)
    for fold in folds:
        if wanted := fold(spellings[-1]):
            for name, offset in names:
                if fold(name) == wanted:
                    return offset
    return None


def _spellings(fragment: str) -> list[str]:
    decoded = unquote(fragment)
    return [fragment, decoded, decoded.removeprefix("user-content-")]


def _letters(name: str) -> str:
    """Site generators agree on a slug's letters and digits, and on little else."""
    return re.sub(r"[\W_]+", "", name.casefold())


def _slugs(sections: list[Section]) -> Iterator[tuple[str, int]]:
    """As GitHub makes them: a repeated heading gets `-1`, then `-2`."""
    seen: Counter[str] = Counter()
    for section in sections:
        slug = re.sub(r"[^\w -]", "", section.title.lower()).replace(" ", "-")
        yield f"{slug}-{seen[slug]}" if seen[slug] else slug, section.start
        seen[slug] += 1


def _markdown_anchors(text: str) -> dict[str, int]:
    marks = (
        mark
        for prose in outside_fences(text)
        for start, stop in strides(text, *prose)
        for mark in _NAMED.finditer(text, start, stop)
    )
    anchors: dict[str, int] = {}
    for mark in islice(marks, 100_000):
        name = unquote(mark[1] or mark[2] or mark[3]).removeprefix("user-content-")
        start = _line_start(text, mark.start())
        end = find(text, "\n", mark.end(), min(mark.end() + LONGEST_LINE, len(text)))
        # A tag alone on its line names what follows it.
        is_alone = mark[1] and not re.sub(r"<[^<>]*+>", "", text[start:end]).strip()
        anchors.setdefault(name, min(end + 1, len(text)) if is_alone else start)
    return anchors


def _line_start(text: str, position: int) -> int:
    if position >= len(text):
        return position
    earliest = max(position - LONGEST_LINE, 0)
    return text.rfind("\n", earliest, position) + 1 or (position if earliest else 0)
