"""The readers of the text formats. Markdown and plain text are passed on whole."""

import re
from collections.abc import Collection
from html import escape

from msgspec.structs import replace

from protocol.results import Page, Section
from workers.page import dom
from workers.page.blocks import BlockTree, one_line, visible, word_set
from workers.page.formats import preformatted
from workers.page.limits import nothing_to_read, unreadable
from workers.page.links import Links
from workers.page.markdown import to_markdown
from workers.page.media import Resource
from workers.page.verdict import SHORT_PAGE, PageSignals, judge
from workers.page.walk import read_blocks
from workers.page.webpage import read_html, written

MAX_CONVERTED_CHARS = 10_000_000
TERMINAL_CODE = re.compile(r"\x1b\[[0-9;?]*+[A-Za-z]")  # such as a build log's colours
_BASE64 = re.compile(r"(?<=;base64,)(?:[A-Za-z0-9+/=]{16,}+(?:\n(?=[A-Za-z0-9+/=]{16}))?)++")
_URL = re.compile(r"""https?://[^\s<>"'`\\)\]]*[^\s<>"'`\\)\].,;:!?]""")
_FRONT_MATTER = re.compile(r"---\n(.{0,5000}?)\n---\n", re.S)
_TITLE = re.compile(r"""^title: *["']?(.{1,300}?)["']? *$""", re.M)
_HEADING = re.compile(r"\s*# +(.+)")
_LINK = re.compile(r"!?\[[^\[\]]*\]\([^()]*\)")
_JSON_START = re.compile(r'\s*+(?:\[\s*+)?\{\s*+"')
_CODE_TYPE = re.compile(r"script|css|python|ruby|perl|php|java|yaml|toml|sql|x-(?:c|sh|go|rust)")
_CODE_FILES = word_set("cmakelists.txt dockerfile gemfile makefile rakefile")
_CODE_SUFFIXES = word_set(
    "bash c cc cfg cjs clj cmake conf cpp cs css cts cu cxx dart el erl ex exs fish go gradle "
    "graphql groovy h hh hpp hs ini java jl js jsx kt kts less lisp lua m mjs mk ml mm mts nim nix "
    "php pl pm proto ps1 py pyi pyx r rb rs scala scss sh sol sql svelte swift tf toml ts tsx vue "
    "yaml yml zig zsh"
)


def from_html(resource: Resource) -> Page:
    return read_html(
        resource.text,
        resource.url,
        resource.formats,
        resource.status,
        resource.rendered,
        scope=resource.scope,
    )


def from_markdown_file(resource: Resource) -> Page:
    return from_markdown(resource.text, resource.url, resource.formats, "", resource.status)


def from_markdown(
    markdown: str, url: str, formats: Collection[str], title: str, status: int
) -> Page:
    markdown = _clean(markdown)
    front = _FRONT_MATTER.match(markdown)
    body = markdown[front.end() :] if front else markdown
    named = (front and _TITLE.search(front[1])) or _HEADING.match(body)
    title = one_line(title or (named[1] if named else ""))[:500]
    judge(_signals(body, title), status, can_render=False)
    return _markdown_page(markdown, body, url, formats, title)


def converted(markdown: str, resource: Resource, kind: str, title: str = "") -> Page:
    """A page from the Markdown that another format was turned into. It cannot be a bot check."""
    if len(markdown) > MAX_CONVERTED_CHARS:
        raise nothing_to_read(
            f"the document's text is over the limit of {MAX_CONVERTED_CHARS:,} characters"
        )
    markdown = tidied(markdown)
    if not markdown.strip():
        raise unreadable("the document has no text")
    named = _HEADING.match(markdown)
    title = one_line(title or (named[1] if named else ""))[:500]
    page = _markdown_page(markdown, markdown, resource.url, resource.formats, title)
    return replace(page, kind=kind)


def tidied(markdown: str) -> str:
    """Without invisible characters, inline files, or blank lines at its ends."""
    markdown = _clean(markdown).strip("\n")
    return _BASE64.sub("…", markdown) if ";base64," in markdown else markdown


