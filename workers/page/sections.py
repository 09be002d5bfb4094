"""Finds a page's headings and API entries, and how far each reaches.

Here a section's `start` and `end` count the blocks that were kept, not yet characters.
"""

import re
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import dropwhile
from urllib.parse import unquote

from workers.page.blocks import BOLD, CODE, Anchor, Block, BlockKind, BlockTree, Box, word_set
from workers.page.sites.marks import ENTRY
from workers.page.tags import HEADINGS

_MAX_TITLE_CHARS = 200
# A heading inside one of these neither ends a section outside it nor reaches past it.
_INSET_TAGS = word_set("aside blockquote dd")
_INSET_NAMES = word_set("admonition callout caution docblock important memdoc note tip warning")
_ITEM_TAGS = word_set("article li")
_INDENTED_NAMES = word_set("Bd-indent Bl-bullet Bl-dash")
_MIN_BOLD_ENTRIES = 3
_SIGNATURE_NAMES = re.compile(r"signature|structfield")
# Terms that label a part of an entry, or number a footnote.
_LABEL = re.compile(
    r"\w[\w ,]+:|\[?\d+\]?|(?:Template )?Parameters|Returns?(?: type| values?)?|Raises|Throws"
    r"|Exceptions|Yields|See [aA]lso|Since|Notes?|Remarks?|Warning|Examples?|Deprecated"
)


@dataclass(slots=True)
class BlockRange:
    """A section. Its first `head` blocks are its heading, or its signatures."""

    title: str
    start: int
    end: int
    rank: int | None = None  # 1 for `<h1>`; None for an entry
    inset_start: int = 0
    head: int = 1
    level: int = 0


class KeptBlocks:
    """The blocks that are written, and their places among all the page's."""

    def __init__(self, tree: BlockTree, blocks: list[Block]) -> None:
        self.tree, self.blocks = tree, blocks
        kept = set(map(id, blocks))
        self.places = [place for place, block in enumerate(tree.blocks) if id(block) in kept]

    def index(self, place: int) -> int:
        """Of the first kept block at or after this place."""
        return bisect_left(self.places, place)


def nest_headings(tree: BlockTree) -> None:
    """Lower the headings that outrank the title of the item that they are in.

    A release titled with `<h4>` has `<h2>` in its notes, which would end it before its text.
    """
    blocks = tree.blocks
    places = [place for place, block in enumerate(blocks) if block.level]
    alike: defaultdict[tuple[int, str, int], list[range]] = defaultdict(list)
    for box in tree.boxes:
        if box.tag in _ITEM_TAGS:
            held = range(bisect_left(places, box.start), bisect_left(places, box.end))
            if held:
                alike[box.parent, box.tag, blocks[places[held[0]]].level].append(held)
    anchored = {
        anchor.block for anchor in tree.anchors if anchor.box and anchor.box.tag in HEADINGS
    }
    for held in (held for items in alike.values() if len(items) > 1 for held in items):
        title, *inner = places[held.start : held.stop]
        rank = blocks[title].level
        inner = list(dropwhile(lambda place: blocks[place].level >= rank, inner))  # noqa: B023
        # A small heading right above a large one is a label, unless links lead to it.
        if inner and (inner[0] > title + 1 or title in anchored):
            shift = rank + 1 - min(blocks[place].level for place in inner)
            for place in inner:
                blocks[place].level = min(blocks[place].level + shift, 6)


def find_sections(kept: KeptBlocks) -> list[BlockRange]:
    """In order, each inside the one before or after its end."""
    terms = [box for box in kept.tree.boxes if box.tag == "dt"]
    found = (*_terms(kept, _bold_terms(kept.tree)), *_signatures(kept), *_terms(kept, terms))
    entries = {entry.start: entry for entry in found}
    sections = sorted([*_headings(kept), *entries.values()], key=lambda section: section.start)
    around: list[BlockRange] = []
    for section in sections:
        while around and (around[-1].end <= section.start or _ends(section, around[-1])):
            closed = around.pop()
            closed.end = min(closed.end, section.start)
        section.level = max(section.rank or 1, around[-1].level + 1 if around else 1)
        if around:
            section.end = min(section.end, around[-1].end)
        section.title = section.title[:_MAX_TITLE_CHARS]
        around.append(section)
    return sections


def _ends(section: BlockRange, earlier: BlockRange) -> bool:
    if section.rank is None or earlier.start < section.inset_start:
        return False
    return earlier.rank is None or earlier.rank >= section.rank


def _headings(kept: KeptBlocks) -> Iterator[BlockRange]:
    boxes = kept.tree.boxes
    insets = {0: boxes[0]}  # for each box seen, the nearest inset around it
    for index, block in enumerate(kept.blocks):
        if not block.level:
            continue
        path = [boxes[block.box].parent]
        while path[-1] not in insets and not _is_inset(boxes[path[-1]]):
            path.append(boxes[path[-1]].parent)
        inset = insets.get(path[-1], boxes[path[-1]])
        insets.update(dict.fromkeys(path, inset))
        start, end = kept.index(inset.start), kept.index(inset.end)
        yield BlockRange(block.text, index, end, rank=block.level, inset_start=start)


def _is_inset(box: Box) -> bool:
    return box.tag in _INSET_TAGS or not _INSET_NAMES.isdisjoint(box.names.split())


