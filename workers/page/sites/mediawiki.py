"""MediaWiki, as on Wikipedia. Its histories and logs are lists of links inside forms."""

from html import escape

from selectolax.lexbor import LexborNode

from workers.page.sites.marks import BOILERPLATE, CONTENT, mark

_CONTROLS = (
    "#siteSub, .mw-indicators, .printfooter, .rcoptions, .mw-history-legend, #mw-history-searchform"
)
# These are inside a line, which reading them as menus would split.
_INLINE_CONTROLS = (
    ".mw-jump-link, .mw-cite-backlink, .mw-usertoollinks, .mw-changeslist-time, .mw-history-undo, "
    "#pagehistory input, #vector-toc-collapsed-button"
)


def matches(body: LexborNode) -> bool:
    return "mediawiki" in (body.attrs.get("class") or "").split()


def adjust(body: LexborNode) -> None:
    mark(body, ".mw-body", CONTENT)
    mark(body, _CONTROLS, BOILERPLATE)
    for node in body.css(_INLINE_CONTROLS):
        node.decompose(recursive=False)
    for source in body.css(".mwe-math-fallback-source-inline, .mwe-math-fallback-source-display"):
        is_block = "display" in (source.attrs.get("class") or "")
        tex = escape(source.text().strip("$ "))
        source.inner_html = f'<math display={"block" if is_block else "inline"} alttext="{tex}">'
    for link in body.css("a.new[href]"):  # There is no such page: it leads to an empty editor.
        del link.attrs["href"]
    for entries in body.css(".mw-pager-body, .mw-pager-body > h4"):
        entries.attrs["class"] = "entries"  # A history is content, though named as a pager.
    for link in body.css(".mw-changeslist-links > span"):  # The style sheet puts bars between them.
        link.insert_after(" ")
