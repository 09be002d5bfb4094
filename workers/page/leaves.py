"""Reads the elements that the walk does not enter: images, frames, formulas, code and controls."""

from selectolax.lexbor import LexborNode

from workers.page import tags
from workers.page.blocks import IMAGE, Anchor, BlockKind, one_line, visible
from workers.page.builder import BlockBuilder
from workers.page.code import anchor_lines, code_language, code_text, is_gutter, trimmed
from workers.page.controls import control_text, shows_code
from workers.page.dom import Attributes
from workers.page.frames import frame_link, is_sizeable
from workers.page.tex import formula

_MIN_DIAGRAM_LABELS = 3  # A logo or an icon has fewer.
_MAX_DIAGRAM_CHARS = 600
_DIAGRAM_LABELS = ":is(text, foreignObject):not(defs *, symbol *, switch > text)"


def read_leaf(
    out: BlockBuilder,
    node: LexborNode,
    tag: str,
    attributes: Attributes,
    marks: int,
    href: str,
    *,
    whole_page: bool,
) -> None:
    """Read one of `tags.LEAVES`. `whole_page` reads the words on form controls too."""
    if tag == "br":
        out.add_break()
    elif tag == "img":
        _read_image(out, attributes, marks, href)
    elif tag == "svg":
        _read_diagram(out, node)
    elif tag == "script":
        if (kind := attributes.get("type") or "").startswith("math/tex"):
            out.add_math(one_line(node.text()), "display" in kind)
    elif tag == "math" or tag == "mjx-container":
        read_formula(out, node)
    elif tag in ("iframe", "embed", "object"):
        if is_sizeable(attributes) and (link := frame_link(tag, attributes)):
            text, address = link
            out.add(BlockKind.FRAME, text, [(text, 0, address)], len(text))
    elif tag == "xmp" or (tag == "textarea" and shows_code(node, attributes)):
        if code := trimmed(visible(node.text())):
            out.add_code(code, code_language(node))
    elif attributes.get("type") == "checkbox" and "disabled" in attributes and out.nests:
        out.spans.append(("[x] " if "checked" in attributes else "[ ] ", 0, ""))
    elif attributes.get("type") != "hidden":
        out.boxes[out.box].controls += 1
        if whole_page and (words := control_text(node, tag, attributes)):
            out.spans.append((f" {words} ", 0, ""))


def read_formula(out: BlockBuilder, node: LexborNode) -> bool:
    """False if the element holds no formula."""
    if found := formula(node):
        out.add_math(*found)
    return found is not None


def read_code(out: BlockBuilder, pre: LexborNode) -> None:
    if (text := code_text(pre)) and not is_gutter(pre, text):
        block = len(out.blocks)
        out.anchors += [Anchor(name, block, row=n) for name, n in anchor_lines(pre)]
        out.add_code(text, code_language(pre))


def is_diagram(svg: LexborNode) -> bool:
    return bool(svg.text().strip()) and len(_labels(svg)) >= _MIN_DIAGRAM_LABELS


def _labels(svg: LexborNode) -> list[str]:
    labels = (one_line(node.text(separator=" ")) for node in svg.css(_DIAGRAM_LABELS))
    return list(dict.fromkeys(filter(None, labels)))


def _read_diagram(out: BlockBuilder, svg: LexborNode) -> None:
    """Its lines and positions are lost, so the labels must not read as a sentence or as data."""
    labels = "; ".join(_labels(svg))
    if len(labels) > _MAX_DIAGRAM_CHARS:
        labels = f"{labels[:_MAX_DIAGRAM_CHARS].rpartition(' ')[0]} …"
    text = f"[Diagram, not shown. Its labels, in no set order: {labels}]"
    out.add(BlockKind.PARAGRAPH, text, [(text, 0, "")])


def _read_image(out: BlockBuilder, attributes: Attributes, marks: int, href: str) -> None:
    out.boxes[out.box].images += 1
    if alt := attributes.get("alt"):
        classes = attributes.get("class") or ""
        if "emoji" in classes:
            out.spans.append((alt, marks, href))
        elif not tags.FORMULA_IMAGES.isdisjoint(classes.split()):
            out.add_math(one_line(alt).removeprefix("\\[").removesuffix("\\]").strip("$ "), False)
        elif not href and "avatar" not in classes:
            source = attributes.get("data-src") or attributes.get("src") or ""
            out.spans.append((alt, IMAGE, source))
