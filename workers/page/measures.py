"""Measures each block's shape and place. These hold in any language.

Changing any of them means training the model again.
"""

import re
import unicodedata
from collections.abc import Iterator, Set
from functools import cached_property
from itertools import chain

import numpy as np
from numpy.typing import ArrayLike, NDArray

from workers.page.blocks import BOLD, CODE, ITALIC, Block, BlockKind, BlockTree, Box
from workers.page.dom import About
from workers.page.layout import Floats, Indexes, Layout, Mask, around, running_sum, shifted, since
from workers.page.terms import Terms, names_of, words_of

_LANDMARKS = (
    *("main", "article", "nav", "aside", "header", "footer", "form", "button", "section"),
    *("p", "li", "dl", "blockquote", "figure", "figcaption", "table", "details"),
)
_LANDMARK_BITS = {tag: 1 << bit for bit, tag in enumerate(_LANDMARKS)}
_CLAIMS = ("og:article", "newsarticle", "posting", "product", "discussion", "itemlist", "faqpage")
_FOLDER = re.compile(r"/([a-z]{1,12})/")
_OTHER, _DIGIT, _UPPER, _COMMA, _STOP, _COLON, _MONEY, _QUOTE, _WIDE, _CLASSES = range(10)


def _character_classes() -> NDArray[np.uint8]:
    classes = np.zeros(0x10000, np.uint8)
    classes[0x2E80:0xD7B0] = _WIDE  # one such character says about as much as three letters
    by_category = {"Nd": _DIGIT, "Lu": _UPPER, "Sc": _MONEY, "Pi": _QUOTE, "Pf": _QUOTE}
    for code in chain(range(0xA00), range(0x2000, 0x20D0)):
        classes[code] = by_category.get(unicodedata.category(chr(code)), _OTHER)
    marks = {_COMMA: ",;，、；،", _STOP: ".!?。！？।؟։።", _COLON: ":：", _QUOTE: '"「」'}
    for kind, characters in marks.items():
        classes[[ord(character) for character in characters]] = kind
    return classes


_CLASS_OF = _character_classes()


