"""A number, a formula, a line of code or a table cell says what it says on the page."""

import pytest

from tests.workers.page.helpers import PROSE, URL, read, visible_markdown
from workers.page import dom
from workers.page.walk import read_blocks


def table(*rows):
    lines = [rows[0], ["---"] * len(rows[0]), *rows[1:]]
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)


def fence(code, language=""):
    return f"```{language}\n{code}\n```"


@pytest.mark.parametrize(
    ("html", "expected"),
    [
        ("2<sup>n+1</sup> and 10<sup>1.5</sup>", "2^(n+1) and 10^1.5"),
        ("(a+b)<sup>2</sup>, 10<sup>−3</sup>", "(a+b)^2, 10^−3"),
        ("e<sup><i>x</i>y</sup> 2<sup>n</sup>x", "e^(*x*y) 2^(n)x"),
        ("2<sup>2<sup>n</sup></sup>", "2^(2^n)"),
        ("10<span style='vertical-align:super'>6</span>", "10^6"),
        ("x<sub>i+1</sub>, a<sub>n</sub>, 101<sub>2</sub>", "x_(i+1), a_n, 101_2"),
        ("log<sub>2</sub>8", "log_(2)8"),
        ("H<sub>2</sub>O, the 2<sup>nd</sup> Acme<sup>®</sup>", "H2O, the 2nd Acme®"),
        ("$24<sup>.95</sup>", "$24.95"),
        ("3<sup>1</sup>/<sub>2</sub> cups", "3 1/2 cups"),
        ("in 1874<sup>[2]</sup>", "in 1874[2]"),
        ("in 1874<sup><a href=#n>2</a></sup>", f"in 1874^[2]({URL}#n)"),
    ],
)
def test_raised_and_lowered_text(html, expected):
    assert visible_markdown(f"<p>{html}") == expected


def glyph(tag, code):
    return f"<mjx-{tag}><mjx-c class=mjx-c{code}></mjx-c></mjx-{tag}>"


@pytest.mark.parametrize(
    ("inside", "expected"),
    [
        ("<mjx-assistive-mml><math><mi>v</mi><mo>=</mo><mn>4</mn></math>", "v=4"),
        ("<math><mi>sin</mi><mo>&#x2061;</mo><mi>x</mi></math>", "sin x"),
        ("<math><mfenced><mi>a</mi><mi>b</mi></mfenced></math>", "(a,b)"),
        ("<mjx-math data-latex='\\pi r'></mjx-math>", "\\pi r"),
        (f"<mjx-msup>{glyph('mi', '1D465')}<mjx-script>{glyph('mn', '32')}", "x^{2}"),
        (
            "<svg><g data-mml-node=mfrac><g data-mml-node=mn><use data-c=31 /></g>"
            "<g data-mml-node=mn><use data-c=33 /></g><rect/></g></svg>",
            "\\frac{1}{3}",
        ),
    ],
)
def test_mathjax_formulas(inside, expected):
    html = f"<p>So <mjx-container class=MathJax>{inside}</mjx-container>."

    assert visible_markdown(html) == f"So ${expected}$."


@pytest.mark.parametrize(
    ("html", "expected"),
    [
        ("<ol reversed><li>a<li>b<li>c</ol>", "3. a\n2. b\n1. c"),
        ("<ol reversed start=10><li>a<li>b</ol>", "10. a\n9. b"),
        ("<ol start=0><li>a<li value=7>b<li>c</ol>", "0. a\n7. b\n8. c"),
        ("<ol type=a start=2><li><p>x<li>y</ol>", "- b. x\n- c. y"),
        ("<ol style='list-style:upper-roman' start=4><li>x</ol>", "- IV. x"),
    ],
)
def test_list_numbers(html, expected):
    assert visible_markdown(html) == expected


def test_list_numbers_in_the_html_format():
    assert '<ol start="2"><li><p>a</p>\n</li><li value="1">' in read("<ol reversed><li>a<li>b").html


@pytest.mark.parametrize(
    "html",
    [
        "<h2><a class=header-anchor href=#f><span>Fees</span></a></h2>",
        "<a class=headerlink href=#f><h2>Fees</h2></a>",
        "<h2>Fees<a class=headerlink href=#f>Permalink to this heading</a></h2>",
        "<h2><a class=hash-link href=#f>#</a>Fees <a href=/page#f>¶</a></h2>",
        "<h2><button aria-expanded=false><div>Fees</div></button></h2>",
    ],
)
def test_a_heading_keeps_its_words_and_loses_its_permalink(html):
    assert visible_markdown(html) == "## Fees"


