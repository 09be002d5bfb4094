"""A git diff or patch, as a page with a section for each file."""

from __future__ import annotations

import codecs
import re
from hashlib import sha1, sha256
from typing import TYPE_CHECKING

from protocol.results import Page
from workers.site_readers.document import Document, Part, heading

if TYPE_CHECKING:
    import httpx

    from workers.site_readers.visit import Visit

_START = re.compile(rb"diff --git |From [0-9a-f]{40,64} ")
_BOUNDARY = re.compile(r"^(?=diff --git |From [0-9a-f]{40,64} Mon Sep 17 )", re.M)
_NEW_PATH = re.compile(r' (?:"b/(.+)"|b/(.+))$')
_BINARY = re.compile(r"^GIT binary patch\n.*", re.M | re.S)


async def read_diff(visit: Visit, reply: httpx.Response, name: str) -> Page | None:
    """None if the reply is no diff, such as a sign-in page."""
    return await visit.render(write, reply.content, name) if _START.match(reply.content) else None


def write(diff: bytes, name: str) -> Document:
    title = f"Changes in {name}"
    pieces = _BOUNDARY.split(diff.decode(errors="replace"))
    return Document(title, [heading(1, title), *(_part(piece) for piece in pieces if piece)])


def fenced(text: str, language: str) -> str:
    fence = "`" * max(3, max(map(len, re.findall("`+", text)), default=0) + 1)
    return f"{fence}{language}\n{text}\n{fence}"


def _part(piece: str) -> Part:
    piece = _BINARY.sub("Binary files differ", piece).rstrip("\n")
    if not piece.startswith("diff") or not (named := _NEW_PATH.search(piece.partition("\n")[0])):
        return Part(f"## Commit\n\n{fenced(piece, 'text')}")
    # Git quotes an unusual name, and writes its bytes as escapes.
    path = named[2].encode() if named[2] else codecs.escape_decode(named[1].encode())[0]
    short = sha1(path, usedforsecurity=False).hexdigest()
    anchors = [f"diff-{sha256(path).hexdigest()}", f"diff-{short}", short]  # GitHub, Gitea, GitLab
    return Part(f"{heading(2, path.decode(errors='replace'))}\n\n{fenced(piece, 'diff')}", anchors)
