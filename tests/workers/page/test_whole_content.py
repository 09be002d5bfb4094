"""Whatever lies inside the content arrives, in every kind of template, and omissions are named."""

import random

import numpy as np
import pytest

from tests.workers.page.helpers import PROSE, URL, read
from workers.page.webpage import read_html

TOPICS = ("tides", "charts", "buoys", "locks", "tugs", "fog", "ropes", "radios")
HEADS = {
    "manual": "",
    "site": "<meta property=og:type content=website><meta name=description content=Ferries>",
    "news": "<meta property=og:type content=article>",
}
any_template = pytest.mark.parametrize("template", HEADS)


def paragraphs(label, count=4):
    return "".join(f"<p>{label} {number}: {PROSE}</p>" for number in range(count))


def page_of(template, content, after=""):
    links = "".join(
        f"<li class='{topic}-{extra} entry{extra}'><a href=/{topic}>Elsewhere on {topic}</a>"
        for topic, extra in zip(TOPICS, reversed(TOPICS), strict=True)
    )
    return (
        f"<title>The ferry</title>{HEADS[template]}<div id=page class='site wrapper'>"
        f"<header class='masthead branding'><nav class=primary><ul>{links}</ul></nav></header>"
        "<div class='container layout row'><main class=column><article class='post hentry'>"
        f"<h1 class=headline>The ferry</h1>{content}</article>{after}</main>"
        f"<aside class='sidebar widget'><ul class=recent>{links}</ul></aside></div>"
        f"<footer class='colophon legal'>All rights reserved<ul>{links}</ul></footer></div>"
    )


def amid_prose(part):
    return f"<div class=text>{paragraphs('Before')}{part}{paragraphs('After')}</div>"


FACTS = (
    "<table class=infobox><tr><th>Opened<td>1911<tr><th>Owner<td><a href=/c>The county</a>"
    "<tr><th>Berths<td>twelve</table>"
)
PARTS = {
    "terms": (
        "<dl class='py data'>"
        + "".join(f"<dt class=sig id=E{t}>ERR_{t}</dt><dd><p>No {t}</p></dd>" for t in TOPICS)
        + "</dl>",
        [f"ERR_{topic}" for topic in TOPICS],
    ),
    "caption": ("<figure><img src=a><figcaption>Depth: 9 m</figcaption></figure>", ["Depth: 9 m"]),
    "question in a button": (
        "<button class=toggle>Can I pay on board?</button><div>Cards only.</div>",
        ["Can I pay on board?", "Cards only."],
    ),
    "heading in a button": ("<button><h3>Refunds</h3></button><p>None.</p>", ["Refunds"]),
    "operation in a button": (
        "<button><div>DELETE</div><div>/berths</div><div>Free a berth</div></button>",
        ["DELETE", "/berths", "Free a berth"],
    ),
    "section about cookies": (
        "<section id=cookie><h2>Cookie</h2><p><a href=/s>Set-Cookie</a> sets it.</p></section>",
        ["sets it."],
    ),
    "a cafe's menu": ("<ul class=menu><li>Soup, 4.50<li>Pie, 6.00</ul>", ["Soup", "Pie, 6.00"]),
    "a share price": ("<p class=share-price>Shares closed at 41p</p>", ["closed at 41p"]),
    "callout": ("<aside class=note><p>Never board at low water.</p></aside>", ["Never board"]),
    "attribution": ("<blockquote>Slow.<footer>The skipper</footer></blockquote>", ["The skipper"]),
    "further reading": (
        "<ul><li><a href=/a>The dredging survey</a><li><a href=/b>The timetable</a></ul>",
        ["The dredging survey", "The timetable"],
    ),
    "facts": (f"<aside>{FACTS}</aside>", ["1911", "The county", "twelve"]),
}


@any_template
@pytest.mark.parametrize("part", PARTS)
def test_a_part_in_the_middle_of_the_content_is_kept(template, part):
    html, wanted = PARTS[part]

    text = read(page_of(template, amid_prose(html))).text

    assert [words for words in wanted if words not in text] == []
    assert "Elsewhere" not in text
    assert "rights reserved" not in text


@any_template
@pytest.mark.parametrize(
    ("before", "after", "wanted"),
    [
        (FACTS, "", "1911"),
        ("<p class=standfirst>A crossing returns after forty years away.</p>", "", "forty years"),
        ("", "<aside class=footnotes><p>Weekdays only.</p></aside>", "Weekdays only."),
        ("", "<footer><ol><li id=n1>Weekdays only.</ol></footer>", "Weekdays only."),
        ("", "<h2>Example</h2><pre>ferry --book\nferry --pay</pre>", "ferry --pay"),
    ],
)
def test_what_belongs_at_either_end_is_kept(template, before, after, wanted):
    text = amid_prose("<p>It sails hourly <a href=#n1>[1]</a>, weather allowing.</p>")

    assert wanted in read(page_of(template, before + text + after)).text


