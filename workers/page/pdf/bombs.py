"""Refuses a PDF whose streams unpack to too much."""

import re
import zlib

from workers.page.limits import MAX_PDF_STREAM_BYTES, MAX_PDF_UNPACKED_BYTES, unreadable

_STREAM = re.compile(rb">>\s{0,100}stream\r?\n?")
_NEVER_UNPACKED = re.compile(rb"/Subtype\s*/Image|/Type\s*/EmbeddedFile")
_MAX_FILTERS = 8


def refuse_bomb(body: bytes) -> None:
    """PDFium unpacks streams with no limit of ours, so try them first with one."""
    streams, view, total = list(_STREAM.finditer(body)), memoryview(body), 0
    for stream, following in zip(streams, [*streams[1:], None], strict=False):
        dictionary = body[max(0, stream.start() - 1000) : stream.start()].rpartition(b" obj")[2]
        if _NEVER_UNPACKED.search(dictionary):
            continue
        data: bytes | memoryview = view[stream.end() : following.start() if following else None]
        for _ in range(_MAX_FILTERS):
            try:
                data = zlib.decompressobj().decompress(data, MAX_PDF_STREAM_BYTES + 1)
            except zlib.error:
                break
            total += len(data)
            if len(data) > MAX_PDF_STREAM_BYTES or total > MAX_PDF_UNPACKED_BYTES:
                raise unreadable(
                    f"the PDF unpacks to over the limit of {MAX_PDF_STREAM_BYTES // 10**6} MB"
                    f" a stream or {MAX_PDF_UNPACKED_BYTES // 10**6} MB in all"
                )
