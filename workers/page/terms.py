"""The terms that the model's vocabulary is asked about: element names, and blocks' first words."""

import re
from dataclasses import dataclass
from itertools import chain

import numpy as np

from workers.page.blocks import Box
from workers.page.layout import Floats, Indexes

_NAME_WORD = re.compile(r"[A-Z]?[a-z]{2,}|[A-Z]{2,}|\0")
_WORDS_READ = 8
_DIGITS_AS_ZERO = bytes.maketrans(b"123456789\n\0", b"000000000 \n")
_PUNCTUATION = bytes(c for c in range(33, 127) if not chr(c).isalnum() and chr(c) not in "$%@")


@dataclass(slots=True)
class Terms:
    """Groups of terms, laid end to end. No group is empty."""

    terms: list[str]
    starts: Indexes
    group_of: Indexes  # for each box, or each block

    def summary(self, values: Floats) -> tuple[Floats, Floats, Floats]:
        """The least, the greatest and the sum of each one's values."""
        low, high, total = (
            combine.reduceat(values, self.starts)[self.group_of]
            for combine in (np.minimum, np.maximum, np.add)
        )
        return low, high, total


def names_of(boxes: list[Box]) -> Terms:
    distinct: dict[tuple[str, str], int] = {}
    group_of = [distinct.setdefault((box.tag, box.names), len(distinct)) for box in boxes]
    joined = "\0".join([names[:200] for _, names in distinct])  # The parser leaves no NUL in them.
    split = " ".join(_NAME_WORD.findall(joined)).lower().split("\0")
    groups = [[f"<{tag}", *names.split()] for (tag, _), names in zip(distinct, split, strict=True)]
    return _laid_out(groups, np.array(group_of))


def words_of(texts: list[str]) -> Terms:
    openings = "\0".join([text[:70] for text in texts]).lower()
    bare = openings.encode(errors="replace").translate(_DIGITS_AS_ZERO, _PUNCTUATION).decode()
    groups = [line.split()[:_WORDS_READ] or ["."] for line in bare.split("\n")]
    return _laid_out(groups, np.arange(len(texts)))


def _laid_out(groups: list[list[str]], group_of: Indexes) -> Terms:
    sizes = np.array([len(group) for group in groups])
    return Terms(list(chain.from_iterable(groups)), np.cumsum(sizes) - sizes, group_of)
