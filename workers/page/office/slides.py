"""Numbers a presentation's slides.

anydoc runs slides together, so each is given a first title that holds a marker.
"""

import re

from workers.page.office import ppt
from workers.page.office.package import Package

_MARKER = "\U0010fffdslide\U0010fffd"
_MARKED = re.compile(rf"^#+ {_MARKER}$\n*", re.M)
_TITLE = re.compile(r"#+ (.+)\n*")
_HEADING = re.compile(r"^#{1,2} ", re.M)
_NUMBERED = re.compile(r"^## Slide (\d+)", re.M)
_PPTX_SLIDE = re.compile(r"/slides/[^/]+\.xml$")
_PPTX_START = re.compile(rb"<((?:\w+:)?spTree)(\s[^<>]*?)?(/?)>")
_PPTX_TITLE = (
    '<sp xmlns="http://schemas.openxmlformats.org/presentationml/2006/main"'
    ' xmlns:a="http://schemas.openxmlformats.org/drawingml/2006/main">'
    '<nvSpPr><nvPr><ph type="title"/></nvPr></nvSpPr>'
    f"<txBody><a:p><a:r><a:t>{_MARKER}</a:t></a:r></a:p></txBody></sp>"
)
_ODP_START = re.compile(rb"<(draw:page)(\s[^<>]*?)?(/?)>")
_ODP_TITLE = (
    '<draw:frame xmlns:presentation="urn:oasis:names:tc:opendocument:xmlns:presentation:1.0"'
    ' presentation:class="title">'
    f"<draw:text-box><text:p>{_MARKER}</text:p></draw:text-box></draw:frame>"
)


def marked(body: bytes, package: Package | None) -> bytes:
    if package is None:
        return ppt.with_titles(body, _MARKER)
    parts = {
        name: _with_first_child(package.read(name), _PPTX_START, _PPTX_TITLE)
        for name in filter(_PPTX_SLIDE.search, package.names)
    }
    parts["content.xml"] = _with_first_child(package.read("content.xml"), _ODP_START, _ODP_TITLE)
    return package.repacked(parts)


def split_marked(markdown: str) -> list[str]:
    return _MARKED.split(markdown)[1:]


def numbered(slides: list[str]) -> str:
    parts = []
    for number, slide in enumerate(slides, 1):
        title = _TITLE.match(slide)
        parts.append(f"## Slide {number}: {title[1]}" if title else f"## Slide {number}")
        parts.append(_HEADING.sub("### ", slide[title.end() if title else 0 :]).strip())
    return "\n\n".join(filter(None, parts))


def anchors(markdown: str) -> dict[str, int]:
    return {f"slide-{heading[1]}": heading.start() for heading in _NUMBERED.finditer(markdown)}


def _with_first_child(xml: bytes, start_tag: re.Pattern[bytes], child: str) -> bytes:
    def opened(tag: re.Match[bytes]) -> bytes:
        end = b"</%b>" % tag[1] if tag[3] else b""
        return b"<%b%b>%b%b" % (tag[1], tag[2] or b"", child.encode(), end)

    return start_tag.sub(opened, xml)
