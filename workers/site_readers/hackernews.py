"""Hacker News: an item and all its replies, from the search API that the site links to.

Each top comment is a heading, with its replies in nested lists.
"""

from collections.abc import Iterator
from html import escape

import msgspec

from protocol.results import Page
from workers.page.limits import unreadable
from workers.site_readers.document import HtmlDocument
from workers.site_readers.markup import counted, facts, link, post_body
from workers.site_readers.visit import Visit

_GAP_S = 0.36  # 10,000 requests an hour
_MAX_INDENTS = 8  # A deeper reply is indented no further, and names whom it answers.


class _Item(msgspec.Struct):
    id: int
    created_at: str | None = None
    author: str | None = None
    title: str | None = None
    url: str | None = None
    text: str | None = None
    points: int | None = None
    parent_id: int | None = None
    story_id: int | None = None
    children: list["_Item"] = []

    @property
    def name(self) -> str:
        return self.author or "[deleted]"

    @property
    def day(self) -> str:
        return (self.created_at or "")[:10]


async def read(visit: Visit) -> Page | None:
    number = visit.query.get("id", "")
    if not number.isdecimal():
        return None
    reply = await visit.get(f"https://hn.algolia.com/api/v1/items/{int(number)}", gap_s=_GAP_S)
    return await visit.render(write, reply.content)


def write(reply: bytes) -> HtmlDocument:
    try:
        item = msgspec.json.decode(reply, type=_Item)
    except (msgspec.DecodeError, RecursionError):
        raise unreadable("the reply is not a Hacker News item") from None
    about = [
        item.url and link(item.url, item.url),
        None if item.points is None else counted(item.points, "point"),
        escape(f"by {item.name}"),
        escape(item.day),
        counted(sum(bool(each.text) for each in _below(item)), "comment"),
    ]
    if item.parent_id:
        places = {"parent": item.parent_id, "story": item.story_id}
        about += [link(name, f"item?id={number}") for name, number in places.items() if number]
    parts = [facts(about), f"<div>{post_body(item.text)}</div>"]
    for comment in _shown(item):
        heading = escape(f"{comment.name}, {comment.day}")
        parts.append(f'<h2 id="{comment.id}">{heading}</h2>{_with_replies(comment, 1)}')
    title = item.title or f"Comment by {item.name}"
    return HtmlDocument(title, "".join(parts), item.author, item.day or None)


def _with_replies(comment: _Item, depth: int) -> str:
    if depth < _MAX_INDENTS:
        items = [_entry(reply, "", _with_replies(reply, depth + 1)) for reply in _shown(comment)]
    else:
        names = {each.id: each.name for each in (comment, *_below(comment))}
        items = [
            _entry(reply, f" to {names.get(reply.parent_id or 0, '?')}", post_body(reply.text))
            for reply in _below(comment)
            if reply.text
        ]
    return f"{post_body(comment.text)}<ul>{''.join(items)}</ul>"


def _entry(reply: _Item, addressee: str, html: str) -> str:
    return f'<li id="{reply.id}"><b>{escape(reply.name)}</b>{escape(addressee)}: {html}</li>'


def _shown(item: _Item) -> list[_Item]:
    """A deleted comment stays only to hold its replies."""
    return [reply for reply in item.children if reply.text or reply.children]


def _below(item: _Item) -> Iterator[_Item]:
    waiting = item.children[::-1]
    while waiting:
        yield (reply := waiting.pop())
        waiting += reversed(reply.children)
