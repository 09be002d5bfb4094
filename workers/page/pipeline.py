"""The pipeline's two entrances. Each returns a `Page` or raises a `Failure` that says why not."""

import os
from collections.abc import Collection

# NumPy reads this on import. Its threads would only spin: the model's matrices are tiny.
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")

from w3lib.encoding import html_to_unicode

from protocol.errors import Failure
from protocol.results import Page
from workers.page.documents import from_markdown, from_pdf, from_text
from workers.page.media import Label, Media, is_pdf, media_of, refuse_binary
from workers.page.verdict import judge_status
from workers.page.webpage import read_html

_ERROR_BODY_BYTES = 500_000  # enough to recognise a bot wall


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
    label = Label.of(content_type, url)
    if status >= 400:
        body = body[:_ERROR_BODY_BYTES]
    if is_pdf(body, label):
        judge_status(status)
        return from_pdf(body, url, formats)
    try:
        refuse_binary(body, label)
    except Failure:
        judge_status(status)
        raise
    _, text = html_to_unicode(content_type, body)
    match media_of(text, label):
        case Media.HTML:
            return read_html(text, url, formats, status, rendered, scope=scope)
        case Media.MARKDOWN:
            return from_markdown(text, url, formats, "", status)
        case Media.TEXT:
            return from_text(text, url, formats, status)


def read_markdown(
    markdown: str, url: str, formats: Collection[str], *, title: str = "", status: int = 200
) -> Page:
    """Check the Markdown that a hosted reader made of a page, and derive the other formats."""
    return from_markdown(markdown, url, formats, title, status)