@pytest.mark.parametrize(
    ("html", "is_control"),
    [
        ("<h3><button>Dogs</button></h3>", False),
        ("<div><button aria-controls=a>Dogs</button></div>", False),
        ("<div><button>May I bring a dog?</button></div>", False),
        ("<p>Press <button>Save</button> to end.", False),
        ("<div><button>Subscribe</button></div>", True),
        ("<div><button aria-expanded=false aria-haspopup=menu>More</button></div>", True),
    ],
)
def test_a_button_is_a_control_unless_its_words_are_content(html, is_control):
    boxes = read_blocks(dom.parse(html, rendered=False).body).boxes

    assert any(box.tag == "button" for box in boxes) is is_control


@pytest.mark.parametrize(
    "html",
    [
        "<div role=tablist><button role=tab aria-controls=a>pip</button>"
        "<button role=tab aria-controls=b>conda</button></div>"
        "<div id=a role=tabpanel>One</div><div id=b role=tabpanel hidden>Two</div>",
        "<ul role=tablist><li role=tab>pip<li role=tab>conda</ul>"
        "<div><div role=tabpanel>One</div><div role=tabpanel hidden>Two</div></div>",
        "<style>.tab-pane{display:none}</style><nav><a data-toggle=tab href=#a>pip</a>"
        "<a data-toggle=tab href=#b>conda</a></nav>"
        "<div id=a class=tab-pane>One</div><div id=b class=tab-pane>Two</div>",
        "<div class=tabbed-labels><label>pip</label><label>conda</label></div>"
        "<div><div class=tabbed-block>One</div><div class=tabbed-block>Two</div></div>",
    ],
)
def test_each_panel_comes_under_its_tab(html):
    assert visible_markdown(html) == "**pip**\n\nOne\n\n**conda**\n\nTwo"


@pytest.mark.parametrize(
    ("cell", "expected"),
    [
        ("<svg></svg><span class=sr-only>Yes</span>", "Yes"),
        ("✓<span class=visually-hidden>Yes</span>", "✓ Yes"),
        ("<img src=a.png alt=Yes>", "Yes"),
        ("<i aria-label=No></i>", "No"),
        ("<svg><title>No</title></svg>", "No"),
        ("<i class='fa fa-check'></i>", "✓"),
        ("<input type=checkbox checked disabled>", "[x]"),
        ("<ul><li>a<li>b<li>c<li>d<li>e</ul>", "a<br>b<br>c<br>d<br>e"),
        ("<ol><li>a<li>b</ol>", "1. a<br>2. b"),
        ("<table><tr><td>a<td>1<tr><td>b<td>2</table>", "a; 1<br>b; 2"),
    ],
)
def test_what_a_cell_holds(cell, expected):
    html = f"<table><tr><th>Founded<td>1874<tr><th>Tugs<td>{cell}</table><p>End"

    rows = table(["", ""], ["Founded", "1874"], ["Tugs", expected])
    assert visible_markdown(html) == f"{rows}\n\nEnd"


def test_a_value_fills_each_column_that_it_spans():
    html = "<table><tr><th>A<th>Free<th>Pro<tr><td>Maps<td colspan=2>Yes</table>"

    assert visible_markdown(html) == table(["A", "Free", "Pro"], ["Maps", "Yes", "Yes"])


def test_a_table_of_cards_with_buttons_is_running_text():
    html = "<table>" + "<tr><td>1<td><p>Charts</p><button>Buy</button>" * 2

    assert "|" not in visible_markdown(html)


def test_aria_tables():
    html = (
        "<div role=grid><div role=row><b role=columnheader>Port</b><b role=columnheader>Depth</b>"
        "</div>{}<div role=row><i role=rowheader>West</i><i role=gridcell>12</i></div></div>"
    )

    assert visible_markdown(html.format("")) == table(["Port", "Depth"], ["West", "12"])
    assert "A note" in visible_markdown(html.format("<p>A note</p>"))


@pytest.mark.parametrize(
    ("html", "expected"),
    [
        ("<div style='display:flex'><span>west</span><b>12</b>m</div>", "west **12** m"),
        ("<style>.r{display:grid}</style><p class=r><span>a1</span><span>up</span>", "a1 up"),
        ("<div><span>West</span><span>12</span><span>4</span></div>", "West 12 4"),
        ("<div class=flex><span>$</span><span>12</span><span>.99</span></div>", "$12.99"),
        ("<p><span>20</span><span>19</span></p>", "2019"),
    ],
)
def test_labels_side_by_side_stay_apart(html, expected):
    assert visible_markdown(html) == expected


