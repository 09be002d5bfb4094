"""Recovers a formula's TeX from the markup that math renderers leave."""

import re
import unicodedata

from selectolax.lexbor import LexborNode

from workers.page.blocks import one_line, word_set

_MAX_DEPTH = 40
_LAYOUTS = {
    "atop": r"{{{} \atop {}}}",  # a fraction with no line, as in a binomial
    "mfrac": r"\frac{{{}}}{{{}}}",
    "mroot": r"\sqrt[{1}]{{{0}}}",
    "msub": "{}_{{{}}}",
    "msup": "{}^{{{}}}",
    "msubsup": "{}_{{{}}}^{{{}}}",
    "munder": "{}_{{{}}}",
    "mover": "{}^{{{}}}",
    "munderover": "{}_{{{}}}^{{{}}}",
}
_ACCENTS = {"^": "hat", "ˆ": "hat", "¯": "bar", "‾": "bar", "→": "vec", "\u20d7": "vec", "˙": "dot"}
_FONTS = {"double-struck": "mathbb", "bold": "mathbf", "script": "mathcal", "fraktur": "mathfrak"}
_TOKENS = word_set("mi mn mo mtext ms")
_ELEMENTS = _TOKENS | set(_LAYOUTS) | word_set("mrow texatom msqrt mtable mtr mtd mstyle")
_GLYPH = re.compile(r"(?:^|mjx-c)([0-9A-F]{2,5})\b")


def formula(node: LexborNode) -> tuple[str, bool] | None:
    """The TeX of a MathML element or its wrapper, and whether it stands on its own line."""
    math = node.css_first("math")
    if math is None:
        return _from_mathjax(node) if node.tag == "mjx-container" else None
    source = math.css_first('annotation[encoding="application/x-tex"]')
    tex = source.text() if source else math.attributes.get("alttext") or _from_mathml(math, 0)
    tex = one_line(tex)
    if tex.startswith(r"{\displaystyle ") and tex.endswith("}"):
        tex = tex.removeprefix(r"{\displaystyle ")[:-1].strip()
    return tex, math.attributes.get("display") == "block"


def _from_mathml(node: LexborNode, depth: int) -> str:
    tag = node.tag or ""
    children = [child for child in node.iter() if child.is_element_node]
    if not children or depth > _MAX_DEPTH:
        text, font = node.text().strip(), _FONTS.get(node.attrs.get("mathvariant") or "")
        return f"\\{font}{{{text}}}" if font else _token(text)
    parts = [_from_mathml(c, depth + 1) for c in children if "annotation" not in (c.tag or "")]
    if tag == "mfenced":
        opening, closing = node.attrs.get("open", "("), node.attrs.get("close", ")")
        return f"{opening or ''}{','.join(parts)}{closing or ''}"
    if tag == "mfrac" and (node.attrs.get("linethickness") or "").rstrip("ptxem") == "0":
        tag = "atop"
    return "" if tag == "mphantom" else _laid_out(tag, parts)


def _from_mathjax(container: LexborNode) -> tuple[str, bool]:
    """Without its MathML copy, MathJax's drawing still names each element and character."""
    source = container.css_first("[data-latex]")
    tex = source.attrs.get("data-latex") if source else "".join(_drawn_parts(container, 0))
    label = container.attrs.get("aria-label")
    return one_line(tex or label or ""), container.attrs.get("display") == "true"


def _drawn_parts(parent: LexborNode, depth: int) -> list[str]:
    parts: list[str] = []
    for node in parent.iter() if depth < 3 * _MAX_DEPTH else ():
        if not node.is_element_node:
            continue
        tag = (node.attrs.get("data-mml-node") or node.tag or "").removeprefix("mjx-").lower()
        if tag in _TOKENS:
            names = [c.attrs.get("data-c") or c.attrs.get("class") for c in node.css("*")]
            codes = [found[1] for name in names if (found := _GLYPH.search(name or ""))]
            text = "".join([chr(int(code, 16)) for code in codes]) or node.text()
            parts.append(_token("".join(map(_upright, text))))
            continue
        inside = _drawn_parts(node, depth + 1)
        if tag not in _ELEMENTS:
            parts += inside
            continue
        if tag in ("msqrt", "mroot"):
            inside = [part for part in inside if part != "√"]
        # HTML output draws from the top down, and both outputs put a superscript first.
        is_html = (node.tag or "").startswith("mjx-")
        is_stacked = is_html and node.attrs.get("limits") != "false"
        if tag == "msubsup" or (tag == "munderover" and is_html and not is_stacked):
            inside[1:] = inside[:0:-1]
        elif is_stacked and tag in ("mover", "munderover", "mroot"):
            inside = inside[1:] + inside[:1]
            tag = "mover" if tag == "munderover" else tag  # Its base is drawn as an `munder`.
        elif tag == "mfrac" and not node.css_first("mjx-line, rect"):
            tag = "atop"
        parts.append(_laid_out(tag, inside))
    return parts


def _upright(letter: str) -> str:
    """Variables are drawn with Unicode's italic letters. Other fonts, as in ℝ, mean something."""
    is_italic = "ITALIC" in unicodedata.name(letter, "") or letter == "ℎ"
    return unicodedata.normalize("NFKC", letter) if is_italic else letter


def _token(text: str) -> str:
    """A name such as `sin` must not run into the letter after it."""
    if text in ("{", "}"):
        return f"\\{text}"
    return f" {text} " if len(text) > 1 and text[0].isalpha() else text


def _laid_out(tag: str, parts: list[str]) -> str:
    if tag == "mover" and len(parts) == 2 and parts[1] in _ACCENTS:
        return f"\\{_ACCENTS[parts[1]]}{{{parts[0]}}}"
    if tag in _LAYOUTS:
        parts = [part.strip() for part in parts]
        return _LAYOUTS[tag].format(*parts, "", "", "")
    if tag == "msqrt":
        return rf"\sqrt{{{''.join(parts)}}}"
    if tag == "mtable":
        return r"\begin{matrix}" + r" \\ ".join(parts) + r"\end{matrix}"
    return (" & " if tag == "mtr" else "").join(parts)
