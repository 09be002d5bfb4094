"""The symbols in TeX's mathematics fonts, by character code.

PDFium gives the bare code for a glyph whose name it does not know, so a sum would read as "X" and
"not equal" as "6=".
"""

import re
import unicodedata

_NEGATION = "\u0338"  # drawn before the relation that it strikes out
_MAPS_TO = "⊢→"
_COMBINED = re.compile(f"{_NEGATION}(.)")


def _table(runs: dict[int, str]) -> dict[str, str]:
    return {chr(code): sign for first, run in runs.items() for code, sign in enumerate(run, first)}


_ITALIC = _table({0x0F: "ϵ", 0x22: "εϑϖϱςφ↼↽⇀⇁", 0x2E: "▷◁", 0x3F: "⋆", 0x5B: "♭♮♯⌣⌢ℓ"})
_SYMBOLS = _table(
    {
        0x05: "⋄±∓⊕",
        0x10: "≍≡⊆⊇≤≥⪯⪰∼≈⊂⊃",
        0x25: "↗↘≃⇐⇒⇑⇓⇔↖↙∝",
        0x30: f"′∞∈∋△▽{_NEGATION}⊢∀∃¬∅ℜℑ⊤⊥ℵ",
        0x5B: "∪∩⊎∧∨⊢⊣⌊⌋⌈⌉{}⟨⟩|‖↕⇕\\≀√⨿∇∫⊔⊓⊑⊒",
    }
)
# Brackets come in several sizes, and operators in two.
_LARGE = _table(
    {
        0x00: "()[]⌊⌋⌈⌉{",
        0x10: "()()[]⌊⌋⌈⌉{}",
        0x21: ")[]⌊⌋⌈⌉{}⟨⟩/\\/\\⎛⎞⎡⎤⎣⎦⎢⎥⎧⎫⎩⎭⎨⎬⎪⏐⎝⎠⎜⎟⟨⟩⨆⨆∮∮⨀⨀⨁⨁⨂⨂∑∏∫⋃⋂⨄⋀⋁∑∏∫⋃⋂⨄⋀⋁∐∐",
        0x62: "ˆˆˆ˜˜˜[]⌊⌋⌈⌉{}√√√√√",
    }
)
_FONTS = (
    (re.compile(rb"CMMIB?\d|LMMathItalic", re.I), _ITALIC),
    (re.compile(rb"CMB?SY\d|LMMathSymbols", re.I), _SYMBOLS),
    (re.compile(rb"CMEX\d|LMMathExtension", re.I), _LARGE),
)


def symbols_of(font_name: bytes) -> dict[str, str] | None:
    return next((table for name, table in _FONTS if name.search(font_name)), None)


def combined(text: str) -> str:
    """With each symbol that TeX draws as two glyphs made one character."""
    text = text.replace(_MAPS_TO, "↦")
    if _NEGATION not in text:
        return text
    return _COMBINED.sub(lambda sign: unicodedata.normalize("NFC", sign[1] + _NEGATION), text)
