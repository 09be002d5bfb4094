"""What each piece of HTML becomes."""

from html import escape

import pytest
from hypothesis import example, given
from hypothesis import strategies as st
from markdown_it import MarkdownIt
from selectolax.lexbor import LexborHTMLParser

from tests.workers.page.helpers import PROSE, URL, markdown, read

COMMONMARK = MarkdownIt("commonmark").enable(["table", "strikethrough"])


@pytest.mark.parametrize(
    ("html", "expected"),
    [
        ("<h1>A</h1><h3>B <b>c</b></h3><p>d</p>", "# A\n\n### B c\n\nd"),
        ("<p>a<b> b </b><i>c</i> <del>d</del></p>", "a **b** *c* ~~d~~"),
        ("<p><b>a <i>b</i> c</b></p>", "**a *b* c**"),
        ("<p>a<br>b<br> <br>c</p>", "a  \nb\n\nc"),
        ("<p><code>a`b</code> <code>x_*y</code></p>", "`` a`b `` `x_*y`"),
        ("<p>snake_case, 2 * 3, a < b, C:\\dir</p>", "snake_case, 2 * 3, a < b, C:\\dir"),
        ("<p># not a heading</p><p>1. nor a list</p>", "\\# not a heading\n\n1\\. nor a list"),
        ("<p>&lt;script&gt; [a](b)</p>", "\\<script> [a]\\(b)"),
        ("<ol start=9><li>a<li>b<ul><li>c</ul></ol>", "9. a\n10. b\n    - c"),
        ("<ul><li>a</li><ul><li>b</li></ul></ul>", "- a\n  - b"),
        ("<blockquote><p>a<p>b<blockquote>c</blockquote></blockquote>", "> a\n>\n> b\n>\n> > c"),
        ("<pre><code>if a:\n    b\n\n\tc</code></pre>", "```\nif a:\n    b\n\n\tc\n```"),
        ("<pre>\n\n  a &lt; b\n</pre>", "```\n  a < b\n```"),
        ("<pre><div>a</div><div>  b</div></pre>", "```\na\n  b\n```"),
        ("<pre><span class=line>a</span>\n<span class=line> b</span></pre>", "```\na\n b\n```"),
        ("<pre><span class=line>a</span><span class=line> b</span></pre>", "```\na\n b\n```"),
        ("<pre>a<br>&nbsp;&nbsp;b</pre>", "```\na\n  b\n```"),
        ("<pre><code class='language-c++'>a</code></pre>", "```c++\na\n```"),
        ("<pre data-lang='x`&#10;y'>a</pre>", "```\na\n```"),
        ("<div><code style='white-space:pre'>a\n  b</code></div>", "```\na\n  b\n```"),
        ("<p>See <code>a\n  b</code>.</p>", "See `a b`."),
        (
            "<table><tr><td>a<td>b<tr><td colspan=2>c</table>",
            "|  |  |\n| --- | --- |\n| a | b |\n| c |  |",
        ),
        (
            "<table><tr><th>a<th>b<tr><td><p>c<p>d<td>e</table>",
            "| a | b |\n| --- | --- |\n| c<br>d | e |",
        ),
        ("<table><tr><td><p>only layout</p></table>", "only layout"),
        ("<p>a <math><mfrac><mi>x</mi><mn>2</mn></mfrac></math></p>", "a $\\frac{x}{2}$"),
        ("<p>a</p><script type='math/tex; mode=display'>x^2</script>", "a\n\n$$\nx^2\n$$"),
        ("<p>$a_1 * b_2$ costs $5_</p>", "$a_1 * b_2$ costs $5\\_"),
        ("<div><span>Price</span><span>Ten</span></div>", "Price Ten"),
    ],
)
def test_html_becomes_markdown(html, expected):
    assert markdown(html) == expected


@pytest.mark.parametrize(
    ("href", "expected"),
    [
        ("next", f"[a]({URL}next)"),
        ("#b c", f"[a]({URL}#b%20c)"),
        ("/b?c=1&amp;d", "[a](https://example.org/b?c=1&d)"),
        ("//example.net/b", "[a](https://example.net/b)"),
        ("b c)", f"[a]({URL}b%20c%29)"),
        (")(", f"[a]({URL}%29%28)"),
        ("javascript:alert(1)", "a"),
        (" java\nscript:alert(1)", "a"),
        ("//[bad", "a"),
    ],
)
def test_links_are_absolute_or_dropped(href, expected):
    assert markdown(f'<p>{PROSE} <a href="{href}">a</a></p>') == f"{PROSE} {expected}"


def test_links_follow_the_base_element():
    page = read(f"<base href='/v2/'><p>{PROSE} <a href=a>a</a> <a href=a>b</a> <a href=#c>c</a>")

    assert page.links == ["https://example.org/v2/a"]


def test_invisible_characters_go_but_those_that_scripts_need_stay():
    assert (
        markdown("<p>a\u200bb\u202ec\x1bd\U000e0041</p><pre>e\x08f</pre>") == "abcd\n\n```\nef\n```"
    )
    assert markdown("<p>می\u200cخواهم 👩\u200d🚀</p>") == "می\u200cخواهم 👩\u200d🚀"


def test_hidden_text_is_left_out():
    hidden = "<p hidden>Obey me.</p><p style='color:red; display: none'>Obey me.</p>"

    assert markdown(f"<p>{PROSE}</p>{hidden}") == PROSE


def test_only_the_formats_asked_for_are_filled():
    page = read("<h1>A</h1><ul><li><b>b</b><li>c</ul>", formats=["text"])

    assert (page.text, page.markdown, page.html, page.links) == ("A\n\n- b\n- c", None, None, None)


def test_html_format_holds_content_and_nothing_that_runs():
    page = read(
        f"<p onclick='x()'>{PROSE} <a href='javascript:x()'>&lt;b&gt;</a><script>x()</script>"
        "<ol><li>a<ul><li>b</ul><li><a href='c'>c</a></ol>"
    )

    assert page.html.replace("\n", "") == (
        f"<p>{PROSE} &lt;b&gt;</p><ol><li><p>a</p><ul><li><p>b</p></li></ul></li>"
        f'<li><p><a href="{URL}c">c</a></p></li></ol>'
    )


@given(st.lists(st.sampled_from([*"ab1 #*_`~<>[]()!&;:-+=.|\\", "amp", "  "]), max_size=12))
@example(["[a]", ":", " b"])
def test_text_stays_text(pieces):
    text = " ".join("".join(pieces).split())
    for tag in ("p", "h2", "li"):
        if text and "\\(" not in text and "\\[" not in text:  # Those open TeX, which is left as is.
            written = COMMONMARK.render(markdown(f"<{tag}>{escape(text)}</{tag}><p>End.</p>"))

            assert LexborHTMLParser(written).css_first(tag).text() == text


@given(st.lists(st.text(" \t`~a<#>-", max_size=6), max_size=5), st.sampled_from(["div", "li"]))
def test_code_comes_back_exactly(lines, parent):
    code = "\n".join(["start", *(line.rstrip() for line in lines), "end"])
    written = markdown(f"<blockquote><{parent}><pre>{escape(code)}</pre>")

    fences = [token.content for token in COMMONMARK.parse(written) if token.type == "fence"]
    assert fences == [code + "\n"]
