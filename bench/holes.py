"""Finds the text that an extractor left out, by looking for its words in the output."""

import re

_WORD = re.compile(r"[^\W_]+")
_RUN = 4  # words in a row
_MIN_LINE_WORDS = 5


def word_runs(text: str) -> set[tuple[str, ...]]:
    words = _WORD.findall(text.lower())
    return set(zip(*(words[start:] for start in range(_RUN)), strict=False))


def labelled_lines(truth: str, page_text: str) -> list[set[tuple[str, ...]]]:
    """The labelled lines that an extractor could find: some labels are not in the HTML."""
    on_page = word_runs(page_text)
    lines = [line for line in truth.splitlines() if len(_WORD.findall(line)) >= _MIN_LINE_WORDS]
    return [runs for runs in map(word_runs, lines) if _is_found(runs, on_page)]


def has_hole(lines: list[set[tuple[str, ...]]], output: str) -> bool:
    """Whether a line is missing between two that were found."""
    runs = word_runs(output)
    found = [index for index, line in enumerate(lines) if _is_found(line, runs)]
    return bool(found) and len(found) <= found[-1] - found[0]


def _is_found(line: set[tuple[str, ...]], runs: set[tuple[str, ...]]) -> bool:
    return 2 * len(line & runs) >= len(line)
