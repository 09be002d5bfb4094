"""Applies `focus` to a page: finds an entry by its name, or else ranks what the page is made of."""

from collections.abc import Iterator, Sequence

from msgspec.structs import replace

from mcp_front.shaping.code import fenced_definitions
from mcp_front.shaping.entries import asks_more, find_entries, show_entries
from mcp_front.shaping.fences import find_fences
from mcp_front.shaping.focus import best_passages
from mcp_front.shaping.gaps import Focused, Source
from mcp_front.shaping.items import find_items, is_named_elsewhere
from mcp_front.shaping.json_values import focus_json, parse_values
from mcp_front.shaping.passages import split_code, split_rows
from mcp_front.shaping.phrases import quoted_in, unquoted
from mcp_front.shaping.sections import is_markdown, main_text, sections_of, with_kind
from mcp_front.wording import Sentence
from protocol.results import Page, Section
from protocol.words import telling_words

QUESTION_CHARS = 8000  # the most that a question gets, unless the caller gives `max_chars`
_LISTING_CHARS = 2000  # A shorter code block is an example, and the text around it says more.


def look_up(
    page: Page,
    format_name: str,
    query: str,
    max_chars: int,
    *,
    question_chars: int,
    base: int = 0,
    page_marks: Sequence[tuple[int, str]] = (),
) -> Focused | None:
    """An entry may take `max_chars`, and all else `question_chars`. None if nothing matches."""
    text, page = getattr(page, format_name), with_kind(page)
    source = Source(
        text, format_name == "markdown" and is_markdown(page), base, page_marks=page_marks
    )
    question_chars = min(question_chars, max_chars)
    focused = _look_up(page, source, query, max_chars, question_chars)
    if not focused and quoted_in(query) and telling_words(unquoted(query)):
        words = query.translate(dict.fromkeys(map(ord, '"“”„'), " "))
        if focused := _look_up(page, source, words, max_chars, question_chars):
            focused.warnings.append(
                Sentence("the quoted text is not on the page, so its words were matched separately")
            )
    elif focused and focused.is_weak:
        focused.warnings.append(
            Sentence("weak match: the answer may be missing. Try the page's own words in {focus}")
        )
    return focused


def _look_up(
    page: Page, source: Source, query: str, max_chars: int, question_chars: int
) -> Focused | None:
    # A hosted reader does not say what kind of page it read.
    if page.kind in ("json", "markdown", None) and (values := parse_values(_unfenced(source.text))):
        return focus_json(source, values, query, max_chars, question_chars)
    if page.kind == "csv" and not source.base:  # A later part does not start with the header.
        return best_passages(source, query, question_chars, split_rows(source.text, question_chars))
    sections = sections_of(page) if source.text == main_text(page) else []
    for place, definitions, whole in () if quoted_in(query) else _places(page, source, sections):
        if not (matches := find_entries(place, query, definitions, whole)):
            continue
        first = matches[0].section
        size = first.end - first.start
        if len(matches) > 1:
            room = max(question_chars, min(size + 500, max_chars))
            return show_entries(place, matches, room)
        # A question about something long, such as a class, is better served by ranking.
        if size <= question_chars or not asks_more(query):
            return show_entries(place, matches, max_chars)
        break
    may_be_item = source.is_markdown and not quoted_in(query)
    if may_be_item and (items := find_items(source.text, query, sections)):
        focused = show_entries(source, items, question_chars)
        if is_named_elsewhere(source.text, items):
            focused.warnings.append(
                Sentence("the page mentions that name elsewhere too: quote it in {focus} for all")
            )
        return focused
    passages = split_code(source.text, sections, question_chars) if page.kind == "code" else None
    return best_passages(source, query, question_chars, passages, page_url=page.url)


def _unfenced(text: str) -> str:
    """If it is one code block, with spaces in place of the fence, so that offsets still hold."""
    fence = next(find_fences(text, 0, 1), None)
    if not fence or fence.start or text[fence.end :].strip():
        return text
    return " " * fence.body_start + text[fence.body_start : fence.body_end]


def _places(
    page: Page, source: Source, sections: list[Section]
) -> Iterator[tuple[Source, list[Section], Page]]:
    """Where to look for a name: among the page's entries, and then in each listing of code."""
    yield source, sections, page
    text = source.text
    for fence in find_fences(text, 0, len(text)) if source.is_markdown else ():
        if fence.end - fence.start >= min(_LISTING_CHARS, len(text) // 2):
            listing = replace(page, kind="code", anchors=None)
            yield source._replace(fence=fence), fenced_definitions(text, fence), listing
