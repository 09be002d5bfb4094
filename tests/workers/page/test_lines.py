"""Code and diffs that have an element for each line."""

import pytest

from tests.workers.page.helpers import read, visible_markdown

DIFF = ["@@ -1,2 +1,2 @@ def tide():", "     if late:", "-        go(a<b)", "+        wait()"]


def numbered(lines, tag="div"):
    return "\n".join(
        f'<{tag}><a id=l{n} href="#l{n}">  {n}</a> {line}</{tag}>'
        for n, line in enumerate(lines, 1)
    )


@pytest.mark.parametrize("space", [" ", "&nbsp;"])
def test_a_diff_keeps_its_indentation_across_hunks(space):
    lines = [line.replace("<", "&lt;") for line in DIFF * 2]
    html = "".join(
        f"<div>{line if line[0] == '@' else line.replace(' ', space)}</div>" for line in lines
    )

    assert visible_markdown(f"{html}<div>Next file</div>") == (
        "```diff\n" + "\n".join(DIFF * 2) + "\n```\n\nNext file"
    )


def test_a_hidden_line_is_not_joined_to_a_diff():
    html = "<div>@@ -1 +1 @@</div><div>+a</div><div hidden>+secret</div>text"

    assert visible_markdown(html) == "```diff\n@@ -1 +1 @@\n+a\n```\n\ntext"


@pytest.mark.parametrize("tag", ["div", "p"])
def test_numbered_lines_are_code_with_their_anchors(tag):
    page = read(numbered(["if late:", "", "&nbsp;&nbsp;wait()<span hidden>secret</span>"], tag))

    assert page.markdown == "```\nif late:\n\n  wait()\n```"
    assert page.markdown[page.anchors["l3"] :].startswith("  wait()")


def test_footnotes_are_not_code():
    assert "```" not in visible_markdown(numbered(["See the survey.", "The same, page 4."], "p"))


def test_a_coverage_report_says_which_lines_never_ran():
    note = "<span class='annotate short'>1 ↛ 2</span><span class='annotate long'>never true</span>"
    lines = [("par run", f"if late:{note}"), ("mis show_mis", "    wait()")]
    source = "".join(
        f'<p class="{state}"><span class=n><a href="#t{n}">{n}</a></span>{code}</p>'
        for n, (state, code) in enumerate(lines, 1)
    )

    assert read(f"<body class=pyfile><main id=source>{source}</main>").markdown == (
        "```\nif late: [never true]\n    wait() [line 2 never ran]\n```"
    )