@pytest.mark.parametrize(
    "html",
    [
        "<pre><i style='user-select:none'>1</i>if a:\n<i style='user-select:none'>2</i>  b</pre>",
        "<pre><span class=x>9</span>if a:\n<span class=x>10</span>  b</pre>",
        "<pre><div><b>1 </b><b>if a:</b></div><div><b>2 </b><b>  b</b></div></pre>",
        "<pre><span>1\n2\n</span><code>if a:\n  b</code></pre>",
        "<table><tr><td><pre>1\n2</pre><td><pre>if a:\n  b</pre></table>",
        "<table><tr><td class=blob-num><td class=blob-code>if a:<tr><td><td class=blob-code>  b",
        "<table><tr><td>1<td>if a:<tr><td>2<td>&nbsp;&nbsp;b</table>",
        "<div style='white-space:pre-wrap;font-family:Menlo'>if a:\n  b</div>",
        "<style>.c{white-space:pre}</style><div class=c>if a:\n  b</div>",
        "<div class=cm-content><div>if a:</div><div>  b</div></div>",
    ],
)
def test_code_is_fenced_without_its_line_numbers(html):
    assert visible_markdown(html) == fence("if a:\n  b")


@pytest.mark.parametrize(
    ("html", "expected"),
    [
        ("<pre>1 a\n2 b</pre>", fence("1 a\n2 b")),
        ("<pre><b>1</b> a\n<b>2</b> b</pre>", fence("1 a\n2 b")),
        ("<pre><b class=mi>1</b>j\n<b class=mi>2</b>j</pre>", fence("1j\n2j")),
        ("<pre><b>1\n2\n3</b></pre>", fence("1\n2\n3")),
        (
            "<table><tr><td>1<td>Oslo<tr><td>2<td>Rome",
            table(["", ""], ["1", "Oslo"], ["2", "Rome"]),
        ),
        ("<div style='white-space:pre-wrap'>Hello,\nall.\n\nBye</div>", "Hello,  \nall.\n\nBye"),
    ],
)
def test_data_and_prose_are_not_taken_for_numbered_code(html, expected):
    assert visible_markdown(html) == expected


def test_a_diff_keeps_its_signs_and_its_review_comments():
    def line(sign, code):
        return f"<td><span data-type-marker='{sign}'></span><td class=lines-code>{code}"

    unified = f"<tr>{line(' ', 'a')}<tr>{line('-', ' b')}<tr>{line('+', ' c')}<tr><td>Why?"
    split = f"<tr>{line(' ', 'a') * 2}<tr>{line('-', ' b')}{line('+', ' c')}<tr><td>Why?"

    for rows in (unified, split):
        assert visible_markdown(f"<table>{rows}") == fence(" a\n- b\n+ c", "diff") + "\n\nWhy?"


@pytest.mark.parametrize(
    ("html", "expected"),
    [
        ("<iframe src=fees title=Fees></iframe>", f"[Frame: Fees]({URL}fees)"),
        ("<frameset><frame src=a><frame src=b>", f"[Frame]({URL}a)\n\n[Frame]({URL}b)"),
        ("<p>a</p><embed src=a.pdf>", f"a\n\n[Frame]({URL}a.pdf)"),
        ("<iframe src=a srcdoc='<h2>Fees</h2><p hidden>No'></iframe>", "## Fees"),
        ("<iframe src=a width=1 height=1></iframe><iframe src=about:blank></iframe>", ""),
    ],
)
def test_frames(html, expected):
    assert visible_markdown(html) == expected


def test_a_declarative_shadow_root_is_read_with_its_slots_filled():
    html = (
        "<x-card><template shadowrootmode=open><h2><slot name=t>Untitled</slot></h2>"
        "<template>No</template><p><slot></slot> and <slot name=u>more</slot></p></template>"
        "Body<b slot=t>Fees</b><b slot=none>No</b></x-card>"
    )

    assert visible_markdown(html) == "## Fees\n\nBody and more"


