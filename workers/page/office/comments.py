"""Comments, which anydoc leaves out of Office Open XML and runs into the text of OpenDocument."""

import re
from collections.abc import Iterator
from html import escape

from workers.page.blocks import one_line
from workers.page.documents import html_as_markdown
from workers.page.office.package import Package, attribute, elements, plain_text, word_text
from workers.page.office.workbooks import sheet_parts

_REFERENCE = re.compile(rb"<w:commentReference\s[^<>]*+>")
_SLIDE_COMMENTS = re.compile(r"ppt/comments/[^/]+\.xml")


def with_inline_comments(body: bytes, package: Package) -> bytes:
    """A DOCX or OpenDocument file, with each comment in brackets where it is attached."""
    comments = {
        attribute(each.tag, "id"): _bracketed(
            attribute(each.tag, "author"), word_text(each.content)
        )
        for each in elements(package.read("word/comments.xml"), "comment")
    }
    if comments:
        # Each is written once, however often the text refers to it.
        document = _REFERENCE.sub(
            lambda tag: (
                b'<w:t xml:space="preserve">%b</w:t>' % comments.pop(attribute(tag[0], "id"), b"")
            ),
            package.read("word/document.xml"),
        )
        return package.repacked({"word/document.xml": document})
    content, parts, position = package.read("content.xml"), [], 0
    for each in elements(content, "annotation"):
        author = next((plain_text(name.content) for name in elements(each.content, "creator")), "")
        said = _bracketed(
            author, " ".join(plain_text(p.content) for p in elements(each.content, "p"))
        )
        tag_before = content.rfind(b"<", position, each.start)
        is_in_cell = tag_before >= 0 and content.startswith(b"<table:table-cell", tag_before)
        parts += [
            content[position : each.start],
            b"<text:p>%b</text:p>" % said if is_in_cell else said,
        ]
        position = each.end
    if not parts:
        return body
    return package.repacked({"content.xml": b"".join([*parts, content[position:]])})


def cell_comments(package: Package) -> str:
    """A section that lists the comments on the visible sheets of an XLSX file. Empty if none."""
    items = "".join(f"<li>{escape(line)}</li>" for line in _cell_comments(package))
    return html_as_markdown(f"<h2>Comments</h2><ul>{items}</ul>", "") if items else ""


def slide_comment_warnings(package: Package) -> list[str]:
    parts = filter(_SLIDE_COMMENTS.fullmatch, package.names)
    has_comments = any(next(elements(package.read(name), "cm"), None) for name in parts)
    return ["the presentation's review comments are left out"] if has_comments else []


def _cell_comments(package: Package) -> Iterator[str]:
    people = {
        attribute(each.tag, "id"): attribute(each.tag, "displayName")
        for each in elements(package.read("xl/persons/person.xml"), "person")
    }
    seen: set[str] = set()
    for sheet, part in sheet_parts(package).items():
        names = [name for name in package.related(part).values() if "comment" in name.lower()]
        xml = b"".join(package.read(name) for name in dict.fromkeys(names) if name not in seen)
        seen.update(names)
        found = [
            (attribute(each.tag, "ref"), people.get(attribute(each.tag, "personId")), each.content)
            for each in elements(xml, "threadedComment")
        ]
        # A thread is also saved as a plain comment, for older versions of Excel.
        threaded = {cell for cell, _, _ in found}
        found += [
            (cell, None, each.content)
            for each in elements(xml, "comment")
            if (cell := attribute(each.tag, "ref")) not in threaded
        ]
        for cell, author, content in found:
            yield f"{sheet}, cell {cell}{f', by {author}' if author else ''}: {plain_text(content)}"


def _bracketed(author: str, text: str) -> bytes:
    by = f" by {one_line(author)}" if author else ""
    return escape(f" (Comment{by}: {text}) ").encode(errors="replace")
