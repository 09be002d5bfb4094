"""Says where a page's sections and anchors are in the text that was written."""

from itertools import accumulate

from protocol.results import Page, Section
from workers.page.blocks import Anchor, Block, BlockKind, BlockTree, word_set
from workers.page.sections import BlockRange, KeptBlocks, ends_block, find_sections, is_bold_term

_MAX_NAME_CHARS = 1_000
# So few blocks, each this short, may stand between an anchor and the section that it names.
_LEAD_IN_BLOCKS, _LEAD_IN_CHARS = 2, 200
_TITLE_CHARS = 100
_CONTAINERS = word_set(
    "article aside blockquote details div dl figure main ol pre section table ul"
)


def add_structure(page: Page, tree: BlockTree, blocks: list[Block], parts: list[str]) -> None:
    """`parts` are the written `blocks`, each followed by the gap before the next."""
    kept = KeptBlocks(tree, blocks)
    ranges = find_sections(kept)
    starts = list(accumulate(map(len, parts), initial=0))[::2]
    heads: dict[int, BlockRange] = {}
    for found in ranges:
        heads.update(dict.fromkeys(range(found.start, found.start + found.head), found))
        if (block := blocks[found.start]).images and not block.nests:
            # A picture above a heading belongs to what came before.
            picture, gap, _ = parts[2 * found.start].partition("\n\n")
            starts[found.start] += len(picture + gap) if gap and picture[:2] == "![" else 0
    anchors: dict[str, int] = {}
    ends: dict[str, int] = {}
    others: list[str] = []
    row_starts: dict[int, list[int]] = {}  # in each block that has an anchor
    for anchor in tree.anchors:
        # GitHub and GitLab add this prefix to ids, and their scripts follow links without it.
        name = anchor.name.removeprefix("user-content-")
        if len(name) > _MAX_NAME_CHARS or name in anchors:
            continue
        if (index := _target(anchor, kept, heads)) is None:
            if anchor.block < len(tree.blocks):
                others.append(name)
            continue
        offset = starts[index]
        if anchor.row and kept.places[index] == anchor.block:
            if index not in row_starts:
                row_starts[index] = _row_starts(blocks[index], parts[2 * index])
            offset += row_starts[index][min(anchor.row, len(row_starts[index]) - 1)]
        anchors[name] = offset
        if (box := anchor.box) and box.tag in _CONTAINERS and not anchor.row:
            end = kept.index(box.end)
            # A box that holds only a title names what follows it too.
            if index in heads:
                is_whole = end > heads[index].end
            else:
                is_whole = end > index + 1 or (end > index and not _is_title(blocks[index]))
            if is_whole:
                ends[name] = starts[end]
    page.anchors, page.anchor_ends, page.other_anchors = anchors, ends or None, others or None
    page.sections = [
        Section(r.title, r.level, starts[r.start], starts[r.end], is_entry=r.rank is None)
        for r in ranges
    ]


def _is_title(block: Block) -> bool:
    is_short = len(block.text) < _TITLE_CHARS and not block.text.endswith((".", "。"))
    return block.kind is BlockKind.PARAGRAPH and is_short


def _row_starts(block: Block, written: str) -> list[int]:
    """Where each row of a table, or each line of code, begins."""
    starts = list(accumulate([len(line) + 1 for line in written.split("\n")[:-1]], initial=0))
    if block.rows:  # They are its last lines. Plain text leaves out an empty header.
        return [0, *starts[1 - len(block.rows) :]]
    lines = block.text.count("\n") + 1
    return starts[-lines - 1 : -1] if len(starts) > lines else starts  # without the fences


def _target(anchor: Anchor, kept: KeptBlocks, heads: dict[int, BlockRange]) -> int | None:
    """The kept block that an anchor leads to: a section's first, if it is meant for a section."""
    index, blocks = kept.index(anchor.block), kept.blocks
    if index == len(blocks):
        return None
    box, place = anchor.box, kept.places[index]
    end = max(box.end if box else 0, anchor.block + 1)
    if anchor.follows_heading and (before := heads.get(index - 1)):
        return before.start
    if index in heads:
        is_near = place < end or (end == anchor.block + 1 and place < end + _LEAD_IN_BLOCKS)
        return heads[index].start if is_near else None
    if place >= end:
        return None
    if anchor.span:
        is_before_title = index + 1 in heads and (
            blocks[index + 1].level or is_bold_term(blocks[index + 1])
        )
        return index + 1 if is_before_title and ends_block(anchor, kept.tree) else index
    if anchor.row:
        return index
    for later in range(index + 1, min(index + 1 + _LEAD_IN_BLOCKS, len(blocks))):
        lead_in = blocks[later - 1]
        is_menu = not box and lead_in.link_chars > len(lead_in.text) / 2
        if len(lead_in.text) > _LEAD_IN_CHARS or not (is_menu or kept.places[later] < end):
            break
        if blocks[later].level:
            return later
    # Texinfo puts an anchor just after the heading or signature that it names.
    before = heads.get(index - 1)
    return before.start if before and before.end > index and not box else index