@any_template
def test_boilerplate_inside_the_content_is_removed(template):
    widgets = (
        "<div class=share-bar><a href=/f>Share on Facebook</a> <a href=/m>Share by mail</a></div>"
        "<nav><a href=/2>Next story</a></nav><div><button>Print</button></div>"
    )

    text = read(page_of(template, amid_prose(widgets))).text

    assert [words for words in ("Share", "Next story", "Print") if words in text] == []
    assert text.count(PROSE) == 8


class Scores:
    """A model that gives each block the chance that a function finds for its text."""

    def __init__(self, chance_of):
        self.chance_of = chance_of

    def chance(self, page):
        return np.array([self.chance_of(block.text) for block in page.tree.blocks])


def read_with(model, html):
    return read_html(html, URL, ["text"], 200, False, model)


@pytest.mark.parametrize("seed", range(20))
def test_no_model_can_make_a_hole(seed):
    chance = random.Random(seed)
    lines = [f"Line {n} " + PROSE[: chance.randrange(len(PROSE))].strip() for n in range(40)]
    tags = [chance.choice(["p", "div", "h2", "blockquote", "section"]) for _ in lines]
    content = "".join(f"<{tag}>{line}</{tag}>" for tag, line in zip(tags, lines, strict=True))

    text = read_with(Scores(lambda _: chance.random() ** 2), page_of("site", content)).text

    kept = [n for n in range(40) if f"Line {n} " in text.replace("\n", " ") + " "]
    assert kept == list(range(kept[0], kept[-1] + 1))


def test_readability_restores_an_article_that_the_model_cut_short():
    content = f"<div>{paragraphs('Start', 2)}{paragraphs('Rest', 8)}</div>"
    model = Scores(lambda text: 0.9 if text.startswith("Start") else 0.01)

    page = read_with(model, page_of("news", content.replace("<p>Rest", "<p class=more>Rest")))

    assert page.text.count(PROSE) == 10
    assert "Elsewhere" not in page.text


def test_comments_that_are_left_out_are_named_and_scope_page_returns_them():
    comments = "".join(f"<li class=comment>{paragraphs(f'Reader {t}', 1)}" for t in TOPICS)
    html = page_of("news", paragraphs("Story"), f"<ol id=comments>{comments}</ol>")

    main, whole = read(html), read(html, scope="page")

    assert "Reader" not in main.text
    assert ["scope=page" in warning for warning in main.warnings] == [True]
    assert whole.text.count("Reader") == len(TOPICS)
    assert whole.warnings == []


@any_template
def test_menus_alone_earn_no_warning(template):
    assert read(page_of(template, paragraphs("Story"))).warnings == []


def test_scope_page_has_menus_and_forms_but_nothing_hidden():
    form = "<form><label>Your berth <input></label><button>Book</button></form><p hidden>Secret</p>"

    markdown = read(page_of("news", paragraphs("Story") + form), scope="page").markdown

    for words in ("[Elsewhere on fog](https://example.org/fog)", "Your berth", "Book", "reserved"):
        assert words in markdown
    assert "Secret" not in markdown


def test_a_title_above_the_content_element_is_kept():
    html = f"<div><h1>Ferry API</h1><p>Version two.</p></div><main>{paragraphs('Call')}</main>"

    assert read(html).markdown.startswith("# Ferry API\n\nVersion two.")


def test_a_listing_is_kept_whole_though_the_model_prefers_the_text_below_it():
    items = "".join(f"<div class=item><h3>Rope {n}</h3><p>{n} pounds</p></div>" for n in range(30))
    model = Scores(lambda text: 0.99 if text.startswith("Advice") else 0.2)

    text = read_with(model, page_of("site", f"<div>{items}</div>{paragraphs('Advice')}")).text

    assert text.count("pounds") == 30


@pytest.mark.parametrize(
    "template",
    [
        "<header><h1>Manual</h1><ul><li>v18<li><a href=17>Elsewhere</a></ul></header>BODY",
        "<div class=navheader><table><tr><th>Elsewhere<th>Up<tr><td>Prev<td>Next</table></div>BODY",
        "BODY<footer>" + "<p><a href=/>Elsewhere</a>" * 12,
    ],
)
def test_a_manuals_menus_are_left_out(template):
    html = template.replace("BODY", f"<div><h2>Tides</h2><p>{PROSE}</p></div>")

    assert PROSE in read(html).text
    assert "Elsewhere" not in read(html).text
    assert "Elsewhere" in read(html, scope="page").text


@pytest.mark.parametrize(
    "part",
    [
        "<div class=social-security><h2>Seen</h2><p>See <a href=a>all the pension rules</a>.</div>",
        "<dl><div class=nav-item><dt><a href=#m>Seen in menus</a><dd>3</div></dl>",
        "</main><footer class=footnotes>" + "<p>Seen <a href=#r>↩</a>" * 12,
    ],
)
def test_content_that_looks_like_a_menu_stays(part):
    assert "Seen" in read(f"<main><h1>Tides</h1><p>{PROSE}</p>{part}").text


def test_an_articles_author_is_read_from_its_json_ld():
    data = (
        '{"@type": "NewsArticle", "author": [{"@type": "Person", "name": "The caf\\u00e9 desk"}]}'
    )

    page = read(f"<script type=application/ld+json>{data}</script><p>{PROSE}")

    assert page.byline == "The café desk"