class Measures:
    """Everything about a page that does not depend on training. Arrays have one value a block."""

    def __init__(self, block_tree: BlockTree, about: About) -> None:
        blocks, boxes = block_tree.blocks, block_tree.boxes
        texts = [block.text for block in blocks]
        self.layout = layout = Layout(block_tree)
        self.names = names_of(boxes)
        self.place = np.arange(len(blocks))
        self._length, self._counts, self._last = _characters(texts)
        self.size = self._length + 2.0 * self._counts[_WIDE]
        self.linked = np.array([block.link_chars for block in blocks]) / self._length
        pauses = self._counts[_STOP] + self._counts[_COMMA]
        is_unpunctuated = pauses.sum() < self.size.sum() / 500  # as Thai and Lao are
        is_prose = (self.size > 80) & ((pauses > 0) | is_unpunctuated)
        self.prose = self.size * (1 - self.linked) * is_prose
        self.ends_sentence = self._last == _STOP
        self.has_digits = self._counts[_DIGIT] > 0
        self._kinds = np.fromiter([block.kind for block in blocks], object, len(blocks))
        self.is_code = self.of_kind(BlockKind.CODE)
        self.level = np.array([block.level for block in blocks])
        self.heading = since(self.level > 0)
        self.chapter = since((self.level == 1) | (self.level == 2))
        seen: dict[str, int] = {}
        self.first_copy = np.array([seen.setdefault(text, i) for i, text in enumerate(texts)])
        # Blocks of one style are those whose box, and its parent, are named alike.
        named = self.names.group_of
        style = (named * len(boxes) + named[layout.box_parent])[layout.box_of_block]
        self.style = np.unique(style, return_inverse=True)[1]
        self._landmarks = np.array([_LANDMARK_BITS.get(box.tag, 0) for box in boxes])
        by_region = np.bitwise_or.reduceat(self._landmarks, layout.outer_box)
        self._within = layout.down(np.bitwise_or, by_region)[layout.own]
        self.tree, self.about = block_tree, about

    @cached_property
    def words(self) -> Terms:
        return words_of([_opening(block) for block in self.tree.blocks])

    @cached_property
    def features(self) -> Floats:
        """A row for each feature and a column for each block."""
        blocks = self.tree.blocks
        rows = [
            *self._text(blocks),
            *self._position([block.text for block in blocks], self.about),
            *self._neighbours(),
            *self._regions(self.tree.boxes),
        ]
        page = list(self._page(self.about))
        everywhere = np.repeat(np.array(page, np.float32)[:, None], len(blocks), axis=1)
        return np.concatenate([np.array(rows, np.float32), everywhere])

    @cached_property
    def family(self) -> Indexes:
        """For each region, a number that it shares with siblings of the same tag and names."""
        layout = self.layout
        siblings = layout.parent * len(self.tree.boxes) + self.names.group_of[layout.outer_box]
        return np.unique(siblings, return_inverse=True)[1]

    @cached_property
    def opens_with_jump(self) -> Mask:
        """Whether a block starts with a link to another place on the page."""
        return np.array([bool(b.spans) and b.spans[0][2][:1] == "#" for b in self.tree.blocks])

    @cached_property
    def link_share(self) -> Floats:
        """For each region, the share of its text that is links."""
        return self.layout.totals(self.size * self.linked) / self.layout.totals(self.size)

    @cached_property
    def fields(self) -> Indexes:
        """For each region, how many form fields it holds."""
        return np.array([self.tree.boxes[i].controls for i in self.layout.outer_box.tolist()])

    def inside(self, *tags: str) -> Mask:
        bits: Indexes = self._within & sum(_LANDMARK_BITS[tag] for tag in tags)
        return bits > 0

    def of_kind(self, *kinds: BlockKind) -> Mask:
        found: Mask = (self._kinds == np.array(kinds, object)[:, None]).any(axis=0)
        return found

    def regions_named(self, terms: Set[str]) -> Mask:
        """For each region, whether it has one of these name words, or a tag written as `<nav`."""
        numbers, numbered = self._numbered_names
        if not (found := [numbers[term] for term in terms if term in numbers]):
            return np.zeros(len(self.layout.starts), bool)
        is_wanted = np.zeros(len(numbers), bool)
        is_wanted[found] = True
        by_group = np.logical_or.reduceat(is_wanted[numbered], self.names.starts)
        return np.logical_or.reduceat(by_group[self.names.group_of], self.layout.outer_box)

    @cached_property
    def _numbered_names(self) -> tuple[dict[str, int], Indexes]:
        numbers = {term: number for number, term in enumerate(set(self.names.terms))}
        return numbers, np.fromiter(map(numbers.__getitem__, self.names.terms), np.intp)

    def _text(self, blocks: list[Block]) -> Iterator[ArrayLike]:
        yield from (np.log1p(self.size), self.linked, self.level, self.is_code)
        yield from self._counts[[_DIGIT, _UPPER]] / self._length
        yield from np.log1p(self._counts[[_COMMA, _STOP, _COLON, _MONEY, _QUOTE]])
        yield from (self.ends_sentence, self._last == _COLON)
        yield np.log1p([len(block.spans) for block in blocks])  # none for a table
        openings = [block.spans[0] if block.spans else ("", 0, "") for block in blocks]
        marks = np.array([span[1] for span in openings])
        yield from (marks & mark > 0 for mark in (BOLD, ITALIC, CODE))
        yield self.opens_with_jump
        yield [block.images is not None for block in blocks]
        yield [block.text.endswith(("...", "…", "…]")) for block in blocks]
        yield np.log(np.bincount(self.first_copy)[self.first_copy])
        yield self.first_copy < self.place

    def _position(self, texts: list[str], about: About) -> Iterator[ArrayLike]:
        place, level = self.place, self.level
        yield from self._within >> np.arange(len(_LANDMARKS))[:, None] & 1
        yield self.layout.inherited(np.ones(len(self.layout.starts)))
        yield place / len(place)
        yield running_sum(self.size)[:-1] / self.size.sum()
        yield running_sum(self.prose)[:-1] / (self.prose.sum() + 1)
        title, summary = about.title, about.description[:60]
        yield (is_title := np.array([len(text) > 9 and text in title for text in texts]))
        yield [len(summary) > 20 and summary in text for text in texts]
        in_data = np.array([len(text) > 24 and text[:32] in about.data for text in texts[:2_000]])
        in_data = np.pad(in_data, (0, len(texts) - len(in_data)))
        yield from (in_data, np.log1p(self.layout.totals(in_data))[self.layout.levels[0]])
        for anchor in (level == 1, is_title & (level > 0)):
            yield np.arcsinh(place - np.argmax(anchor) if anchor.any() else 0 * place - 2000)
        yield from (np.log1p(place - self.heading), level[self.heading])
        yield np.log1p(np.cumsum((level == 2) & (place > np.argmax(level == 1))))
        topic = set(words_of([title]).terms)
        in_topic = np.fromiter(map(topic.__contains__, self.words.terms), bool)
        shared = np.add.reduceat(in_topic, self.words.starts, dtype=float)
        yield from (shared, shared[self.heading], shared[self.chapter])

    def _neighbours(self) -> Iterator[ArrayLike]:
        for values in (np.log1p(self.size), self.linked, self.level):
            yield from (shifted(values, -1), shifted(values, 1))
        yield from np.log1p(around(self.prose, 4))
        yield from around(self.linked, 4)
        count, held = np.bincount(self.style), np.bincount(self.style, self.size)
        linked = np.bincount(self.style, self.linked) / count
        for values in (np.log(count), np.log(held / count), np.sqrt(held / held.sum()), linked):
            yield values[self.style]

    def _regions(self, boxes: list[Box]) -> Iterator[ArrayLike]:
        layout = self.layout
        held, count = layout.totals(self.size), layout.ends - layout.starts
        outer = [boxes[index] for index in layout.outer_box.tolist()]
        twins = np.log(np.bincount(self.family)[self.family])
        prose = np.sqrt(np.abs(layout.totals(self.prose)) / (self.prose.sum() + 1))
        images = np.log1p(4 * np.array([box.images for box in outer]) / count)
        controls = np.log1p(4 * self.fields / count)
        linked = self.link_share
        titled = layout.totals(self.level == 1) > 0
        regions = np.array(
            [np.log(count), np.log(held / count), linked, prose, twins, images, controls, titled]
        )
        for ancestor in layout.levels[:3]:
            yield from regions[:, ancestor]
        yield from (prose[layout.levels[4]], images[layout.own], twins[layout.own])
        parent = layout.levels[0]
        yield np.log1p(self.place - layout.starts[parent])
        yield np.log(layout.ends[parent] - self.place)
        yield layout.down(np.maximum, twins * (count > 2))[layout.own]
        held_directly = np.bincount(parent, self.prose, len(count))
        direct = held_directly / (held_directly.max() + 1)
        yield from (direct[parent], layout.down(np.maximum, direct)[layout.own])

    def _page(self, about: About) -> Iterator[float]:
        size, prose = self.size.sum(), self.prose.sum() + 1
        articles = np.count_nonzero(self._landmarks == _LANDMARK_BITS["article"])
        yield from np.log1p([size, prose, self._counts[_MONEY].sum(), self.is_code.sum(), articles])
        yield from (prose / size, np.bincount(self.style, self.prose).max() / prose)
        yield bool(self.inside("main").any())
        yield from (kind in about.kinds for kind in _CLAIMS)


def _opening(block: Block) -> str:
    """A block's first words, after the kind of page that it links to: `tag`, `products`."""
    if block.link_chars and block.spans and (folder := _FOLDER.search(block.spans[0][2])):
        return f"@{folder[1]} {block.text[:70]}"
    return block.text


def _characters(texts: list[str]) -> tuple[Indexes, Indexes, NDArray[np.uint8]]:
    """Each text's length, its count of each class of character, and its last one's class."""
    length = np.array([len(text) for text in texts])
    codes = np.frombuffer("".join(texts).encode("utf-32-le", "replace"), np.uint32)
    classes = _CLASS_OF.take(codes, mode="clip")
    ends, notable = np.cumsum(length), np.flatnonzero(classes > 0)
    slots = ends.searchsorted(notable, "right") * _CLASSES + classes[notable]
    counts = np.bincount(slots, minlength=len(texts) * _CLASSES).reshape(-1, _CLASSES)
    return length, counts.T, classes[ends - 1]
