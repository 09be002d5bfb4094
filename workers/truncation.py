"""Cuts a page to what one frame can carry, so that a huge page is still an answer."""

from msgspec.structs import replace

from protocol.codec import MAX_FRAME_BYTES, MAX_VALUES, BadFrame, encode
from protocol.messages import Reply
from protocol.results import Page
from protocol.url_policy import MAX_URL_CHARS

# Both leave room for the other fields, and for warnings that are added later.
MAX_LINKS = MAX_VALUES - 1000
_CONTENT_BYTES = MAX_FRAME_BYTES - 1024 * 1024
_MAX_WARNINGS = 100
_MAX_LINE_CHARS = 1000
_LINK_OVERHEAD_BYTES = 5  # msgpack's longest string header


def encode_reply(reply: Reply) -> bytes:
    """Raises BadFrame if the reply is too large and is not a page."""
    try:
        return encode(reply)
    except BadFrame:
        if not reply.page:
            raise
    return encode(replace(reply, page=_truncated(reply.page)))


def _truncated(page: Page) -> Page:
    """Each format gets an equal share of the frame, and what one leaves goes to the others."""
    texts = {
        name: text.encode(errors="replace")
        for name in ("markdown", "text", "html")
        if (text := getattr(page, name))
    }
    sizes = {name: len(text) for name, text in texts.items()}
    if page.links:
        sizes["links"] = sum(map(_link_bytes, page.links[:MAX_LINKS]))
    shares, room = {}, _CONTENT_BYTES
    for done, name in enumerate(sorted(sizes, key=sizes.__getitem__)):
        shares[name] = min(sizes[name], room // (len(sizes) - done))
        room -= shares[name]

    warnings = [warning[:_MAX_LINE_CHARS] for warning in page.warnings[:_MAX_WARNINGS]]
    cut: dict[str, object] = {}
    for name, text in texts.items():
        if shares[name] < len(text):
            cut[name] = start = text[: shares[name]].decode(errors="ignore")
            warnings.append(
                f"the page is too large: its {name} ends after {len(start):,} of "
                f"{len(getattr(page, name)):,} characters"
            )
    if page.links and (count := _links_within(page.links, shares["links"])) < len(page.links):
        cut["links"] = page.links[:count]
        warnings.append(f"the page has {len(page.links):,} links; these are the first {count:,}")
    return replace(
        page,
        url=page.url[:MAX_URL_CHARS],
        title=page.title[:_MAX_LINE_CHARS],
        byline=page.byline[:_MAX_LINE_CHARS],
        warnings=warnings,
        **cut,
    )


def _links_within(links: list[str], room: int) -> int:
    for count, link in enumerate(links[:MAX_LINKS]):
        room -= _link_bytes(link)
        if room < 0:
            return count
    return min(len(links), MAX_LINKS)


def _link_bytes(link: str) -> int:
    return len(link.encode(errors="replace")) + _LINK_OVERHEAD_BYTES
