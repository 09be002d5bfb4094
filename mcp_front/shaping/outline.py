"""Lists a page's headings, each with the offset that reads from it."""

from collections.abc import Iterator

from msgspec import Struct

from protocol.results import Section

_MAX_HEADINGS = 2000  # Each one leaves a bookmark.
_SHORT_TITLE = 60
# What a heading costs beside its title, as a line of text and as a JSON object.
_LINE_CHARS, _JSON_CHARS = 12, 48


class Heading(Struct):
    title: str
    level: int
    offset: int


def outline(sections: list[Section], max_chars: int) -> list[Heading]:
    return _fit([Heading(s.title, s.level, s.start) for s in sections], max_chars, _LINE_CHARS)


def short_outline(left_out: list[Section], result_chars: int) -> list[Heading]:
    """At most a tenth of the result's size, in whichever form the client shows it."""
    headings = [Heading(shorten(s.title), s.level, s.start) for s in left_out]
    return _fit(headings, result_chars // 10, _JSON_CHARS)


def outline_lines(headings: list[Heading]) -> Iterator[str]:
    top = min(heading.level for heading in headings)
    for heading in headings:
        yield f"{' ' * min(heading.level - top, 8)}{heading.offset} {heading.title}"


def _fit(headings: list[Heading], room: int, overhead: int) -> list[Heading]:
    """The deepest go first, so that what stays still spans the page."""
    kept = []
    for heading in sorted(headings, key=lambda each: each.level)[:_MAX_HEADINGS]:
        room -= len(heading.title) + overhead
        if room < 0:
            break
        kept.append(heading)
    return sorted(kept, key=lambda each: (each.offset, each.level))


def shorten(title: str) -> str:
    return title if len(title) <= _SHORT_TITLE else title[: _SHORT_TITLE - 1] + "…"
