"""Gitea and its fork Forgejo. Their pages are mostly short labels, which look like boilerplate."""

from selectolax.lexbor import LexborNode

from workers.page.sites.marks import BOILERPLATE, CONTENT, mark

_HIDDEN = "noscript, .ui.modal, .ui.dropdown > .menu, .tippy-target, .raw-content, .ellipsis-button"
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
    "octicon-git-pull-request": "Open",
    "octicon-git-merge": "Merged",
    "octicon-git-pull-request-closed": "Closed",
    "octicon-git-pull-request-draft": "Draft",
}
_CHECK_STATES = {
    "octicon-check": "passed",
    "octicon-x": "failed",
    "octicon-dot-fill": "pending",
    "octicon-skip": "skipped",
    "gitea-exclamation": "error or warning",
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
    _label_icons(body)
    # It names the owner, whoever wrote the page.
    for owner in body.parser.css("meta[name=author]"):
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


def _label_icons(body: LexborNode) -> None:
    """Write out the states and counts that only an icon or a tooltip explains."""
    for icon in body.css("#issue-list .flex-item-leading svg, #issue-list .flex-item-icon svg"):
        if state := _state_of(icon, _STATES):
            # Older versions draw a closed pull request as an open one, in red.
            is_red = "red" in (icon.attrs.get("class") or "").split()
            icon.insert_after("Closed" if is_red else state)
    for icon in body.css("svg.commit-status"):
        if (state := _state_of(icon, _CHECK_STATES)) and (holder := icon.parent):
            if check := holder.css_first(".commit-status-item > .status-context"):
                check.insert_child(f" [{state}]")
            else:
                icon.insert_after(f" [checks: {state}] ")
    for icon in body.css("#issue-list svg.octicon-comment"):
        icon.insert_after("Comments: ")
    for icon in body.css("#issue-list svg.octicon-checklist"):
        icon.insert_after("Tasks done: ")
    for node in body.css(
        ":is(.commit-divergence, .issue-content-right .item span)[data-tooltip-content]"
    ):
        if node.tag == "div" or not node.text().strip():
            node.replace_with(f" {node.attrs['data-tooltip-content']} ")


def _state_of(icon: LexborNode, states: dict[str, str]) -> str | None:
    names = (icon.attrs.get("class") or "").split()
    return next((states[name] for name in names if name in states), None)