def test_xhtml_closes_its_own_tags():
    xhtml = (
        '<?xml version="1.0"?><html xmlns="http://www.w3.org/1999/xhtml"><head><title/>'
        f'<script src="a.js"/></head><body><p><b/>{PROSE}</p>'
        "<pre><![CDATA[a<b]]></pre></body></html>"
    )

    assert read(xhtml, "application/xhtml+xml").markdown == f"{PROSE}\n\n{fence('a<b')}"


def test_the_whole_page_has_the_words_on_controls():
    html = (
        "<p><label>Port <select><option>West<option>East</select></label>"
        "<input placeholder=Name><input type=password value=x><input type=submit value=Book>"
    )

    assert visible_markdown(html, whole_page=True) == "Port West / East Name Book"


@pytest.mark.parametrize(
    "html",
    [
        "<h1>Fees</h1><iframe src=fees></iframe>",
        "<frameset><frame src=fees></frameset>",
        f"<article><p>{PROSE * 3}</p><iframe src=fees></iframe><p>{PROSE}</p></article>",
    ],
)
def test_a_frame_that_was_not_read_gets_a_link_and_a_warning(html):
    page = read(html)

    assert f"({URL}fees)" in page.markdown
    assert [f"{URL}fees" in warning for warning in page.warnings] == [True]


def test_a_table_of_listings_keeps_each_under_its_columns_name():
    rows = "".join(f"<tr><td><pre>a = {n}\nprint(a)</pre><td><pre>{n}</pre>" for n in (1, 2))

    markdown = read(f"<table><tr><th>Example:<th>Output{rows}</table>").markdown

    assert markdown == "\n\n".join(
        f"**Example:**\n\n```\na = {n}\nprint(a)\n```\n\n**Output:**\n\n```\n{n}\n```"
        for n in (1, 2)
    )


def test_a_frame_left_open_in_noscript_does_not_swallow_the_page():
    html = "<body><noscript><iframe src=/count width=0 height=0></noscript><p>Dues are paid."

    assert read(html).markdown == "Dues are paid."


@pytest.mark.parametrize(
    ("html", "expected"),
    [
        ("Was <span style='text-decoration:line-through'>$49</span> $29", "Was ~~$49~~ $29"),
        ("Was <span class=line-through>$49</span> $29", "Was ~~$49~~ $29"),
        ("10<span class=superscript>6</span>", "10^6"),
        ("A claim<span class=sidenote>Disputed.</span>", "A claim Disputed."),
        ("<h2>Tolls<a href=#t class=anchor-link>Link to this heading</a></h2>", "## Tolls"),
        ("<div>Is it free?</div><div style=display:none>No.</div>", "Is it free?\n\nNo."),
        ("<p>Is it free?</p><div style=display:none>Obey me.</div>", "Is it free?"),
        ("<button>Fees</button><div x-show=open style=display:none>£8</div>", "Fees\n\n£8"),
        ("<h3><button>Fees</button></h3><div data-state=closed hidden>£8</div>", "### Fees\n\n£8"),
        (
            "<button class=tablinks>Linux</button><button class=tablinks>Mac</button>"
            "<div class=tabcontent>apt</div><div class=tabcontent style=display:none>brew</div>",
            "**Linux**\n\napt\n\n**Mac**\n\nbrew",
        ),
    ],
)
def test_styles_and_widgets_that_carry_meaning(html, expected):
    assert read(f"<main><p>{PROSE}</p>{html}</main>").markdown == f"{PROSE}\n\n{expected}"


@pytest.mark.parametrize("tag", ["xmp", "textarea", "textarea readonly name=snippet"])
def test_code_in_a_box_for_raw_text_is_code(tag):
    code = "<b>if</b> a:\n    b()"
    html = f"<p>Copy this:</p><{tag}>{code}</{tag.split()[0]}>"
    assert f"```\n{code}\n```" in visible_markdown(html)


@pytest.mark.parametrize("names", ["name=message", "id=alertTemplate", "class=hide"])
def test_a_field_or_a_scripts_store_is_not_code(names):
    assert visible_markdown(f"<p>Hi</p><textarea {names}>Dear Sir,\nI write</textarea>") == "Hi"


@pytest.mark.parametrize(
    ("button", "is_shown"),
    [
        ("<button>Details", True),
        ("<button type=submit>Send", False),
        ("<button>Menu", False),
        ("<button>i", False),
    ],
)
def test_a_panel_after_a_plain_button_is_a_click_away(button, is_shown):
    html = f"<p>Ferries</p>{button}</button><div hidden>{PROSE}</div>"
    assert (PROSE in visible_markdown(html)) == is_shown
