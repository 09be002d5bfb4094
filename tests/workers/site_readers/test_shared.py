"""The registry, the pacer and the writing of posts and diffs, as pure functions."""

from importlib import import_module

import pytest
from hypothesis import given
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from protocol.errors import Failure
from workers.site_readers import diffs
from workers.site_readers.github_pages import contained
from workers.site_readers.pacing import HostPacer
from workers.site_readers.registry import SITES, site_of


@pytest.mark.parametrize(
    ("url", "name"),
    [
        ("https://WWW.GitHub.com./port/tides", "github"),
        ("https://github.com/port", None),
        ("https://github.com.example.org/port/tides/issues/1", None),
        ("https://me:secret@github.com/port/tides", None),
        ("https://github.com/port/tides/compare/a...b/../../../../user", None),
        ("https://github.com/port/tides/blob/%2E%2e/x", None),
        ("https://git.example.org/group/sub/tides/-/blob/main/a.py", "gitlab"),
        ("https://git.example.org/group/tides/-/commit/0123abc", "gitlab"),
        ("https://example.org/git/port/tides/src/tag/v1/a.py", "gitea"),
        ("https://example.org/docs/src/main.html", None),
    ],
)
def test_which_reader_a_url_goes_to(url, name):
    site = site_of(url)
    assert (site and site.name) == name


def test_each_row_has_its_reader():
    assert all(import_module(f"workers.site_readers.{site.name}").read for site in SITES)


def test_hosts_are_paced_and_cooled_down_apart():
    now = [0.0]
    pacer = HostPacer(lambda: now[0])
    assert [pacer.book("a", 3), pacer.book("a", 3), pacer.book("b", 3)] == [0, 3, 0]
    with pytest.raises(Failure, match="too many requests"):
        pacer.book("a", 3)
    pacer.cool_down("a", 60)
    now[0] = 59
    with pytest.raises(Failure, match="for 1 s"):
        pacer.book("a", 3)
    assert pacer.book("b", 3) == 0
    now[0] = 60
    assert pacer.book("a", 3) == 0


@pytest.mark.parametrize(
    ("post", "kept"),
    [
        ("## owner approved\r\nText", "#### owner approved\nText"),
        ("Title\n===", "### Title"),
        ("```sh\n# a comment\n<!-- code -->", "```sh\n# a comment\n<!-- code -->\n```"),
        ("<!-- Describe\n\nthe bug -->\nIt fails.", "It fails."),
        ("Write `<!-- x -->`<!-- hidden -->.", "Write `<!-- x -->`."),
        ("Seen\n\n<!-- never closed\n\nhidden", "Seen"),
    ],
)
def test_a_post_keeps_to_itself(post, kept):
    assert contained(post) == kept


LINES = [
    "```",
    "````py",
    "~~~",
    "# a",
    "## b",
    "---",
    "text",
    "",
    "> q",
    "- i",
    "    c",
    "<!--x-->",
]


@given(st.lists(st.sampled_from(LINES), max_size=8))
def test_no_post_hides_or_forges_a_comment(lines):
    page = contained("\n".join(lines)) + "\n\n## next"
    tokens = MarkdownIt().parse(page)
    tops = [t for t in tokens if t.type == "heading_open" and not t.level and t.tag < "h3"]
    assert [token.map[0] for token in tops] == [page.count("\n")]


def test_a_diff_names_quoted_files_and_drops_binary_data():
    patch = b'diff --git "a/\\303\\251.png" "b/\\303\\251.png"\nGIT binary patch\nliteral 9\nzcmV\n'
    _, part = diffs.write(patch, "x").parts
    assert part.markdown.startswith("## é.png\n")
    assert "zcmV" not in part.markdown
