"""Tells a hyphen that only splits a word over two lines from one that belongs to the word."""

import re
from itertools import pairwise

from workers.page.blocks import word_set
from workers.page.pdf.lines import Line

_WORD = re.compile(r"\w+(?:-\w+)*")
_HEAD = re.compile(r"\w*")
_ADDRESS = re.compile(r"://|www\.|@|\w[_=]\w|^\W*[/-]|\w\.\w+/|/.*[/.]\w|\w\.[a-z]{2,4}\b")
_CAMEL_CASE = re.compile(r"[a-z][A-Z]")
_PREFIXES = word_set("self well half cross high low long short third non")
# These split no words unless the author asks them to.
_PLAIN_PRODUCERS = re.compile(r"Skia|Microsoft|LibreOffice|OpenOffice|Quartz|ReportLab|Qt")


class Hyphens:
    """Judges by how the same document spells the word elsewhere."""

    def __init__(self, pages: list[list[Line]], producer: str) -> None:
        self._words: set[str] = set()
        splits = []
        for lines in pages:
            for before, line in pairwise([Line([]), *lines]):
                words = _WORD.findall(line.text.casefold())
                self._words.update(words[before.is_broken : len(words) - line.is_broken])
                if before.is_broken:
                    splits.append("".join(_halves(before.text, line.text)))
        has_splits = any(word.casefold() in self._words for word in splits)
        self._splits_words = has_splits or not _PLAIN_PRODUCERS.search(producer)

    def is_real(self, before: str, after: str) -> bool:
        """For the text of a line that ends in a hyphen, and that of the next."""
        whole = before.rpartition(" ")[2] + after.partition(" ")[0]
        head, tail = _halves(before, after)
        if "_" in (name := head + tail) and f"{head}-{tail}".casefold() not in self._words:
            split_part = head.rpartition("_")[2] + tail.partition("_")[0]
            if self._words & {name.casefold(), split_part.casefold()}:
                return False
        if _ADDRESS.search(whole[:300]) or not (head[-1:].isalpha() and tail[:1].isalpha()):
            return True
        changes_case = tail[0].isupper() != head[-1].isupper() and not _CAMEL_CASE.search(whole)
        head, tail = head.casefold(), tail.casefold()
        if f"{head}-{tail}" in self._words:
            return True
        if head + tail in self._words:
            return False
        if changes_case or len(head) == 1 or head in _PREFIXES or not self._splits_words:
            return True
        are_words = head in self._words and tail in self._words
        return are_words and (min(len(head), len(tail)) > 3 or whole.count("-") > 1)


def _halves(before: str, after: str) -> tuple[str, str]:
    head, tail = _HEAD.match(before[-2::-1]), _HEAD.match(after)
    assert head and tail
    return head[0][::-1], tail[0]
