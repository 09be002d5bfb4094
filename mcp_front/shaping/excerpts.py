"""The part of a page that a caller gets: by fragment, `offset`, `focus` and `max_chars`."""

import asyncio
from bisect import bisect_right
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cached_property
from itertools import accumulate

from msgspec import Struct
from msgspec.structs import replace

from mcp_front.shaping.fragments import (
    Target,
    as_page,
    is_left_out,
    lead_in,
    locate,
    similar_anchors,
)
from mcp_front.shaping.gaps import Focused, page_marks
from mcp_front.shaping.link_targets import drop_targets
from mcp_front.shaping.links import focus_links
from mcp_front.shaping.lookup import QUESTION_CHARS, look_up
from mcp_front.shaping.outline import Heading, outline, short_outline
from mcp_front.shaping.paging import TextPart, cut
from mcp_front.shaping.sections import is_markdown, main_text, sections_of, with_kind
from mcp_front.wording import Sentence
from protocol.results import Page, Section
from protocol.url_fragments import is_hash_route

TEXT_FORMATS = ("markdown", "text", "html")

_LARGE_PAGE_CHARS = 100_000
_GLIMPSE_CHARS = 1500  # of a text that is known not to be the part asked for
# Few threads, since each one competes with the event loop for the GIL.
_threads = ThreadPoolExecutor(2, "shaping")


class View(Struct, frozen=True):
    """What the caller asked to see of a page."""

    max_chars: int
    offset: int = 0
    question: str | None = None
    fragment: str | None = None
    link_targets: str = "once"
    scope: str = "main"
    wants_text: bool = True
    wants_outline: bool = False
    is_max_given: bool = True  # False if `max_chars` is only the default

    @property
    def question_chars(self) -> int:
        return self.max_chars if self.is_max_given else min(self.max_chars, QUESTION_CHARS)


class Excerpt(Struct):
    offset: int
    texts: dict[str, str] = {}  # by format
    truncated: bool = False
    next_offset: int | None = None
    gaps: list[int] = []  # the other offsets that the texts hand out
    outline: list[Heading] | None = None
    links: list[str] | None = None
    link_texts: list[str] | None = None
    is_whole_section: bool = False
    is_anchor_unknown: bool = False
    similar_anchors: list[str] | None = None
    warnings: list[Sentence] = []


def page_length(page: Page) -> int:
    return sum(len(getattr(page, name) or "") for name in TEXT_FORMATS)


async def excerpt(page: Page, view: View) -> Excerpt:
    shaper = _Shaper(page, view)
    if page_length(page) < _LARGE_PAGE_CHARS:
        return shaper.shape()
    return await asyncio.wrap_future(_threads.submit(shaper.shape))


