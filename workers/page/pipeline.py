"""The pipeline's two entrances. Each returns a `Page` or raises a `Failure` that says why not."""

import os
from collections.abc import Collection
from pkgutil import resolve_name

# NumPy reads this on import. Its threads would only spin: the model's matrices are tiny.
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")

import w3lib.encoding  # noqa: F401  Loaded now, so that the first page does not wait for it.

from protocol.errors import Failure
from protocol.results import Page
from workers.page.documents import from_markdown
from workers.page.error_pages import error_body
from workers.page.media import HTML_TYPES, Resource, format_of
from workers.page.verdict import judge_body, judge_status

_ERROR_BODY_BYTES = 500_000  # enough to recognise a bot check


def read_document(
    body: bytes,
    content_type: str,
    url: str,
    formats: Collection[str],
    *,
    status: int = 200,
    rendered: bool = False,
    scope: str = "main",
) -> Page:
    """Read a response from its final `url`. `rendered` says that a browser already ran it.

    `scope` is `main` for an HTML page's main content, or `page` for all its visible text.
    """
    if not rendered:  # A hosted browser's empty reply says nothing about the site.
        judge_body(body, status)
    if status >= 400:
        body = body[:_ERROR_BODY_BYTES]
    resource = Resource(body, content_type, url, formats, status, rendered, scope)
    try:
        document_format = format_of(resource)
    except Failure:
        judge_status(status)
        raise
    if document_format.binary_name:  # An error page is read as text: it may be a bot check.
        judge_status(status)
    try:
        page: Page = resolve_name(document_format.reader)(resource)
    except Failure as failure:
        failure.body = error_body(resource, is_html=document_format.media_types == HTML_TYPES)
        raise
    return page


def read_markdown(
    markdown: str, url: str, formats: Collection[str], *, title: str = "", status: int = 200
) -> Page:
    """Check the Markdown that a hosted reader made of a page, and derive the other formats."""
    return from_markdown(markdown, url, formats, title, status)
