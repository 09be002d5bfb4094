"""Writes a PDF's blocks in each format, with a marker and an anchor for each page."""

from itertools import accumulate

from protocol.results import Page, Section
from workers.page.blocks import BREAK, Block, BlockKind
from workers.page.documents import verbatim
from workers.page.formats import to_html, to_text
from workers.page.links import Links
from workers.page.markdown import to_markdown
from workers.page.media import Resource
from workers.page.pdf.headings import Bookmark

_MAX_TITLE_CHARS = 200


class Writer:
    def __init__(self) -> None:
        self._blocks: list[Block] = []
        self._anchors: dict[str, int] = {}  # in blocks
        self._titles: dict[int, tuple[str, int]] = {}  # by block: a section's title and level

    def add_page(self, number: int, label: str, blocks: list[Block], *, is_marked: bool) -> None:
        """`label` is the number that the PDF gives the page. One with no text gets no marker."""
        self._anchors[f"page={number}"] = len(self._blocks)
        if blocks and is_marked:
            printed = "" if label in ("", str(number)) else f", numbered {label}"
            mark = f"[Page {number}{printed}]"
            self._blocks.append(Block(BlockKind.PARAGRAPH, mark, 0, (), [(mark, 0, "")]))
        for block in blocks:
            if block.level:
                self._titles[len(self._blocks)] = block.text, block.level
            self._blocks.append(block)

    def add_contents(self, bookmarks: list[Bookmark]) -> None:
        """List the bookmarks of pages that were not read. Each is a section, for the outline."""
        if not bookmarks:
            return
        self._anchors["other-pages"] = len(self._blocks)
        self._titles[len(self._blocks)] = (title := "Contents of the other pages"), 1
        self._blocks.append(Block(BlockKind.HEADING, title, 0, (), [(title, 0, "")], level=1))
        for bookmark in bookmarks:
            place = f"#page={bookmark.page}"
            self._titles[len(self._blocks)] = f"{bookmark.title} ({place})", bookmark.level
            spans = [(bookmark.title, 0, ""), ("\n", BREAK, ""), (f"See {place}", 0, "")]
            self._blocks.append(Block(BlockKind.PARAGRAPH, "", 0, (), spans))

    def page(self, resource: Resource, annotated: list[tuple[str, str]]) -> Page:
        """`annotated` holds the target and the text of each link."""
        blocks, formats, links = self._blocks, resource.formats, Links(resource.url)
        page = Page(resource.url, kind="pdf")
        parts = None
        if "html" in formats:
            page.html = to_html(blocks, links)
        if "text" in formats:
            page.text = "".join(parts := to_text(blocks))
        if "links" in formats:
            spelled = verbatim(page.text or "".join(to_text(blocks)), resource, None).links or ()
            texts = links.listed([*annotated, *[(url, "") for url in spelled]])
            page.links, page.link_texts = list(texts), list(texts.values())
        if "markdown" in formats:
            page.markdown = "".join(parts := to_markdown(blocks, links))
        if parts:
            starts = list(accumulate(map(len, parts), initial=0))[::2]
            page.sections = self._sections(starts)
            page.anchors = {name: starts[at] for name, at in self._anchors.items()}
        return page

    def _sections(self, starts: list[int]) -> list[Section]:
        sections: list[Section] = []
        unclosed: list[Section] = []
        for index, (title, level) in self._titles.items():
            while unclosed and unclosed[-1].level >= level:
                unclosed.pop().end = starts[index]
            is_entry = not self._blocks[index].level
            sections.append(
                Section(title[:_MAX_TITLE_CHARS], level, starts[index], starts[-1], is_entry)
            )
            unclosed.append(sections[-1])
        return sections
