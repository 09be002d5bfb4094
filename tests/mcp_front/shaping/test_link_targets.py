import pytest
from hypothesis import given
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from mcp_front.shaping.link_targets import drop_targets

HERE = "https://a.org/doc"
LINK = "[b](https://b.org/)"


@pytest.mark.parametrize(
    ("markdown", "once", "none"),
    [
        (f"{LINK} {LINK}", f"{LINK} b", "b b"),
        (f"[`x`]({HERE}#x) [y](#y) [z]({HERE})", "`x` y z", "`x` y z"),
        (f'## Use[¶]({HERE}#use "Link")', "## Use", "## Use"),
        (f"[next]({HERE}?p=2) [app]({HERE}#/b)", None, "next app"),
        ("[![i](https://c.org/i.png)](https://c.org/)", None, "i"),
        ("[a \\[1\\]](https://c.org/A_(b))", None, "a \\[1\\]"),
        ("[`[T]`](https://c.org/)", None, "`[T]`"),
        (f"- a\n\n    {LINK}", None, "- a\n\n    b"),
        (f"`a`, {LINK}, `c`", None, "`a`, b, `c`"),
        ("`Vec<`[`T`](#t)`>` [`a`](#a)[`b`](#b)", "`Vec<T>` `ab`", "`Vec<T>` `ab`"),
    ],
)
def test_targets_go_and_text_stays(markdown, once, none):
    assert drop_targets(markdown, "all", HERE) == markdown
    assert drop_targets(markdown, "once", HERE) == (once or markdown)
    assert drop_targets(markdown, "none", HERE) == none


@pytest.mark.parametrize(
    "code",
    [
        f"`{LINK}`",
        f"``a ` {LINK}``",
        f"```md\n{LINK}\n```",
        f"- a\n  ~~~\n  {LINK}\n  ~~~",
        f"Text:\n\n    {LINK}\n",
        f"## Title\n    {LINK}\n",
        f"<code>{LINK}</code>",
        f"\\{LINK}",
        "$f[i](x)$ and $$g[j](a/b)$$",
    ],
)
def test_code_is_never_touched(code):
    assert drop_targets(code, "none", HERE) == code


def test_a_link_out_of_a_hash_route_is_to_another_page():
    markdown = f"[home]({HERE}) [here]({HERE}#/b)"
    assert drop_targets(markdown, "once", f"{HERE}#/b") == f"[home]({HERE}) here"


def code_in(markdown):
    tokens = MarkdownIt().parse(markdown)
    tokens += [child for token in tokens for child in token.children or ()]
    return [t.content for t in tokens if t.type in ("fence", "code_inline", "code_block")]


PIECES = [f" {LINK} ", " `", " ``", " word", "\n\n", "\n\n```\n", "\n\n~~~\n", " [", "] "]


@given(st.lists(st.sampled_from(PIECES), max_size=20).map("".join))
def test_a_markdown_parser_finds_the_same_code(markdown):
    assert code_in(drop_targets(markdown, "none", HERE)) == code_in(markdown)


def test_the_definitions_of_references_are_targets_too():
    kept = "See [a][], [b] and[^1].\n\n[^1]: a/b\n[Note]: later\n"
    first = "[a]: https://a.org/x 'Title'\n"
    text = f"{kept}{first}[b]: <https://a.org/x>\r\n[c]: #usage\n"
    assert drop_targets(text, "once", "https://b.org/") == kept + first
    assert drop_targets(text, "none", "https://b.org/") == kept
