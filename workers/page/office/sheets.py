"""Tidies a workbook's tables: titles go above the header, and empty rows and columns go."""

import re
from itertools import compress

from workers.page.markdown import escaped_block_starts

_TABLE = re.compile(r"(?:^\| .* \|$\n?)++", re.M)
_NUMBER = re.compile(r"\W{0,3}\d[\d.,]*+(?:[eE][-+]\d+)?\W{0,2}")
_MAX_TITLE_ROWS = 10
_MAX_HEADER_ROWS = 3


def tidied(markdown: str) -> str:
    return _TABLE.sub(lambda table: _table(table[0]), markdown)


def _table(markdown: str) -> str:
    rows = [line[2:-2].split(" | ") for line in markdown.rstrip("\n").split("\n")]
    del rows[1:2]  # the rule under the header
    start = _header_index(rows)
    titles = [" ".join(filter(None, row)) for row in rows[:start] if any(row)]
    rows = [row for row in rows[start:] if any(row)]
    used = [any(column) for column in zip(*rows, strict=False)]
    rows = _with_one_header([list(compress(row, used)) for row in rows])
    lines = [f"| {' | '.join(row)} |\n" for row in rows]
    if lines:
        lines.insert(1, f"|{' --- |' * sum(used)}\n")
    return "\n\n".join([*map(escaped_block_starts, titles), "".join(lines)])


def _with_one_header(rows: list[list[str]]) -> list[list[str]]:
    """Join the rows that name the columns: only the first is repeated above a `focus` passage.

    The first has gaps. The last fills them with words, and has numbers under those.
    """
    gaps = [x for x, cell in enumerate(rows[0]) if not cell] if rows else []
    if len(gaps) < 2 or len(set(map(len, rows[: _MAX_HEADER_ROWS + 1]))) > 1:
        return rows
    for depth, below in enumerate(rows[2 : _MAX_HEADER_ROWS + 1], 2):
        names = rows[depth - 1]
        named = sum(bool(names[x] and _NUMBER.fullmatch(below[x])) for x in gaps)
        if 2 * named >= len(gaps) and not any(map(_NUMBER.fullmatch, names)):
            columns = zip(*rows[:depth], strict=True)
            return [[" / ".join(filter(None, column)) for column in columns], *rows[depth:]]
    return rows


def _header_index(rows: list[list[str]]) -> int:
    """A title is a lone cell, or a short row that an empty row parts from the table."""
    filled = [len(row) - row.count("") for row in rows]
    widest = max(filled)
    for index, count in enumerate(filled[:_MAX_TITLE_ROWS]):
        full = next((at for at in range(index, len(rows)) if 2 * filled[at] >= widest), index)
        # Over two columns, a lone cell on the right is a header with an empty corner.
        is_lone = count == 1 and (widest > 2 or (widest == 2 and bool(rows[index][0])))
        if count and not is_lone and 0 not in filled[index:full]:
            return index
    return 0
