"""Gitea and its fork Forgejo. Their pages are mostly short labels, which look like boilerplate."""

from selectolax.lexbor import LexborNode

from workers.page.sites.marks import BOILERPLATE, CONTENT, mark

_HIDDEN = "noscript, .ui.modal, .ui.dropdown > .menu, .tippy-target, .raw-content"
_CONTROLS = (
    ".secondary-nav, .header-wrapper, .list-header, "
    ".repo-button-row .ui.button, .repo-button-row .dropdown, .clone-panel-popup, "
    ".issue-list-toolbar-right, "
    ".issue-title-buttons, .diff-detail-actions, .diff-file-header-actions, .file-actions, "
    ".file-header-right, .comment-header-right, .repo-view-file-tree-container, .ui.watching, "
    ".ui.pull.tabs, .select-branch, .timeline > .ui.warning.message, .issue-content-right form"
)
_STATES = {
    "octicon-issue-opened": "Open",
    "octicon-issue-closed": "Closed",
    "octicon-git-merge": "Merged",
    "octicon-git-pull-request-closed": "Closed",
    "octicon-git-pull-request-draft": "Draft",
}


def matches(body: LexborNode) -> bool:
    return any(child.attributes.get("class") == "full height" for child in body.iter())


def adjust(body: LexborNode) -> None:
    mark(body, ".page-content.repository, .page-content.dashboard.issues", CONTENT)
    mark(body, _CONTROLS, BOILERPLATE)
    for node in body.css(_HIDDEN):
        node.decompose(recursive=False)
    # An issue's labels and a file's path are content, though named as a sidebar and a breadcrumb.
    for field in body.css(".issue-sidebar-combo, .repo-button-row .breadcrumb"):
        field.attrs["class"] = "field"
    for time in body.css("[datetime]"):  # A browser shows "3 days ago".
        time.replace_with(f" {time.attrs['datetime']} ")
    # A list of issues shows each one's state only as an icon.
    for icon in body.css("#issue-list .flex-item-leading svg, #issue-list .flex-item-icon svg"):
        for name in (icon.attrs.get("class") or "").split():
            if name in _STATES:
                icon.insert_after(_STATES[name])
    for icon in body.css("#issue-list svg.octicon-comment"):
        icon.insert_after("Comments: ")
    for icon in body.css("#issue-list svg.octicon-checklist"):
        icon.insert_after("Tasks done: ")
    for owner in body.parser.css(
        "meta[name=author]"
    ):  # It names the owner, whoever wrote the page.
        owner.decompose()
    for counts in body.css(
        "#issue-filters, #issue-filters :is(.issue-list-toolbar-left, .small-menu-items)"
    ):
        counts.attrs["class"] = "field"  # "2 Open, 1 Closed", though named as a toolbar
    for avatar in body.css("#issue-list .assignee > img[title]"):
        avatar.insert_after(f"Assigned to {avatar.attrs['title']} ")
    for bar in body.css(".diff-file-header .diff-stats-bar"):
        if bar.parent:
            bar.parent.attrs["hidden"] = ""  # A count of lines, which would read as part of a name.
