"""Shortens a Python traceback to the lines that say most about its cause."""

import re
from bisect import bisect
from itertools import groupby

TRACEBACK = "Traceback (most recent call last):"

_FILLER_LINE = re.compile(r"^[ \t^~]*+\n", re.M)
_FRAME = '  File "'
_FRAME_OR_LINE = re.compile(rf"{_FRAME}.*(?:\n    .*)*+|.+")
_EXCEPTION = re.compile(r"^\S.*(?:\n.+)*+", re.M)
_LIBRARY = re.compile(r"[/\\](?:(?:site|dist)-packages|python3[.\d]*)[/\\]")
_TITLE_LINES = 2
_MESSAGE_LINES = 5  # What follows the last exception may be a dump of the server's settings.
_GAP = "…"


def shortened(text: str, max_chars: int) -> str:
    """Lines are kept or left out whole, so that a key in one can still be redacted."""
    text = text.replace("\r\n", "\n")
    before, found, traceback = text.partition(f"{TRACEBACK}\n")
    last_frame = traceback.rfind(_FRAME)
    whole = _FILLER_LINE.sub("", text)
    if len(whole) <= max_chars or last_frame < 0:
        return whole
    raised = _EXCEPTION.search(traceback, last_frame)
    message = raised[0].split("\n")[:_MESSAGE_LINES] if raised else []
    title = _parts(before)[:_TITLE_LINES]
    stack = _parts(found + traceback[: raised.start() if raised else None])
    parts = [*title, *stack, *message]
    end = len(title) + len(stack)
    stops = [*(i for i in range(end) if not parts[i].startswith(_FRAME)), end]

    def rank(i: int) -> tuple[int, int]:
        part = parts[i]
        if i in (end, end - 1):  # the last exception, and where it was raised
            return 0, -i
        if not part.startswith(_FRAME):  # Of chained exceptions, the first is the root cause.
            return 3 if part == TRACEBACK else 1, i
        return 4 if _LIBRARY.search(part) else 2, stops[bisect(stops, i)] - i

    kept: set[int] = set()
    room = max_chars
    for i in sorted(range(len(parts)), key=rank):
        if (size := len(parts[i]) + len(_GAP) + 2) <= room or not kept:
            kept.add(i)
            room -= size
    lines = []
    for is_kept, run in groupby(range(len(parts)), kept.__contains__):
        lines += [parts[i] for i in run] if is_kept else [_GAP]
    return "\n".join(lines)


def _parts(text: str) -> list[str]:
    return _FRAME_OR_LINE.findall(_FILLER_LINE.sub("", text))
