"""Cuts a page to what one frame can carry, so that a huge page is still an answer."""

from bisect import bisect
from dataclasses import dataclass
from itertools import accumulate, islice

from msgspec.structs import replace

from protocol.codec import MAX_FRAME_BYTES, MAX_VALUES, BadFrame, encode
from protocol.messages import Reply
from protocol.results import Page, Section
from protocol.url_policy import MAX_URL_CHARS

# Both leave room for the other fields, and for warnings that are added later.
MAX_LINKS = MAX_VALUES - 1000
_CONTENT_BYTES = MAX_FRAME_BYTES - 1024 * 1024
_MAX_WARNINGS = 20
_SECTION_VALUES = 1 + len(Section.__struct_fields__)


@dataclass
class _Room:
    """What is left of a frame."""

    size: int = _CONTENT_BYTES
    values: int = MAX_LINKS

    def take(self, texts: list[str], *, values_each: int = 1, at_most: int = _CONTENT_BYTES) -> int:
        """Make room for as many of these as fit, and return their number."""
        # 5 bytes is msgpack's longest string header, and as long as an offset gets.
        sizes = (len(text.encode(errors="replace")) + 5 + 5 * values_each for text in texts)
        ends = [0, *islice(accumulate(sizes), self.values // values_each)]
        count = bisect(ends, min(self.size, at_most)) - 1
        self.size -= ends[count]
        self.values -= count * values_each
        return count


def encode_reply(reply: Reply) -> bytes:
    """Raises BadFrame if the reply is too large and is not a page."""
    try:
        return encode(reply)
    except BadFrame:
        if not reply.page:
            raise
    return encode(replace(reply, page=_truncated(reply.page)))


def _truncated(page: Page) -> Page:
    """Each format gets an equal share of the frame, and the structure what is left."""
    texts = {name: text for name in ("markdown", "text", "html") if (text := getattr(page, name))}
    share = _CONTENT_BYTES // max(1, len(texts) + bool(page.links))
    warnings = [warning[:MAX_URL_CHARS] for warning in page.warnings[:_MAX_WARNINGS]]
    cut = {name: getattr(page, name)[:MAX_URL_CHARS] for name in ("url", "title", "byline")}
    room = _Room()
    for name, text in texts.items():
        data = text.encode(errors="replace")[:share]
        cut[name] = data.decode(errors="ignore")
        room.size -= len(data)
        if (kept := len(cut[name])) < len(text):
            warnings.append(
                f"the page is too large: its {name} ends after {kept:,} of {len(text):,} characters"
            )
    if links := page.links:
        cut["links"] = links[: room.take(links, at_most=share)]
        if (kept := len(cut["links"])) < len(links):
            warnings.append(f"the page has {len(links):,} links; these are the first {kept:,}")
    return _with_structure_cut(replace(page, warnings=warnings, **cut), room)


def _with_structure_cut(page: Page, room: _Room) -> Page:
    end = len(page.markdown or page.text or "")
    sections = [replace(s, end=min(s.end, end)) for s in page.sections or () if s.start < end]
    anchors = [(name, offset) for name, offset in (page.anchors or {}).items() if offset <= end]
    # Sections may take half of the values, so that anchors get some too.
    titles = [section.title for section in sections[: room.values // (2 * _SECTION_VALUES)]]
    kept_sections = sections[: room.take(titles, values_each=_SECTION_VALUES)]
    kept_anchors = anchors[: room.take([name for name, _ in anchors])]
    warnings = page.warnings
    if len(kept_sections) < len(sections) or len(kept_anchors) < len(anchors):
        warnings = [*warnings, "the page is too large: its last sections and anchors are not known"]
    link_texts = (page.link_texts or [])[: len(page.links or ())]
    return replace(
        page,
        sections=page.sections and kept_sections,
        anchors=page.anchors and dict(kept_anchors),
        anchor_ends=None,
        other_anchors=None,
        link_texts=link_texts if link_texts and room.take(link_texts) == len(link_texts) else None,
        warnings=warnings,
    )
