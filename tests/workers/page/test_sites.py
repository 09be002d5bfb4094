"""Pages in the markup of the generators that `workers/page/sites` knows."""

import pytest

from tests.workers.page.helpers import PROSE, URL, read


def forge_page(content):
    return (
        "<body><div class='full height'><noscript>This website requires JavaScript.</noscript>"
        "<div class='page-content repository'><div class=secondary-nav>Watch Star Fork</div>"
        f"{content}<div class='ui small modal'>Block a user</div></div></div>"
    )


def test_a_forge_issue_has_its_state_author_and_date_and_each_comment_once():
    html = forge_page(
        "<h1>Gauge reads high</h1><div class='ui label'>Closed</div>"
        "<div class=comment-header>pilot commented "
        "<relative-time datetime=2026-05-02>last week</relative-time></div>"
        f"<div class=markup><p>{PROSE}</p></div><div class='raw-content tw-hidden'>{PROSE}</div>"
        "<div class=issue-sidebar-combo><b>Labels</b> bug</div>"
    )

    lines = ["Gauge reads high", "Closed", "pilot commented 2026-05-02", PROSE, "Labels bug"]
    assert read(html).text == "\n\n".join(lines)
    assert "Watch Star Fork" in read(html, scope="page").text


def test_a_forge_issue_list_has_titles_and_states():
    html = forge_page(
        "<div id=issue-list><div class=flex-item-leading><svg class=octicon-issue-closed></svg>"
        "</div><div><a href=1>Crash on leap day</a></div></div>"
    )

    assert read(html).markdown == f"Closed\n\n[Crash on leap day]({URL}1)"


def test_javadoc_summaries_are_tables_and_signatures_are_code():
    html = (
        "<body class=class-declaration-page><main><ul class=summary-list><li><h2>Methods</h2>"
        "<div class=table-tabs><button role=tab aria-controls=p>All Methods</button></div>"
        "<div id=p role=tabpanel><div class=summary-table><div class=table-header>Type</div>"
        "<div class=table-header>Method</div><div>int</div><div><code>read(int a,\n b)</code></div>"
        "</div></div></ul><div class=member-signature>public&nbsp;int read()</div></main>"
    )

    assert read(html).markdown == (
        "## Methods\n\n| Type | Method |\n| --- | --- |\n| int | `read(int a, b)` |\n\n"
        "```java\npublic int read()\n```"
    )


def test_doxygen_fragments_are_code_and_formula_images_are_tex():
    html = (
        "<div id=top><div id=titlearea></div></div><p>So <img class=formulaInl alt='$ a^2 $'>.</p>"
        "<div class=fragment><div class=line>if (a)</div>\n<div class=line>  b();</div>\n"
        "<div class=ttc>Definition: b.h:3</div></div>"
    )

    assert read(html).markdown == "So $a^2$.\n\n```\nif (a)\n  b();\n```"


def test_a_rustdoc_signature_is_one_heading_without_its_controls():
    html = (
        "<body class='rustdoc struct'><section id=main-content>"
        "<h1>Gauge<button id=copy-path>Copy item path</button></h1><details><summary>"
        "<a class=src href=s>Source</a><h4>fn read(f: F)<div class=where>where F: Fn()</div></h4>"
        "</summary><pre class=rust>read(f);</pre></details></section>"
    )

    assert read(html).markdown == (
        "# Gauge\n\n#### fn read(f: F) where F: Fn()\n\n```rust\nread(f);\n```"
    )


def test_a_forge_issue_list_has_its_counts_and_assignees():
    html = forge_page(
        "<div id=issue-filters class=issue-list-toolbar><div class='small-menu-items ui menu'>"
        "<a href=?open>2 Open</a> <a href=?closed>1 Closed</a></div></div>"
        "<div id=issue-list><div><a href=1>Crash on leap day</a></div>"
        "<div><a class='ui assignee' href=/pilot><img class=avatar title=pilot></a></div></div>"
    )

    assert read(html).text == "2 Open 1 Closed\n\nCrash on leap day\n\nAssigned to pilot"


def test_a_rustdoc_entry_has_its_own_version():
    methods = "".join(
        f'<details open><summary><section id="method.m{n}" class=method><span class=rightside>'
        f"<span class=since>1.{n}.0</span> · <a class=src href=s>Source</a></span>"
        f"<h4 class=code-header>pub fn m{n}()</h4></section></summary>"
        f"<div class=docblock><p>{PROSE}</p></div></details>"
        for n in (1, 2)
    )
    page = read(f"<body class=rustdoc><section id=main-content><h1>Vec</h1>{methods}")
    first = page.sections[1]
    entry = page.markdown[first.start : first.end]
    assert entry == f"#### pub fn m1()\n\nSince 1.1.0\n\n{PROSE}\n\n"


def test_a_forge_says_which_checks_failed_and_what_its_other_icons_mean():
    checks = "".join(
        f"<div class=commit-status-item><svg class='commit-status octicon-{icon}'></svg>"
        f"<div class=status-context>{name}</div></div>"
        for name, icon in [("lint", "check"), ("tests", "x"), ("docs", "dot-fill")]
    )
    html = forge_page(
        "<p>Raise the mark<span><svg class='commit-status octicon-x'></svg></span></p>"
        f"{checks}<div class=commit-divergence data-tooltip-content='2 behind and 1 ahead'>"
        "<div>2</div><div>1</div></div><div class=issue-content-right><div class=item>pilot"
        "<span data-tooltip-content=Approved><svg></svg></span></div></div>"
    )

    assert read(html).text.split("\n\n") == [
        "Raise the mark [checks: failed]",
        *["lint [passed]", "tests [failed]", "docs [pending]"],
        *["2 behind and 1 ahead", "pilot Approved"],
    ]


def test_a_dokuwiki_history_links_to_each_change():
    html = (
        "<div id=dokuwiki__site><main id=dokuwiki__content><div class=pageId>port:ferry</div>"
        "<h1>Revisions</h1><p>2 May <a class=diff_link href=d><img alt='Show differences'></a> "
        "<a class=wikilink2 href=s>Skye</a></p><pre class='code java'>sail();</pre></main></div>"
    )

    assert read(html).markdown == (
        f"# Revisions\n\n2 May [diff]({URL}d) Skye\n\n```java\nsail();\n```"
    )


@pytest.mark.parametrize(("colour", "state"), [("green", "Open"), ("red", "Closed")])
def test_a_forge_may_tell_a_closed_pull_request_only_by_its_colour(colour, state):
    icon = f"<svg class='text {colour} octicon-git-pull-request'></svg>"
    html = forge_page(f"<div id=issue-list><div class=flex-item-icon>{icon}</div>Fix it</div>")

    assert read(html).text == f"{state}\n\nFix it"


def test_a_wiki_formula_that_is_shown_as_its_source_is_tex():
    formula = r"<span class='mwe-math-fallback-source-inline tex'>$ Q_{a}\,<b $</span>"
    html = f"<body class=mediawiki><div class=mw-body><p>So {formula.replace('<b', '&lt;b')}.</p>"

    assert read(html).markdown == r"So $Q_{a}\,<b$."
