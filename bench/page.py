"""Puts new figures into docs/performance.md, which shows only a few of the rows that are printed.

The page is written by hand. A table row takes its figures from a benchmark if its first cell ends
in a comment that names the benchmark and one of its printed rows:

    | Start-up<!--stdio:start-to-the-tool-list--> | 727 ms | `mcp-server-fetch`: 922 ms |

The name is any part of the row's first cell and its comparison, in lower case with hyphens. The
other cells are filled in order: Frugal's figure, the comparison and, if there is room, the ratio.
"""

import re

from bench.report import Row, line

MARKED_ROW = re.compile(r"^\| ([^|\n]*<!--(\w+):([\w-]+)-->) \|(.*)$", re.MULTILINE)


def updated(page: str, benchmark: str, rows: list[Row], hardware: str) -> str:
    """Raises LookupError if a comment names no row, or several."""

    def fill(found: re.Match[str]) -> str:
        label, owner, name, old_cells = found.groups()
        if owner != benchmark:
            return found[0]
        named = [row for row in rows if f"-{name}-" in _slug(f" {row.measure} {row.baseline} ")]
        if len(named) != 1:
            raise LookupError(f"<!--{owner}:{name}--> fits {len(named)} rows, and must fit one")
        return line([label, *named[0].figures[: old_cells.count("|")]])

    return re.sub(r"(?m)^Hardware: .*", lambda _: hardware, MARKED_ROW.sub(fill, page))


def _slug(text: str) -> str:
    return re.sub(r"[\W_]+", "-", text.lower())
