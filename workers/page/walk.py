"""The one walk over the DOM, which turns what a person can see into blocks and their boxes."""

import re

from selectolax.lexbor import LexborHTMLParser, LexborNode

from workers.page import dom, effects, tags
from workers.page.blocks import BOLD, CODE, BlockKind, BlockTree, one_line
from workers.page.builder import BlockBuilder
from workers.page.code import GUTTERS, code_language, is_styled_block, is_unwrapped_block, trimmed
from workers.page.dom import Attributes
from workers.page.frames import is_sizeable
from workers.page.leaves import is_diagram, read_code, read_formula, read_leaf
from workers.page.limits import MAX_DEPTH, too_deep
from workers.page.listings import listing
from workers.page.sites.marks import CONTENT
from workers.page.spacing import is_bare_note_mark, mark_script, needs_gap, needs_gap_in_row
from workers.page.stylesheet import Stylesheet
from workers.page.tabs import TAB_CLASSES, TAB_ROLES, labels_content, tab_labels
from workers.page.visibility import Visibility

_PERMALINK = re.compile(
    r"[\W_]*(?:(?:perma(?:nent )?link|link|anchor)(?: (?:to|for) .*)?|section titled .*)?", re.I
)
_PERMALINK_SIGN = re.compile(r"[\s#¶§◆🔗\u200b]*")
_MAX_LABEL_CHARS = 300
_READ_WHOLE = frozenset(("footer", "nav", "table"))
_SITE_FOOTER_LINKS = 12
_NOTES = 'ol, li[id^="fn"], p[id], [class*="note"], [id*="note"], [role^="doc-"]'
_FLATTEN_AT_DEPTH = MAX_DEPTH // 2
_SRCDOC_DEPTH = 100  # what a frame's document counts for, so that few can nest
_DISPLAYED_AS = {effects.TABLE: "table", effects.TABLE_ROW: "tr", effects.TABLE_CELL: "td"}
_TABLE_PARTS = sum(_DISPLAYED_AS)
_SPECIAL_CLASS = 1 << 20  # beside the flags of `effects`
_INHERITED = effects.UNREADABLE | effects.KEEPS_LINES
_NOTABLE_ROLES = TAB_ROLES.union(tags.ROLES)
_NOTABLE = ~(effects.READABLE | effects.ROW | effects.MONOSPACE)


def read_blocks(
    root: LexborNode, *, reveal: bool = False, whole_page: bool = False, rendered: bool = False
) -> BlockTree:
    """Read what is visible.

    `whole_page` reads menus in full, and the words on form controls. `reveal` reads menus and
    hidden parts. `rendered` says that a browser has already removed what is hidden.
    """
    sheet = Stylesheet(root.parser, rendered=rendered or reveal)
    shown: frozenset[str] = frozenset()
    while True:
        out = BlockBuilder()
        walk = _Walk(root.parser, out, sheet, shown, reveal=reveal, whole_page=whole_page)
        walk.children(root, 0, "", 0, 0)
        out.flush()
        out.boxes[0].end = len(out.blocks)
        visible_chars = sum([len(block.text) - block.link_chars for block in out.blocks])
        if shown or not (shown := walk.visibility.too_large(visible_chars)):
            content_box = _content_box(out, walk.has_content_mark)
            return BlockTree(out.blocks, out.boxes, content_box, out.anchors)


def _content_box(out: BlockBuilder, is_marked: bool) -> int | None:
    boxes = enumerate(out.boxes if is_marked else ())
    return next((index for index, box in boxes if CONTENT in box.names), None)