def with_fence_closed(markdown: str) -> str:
    """So that a code block left open does not swallow the text that is put after it."""
    if "```" not in markdown and "~~~" not in markdown:
        return markdown
    from markdown_it import MarkdownIt

    last = MarkdownIt("commonmark").disable("inline").parse(f"{markdown}\n\nx")[-1:]
    return f"{markdown}\n{last[0].markup}" if last and last[0].type == "fence" else markdown


def html_as_markdown(html: str, url: str, *, top_level: int = 1) -> str:
    """All of a piece of HTML, with its headings moved down to start at `top_level`."""
    tree = dom.parse(f"<body>{html}", rendered=True)
    blocks = read_blocks(tree.body, whole_page=True).blocks if tree.body else []
    headings = [block for block in blocks if block.level]
    shift = max(top_level - min((block.level for block in headings), default=top_level), 0)
    for block in headings:
        block.level = min(block.level + shift, 6)
    return "".join(to_markdown(blocks, Links(url)))


def heading(text: str) -> str:
    return html_as_markdown(f"<h2>{escape(text)}</h2>", "")


def _markdown_page(
    markdown: str, body: str, url: str, formats: Collection[str], title: str
) -> Page:
    """`body` is the Markdown without its front matter."""
    _require_text(markdown)
    if set(formats) <= {"markdown"}:
        return Page(url, title, markdown=markdown if formats else None, kind="markdown")
    from markdown_it import MarkdownIt

    parser = MarkdownIt("commonmark", {"maxNesting": 100}).enable(["table", "strikethrough"])
    tree = dom.parse(f"<body>{parser.render(body)}", rendered=True)
    whole = read_blocks(tree.body, reveal=True) if tree.body else BlockTree()
    page = written(whole, whole.blocks, tree, Links(url), set(formats) - {"markdown"})
    if "markdown" in formats:  # The offsets that were found are not in this text.
        page = replace(page, markdown=markdown, sections=None, anchors=None)
    return replace(page, url=url, title=title, kind="markdown")


def from_text(resource: Resource) -> Page:
    text = _clean(resource.text)
    # A text file may say anything, so only its status counts.
    if resource.status >= 400 or not text.strip():
        judge(_signals(text, ""), resource.status, can_render=False)
    _require_text(text)
    html = preformatted(text, "") if "html" in resource.formats else None
    kind = _kind_of_text(text, resource)
    # A comment in code is no heading, but a plain text may well be Markdown.
    sections: list[Section] | None = None if kind == "text" else []
    return replace(verbatim(text, resource, html), kind=kind, sections=sections)


def _kind_of_text(text: str, resource: Resource) -> str:
    claimed, suffix = resource.media_type, resource.suffix[1:]
    if claimed.endswith("json") or suffix == "json" or _JSON_START.match(text):
        return "json"
    if claimed in ("text/csv", "text/tab-separated-values") or suffix in ("csv", "tsv"):
        return "csv"
    name = resource.url.partition("?")[0].rpartition("/")[2].lower()
    is_code = suffix in _CODE_SUFFIXES or name in _CODE_FILES or text.startswith("#!")
    return "code" if is_code or _CODE_TYPE.search(claimed) else "text"


def verbatim(text: str, resource: Resource, html: str | None) -> Page:
    """A page whose Markdown and plain text are both `text`."""
    formats = resource.formats
    return Page(
        url=resource.url,
        markdown=text if "markdown" in formats else None,
        text=text if "text" in formats else None,
        html=html,
        links=list(dict.fromkeys(_URL.findall(text))) if "links" in formats else None,
    )


def _clean(text: str) -> str:
    return visible(TERMINAL_CODE.sub("", text)).replace("\r\n", "\n").replace("\r", "\n")


def _require_text(text: str) -> None:
    if not text.strip():
        raise unreadable("the page has no text")


def _signals(markdown: str, title: str) -> PageSignals:
    if len(markdown) > 4 * SHORT_PAGE:
        return PageSignals(title, [], len(markdown))
    pieces = _LINK.sub("", markdown).split("```")
    lines = [line.strip("#*_=- \t") for prose in pieces[::2] for line in prose.split("\n")]
    lines = [line for line in lines if line]
    return PageSignals(title, lines, sum(map(len, lines + pieces[1::2])))