class _Shaper:
    def __init__(self, page: Page, view: View) -> None:
        self.page, self.view, self.part = page, view, Excerpt(view.offset)
        self.whole = {
            name: text for name in TEXT_FORMATS if (text := getattr(page, name)) is not None
        }
        self.main = "markdown" if page.markdown is not None else "text"

    @cached_property
    def sections(self) -> list[Section]:
        return sections_of(with_kind(self.page))

    def shape(self) -> Excerpt:
        target = self._target()
        view, part = self.view, self.part
        if view.wants_text and self.whole:
            part.texts = dict.fromkeys(self.whole, "")
            # A focus with no match returns the start. An offset continues from there, unfocused.
            if view.offset or not view.question or not self._focus(view.question, target):
                self._read(target)
        if view.wants_outline:
            self._outline(target)
        if self.page.links is not None and not view.offset:
            self._links(self.page.links)
        return part

    def _warn(self, template: str, **fields: object) -> None:
        self.part.warnings.append(Sentence(template, **fields))

    def _target(self) -> Target | None:
        fragment, offset = self.view.fragment, self.view.offset
        if not fragment or not self.whole:
            return None
        target = locate(self.page, self.sections, fragment)
        if offset:  # The next part of a long section still stops at its end.
            return target if target and target.start <= offset < target.end else None
        if target and target.is_lines and self.page.kind is None:
            self._warn("line numbers refer to the provider's text, and may differ from the file's")
        if target or is_hash_route(fragment) or fragment.lower() in ("top", "/", "!", "!/"):
            return target
        self.part.is_anchor_unknown = True
        if self.main not in self.whole:
            self._warn(
                "a #fragment applies only to markdown and text, so this is the start of the page"
            )
        elif self.view.scope == "main" and is_left_out(self.page, fragment):
            self._warn(
                "the URL's #fragment is outside the main content, so this is the content's start; "
                "call again with {scope} page to get that part"
            )
            if not (self.view.is_max_given or self.view.question or self.view.wants_outline):
                self.view = replace(self.view, max_chars=min(self.view.max_chars, _GLIMPSE_CHARS))
        else:
            self.part.similar_anchors = similar_anchors(self.page, self.sections, fragment) or None
            unknown = "the URL's #fragment names no anchor in the content, so this is the start"
            if self.page.kind == "html" and self.view.scope == "main":
                unknown += "; with {scope} page, the rest of the page is searched too"
            self._warn(unknown)
        return None

    def _read(self, target: Target | None) -> None:
        part = self.part
        if target:
            self._read_section(target)
        else:
            part.next_offset = self._read_window()
        part.truncated = part.next_offset is not None or bool(target and target.start)
        if part.next_offset is not None:
            self._outline_left_out([(0, part.next_offset)], target)

    def _read_window(self) -> int | None:
        """Offsets run through the formats in turn, and `max_chars` is spent in that order."""
        offset, room, start = self.view.offset, self.view.max_chars, 0
        for name, text in self.whole.items():
            if offset < start + len(text):
                if room <= 0:
                    return start
                piece = self._cut(name, text, max(0, offset - start), room)
                self.part.texts[name] = piece.text
                room -= len(piece.text)
                if piece.next_offset is not None:
                    return start + piece.next_offset
            start += len(text)
        return None

    def _read_section(self, target: Target) -> None:
        view, part, text = self.view, self.part, main_text(self.page)[: target.end]
        parents = "" if view.offset else lead_in(self.page, target, view.max_chars // 3)
        start, room = view.offset or target.start, view.max_chars - len(parents)
        if target.is_lines:
            piece = cut(text, start, room, markdown=False)
        else:
            piece = self._cut(self.main, text, start, room, lead=parents)
        part.texts[self.main] = piece.text
        part.is_whole_section = piece.next_offset is None
        end = piece.next_offset or target.end
        part.next_offset = end if end < len(main_text(self.page)) else None

    def _cut(self, name: str, text: str, offset: int, room: int, lead: str = "") -> TextPart:
        """Like `cut`, but it drops link targets, and fills the room that this makes."""
        best, reach = None, room
        for _ in range(4):
            raw = cut(text, offset, reach, markdown=name == "markdown")
            piece = TextPart(self._drop_targets(name, lead + raw.text), raw.next_offset)
            size = max(len(piece.text) - len(lead), 1)
            if best and size > room:
                reach = reach * room // size * 9 // 10
                continue
            if not best or len(piece.text) > len(best.text):
                best = piece
            if raw.next_offset is None or size > 0.85 * min(room, len(raw.text)):
                break
            reach = max(min(len(raw.text) * room // size * 19 // 20, 4 * reach), room)
        assert best
        return best

    def _drop_targets(self, name: str, text: str) -> str:
        if name != "markdown" or not is_markdown(self.page):
            return text
        return drop_targets(text, self.view.link_targets, self.page.url)

    def _focus(self, question: str, target: Target | None) -> bool:
        """False, with a warning, if the focus cannot be applied."""
        if self.main not in self.whole:
            self._warn(
                "{focus} applies only to markdown and text, so this is the start of the page"
            )
            return False
        if target and self._focus_on(question, target):
            return True
        if self._focus_on(question, None):
            if target:
                self._warn(
                    "nothing in that section matches the focus, so the whole page was searched"
                )
            return True
        shown = "the section" if target else "its start"
        self._warn("nothing on the page matches the focus, so this is {shown}", shown=shown)
        self.view = replace(self.view, max_chars=self.view.question_chars)
        return False

    def _focus_on(self, question: str, target: Target | None) -> bool:
        view, part = self.view, self.part
        page = as_page(self.page, self.sections, target) if target else self.page
        # The formats share `max_chars`, and each needs at least one character.
        names = [name for name in ("markdown", "text") if getattr(page, name) is not None]
        names = names[: view.max_chars]
        share, question_share = view.max_chars // len(names), view.question_chars // len(names)
        start = base = target.start if target else 0
        found: dict[str, Focused] = {}
        for name in names:
            marks = page_marks(self.page, start) if name == self.main else []
            each = look_up(
                page,
                name,
                question,
                share,
                question_chars=question_share,
                base=base,
                page_marks=marks,
            )
            if not each:
                return False
            found[name], base = each, base + len(getattr(page, name))
        for name, each in found.items():
            part.texts[name] = self._drop_targets(name, each.text)
            part.gaps += each.gaps
            part.warnings += each.warnings
        main = found[self.main]
        part.next_offset = main.next_offset
        part.truncated = any(
            (found[name].text if name in found else "").strip() != text.strip()
            for name, text in self.whole.items()
        )
        if not main.is_entry:
            self._outline_left_out([(start + a, start + b) for a, b in main.spans], target)
        return True

    def _within(self, target: Target | None) -> list[Section]:
        if not target:
            return self.sections
        return [section for section in self.sections if target.start <= section.start < target.end]

    def _outline(self, target: Target | None) -> None:
        sections = self._within(target)
        self.part.outline = outline(sections, self.view.max_chars)
        if not sections:
            self._warn("there are no headings to outline")
        elif (shown := len(self.part.outline)) < len(sections):
            self._warn(
                "the outline has {shown} of {total} headings, without the deepest levels; "
                "raise {max_chars}, or add a #fragment to outline one section",
                shown=shown,
                total=len(sections),
            )

    def _outline_left_out(self, shown: list[tuple[int, int]], target: Target | None) -> None:
        """`shown` is in page order."""
        is_slow = self.page.kind == "code" and page_length(self.page) > 5 * _LARGE_PAGE_CHARS
        if self.view.wants_outline or is_slow:  # Each part would search all the code again.
            return
        edges = [edge for span in shown for edge in span]
        left_out = [s for s in self._within(target) if bisect_right(edges, s.start) % 2 == 0]
        self.part.outline = short_outline(left_out, sum(map(len, self.part.texts.values()))) or None

    def _links(self, links: list[str]) -> None:
        texts, question = self.page.link_texts, self.view.question
        if not texts or len(texts) != len(links):
            texts = None
        labels, room = texts or [""] * len(links), self.view.max_chars
        chosen: Sequence[int] = range(len(links))
        if question and links:
            room = self.view.question_chars
            if matches := focus_links(links, labels, question):
                chosen = matches
            else:
                self._warn("no link matches the focus, so these are the first links")
        shown = bisect_right(list(accumulate(len(links[i]) for i in chosen)), room)
        self.part.links = [links[i] for i in chosen[:shown]]
        self.part.link_texts = [texts[i] for i in chosen[:shown]] if texts else None
        if shown < (total := len(chosen)):
            self._warn("{max_chars} allows {shown} of {total} links", shown=shown, total=total)