def _bold_terms(tree: BlockTree) -> list[Box]:
    """Older manuals have no markup for an entry, only an anchor and then a paragraph in bold."""
    siblings: defaultdict[int, list[Box]] = defaultdict(list)
    places = {anchor.block for anchor in tree.anchors if not anchor.span}
    places |= {anchor.block + 1 for anchor in tree.anchors if ends_block(anchor, tree)}
    targets = _anchor_places(tree)
    for place in sorted(places - {len(tree.blocks), len(tree.blocks) + 1}):
        block = tree.blocks[place]
        box = tree.boxes[block.box]
        if block.kind is not BlockKind.PARAGRAPH or block.nests or box.start != place:
            continue
        # A bold name that links to itself is a term, however many arguments follow it.
        _, marks, target = block.spans[0]
        is_permalink = marks & BOLD and targets.get(unquote(target)) == place
        if (box.tag == "p" and is_bold_term(block)) or (
            is_permalink and box.tag in ("p", "div") and box.end == place + 1
        ):
            siblings[box.parent].append(box)
    return [box for boxes in siblings.values() if len(boxes) >= _MIN_BOLD_ENTRIES for box in boxes]


def _anchor_places(tree: BlockTree) -> dict[str, int]:
    return {f"#{anchor.name}": anchor.block for anchor in tree.anchors}


def ends_block(anchor: Anchor, tree: BlockTree) -> bool:
    """Whether it follows all its block's text, as it does when a `<p>` is left unclosed."""
    if not anchor.span or anchor.block >= len(tree.blocks):
        return False
    spans = tree.blocks[anchor.block].spans
    return not any(spans[index][0].strip() for index in range(anchor.span, len(spans)))


def is_bold_term(block: Block) -> bool:
    if block.kind is not BlockKind.PARAGRAPH or block.nests or len(block.text) > _MAX_TITLE_CHARS:
        return False
    spans = [(text.strip(), marks) for text, marks, _ in block.spans if text.strip()]
    plain_chars = sum(len(text) for text, marks in spans if not marks)
    return bool(spans[0][1] & BOLD) and plain_chars < len(block.text) / 3


def _terms(kept: KeptBlocks, terms: list[Box]) -> Iterator[BlockRange]:
    places = _anchor_places(kept.tree) if terms else {}
    for entry in _entries(kept, terms):
        first = kept.blocks[entry.start]
        targets = {unquote(target) for text, _, target in first.spans if text.strip()}
        is_link = first.link_chars > 0.9 * len(first.text) or (len(targets) == 1 and all(targets))
        # A table of contents links elsewhere, and an entry may link to itself.
        is_pointer = is_link and kept.places[entry.start] not in map(places.get, targets)
        if not is_pointer and not _LABEL.fullmatch(first.text):
            yield entry


def _signatures(kept: KeptBlocks) -> Iterator[BlockRange]:
    tree = kept.tree
    return _entries(kept, [box for box in tree.boxes if box.names and _is_signature(tree, box)])


def _is_signature(tree: BlockTree, box: Box) -> bool:
    """A paragraph of code that is named as one, or whatever a site's module has marked."""
    if ENTRY in box.names:
        return True
    if box.end != box.start + 1 or not _SIGNATURE_NAMES.search(box.names):
        return False
    block = tree.blocks[box.start]
    return block.kind is BlockKind.PARAGRAPH and bool(block.spans[0][1] & CODE)


def _entries(kept: KeptBlocks, heads: list[Box]) -> Iterator[BlockRange]:
    """Heads in a row share what follows them, up to the next head or the end of their parent."""
    siblings: defaultdict[int, list[BlockRange]] = defaultdict(list)
    for box in heads:
        start, end = kept.index(box.start), kept.index(box.end)
        if start == end or kept.blocks[start].level:
            continue
        title, before = kept.blocks[start].text.partition("\n")[0], siblings[box.parent]
        if before and before[-1].start + before[-1].head == start:
            before[-1].head += end - start
            if len(before[-1].title) < _MAX_TITLE_CHARS:
                before[-1].title += f"; {title}"
            continue
        if before:
            before[-1].end = start
        parent_end = kept.index(kept.tree.boxes[box.parent].end)
        before.append(BlockRange(title, start, parent_end, head=end - start))
    for parent, entries in siblings.items():
        if kept.tree.boxes[parent].tag == "dl":
            last = entries[-1]
            is_bare = last.end == last.start + last.head
            is_open = is_bare or kept.blocks[last.end - 1].text.rstrip().endswith((":", "："))
            last.end = kept.index(_end_of_list(kept.tree, parent, is_open=is_open))
        yield from entries


def _end_of_list(tree: BlockTree, index: int, *, is_open: bool) -> int:
    """An entry goes on after its `<dl>`: in code, in indented text, or in a list with no term.

    An open entry, which has no description or ends in a colon, has all the text up to the next one.
    """
    boxes = tree.boxes
    parent, end = boxes[index].parent, boxes[index].end
    while (index := bisect_left(boxes, end, index + 1, key=lambda box: box.start)) < len(boxes):
        box = boxes[index]
        if box.start != end or box.parent != parent:
            break
        if box.tag == "dl":
            stop = bisect_left(boxes, box.end, index, key=lambda box: box.start)
            terms = (boxes[n] for n in range(index, stop) if boxes[n].parent == index)
            if term := next((each for each in terms if each.tag == "dt"), None):
                return term.start
        elif not (is_open or _is_code_or_indented(tree, box)):
            break
        end = box.end
    return end


def _is_code_or_indented(tree: BlockTree, box: Box) -> bool:
    is_code = box.end == box.start + 1 and tree.blocks[box.start].kind is BlockKind.CODE
    return is_code or not _INDENTED_NAMES.isdisjoint(box.names.split())
