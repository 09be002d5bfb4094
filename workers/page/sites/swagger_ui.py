"""Swagger UI, once it is rendered. Its operations are buttons, and its servers a drop-down list."""

from selectolax.lexbor import LexborNode

from workers.page.sites.marks import BOILERPLATE, mark

_CONTROLS = (
    ".try-out, .auth-wrapper, .responses-header, .response-control-media-type > small, "
    ".model-example > .tab"
)


def matches(body: LexborNode) -> bool:
    return body.css_first(".swagger-ui .opblock-summary") is not None


def adjust(body: LexborNode) -> None:
    mark(body, _CONTROLS, BOILERPLATE)
    for version in body.css(".info .title small:has(pre)"):
        version.replace_with(f" ({version.text().strip()})")
    for choices in body.css(".servers select, .schemes select, select.content-type"):
        choices.replace_with(", ".join(option.text() for option in choices.css("option")))
    for links in body.css(".response-col_links"):
        if links.text().strip() == "No links":
            links.decompose()
    for title in body.css(".opblock-body h4"):
        title.replace_with(_element(title, "h5", title.text()))
    for summary in body.css(".opblock-summary"):
        _as_heading(summary)


def _as_heading(summary: LexborNode) -> None:
    """Each operation gets a heading. A closed one keeps the link that opens it."""
    state = ((summary.parent and summary.parent.attrs.get("class")) or "").split()
    method, path, about = (
        " ".join(node.text().split()) if node else ""
        for node in (
            summary.css_first(".opblock-summary-method"),
            summary.css_first("[data-path]"),
            summary.css_first(".opblock-summary-description"),
        )
    )
    status = " (deprecated)" if "opblock-deprecated" in state else ""
    summary.insert_before(_element(summary, "h4", f"{method} {path}"))
    summary.insert_before(line := _element(summary, "p", f"{about}{status} "), move=True)
    if "is-open" not in state and (link := summary.css_first("a[href]")):
        details = _element(summary, "a", "Details")
        details.attrs["href"] = link.attrs["href"]
        line.insert_child(details)
    summary.decompose()


def _element(beside: LexborNode, tag: str, text: str) -> LexborNode:
    element = beside.parser.create_node(tag)
    element.insert_child(text)
    return element
