"""Collects the text that the walk finds into blocks, and the blocks into boxes."""

from selectolax.lexbor import LexborNode

from workers.page import tags
from workers.page.blocks import (
    BREAK,
    CODE,
    IMAGE,
    MATH,
    Anchor,
    Block,
    BlockKind,
    Box,
    Nest,
    Span,
    one_line,
)
from workers.page.dom import Attributes
from workers.page.lists import ListCounter
from workers.page.tables import CellRange, grid, labelled_cells

_MAX_NESTS = 16  # each adds a prefix to every line inside it

# What `close_box` restores: the box, heading level, nests, list and table rows outside it.
Outer = tuple[int, int, tuple[Nest, ...], ListCounter, list[list[CellRange]]]


class BlockBuilder:
    def __init__(self) -> None:
        self.blocks: list[Block] = []
        self.boxes = [Box("body", 0, 0)]
        self.box = 0
        self.anchors: list[Anchor] = []
        self.spans: list[Span] = []  # of the block being read
        self.level = 0
        self.nests: tuple[Nest, ...] = ()
        self._images: list[Span] = []
        self._list = ListCounter()
        self._rows: list[list[CellRange]] = [[]]

    def open_box(self, node: LexborNode, tag: str, attributes: Attributes) -> Outer:
        if self.spans:
            self.flush()
        parent, self.box = self.box, len(self.boxes)
        self.boxes.append(Box(tag, parent, len(self.blocks)))
        outer = parent, self.level, self.nests, self._list, self._rows
        if "id" in attributes and (name := attributes["id"]):
            self.anchors.append(Anchor(name, len(self.blocks), box=self.boxes[-1]))
        if tag == "div" or tag == "p":
            pass
        elif tag == "li":
            self._nest(self._list.next_item(attributes))
        elif tag == "ul" or tag == "ol":
            if self._list.item and self._list.item not in self.nests:
                self._nest(self._list.item)  # Editors often put a sublist after its item.
            self._list = ListCounter.of(node, tag, attributes)
        elif tag in tags.HEADINGS:
            self.level = tags.HEADINGS[tag]
        elif tag == "button":
            self.level = 0
        elif tag == "blockquote":
            self._nest(Nest(tag))
        elif tag == "table":
            self._rows = [[]]
        elif tag == "tr":
            self._rows.append([])
        return outer

    def close_box(self, node: LexborNode, attributes: Attributes, outer: Outer) -> None:
        if self.spans:
            self.flush()
        box = self.boxes[self.box]
        tag = box.tag
        if tag == "td" or tag == "th":
            self._rows[-1].append(CellRange(box.start, len(self.blocks), tag == "th", node))
        elif tag == "table":
            self._merge_cells()
        if box.images or box.controls:
            parent = self.boxes[box.parent]
            parent.images += box.images
            parent.controls += box.controls
        box.end = len(self.blocks)
        if box.start == box.end:
            del self.boxes[self.box :]
        elif len(attributes) == 1 and "class" in attributes:
            box.names = f"{attributes['class'] or ''}{box.names}"
        elif attributes:
            box.names = f"{attributes.get('class') or ''}{box.names}"
            for key in tags.NAMING:
                if key in attributes:
                    box.names += f" {attributes[key]}"
            if attributes.get("aria-hidden") == "true":
                box.names += " ariahidden"
        self.box, self.level, self.nests, self._list, self._rows = outer

    def is_inside(self, *box_tags: str) -> bool:
        """Whether the current box, or one of the two around it, has one of these tags."""
        box = self.boxes[self.box]
        parent = self.boxes[box.parent]
        return any(near.tag in box_tags for near in (box, parent, self.boxes[parent.parent]))

    def add_anchor(self, name: str | None, *, is_link: bool = False) -> None:
        if name:
            self.anchors.append(anchor := Anchor(name, len(self.blocks), len(self.spans)))
            if is_link and not self.spans and self.boxes[self.box].start == anchor.block - 1:
                anchor.follows_heading = self.blocks[-1].level > 0

    def is_within(self, *box_tags: str) -> bool:
        """Whether any box around the current one has one of these tags."""
        index = self.boxes[self.box].parent
        while index and self.boxes[index].tag not in box_tags:
            index = self.boxes[index].parent
        return index > 0

    def add_break(self) -> None:
        spans = self.spans
        if len(spans) > 1 and spans[-1][0].isspace() and not spans[-1][1] & BREAK:
            spans.pop()
        if spans and spans[-1][1] & BREAK:
            self.flush()  # Two breaks are how older pages end a paragraph.
        elif spans:
            spans.append(("\n", BREAK, ""))

    def add_math(self, tex: str, stands_alone: bool) -> None:
        if tex and stands_alone:
            self.add(BlockKind.MATH, tex, [(tex, MATH, "")])
        elif tex:
            self.spans.append((tex, MATH, ""))

    def add_code(self, text: str, language: str) -> None:
        if text:
            self.add(BlockKind.CODE, text, [(text, CODE, "")]).language = language

    def add(self, kind: BlockKind, text: str, spans: list[Span], link_chars: int = 0) -> Block:
        """Add a block after the text that is waiting."""
        if self.spans:
            self.flush()
        block = Block(kind, text, self.box, self.nests, spans, link_chars)
        if self._images:
            # A note's icon says no more than its title does.
            block.images = [image for image in self._images if image[0] != f"[{text}]"]
            self._images = []
        self.blocks.append(block)
        return block

    def flush(self) -> None:
        """End the paragraph or heading being read."""
        spans = self.spans[:]
        self.spans.clear()
        if len(spans) == 1 and not spans[0][1] & IMAGE:
            text = one_line(spans[0][0])
            linked = len(text) if spans[0][2] else 0
        else:
            text, linked = "", 0
            for part, marks, target in spans:
                if marks != IMAGE:
                    text += part
                    if target:
                        linked += len(part.strip())
            text = one_line(text)
        if text:
            kind = BlockKind.HEADING if self.level else BlockKind.PARAGRAPH
            self.add(kind, text, spans, min(linked, len(text))).level = self.level
        else:
            self._images += [span for span in spans if span[1] == IMAGE]

    def _nest(self, nest: Nest) -> None:
        if len(self.nests) < _MAX_NESTS:
            self.nests += (nest,)

    def _merge_cells(self) -> None:
        cells = [cell for row in self._rows for cell in row]
        if not cells or (start := cells[0].start) >= (end := cells[-1].end):
            return
        if rows := grid(self._rows, self.blocks):
            merged = self.blocks[start:end]
            text, link_chars = " ".join([b.text for b in merged]), sum(b.link_chars for b in merged)
            table = Block(BlockKind.TABLE, text, self.box, self.nests, [], link_chars, rows=rows)
            self._replace(start, end, [table])
            self._images = []  # The last cells' icons are in the table.
        elif labelled := labelled_cells(self._rows, self.blocks):
            self._replace(start, end, labelled)
        else:
            return
        del self.boxes[self.box + 1 :]
        for block in self.blocks[self.boxes[self.box].start :]:
            block.box = self.box

    def _replace(self, start: int, end: int, blocks: list[Block]) -> None:
        """Put `blocks` in place of a table's cells. Each anchor follows the span that it was at."""
        places = None
        for anchor in reversed(self.anchors):
            if anchor.block < start or (anchor.box and not anchor.box.end):
                break  # It is before the table, or around it.
            if anchor.block >= end:
                anchor.block += len(blocks) - (end - start)
            elif anchor.block > start:
                places = places or _span_places(blocks)
                old = self.blocks[anchor.block]
                spans = max(old.rows[anchor.row], key=bool) if old.rows else old.spans
                index, anchor.row = places.get(id(spans[0]), (0, 0)) if spans else (0, 0)
                anchor.block = start + index
            else:
                anchor.row = 0
            anchor.box, anchor.span = None, 0
        self.blocks[start:end] = blocks


def _span_places(blocks: list[Block]) -> dict[int, tuple[int, int]]:
    """The block and the first row that each span is in, by its `id`."""
    return {
        id(span): (index, y)
        for index, block in enumerate(blocks)
        for y, row in reversed(list(enumerate(block.rows or [[block.spans]])))
        for cell in row
        for span in cell
    }
