"""Sets text from the web apart from our own, so that a page cannot forge a receipt or a warning.

The web's text goes unchanged between `<web-N>` and `</web-N>`. N comes from a secret, so a page
can write neither the closing tag nor something that looks like it.
"""

import secrets
from collections.abc import Iterable, Iterator
from hashlib import blake2b
from itertools import groupby

_SECRET = secrets.token_bytes(16)
_NUMBERS = range(100_000, 1_000_000)


class OwnLine(str):
    """A block that we wrote, such as the line between two pages. Any other block is the web's."""

    __slots__ = ()


def delimited(blocks: Iterable[str]) -> Iterator[str]:
    """The blocks as paragraphs, with each run of the web's inside one pair of tags."""
    for is_own, run in groupby(blocks, lambda block: isinstance(block, OwnLine)):
        if is_own:
            yield from map(single_line, run)
        else:
            yield delimit("\n\n".join(run))


def delimit(text: str) -> str:
    hashed = blake2b(text.encode(errors="replace"), digest_size=8, key=_SECRET)
    number = _NUMBERS[int.from_bytes(hashed.digest()) % len(_NUMBERS)]
    while f"web-{number}" in text:
        number = number * 10 + secrets.randbelow(10)
    return f"<web-{number}>\n{text}\n</web-{number}>"


def single_line(text: str) -> str:
    """Our lines may quote a header or a provider, which must not begin a line of its own."""
    return " ".join(text.splitlines())
