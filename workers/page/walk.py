"""The one walk over the DOM, which turns it into blocks and the boxes around them."""

import re
from dataclasses import dataclass

from selectolax.lexbor import LexborNode

from workers.page import tags
from workers.page.blocks import (
    BREAK,
    CODE,
    IMAGE,
    MATH,
    Block,
    BlockTree,
    Box,
    Kind,
    Nest,
    Span,
    one_line,
)
from workers.page.code import GUTTERS, code_language, code_text, is_unwrapped_block
from workers.page.dom import is_hidden
from workers.page.limits import MAX_DEPTH, too_deep
from workers.page.tables import CellRange, grid
from workers.page.tex import formula

Attributes = dict[str, str | None]

_MAX_NESTS = 16  # each adds a prefix to every line inside it
_PERMALINK = re.compile(r"[\s#¶§🔗\u200b]*")


def read_blocks(root: LexborNode, *, reveal: bool = False, whole_page: bool = False) -> BlockTree:
    """Read what is visible. `whole_page` reads menus in full; `reveal` adds hidden parts too."""
    walk = _Walk(reveal, whole_page or reveal)
    walk.children(root, 0, "", 0)
    walk.flush()
    walk.boxes[0].end = len(walk.blocks)
    return BlockTree(walk.blocks, walk.boxes)


@dataclass(slots=True, eq=False)
class _List:
    tag: str
    next_number: int = 1
    item: Nest | None = None  # the latest


