"""What a page says through its layout, and through frames and formulas."""

import pytest

from tests.support.site import PARAGRAPH, Response, article, article_html, redirect
from tests.workers.browser.kit import ARRIVED, page

CELLS = [("Port", "Depth", "Berths"), ("West", "12", "4"), ("East", "9", "11")]
TABLE = "| Port | Depth | Berths |\n| --- | --- | --- |\n| West | 12 | 4 |\n| East | 9 | 11 |"
LAYOUTS = {
    "flex": ".r {display: flex} .r * {flex: 1}",
    "grid rows": ".r {display: grid; grid-template-columns: 2fr 1fr 1fr}",
    "css table": ".t {display: table} .r {display: table-row} .r * {display: table-cell}",
    "one grid": ".t {display: grid; grid-template-columns: repeat(3, 1fr)} .r {display: contents}",
}


@pytest.mark.parametrize("tag", ["span", "div"])
@pytest.mark.parametrize("layout", LAYOUTS)
async def test_rows_whose_columns_line_up_are_a_table(layout, tag, visitor):
    rows = ["".join(f"<{tag}>{cell}</{tag}>" for cell in row) for row in CELLS]
    table = "\n".join(f"<div class=r>{row}</div>" for row in rows)
    css = f"{LAYOUTS[layout]} .r:first-child {{font-weight: bold}}"

    assert TABLE in await visitor.read(
        article(extra=f"<style>{css}</style><div class=t>{table}</div><p>{PARAGRAPH}</p>")
    )


async def test_columns_of_prose_are_not_a_table(visitor):
    row = f"<div style='display: flex'><div>{PARAGRAPH * 2}</div><div>{PARAGRAPH * 2}</div></div>"

    assert "|" not in await visitor.read(article(extra=row * 2))


@pytest.mark.parametrize("css", ["p {display: flex}", "span {margin-right: 8px}"])
async def test_words_that_css_sets_apart_stay_apart(css, visitor):
    body = f"<style>{css}</style><p><span>12</span><span>4</span></p>"

    assert await visitor.read(page(body=body)) == "12 4"


async def test_a_floated_initial_stays_in_its_word(visitor):
    body = "<p><span style='float: left; margin-right: 6px'>H</span>igh water is at noon.</p>"

    assert await visitor.read(page(body=body)) == ARRIVED


async def test_monospaced_text_that_keeps_its_spaces_is_code(visitor):
    code = "def area():\n    return a * b_"
    css = ".source {white-space: pre-wrap; font-family: Menlo, monospace}"
    body = f"<style>{css}</style><p>Run:</p><div class=source>{code}</div>"

    assert f"```\n{code}\n```" in await visitor.read(page(body=body))


@pytest.mark.parametrize(
    "css",
    [
        "vertical-align: super",
        "position: relative; top: -0.5em; font-size: 75%",
        "position: relative; bottom: 1ex; font-size: smaller",
        "vertical-align: 0.5em; font-size: 70%",
    ],
)
async def test_a_power_that_css_raises_is_still_a_power(css, visitor):
    body = f"<style>.up {{{css}}}</style><p>It takes 10<span class=up>3</span> s.</p>"

    assert await visitor.read(page(body=body)) == "It takes 10^3 s."


async def test_numbered_lines_of_code_keep_their_indentation(visitor):
    css = """.source {font-family: monospace} .source div {display: flex}
        .n {width: 3em; user-select: none} .l {white-space: pre}"""
    lines = "".join(
        f"<div><span class=n>{n}</span><span class=l>{line}</span></div>"
        for n, line in enumerate(["def area():", "    return 4"], 1)
    )
    body = f"<style>{css}</style><p>Run:</p><div class=source>{lines}</div>"

    assert "```\ndef area():\n    return 4\n```" in await visitor.read(page(body=body))


async def test_mathjax_gives_the_authors_tex(visitor):
    script = r"""MathJax = {startup: {document: {math: [
        {typesetRoot: formula, inputJax: {name: 'TeX'}, math: '\\alpha < 2'}]}}}"""
    body = "<p>If <mjx-container id=formula class=MathJax><svg></svg></mjx-container> then go.</p>"

    assert await visitor.read(page(script, body)) == r"If $\alpha < 2$ then go."


async def test_the_sites_own_frame_is_read_in_a_long_page(visitor):
    inner = visitor.serve(page(body=f"<p>{ARRIVED}</p>"))
    extra = f"<p>{PARAGRAPH * 6}</p><iframe src={inner}></iframe><p>{PARAGRAPH}</p>"

    fields = await visitor.browse(article(extra=extra))

    assert ARRIVED in fields["markdown"]
    assert fields["warnings"] == []


async def test_a_frame_that_is_gone_is_a_link_and_not_its_error_page(visitor):
    fields = await visitor.browse(page(body="<h1>Fees</h1><iframe src=/no-fees></iframe>"))

    assert "Not found" not in fields["markdown"]
    assert visitor.site.url("/no-fees") in fields["markdown"]


async def test_part_of_a_page_and_a_sign_in_page_are_not_taken_for_the_page(visitor):
    visitor.site.routes["/login"] = page(body="<h1>Welcome</h1><input type=password>")
    part = Response(article_html(), status=206, headers={"Content-Range": "bytes 0-899/9000"})

    assert "only part of the page" in (await visitor.browse(part))["warnings"][0]
    assert "needs a sign-in" in (await visitor.browse(redirect("/login")))["error"]


async def test_raw_code_and_a_panel_after_a_plain_button_are_read(visitor):
    body = f"<xmp>a < b && <i></xmp><button>Details</button><div hidden>{PARAGRAPH}</div>"
    found = await visitor.read(page(body=body))

    assert "```\na < b && <i>\n```" in found and PARAGRAPH in found
