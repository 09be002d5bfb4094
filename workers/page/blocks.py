"""A page as a flat run of blocks. Selection scores them and every format is written from them."""

import re
from dataclasses import dataclass, field
from enum import Enum

# A span's marks. The last three say what its text is: TeX, an image's alt text, a line break.
BOLD, ITALIC, STRUCK, CODE, MATH, IMAGE, BREAK = (1 << bit for bit in range(7))

Span = tuple[str, int, str]  # text, marks, and the link's target or the image's source
Cell = list[Span]

# Controls, zero-width spaces, direction overrides and tag characters can all hide or disguise
# text. Joiners and direction marks stay, because Persian, Indic scripts and emoji need them.
_INVISIBLE = re.compile(
    "[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f\xad\u200b\u202a-\u202e\u2060-\u2064\u2066-\u2069"
    "\ud800-\udfff\ufeff\ufff9-\ufffb\U000e0000-\U000e007f]"
)
# One variation selector picks a form of an emoji or an ideograph. More can carry hidden bytes.
_SELECTOR = re.compile("[\ufe00-\ufe0f\U000e0100-\U000e01ef]")  # quicker to find than a run
_SELECTORS = re.compile(f"{_SELECTOR.pattern}+")


def visible(text: str) -> str:
    if not text.isprintable():
        text = _INVISIBLE.sub("", text)
    if text.isascii() or not _SELECTOR.search(text):
        return text
    return _SELECTORS.sub(_meaningful_selector, text)


def _meaningful_selector(run: re.Match[str]) -> str:
    base, selector = run.string[run.start() - 1 : run.start()], run[0][0]
    if selector in "\ufe0e\ufe0f":
        is_keycap = base.isdecimal() or base in ("#", "*")
        return selector if is_keycap or (base >= "©" and not base.isspace()) else ""
    return selector if len(run[0]) == 1 and base >= "\u2200" and not base.isspace() else ""


def is_one_line(text: str) -> bool:
    """A quick test that most text passes: it has nothing to hide, and no space to collapse."""
    return text.isascii() and text.isprintable() and "  " not in text


def one_line(text: str) -> str:
    if is_one_line(text):
        return text.strip()
    line = " ".join(text.split())
    if line.isascii() and line.isprintable():
        return line
    return line if (shown := visible(line)) == line else " ".join(shown.split())


def word_set(words: str) -> frozenset[str]:
    return frozenset(words.split())


class BlockKind(Enum):
    PARAGRAPH = "paragraph"
    HEADING = "heading"
    CODE = "code"
    MATH = "math"
    TABLE = "table"
    FRAME = "frame"  # a link to a frame that was not read
    MENU = "menu"  # informs the model, and is never written


@dataclass(slots=True, eq=False)
class Nest:
    """A list item or quotation that blocks sit in. Two are equal only if they are the same one."""

    tag: str  # of the list, or `blockquote`
    group: object = None  # shared by the items of one list
    number: int = 0
    label: str | None = None  # in a list that counts with letters or Roman numerals


@dataclass(slots=True)
class Block:
    kind: BlockKind
    text: str
    box: int
    nests: tuple[Nest, ...]
    spans: list[Span]
    link_chars: int = 0
    level: int = 0
    language: str = ""
    rows: list[list[Cell]] | None = None
    images: list[Span] | None = None  # those that stand alone just before this block


@dataclass(slots=True)
class Box:
    """A block-level element, which holds `blocks[start:end]`."""

    tag: str
    parent: int
    start: int
    end: int = 0
    names: str = ""  # what its author called it: class, id, role and the like
    images: int = 0
    controls: int = 0


@dataclass(slots=True)
class Anchor:
    """An `id`, or the `name` of a link."""

    name: str
    block: int  # the one that it is in, or the next
    span: int = 0  # how many of that block's spans come before it
    box: Box | None = None  # if it is a block-level element's
    row: int = 0  # of a table, or the line of code
    follows_heading: bool = False  # it is the permalink of the heading before it, as on GitHub


@dataclass(slots=True)
class BlockTree:
    blocks: list[Block] = field(default_factory=list)
    boxes: list[Box] = field(default_factory=list)  # parents first
    content_box: int | None = None  # set if a module in `sites` knows where the content is
    anchors: list[Anchor] = field(default_factory=list)  # in order