class _Walk:
    def __init__(self, reveal: bool, whole_page: bool) -> None:
        self.reveal = reveal
        self.whole_page = whole_page
        self.blocks: list[Block] = []
        self.boxes = [Box("body", 0, 0)]
        self.box = 0
        self.spans: list[Span] = []
        self.images: list[Span] = []
        self.level = 0
        self.nests: tuple[Nest, ...] = ()
        self.list = _List("ul")
        self.rows: list[list[CellRange]] = [[]]

    def children(self, parent: LexborNode, marks: int, href: str, depth: int) -> None:
        # The hot loop. It alone recurses, so that the depth limit fits Python's stack.
        if depth > MAX_DEPTH:
            raise too_deep()
        spans = self.spans
        for node in parent.iter(include_text=True):
            tag = node.tag
            if tag == "-text":
                text = node.text_content
                if text and (spans or not text.isspace()):
                    spans.append((text, marks, href))
                continue
            if tag in tags.SKIPPED or tag is None:
                continue
            attributes, classes = node.attributes, None
            if attributes:
                may_hide = "style" in attributes or "hidden" in attributes
                if may_hide and not self.reveal and is_hidden(attributes):
                    continue
                classes = attributes.get("class")
                is_special = classes and not tags.SPECIAL_CLASSES.isdisjoint(
                    names := classes.split()
                )
                if is_special and self.skips(node, names):
                    continue
            if tag == "code" and not spans and is_unwrapped_block(node):
                tag = "pre"
            if tag in tags.BOXES:
                if spans:
                    self.flush()
                outer = self.box, self.level, self.nests, self.list, self.rows
                box = Box(tag, self.box, len(self.blocks))
                self.box = len(self.boxes)
                self.boxes.append(box)
                if tag == "pre":
                    self.code(node)
                elif not (tag == "nav" and self.menu(node)):
                    if tag != "div":
                        self.open(tag, attributes)
                    self.children(node, marks, href, depth + 1)
                    if spans:
                        self.flush()
                self.close(box, attributes)
                self.box, self.level, self.nests, self.list, self.rows = outer
                continue
            if classes and not spans and len((box := self.boxes[self.box]).names) < 100:
                box.names += f" {classes}"  # What opens a block often names it best.
            if tag == "a":
                target = attributes.get("href") or ""
                if spans and spans[-1][2] and not marks & CODE:
                    self.separate(node, is_link=target != spans[-1][2])
                if not (target[:1] == "#" and _PERMALINK.fullmatch(node.text())):
                    self.children(node, marks, target or href, depth + 1)
            elif tag in tags.LEAVES:
                self.leaf(node, tag, attributes, marks, href)
            elif tag == "sup":
                self.raised(node, marks, href)
                self.children(node, marks, href, depth + 1)
            else:
                if (
                    spans
                    and spans[-1][0][-1:].isalnum()
                    and tag not in tags.MARKS
                    and not marks & CODE
                ):
                    self.separate(node, is_link=False)
                self.children(node, marks | tags.MARKS.get(tag, 0), href, depth + 1)

    def skips(self, node: LexborNode, classes: list[str]) -> bool:
        if not tags.FORMULAS.isdisjoint(classes):
            return self.math(formula(node))
        if not tags.MENUS.isdisjoint(classes):
            self.flush()
            return self.menu(node)
        # A page wrapper may share a name with a code gutter, but holds more than numbers.
        return GUTTERS.isdisjoint(classes) or not node.text().strip("0123456789 \n")

    def menu(self, node: LexborNode) -> bool:
        """Menus are a third of a page's elements, so each becomes one block without a walk."""
        if self.whole_page or node.css_first("h1, main, article, pre"):  # It was left unclosed.
            return False
        if text := one_line(node.text(separator=" ")[:20_000])[:2_000]:
            self.add(Block(Kind.MENU, text, self.box, self.nests, [], link_chars=len(text)))
        return True

    def open(self, tag: str, attributes: Attributes) -> None:
        if tag == "li":
            self.list.item = Nest(self.list.tag, self.list, self.list.next_number)
            self.list.next_number += 1
            self.nest(self.list.item)
        elif tag == "ul" or tag == "ol":
            if self.list.item and self.list.item not in self.nests:
                self.nest(self.list.item)  # Editors often put a sublist after its item, not in it.
            start = attributes.get("start") or ""
            self.list = _List(tag, int(start[:8]) if start.isdecimal() else 1)
        elif tag in tags.HEADINGS:
            self.level = tags.HEADINGS[tag]
        elif tag == "blockquote":
            self.nest(Nest(tag))
        elif tag == "table":
            self.rows = [[]]
        elif tag == "tr":
            self.rows.append([])

    def nest(self, nest: Nest) -> None:
        if len(self.nests) < _MAX_NESTS:
            self.nests += (nest,)

    def close(self, box: Box, attributes: Attributes) -> None:
        tag = box.tag
        if tag == "td" or tag == "th":
            spans = attributes.get("colspan"), attributes.get("rowspan")
            self.rows[-1].append(CellRange(box.start, len(self.blocks), tag == "th", *spans))
        elif tag == "table":
            self.table()
        parent = self.boxes[box.parent]
        parent.images += box.images
        parent.controls += box.controls
        box.end = len(self.blocks)
        if box.start == box.end:
            del self.boxes[self.box :]
        elif attributes:
            box.names = f"{attributes.get('class') or ''}{box.names}"
            for key in tags.NAMING:
                if key in attributes:
                    box.names += f" {attributes[key]}"
            if attributes.get("aria-hidden") == "true":
                box.names += " ariahidden"

    def leaf(
        self, node: LexborNode, tag: str, attributes: Attributes, marks: int, href: str
    ) -> None:
        if tag == "br":
            if (
                len(self.spans) > 1
                and self.spans[-1][0].isspace()
                and not self.spans[-1][1] & BREAK
            ):
                self.spans.pop()
            if self.spans and self.spans[-1][1] & BREAK:
                self.flush()  # Two breaks are how older pages end a paragraph.
            elif self.spans:
                self.spans.append(("\n", BREAK, ""))
        elif tag == "img":
            self.boxes[self.box].images += 1
            if alt := attributes.get("alt"):
                source = attributes.get("data-src") or attributes.get("src") or ""
                classes = attributes.get("class") or ""
                if "emoji" in classes:
                    self.spans.append((alt, marks, href))
                elif not href and "avatar" not in classes:
                    self.spans.append((alt, IMAGE, source))
        elif tag == "script":
            if (kind := attributes.get("type") or "").startswith("math/tex"):
                self.math((one_line(node.text()), "display" in kind))
        elif tag == "math" or tag == "mjx-container":
            self.math(formula(node))
        elif attributes.get("type") == "checkbox" and "disabled" in attributes and self.nests:
            self.spans.append(("[x] " if "checked" in attributes else "[ ] ", 0, ""))
        elif attributes.get("type") != "hidden":
            self.boxes[self.box].controls += 1

    def raised(self, node: LexborNode, marks: int, href: str) -> None:
        """Keep 10<sup>3</sup> from reading as 103."""
        first = node.first_child
        text = (first and first.text_content) or ""
        is_power = text.lstrip("-−+").isdecimal() or (len(text) == 1 and text.isalpha())
        if is_power and self.spans and self.spans[-1][0][-1:].isalnum():
            self.spans.append(("^", marks, href))

    def separate(self, node: LexborNode, *, is_link: bool) -> None:
        """Labels and links set side by side rely on CSS for the gap between them."""
        before = node.prev
        if before and before.tag == node.tag and self.boxes[self.box].tag not in ("p", "dt"):
            last, first = self.spans[-1][0][-1:], node.text()[:1]
            if last.isalnum() and (
                first.isalnum() if is_link else first.isupper() > last.isupper()
            ):
                self.spans.append((" ", 0, ""))

    def math(self, found: tuple[str, bool] | None) -> bool:
        if found and found[0]:
            tex, stands_alone = found
            if stands_alone:
                self.flush()
                self.add(Block(Kind.MATH, tex, self.box, self.nests, [(tex, MATH, "")]))
            else:
                self.spans.append((tex, MATH, ""))
        return found is not None

    def code(self, pre: LexborNode) -> None:
        if text := code_text(pre):
            block = Block(Kind.CODE, text, self.box, self.nests, [(text, CODE, "")])
            block.language = code_language(pre)
            self.add(block)

    def table(self) -> None:
        if rows := grid(self.rows, self.blocks):
            cells = [cell for row in self.rows for cell in row]
            merged = self.blocks[cells[0].start : cells[-1].end]
            block = Block(Kind.TABLE, " ".join([b.text for b in merged]), self.box, self.nests, [])
            block.link_chars, block.rows = sum(b.link_chars for b in merged), rows
            self.blocks[cells[0].start : cells[-1].end] = [block]
            del self.boxes[self.box + 1 :]
            for caption in self.blocks[self.boxes[self.box].start :]:
                caption.box = self.box

    def flush(self) -> None:
        spans = self.spans[:]
        self.spans.clear()
        if len(spans) == 1 and not spans[0][1] & IMAGE:
            text = one_line(spans[0][0])
            linked = len(text) if spans[0][2] else 0
        else:
            text = one_line("".join([text for text, marks, _ in spans if marks != IMAGE]))
            linked = sum([len(text.strip()) for text, marks, to in spans if to and marks != IMAGE])
        if text:
            kind = Kind.HEADING if self.level else Kind.PARAGRAPH
            self.add(
                Block(kind, text, self.box, self.nests, spans, min(linked, len(text)), self.level)
            )
        else:
            self.images += [span for span in spans if span[1] == IMAGE]

    def add(self, block: Block) -> None:
        if self.images:
            block.images, self.images = self.images, []
        self.blocks.append(block)
