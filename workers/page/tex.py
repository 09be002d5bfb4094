"""Recovers a formula's TeX from the markup that math renderers leave."""

from selectolax.lexbor import LexborNode

from workers.page.blocks import one_line

_MAX_DEPTH = 40
_LAYOUTS = {
    "mfrac": r"\frac{{{}}}{{{}}}",
    "mroot": r"\sqrt[{1}]{{{0}}}",
    "msub": "{}_{{{}}}",
    "msup": "{}^{{{}}}",
    "msubsup": "{}_{{{}}}^{{{}}}",
    "munder": "{}_{{{}}}",
    "mover": "{}^{{{}}}",
    "munderover": "{}_{{{}}}^{{{}}}",
}


def formula(node: LexborNode) -> tuple[str, bool] | None:
    """The TeX of a MathML element or its wrapper, and whether it stands on its own line."""
    math = node.css_first("math")
    if math is None:
        return None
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
        return node.text().strip()
    parts = [_from_mathml(c, depth + 1) for c in children if "annotation" not in (c.tag or "")]
    if tag in _LAYOUTS:
        return _LAYOUTS[tag].format(*parts, "", "", "")
    if tag == "msqrt":
        return rf"\sqrt{{{''.join(parts)}}}"
    if tag == "mtable":
        return r"\begin{matrix}" + r" \\ ".join(parts) + r"\end{matrix}"
    return (" & " if tag == "mtr" else "").join(parts)
