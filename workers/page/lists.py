"""Numbers a list's items as a browser does."""

import re
from dataclasses import dataclass

from selectolax.lexbor import LexborNode

from workers.page.blocks import Nest
from workers.page.dom import Attributes

_INTEGER = re.compile(r"\s*([-+]?[0-9]{1,9})")
_STYLED_TYPE = re.compile(r"(lower|upper)-?(alpha|latin|roman)")
_ROMAN = (
    *((1000, "m"), (900, "cm"), (500, "d"), (400, "cd"), (100, "c"), (90, "xc"), (50, "l")),
    *((40, "xl"), (10, "x"), (9, "ix"), (5, "v"), (4, "iv"), (1, "i")),
)


@dataclass(slots=True, eq=False)
class ListCounter:
    tag: str = "ul"
    next_number: int = 1
    step: int = 1
    numerals: str | None = None  # `a`, `A`, `i` or `I`
    item: Nest | None = None  # the latest

    @classmethod
    def of(cls, node: LexborNode, tag: str, attributes: Attributes) -> "ListCounter":
        if tag == "ul" or not attributes:
            return cls(tag)
        step = -1 if "reversed" in attributes else 1
        first = sum(child.tag == "li" for child in node.iter()) if step < 0 else 1
        return cls(tag, _integer(attributes.get("start"), first), step, _numerals(attributes))

    def next_item(self, attributes: Attributes) -> Nest:
        number = self.next_number
        if "value" in attributes:
            number = _integer(attributes["value"], number)
        self.next_number = number + self.step
        if self.numerals and 0 < number < 4_000:
            # Markdown counts only in digits, so "(b)" in the text needs a bullet with a label.
            label = _roman(number) if self.numerals in "iI" else _letters(number)
            self.item = Nest(
                "ul", self, number, label if self.numerals.islower() else label.upper()
            )
        else:
            self.item = Nest(self.tag, self, number)
        return self.item


def _integer(value: str | None, default: int) -> int:
    return int(found[1]) if (found := _INTEGER.match(value or "")) else default


def _numerals(attributes: Attributes) -> str | None:
    if styled := _STYLED_TYPE.search(f"{attributes.get('style')} {attributes.get('class')}"):
        numerals = "i" if styled[2] == "roman" else "a"
        return numerals.upper() if styled[1] == "upper" else numerals
    return kind if (kind := attributes.get("type")) in ("a", "A", "i", "I") else None


def _letters(number: int) -> str:
    before, last = divmod(number - 1, 26)
    return (_letters(before) if before else "") + chr(ord("a") + last)


def _roman(number: int) -> str:
    numeral = ""
    for value, letters in _ROMAN:
        count, number = divmod(number, value)
        numeral += letters * count
    return numeral
