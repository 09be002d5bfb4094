"""DokuWiki, in its default template."""

from selectolax.lexbor import LexborNode

from workers.page.sites.marks import BOILERPLATE, CONTENT, mark


def matches(body: LexborNode) -> bool:
    return any(child.attributes.get("id") == "dokuwiki__site" for child in body.iter())


def adjust(body: LexborNode) -> None:
    mark(body, "#dokuwiki__content", CONTENT)
    mark(body, ".pageId, #dw__toc", BOILERPLATE)
    for icon in body.css("a.diff_link > img"):  # A history's only way to a change is this icon.
        icon.replace_with("diff")
    for link in body.css("a.wikilink2[href]"):  # There is no such page.
        del link.attrs["href"]
    for code in body.css("pre.code"):
        if len(names := (code.attrs.get("class") or "").split()) > 1:
            code.attrs["data-lang"] = names[-1]