class _Walk:
    def __init__(
        self,
        tree: LexborHTMLParser,
        out: BlockBuilder,
        sheet: Stylesheet,
        shown: frozenset[str],
        *,
        reveal: bool,
        whole_page: bool,
    ) -> None:
        self.tree, self.out, self.sheet = tree, out, sheet
        self.reveal, self.whole_page = reveal, whole_page
        self.visibility = Visibility(tree, sheet, shown)
        self.has_content_mark = False
        self.labels: dict[int, str | None] | None = None  # found when the first tab is met
        self.plain_classes: set[str | None] = {None}  # `class` values known to have no effect
        self.known_effects: dict[tuple[str | None, ...], int] = {}

    def children(self, parent: LexborNode, marks: int, href: str, outer: int, depth: int) -> None:
        """The hot loop. It alone recurses, so that the depth limit fits Python's stack.

        `marks` and `href` go on each span, and `outer` holds the parent's effects.
        """
        if depth >= _FLATTEN_AT_DEPTH:
            _limit_depth(parent, depth)
        out, plain_classes, styled_ids = self.out, self.plain_classes, self.sheet.ids
        spans, inherited, in_row = out.spans, outer & _INHERITED, outer & effects.ROW
        following = parent.first_child
        while (node := following) is not None:  # quicker than `iter`
            following = node.next
            tag = node.tag
            if tag == "-text":
                text = node.text_content
                if text and (spans or not text.isspace()):
                    if inherited:
                        self.styled_text(text, marks, href, inherited)
                    else:
                        spans.append((text, marks, href))
                continue
            if tag in tags.SKIPPED or tag is None:
                continue
            if tag == "svg" and (href or out.level or not is_diagram(node)):
                continue
            attributes, classes, style = node.attributes, None, inherited
            if attributes:
                if tag == "a" and "name" in attributes:
                    out.add_anchor(attributes["name"])
                # A box's id waits until the box is known to be shown. An empty one is often hidden.
                if "id" in attributes and (tag not in tags.BOXES or node.first_child is None):
                    out.add_anchor(attributes["id"], is_link="href" in attributes)
                classes = attributes.get("class")
                if (
                    classes not in plain_classes
                    or "style" in attributes
                    or (styled_ids and attributes.get("id") in styled_ids)
                ):
                    own = self.effects_of(tag, attributes)
                else:
                    own = effects.READABLE if classes else 0
                style |= own
                if inherited and own & effects.READABLE:
                    style &= ~effects.UNREADABLE
                has_role = "role" in attributes and attributes["role"] in _NOTABLE_ROLES
                if own & _NOTABLE or has_role or "hidden" in attributes:
                    tag = self.read_as(node, tag, attributes, own)
                    if tag is None:
                        continue
            label = None
            if self.labels and node.mem_id in self.labels:
                if (label := self.labels[node.mem_id]) is None:
                    continue
                tag = tag if tag in tags.BOXES else "div"
            if tag == "code" and not spans and is_unwrapped_block(node) and not out.is_inside("td"):
                tag = "pre"
            if tag == "button" or (out.level and tag in tags.BOXES):
                tag = self.box_or_inline(node, tag, attributes)
                if tag not in tags.BOXES:
                    out.add_anchor(attributes.get("id"))
            if tag in tags.BOXES:
                if tag == "div" and not spans and not label and node.first_child is None:
                    continue
                restore = out.open_box(node, tag, attributes)
                if label:
                    out.add(BlockKind.PARAGRAPH, label, [(label, BOLD, "")])
                if tag == "pre":
                    read_code(out, node)
                elif tag not in _READ_WHOLE or not self.read_whole(node, tag, depth):
                    self.children(node, marks, href, style, depth + 1)
                out.close_box(node, attributes, restore)
                continue
            if not spans:
                if classes and len((box := out.boxes[out.box]).names) < 100:
                    box.names += f" {classes}"  # What opens a block often names it best.
            elif in_row and needs_gap_in_row(spans[-1][0], node):
                spans.append((" ", 0, ""))
            if tag == "a":
                target = attributes.get("href") or ""
                if spans and spans[-1][2] and not marks & CODE:
                    self.separate(node, is_link=target != spans[-1][2])
                is_jump = target[:1] == "#" or (out.level and "#" in target)
                if is_jump and is_bare_note_mark(node, attributes):
                    spans.append((f"[{node.text()}]", marks, target))
                elif not (is_jump and _PERMALINK_SIGN.fullmatch(node.text())):
                    self.children(node, marks, target or href, style, depth + 1)
            elif tag in tags.LEAVES:
                if tag == "iframe" and (html := attributes.get("srcdoc")):
                    if is_sizeable(attributes):
                        self.inline_frame(html, depth)
                else:
                    read_leaf(out, node, tag, attributes, marks, href, whole_page=self.whole_page)
            elif tag == "sup" or tag == "sub":
                start, blocks = len(spans), len(out.blocks)
                self.children(node, marks, href, style, depth + 1)
                if 0 < start < len(spans) and blocks == len(out.blocks):
                    next_char = ((node.next and node.next.text_content) or "")[:1]
                    mark_script(spans, start, "^" if tag == "sup" else "_", next_char)
            else:
                mark = tags.MARKS.get(tag, 0)
                if spans and not mark and not marks & CODE and spans[-1][0][-1:].isalnum():
                    self.separate(node, is_link=False)
                self.children(node, marks | mark, href, style, depth + 1)
                if tag == "-spaced" and spans:
                    spans.append((" ", 0, ""))
            after = in_row and spans and following
            if after and after.is_text_node and needs_gap_in_row(spans[-1][0], after):
                spans.append((" ", 0, ""))

    def effects_of(self, tag: str, attributes: Attributes) -> int:
        sheet, classes, inline = self.sheet, attributes.get("class"), attributes.get("style")
        styled_id = attributes["id"] if sheet.ids and attributes.get("id") in sheet.ids else None
        key = tag, classes, styled_id, inline
        if (found := self.known_effects.get(key)) is not None:
            return found
        names = classes.split() if classes else ()
        found = 0 if tags.SPECIAL_CLASSES.isdisjoint(names) else _SPECIAL_CLASS
        if styled_id or inline or not sheet.classes.isdisjoint(names):
            found |= sheet.effects(tag, attributes)
            if tag in tags.BOXES or tag in tags.LEAVES:
                found &= ~(effects.BLOCK | effects.RAISED | effects.LOWERED)
            if self.reveal:
                found &= ~effects.HIDING
        elif not found:
            self.plain_classes.add(classes)
        if names and not found & effects.UNREADABLE:
            found |= effects.READABLE  # A linked style sheet may give any class a font size.
        self.known_effects[key] = found
        return found

    def read_as(self, node: LexborNode, tag: str, attributes: Attributes, style: int) -> str | None:
        """The tag that an element's role, classes and style amount to, or None to skip it."""
        role = attributes.get("role")
        names = (attributes.get("class") or "").split() if style & _SPECIAL_CLASS else []
        if self.labels is None and (role in TAB_ROLES or not TAB_CLASSES.isdisjoint(names)):
            self.labels = tab_labels(self.tree)
        if self.labels and node.mem_id in self.labels:
            return tag
        if style & effects.CLIPPED or not tags.SCREEN_READER_TEXT.isdisjoint(names):
            if self.out.is_inside("td", "th") and len(node.text().strip()) < 80:
                return self.spaced()  # It says what the cell's icon means.
            if not tags.SCREEN_READER_TEXT.isdisjoint(names):
                return None
        may_hide = style & effects.HIDING or ("hidden" in attributes and not self.reveal)
        if may_hide and self.visibility.hides(node, tag, attributes, style):
            return None
        if names and tag != "mjx-container":
            if self.skips(node, names):
                return None
            self.has_content_mark |= CONTENT in names
            if not tags.CODE_BLOCKS.isdisjoint(names):
                return "pre"
        if role in tags.ROLES:
            return tags.ROLES[role]
        if tag in ("div", "span", "p", "code"):
            if style & effects.KEEPS_LINES and is_styled_block(node, style & effects.MONOSPACE > 0):
                return "pre"
            if tag != "p" and style & _TABLE_PARTS:
                return _DISPLAYED_AS[style & _TABLE_PARTS]
            if style & (effects.RAISED | effects.LOWERED):
                return "sup" if style & effects.RAISED else "sub"
        if style & effects.BLOCK:
            self.spaced()
        if style & effects.STRUCK and tag == "span":
            return "s"
        if style & effects.BLOCK:
            return "-spaced" if tag == "span" else tag
        return tag

    def spaced(self) -> str:
        """Put a gap here, and return the tag of an inline element that is followed by one."""
        if self.out.spans:
            self.out.spans.append((" ", 0, ""))
        return "-spaced"

    def skips(self, node: LexborNode, classes: list[str]) -> bool:
        """Read or drop an element whose class says what it is. False if it needs a walk."""
        if not tags.FORMULAS.isdisjoint(classes):
            return read_formula(self.out, node)
        if not tags.MENUS.isdisjoint(classes):
            # One that drops down from a word must not split its sentence.
            is_inline = self.out.spans and node.parent and node.parent.tag == "span"
            return (bool(is_inline) and not self.whole_page) or self.menu(node)
        if not tags.PERMALINKS.isdisjoint(classes):
            return _PERMALINK.fullmatch(one_line(node.text())) is not None
        if not GUTTERS.isdisjoint(classes):
            # A page wrapper may share a name with a code gutter, but holds more than numbers.
            return not node.text().strip("0123456789 \n")
        return not tags.NOT_TEXT.isdisjoint(classes)

    def box_or_inline(self, node: LexborNode, tag: str, attributes: Attributes) -> str:
        """A heading stays one block, and a button whose words are content is not a control."""
        out = self.out
        if tag != "button":
            is_part = tag in ("div", "p") and len(node.text()) < _MAX_LABEL_CHARS
            return self.spaced() if is_part else tag
        if out.level:
            is_title = not out.spans or labels_content(node, attributes)
            return self.spaced() if is_title else tag
        if out.boxes[out.box].tag in ("summary", "dt"):
            return self.spaced()
        if out.spans and not node.text().strip():
            return "span"  # An icon must not split its line.
        after = (node.next and node.next.text_content) or ""
        if after.strip() or (out.spans and out.boxes[out.box].tag == "p"):
            return "span" if after.strip() else self.spaced()  # It is part of a sentence.
        return "div" if labels_content(node, attributes) else tag

    def read_whole(self, node: LexborNode, tag: str, depth: int) -> bool:
        """Read a listing, a menu or the site's footer. False if the element needs a walk."""
        if tag == "table":
            return self.listing(node, depth)
        if tag == "footer" and (
            self.out.is_within("main", "article", "blockquote", "figure", "footer")
            or len(node.css("a")) < _SITE_FOOTER_LINKS
            or node.css_first(_NOTES)
        ):
            return False
        return self.menu(node)

    def menu(self, node: LexborNode) -> bool:
        """Menus are a third of a page's elements, so each becomes one block without a walk."""
        if self.whole_page or self.reveal:
            return False
        if node.css_first("h1, main, article, pre"):  # It was left unclosed.
            return False
        if text := one_line(node.text(separator=" ")[:20_000])[:2_000]:
            self.out.add(BlockKind.MENU, text, [], len(text))
        return True

    def styled_text(self, text: str, marks: int, href: str, style: int) -> None:
        if style & effects.UNREADABLE:
            if text.isspace():
                self.spaced()
            return
        for index, line in enumerate(text.split("\n")):
            if index:
                self.out.add_break()
            if line and (self.out.spans or not line.isspace()):
                self.out.spans.append((line, marks, href))

    def separate(self, node: LexborNode, *, is_link: bool) -> None:
        """Labels and links set side by side rely on CSS for the gap between them."""
        out = self.out
        is_prose = out.boxes[out.box].tag in ("p", "dt")
        if not is_prose and needs_gap(out.spans[-1][0], node, is_link=is_link):
            self.spaced()

    def inline_frame(self, html: str, depth: int) -> None:
        tree = dom.parse(html, rendered=False)
        sheet = Stylesheet(tree, rendered=False)
        inner = _Walk(
            tree, self.out, sheet, frozenset(), reveal=self.reveal, whole_page=self.whole_page
        )
        if tree.body:
            self.out.flush()
            inner.children(tree.body, 0, "", 0, depth + _SRCDOC_DEPTH)
            self.out.flush()

    def listing(self, table: LexborNode, depth: int) -> bool:
        if not (found := listing(table)):
            return False
        parts, is_diff = found
        language = "diff" if is_diff else code_language(table)
        for part in parts:
            if isinstance(part, str):
                self.out.add_code(trimmed(part), language)
            else:
                self.children(part, 0, "", 0, depth + 3)
                self.out.flush()
        return True


def _limit_depth(parent: LexborNode, depth: int) -> None:
    if depth > MAX_DEPTH:
        raise too_deep()
    if depth == _FLATTEN_AT_DEPTH:
        for node in parent.css(", ".join(dom.FORMATTING_TAGS)):
            if node.mem_id != parent.mem_id:
                node.unwrap(delete_empty=True)
