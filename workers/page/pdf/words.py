"""A word of a page, with its place and its type."""

from msgspec import Struct

Rect = tuple[float, float, float, float]  # left, bottom, right, top


class Style(Struct, frozen=True, gc=False):
    """How one run of text is drawn."""

    size: float = 10
    baseline: float = 0  # measured upward, once the text is turned upright
    turn: int = 0  # quarter turns, anticlockwise
    bold: bool = False
    is_monospace: bool = False
    is_inkless: bool = False  # white or transparent


PLAIN = Style()


class Word(Struct, eq=False, gc=False):
    """Its box is in the page's own space: points, with y upward, before any `/Rotate`."""

    text: str
    left: float
    bottom: float
    right: float
    top: float
    size: float
    bold: bool
    line: int  # the same for all the words of a line
    style: Style = PLAIN
    link: str | None = None
    is_broken: bool = False  # it ends its line with a hyphen, and goes on in the next

    @property
    def box(self) -> Rect:
        return self.left, self.bottom, self.right, self.top

    @property
    def extent(self) -> tuple[float, float]:
        """Where it starts and ends along its line."""
        if not self.style.turn:
            return self.left, self.right
        return upright(self.box, self.style.turn)[::2]

    def absorb(self, text: str, other: "Word") -> None:
        self.text += text
        self.left, self.right = min(self.left, other.left), max(self.right, other.right)
        self.bottom, self.top = min(self.bottom, other.bottom), max(self.top, other.top)
        self.is_broken = other.is_broken


def upright(box: Rect, turn: int) -> Rect:
    """The box as it lies when the page is turned so that such text reads from left to right."""
    for _ in range(turn):
        box = box[1], -box[2], box[3], -box[0]
    return box
