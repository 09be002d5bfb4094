"""Reads what is not a web page: Markdown, plain text and PDFs. Their text is passed on whole."""

import re
from collections.abc import Collection
from html import escape

from msgspec.structs import replace

from protocol.results import Page
from workers.page import dom
from workers.page.blocks import one_line, visible
from workers.page.formats import preformatted
from workers.page.limits import unreadable
from workers.page.links import Links
from workers.page.verdict import SHORT_PAGE, Sight, judge
from workers.page.walk import read_blocks
from workers.page.webpage import written

_URL = re.compile(r"""https?://[^\s<>"'`\\)\]]*[^\s<>"'`\\)\].,;:!?]""")
_FRONT_MATTER = re.compile(r"---\n(.{0,5000}?)\n---\n", re.S)
_TITLE = re.compile(r"""^title: *["']?(.{1,300}?)["']? *$""", re.M)
_HEADING = re.compile(r"\s*# +(.+)")
_LINK = re.compile(r"!?\[[^\[\]]*\]\([^()]*\)")


def from_markdown(
    markdown: str, url: str, formats: Collection[str], title: str, status: int
) -> Page:
    markdown = _clean(markdown)
    front = _FRONT_MATTER.match(markdown)
    body = markdown[front.end() :] if front else markdown
    named = (front and _TITLE.search(front[1])) or _HEADING.match(body)
    title = one_line(title or (named[1] if named else ""))[:500]
    judge(_sight(body, title), status, can_render=False)
    _require_text(markdown)
    page = Page(url=url, title=title, markdown=markdown if "markdown" in formats else None)
    if set(formats) <= {"markdown"}:
        return page
    from markdown_it import MarkdownIt

    parser = MarkdownIt("commonmark", {"maxNesting": 100}).enable(["table", "strikethrough"])
    tree = dom.parse(f"<body>{parser.render(body)}", rendered=True)
    blocks = read_blocks(tree.body, reveal=True).blocks if tree.body else []
    derived = written(blocks, tree, Links(url), set(formats) - {"markdown"})
    return replace(derived, url=url, title=title, markdown=page.markdown)


def from_text(text: str, url: str, formats: Collection[str], status: int) -> Page:
    text = _clean(text)
    if status >= 400:  # A text file may say anything, so only its status can condemn it.
        judge(_sight(text, ""), status, can_render=False)
    _require_text(text)
    return _verbatim(text, url, formats, html=preformatted(text, "") if "html" in formats else None)


def from_pdf(body: bytes, url: str, formats: Collection[str]) -> Page:
    from workers.page.pdf import read_pdf

    pdf = read_pdf(body)
    pages = [text for text in pdf.pages if text]
    warnings = []
    if blank := len(pdf.pages) - len(pages):
        warnings.append(
            f"{blank} of the PDF's {len(pdf.pages)} pages have no text: blank or scanned"
        )
    html = "\n".join(f"<p>{escape(text)}</p>" for text in pages) if "html" in formats else None
    text = "\n\n".join(pages)
    page = _verbatim(text, url, formats, html)
    return replace(page, title=pdf.title, byline=pdf.author, warnings=warnings)


def _verbatim(text: str, url: str, formats: Collection[str], html: str | None) -> Page:
    return Page(
        url=url,
        markdown=text if "markdown" in formats else None,
        text=text if "text" in formats else None,
        html=html,
        links=list(dict.fromkeys(_URL.findall(text))) if "links" in formats else None,
    )


def _clean(text: str) -> str:
    return visible(text).replace("\r\n", "\n").replace("\r", "\n")


def _require_text(text: str) -> None:
    if not text.strip():
        raise unreadable("the page has no text")


def _sight(markdown: str, title: str) -> Sight:
    if len(markdown) > 4 * SHORT_PAGE:
        return Sight(title, [], len(markdown))
    pieces = _LINK.sub("", markdown).split("```")
    lines = [line.strip("#*_=- \t") for prose in pieces[::2] for line in prose.split("\n")]
    lines = [line for line in lines if line]
    return Sight(title, lines, sum(map(len, lines + pieces[1::2])))
