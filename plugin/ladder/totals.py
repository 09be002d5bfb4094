"""Running totals of the metrics, so that the badge and the advice read only lines that are new.

The file is a cache, rebuilt whenever the metrics or the prices are no longer those it was made
from. Its first line is JSON. The rest is a row of fixed width for each session, sorted by key, so
that one is found without reading the others.
"""

from __future__ import annotations

import time

from . import fastjson, files, records
from .prices import Prices

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import BinaryIO

    from .fastjson import Json

_FORMAT = 2  # Raise it when lines are to be valued differently.
_KEY, _ROW = 16, 48


def savings(session_id: str) -> tuple[int, int] | None:
    """Picodollars saved in one session and in all, or None if there are no metrics."""
    head, file = _open_current()
    with file:
        in_session = _Rows(file).find(files.fingerprint(session_id).encode())[1]
    return (in_session or 0, head["saved"]) if head["records"] else None


def recent_advice() -> list[str]:
    head, file = _open_current()
    file.close()
    by_agent: dict[str, records.Tally] = {}
    for day, tallies in head["days"].items():
        if records.is_recent(int(day) * 86400, time.time()):
            for agent, tally in tallies.items():
                records.add(by_agent.setdefault(agent, {}), tally)
    return records.advice(by_agent)


class _Rows:
    """The sorted rows that follow a file's current position."""

    def __init__(self, file: BinaryIO) -> None:
        self._file = file
        self._start = file.tell()
        self.count = (file.seek(0, 2) - self._start) // _ROW

    def read(self, first: int, stop: int) -> bytes:
        self._file.seek(self._start + first * _ROW)
        return self._file.read((stop - first) * _ROW)

    def find(self, key: bytes) -> tuple[int, int | None]:
        """Where a key is or belongs, and its amount if it is there."""
        low, high = 0, self.count
        while low < high:
            middle = (low + high) // 2
            row = self.read(middle, middle + 1)
            if row[:_KEY] == key:
                return middle, int(row[_KEY:])
            low, high = (middle + 1, high) if row[:_KEY] < key else (low, middle)
        return low, None

    def plus(self, gains: dict[bytes, int]) -> bytes:
        pieces, copied = [], 0
        for key, gain in sorted(gains.items()):
            position, amount = self.find(key)
            pieces += [self.read(copied, position), b"%s%31d\n" % (key, (amount or 0) + gain)]
            copied = position + (amount is not None)
        return b"".join([*pieces, self.read(copied, self.count)])


def _open_current() -> tuple[Json, BinaryIO]:
    """The up-to-date head, and the file, locked and positioned at its rows."""
    metrics, prices = files.metrics_path(), Prices()
    file = files.open_locked(files.in_config("frugal", f"totals-{files.fingerprint(metrics)}"))
    head = fastjson.parse_object(file.readline()) or {}
    rows_at = file.tell()
    rows = _Rows(file)
    is_whole = head.get("rows") == rows.count
    if not is_whole or head["source"] != _source(metrics, head["offset"], prices):
        head = {"offset": 0, "records": 0, "saved": 0, "days": {}}
        rows.count = 0
    if "source" not in head or files.size(metrics) > head["offset"]:
        body = rows.plus(_absorb(head, metrics, prices))
        head |= {"source": _source(metrics, head["offset"], prices), "rows": len(body) // _ROW}
        first_line = fastjson.dumps(head).encode() + b"\n"
        # Emptied first, so that a write cut short shows in the row count.
        file.seek(0)
        file.truncate()
        file.write(first_line + body)
        rows_at = len(first_line)
    file.seek(rows_at)
    return head, file


def _absorb(head: Json, metrics: str, prices: Prices) -> dict[bytes, int]:
    """Add the new lines to `head`, and return what each session has gained."""
    now = time.time()
    reader = records.RecordReader(prices)
    gains: dict[str, int] = {}
    days = {day: t for day, t in head["days"].items() if records.is_recent(int(day) * 86400, now)}
    for line, end in files.lines(metrics, head["offset"]):
        head["offset"] = end
        if record := reader.read(line):
            head["records"] += 1
            for agent, share in record.shares:
                gains[record.session] = gains.get(record.session, 0) + records.saved(share)
                if agent and records.is_recent(record.time, now):
                    day = days.setdefault(str(int(record.time // 86400)), {})
                    records.add(day.setdefault(agent, {}), share)
    head |= {"days": days, "saved": head["saved"] + sum(gains.values())}
    return {files.fingerprint(session).encode(): gain for session, gain in gains.items()}


def _source(metrics: str, offset: int, prices: Prices) -> str:
    """Stands for the prices, and for both ends of the part of the metrics that has been read."""
    span = min(offset, 1024)
    with open(metrics, "rb") as file:
        start = file.read(span)
        file.seek(offset - span)
        return files.fingerprint(repr((_FORMAT, prices.fingerprint(), start, file.read(span))))
