"""Reads a gzipped file as whatever it holds."""

import zlib
from gzip import BadGzipFile, GzipFile
from io import BytesIO
from pkgutil import resolve_name

from protocol.results import Page
from workers.page.limits import nothing_to_read
from workers.page.media import Resource, format_of

MAX_UNPACKED_BYTES = 20 * 1024 * 1024  # as for a response that is not compressed


def from_gzip(resource: Resource) -> Page:
    try:
        body = GzipFile(fileobj=BytesIO(resource.body)).read(MAX_UNPACKED_BYTES + 1)
    except (BadGzipFile, EOFError, zlib.error) as error:
        raise nothing_to_read("the gzip file is damaged") from error
    if len(body) > MAX_UNPACKED_BYTES:
        raise nothing_to_read(
            f"the gzip file unpacks to over the limit of {MAX_UNPACKED_BYTES:,} bytes"
        )
    inner = resource.unpacked(body)
    page: Page = resolve_name(format_of(inner).reader)(inner)
    return page
