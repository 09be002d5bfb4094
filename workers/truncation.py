"""Cuts a page to what one frame can carry, so that a huge page is still an answer."""

from bisect import bisect
from itertools import accumulate

from msgspec.structs import replace

from protocol.codec import MAX_FRAME_BYTES, MAX_VALUES, BadFrame, encode
from protocol.messages import Reply
from protocol.results import Page
from protocol.url_policy import MAX_URL_CHARS

# Both leave room for the other fields, and for warnings that are added later.
MAX_LINKS = MAX_VALUES - 1000
_CONTENT_BYTES = MAX_FRAME_BYTES - 1024 * 1024
_MAX_WARNINGS = 20


def encode_reply(reply: Reply) -> bytes:
    """Raises BadFrame if the reply is too large and is not a page."""
    try:
        return encode(reply)
    except BadFrame:
        if not reply.page:
            raise
    return encode(replace(reply, page=_truncated(reply.page)))


def _truncated(page: Page) -> Page:
    """Each format gets an equal share of the frame."""
    texts = {name: text for name in ("markdown", "text", "html") if (text := getattr(page, name))}
    share = _CONTENT_BYTES // max(1, len(texts) + bool(page.links))
    warnings = [warning[:MAX_URL_CHARS] for warning in page.warnings[:_MAX_WARNINGS]]
    cut = {name: getattr(page, name)[:MAX_URL_CHARS] for name in ("url", "title", "byline")}
    for name, text in texts.items():
        cut[name] = text.encode(errors="replace")[:share].decode(errors="ignore")
        if (kept := len(cut[name])) < len(text):
            warnings.append(
                f"the page is too large: its {name} ends after {kept:,} of {len(text):,} characters"
            )
    if links := page.links:
        # 5 bytes is msgpack's longest string header.
        ends = accumulate(len(link.encode(errors="replace")) + 5 for link in links[:MAX_LINKS])
        cut["links"] = links[: bisect(list(ends), share)]
        if (kept := len(cut["links"])) < len(links):
            warnings.append(f"the page has {len(links):,} links; these are the first {kept:,}")
    return replace(page, warnings=warnings, **cut)
