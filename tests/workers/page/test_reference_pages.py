"""Manuals, wikis and indexes: what an entry, an anchor or a list of links must come out as."""

import pytest

from mcp_front.shaping.fragments import locate
from mcp_front.shaping.lookup import look_up
from mcp_front.shaping.sections import sections_of
from tests.workers.page.helpers import PROSE, URL, markdown, read, visible_markdown
from tests.workers.page.test_sites import forge_page

TREES = ["Alder", "Birch", "Cedar", "Damson", "Elder", "Fir", "Hazel", "Larch", "Maple", "Oak"]


def at(page, fragment):
    target = locate(page, sections_of(page), fragment)
    return page.markdown[target.start : target.end].strip()


def focused(page, query, chars=8000):
    return look_up(page, "markdown", query, chars, question_chars=chars).text


def functions(*names):
    entries = "".join(
        f"<article><h4 id={name}>{name}(Port)</h4><div><h3>Types</h3>Port = integer()</div>"
        f"<p>Does {name} once.</p></article>"
        for name in names
    )
    return read(f"<title>Tide -- gauges</title><h1>gauges</h1><p>{PROSE}</p>{entries}")


def test_an_entry_keeps_the_parts_whose_headings_outrank_its_own():
    page = functions("open", "close")

    entry = "#### open(Port)\n\n##### Types\n\nPort = integer()\n\nDoes open once."
    assert at(page, "open") == focused(page, "open") == entry


def test_a_search_that_names_the_page_and_then_an_entry_gets_that_entry():
    page = functions("open", "close")

    assert focused(page, "tide gauges close") == at(page, "close")
    assert "Does open once" in focused(page, "open or else close")


def test_the_first_of_several_signatures_comes_with_their_shared_text():
    page = read("<h2 id=a>open(Port)</h2><h2>open(Port, Mode)</h2><p>Opens.</p><h2>close()</h2>")

    assert at(page, "a") == "## open(Port)\n\n## open(Port, Mode)\n\nOpens."


def test_release_notes_stay_under_their_release():
    releases = "".join(
        f"<li><h4>{version}</h4><p>By pilot</p><div><h2>Breaking</h2><p>{note}</p></div></li>"
        for version, note in [("2.0", "Metres only."), ("1.0", "No more fathoms.")]
    )
    page = read(f"<h1>Releases</h1><ul>{releases}</ul>")

    assert [(s.title, s.level) for s in page.sections[1:]] == [
        *[("2.0", 4), ("Breaking", 5)],
        *[("1.0", 4), ("Breaking", 5)],
    ]


def test_a_label_above_a_title_does_not_lower_the_title():
    card = f"<article><h5>News</h5><h2>Ferry</h2><p>{PROSE}</p></article>"

    assert markdown(card * 2).count("\n## Ferry\n") == 2


def test_the_longest_of_several_like_articles_is_not_taken_for_the_whole_content():
    html = f"<article><p>{PROSE} {PROSE}</p></article><article><p>Since May: {PROSE}</p></article>"

    assert "Since May" in markdown(html)


@pytest.mark.parametrize("closing", ["", "</p>"])
def test_an_anchor_before_a_paragraph_in_bold_names_an_entry(closing):
    entries = "".join(
        f"<a name={name}></a><hr><p><b>SET {name}_depth =</b> <i>metres</i></p>"
        f"<p>Sets the {name} mark.<p>It is {name}.{closing}"
        for name in ("low", "mean", "high")
    )
    page = read(f"<h1>Settings</h1><p>{PROSE}</p>{entries}")

    entry = "**SET mean_depth =** *metres*\n\nSets the mean mark.\n\nIt is mean."
    assert at(page, "mean") == focused(page, "mean_depth") == entry


def test_a_paragraph_that_only_opens_in_bold_is_no_entry():
    notes = "".join(f"<p id=n{n}><b>Note.</b> The tide turns twice a day.</p>" for n in range(4))

    assert [section.title for section in read(f"<h1>Tides</h1>{notes}").sections] == ["Tides"]


def test_focus_is_not_drawn_to_the_addresses_of_a_sites_own_links():
    linked = "".join(f"<p>{PROSE} See <a href=/tidekit/{n}.pdf>this</a>.</p>" for n in range(3))
    filler = f"<p>{PROSE}</p>" * 20
    page = read(f"{linked}{filler}<p>Readings are stored for a week. {PROSE}</p>{filler}")

    shown = focused(page, "how long does tidekit keep readings", 2000)
    assert "stored for a week" in shown
    assert "/tidekit/" not in shown
    assert "/tidekit/0.pdf" in focused(page, "pdf")


def test_focus_keeps_a_numbered_items_title_with_its_text():
    items = "".join(f"<li><p><b>{tree}</b><p>{PROSE}<p>{tree} grows. {PROSE}" for tree in TREES)

    shown = focused(read(f"<ol>{items}</ol>"), '"Elder grows"')

    assert "Elder grows" in shown
    assert "Fir" not in shown


LABELS = "<text>Start</text><text>Load</text><text>Load</text><text><tspan>Sail</tspan></text>"
DIAGRAM = "[Diagram, not shown. Its labels, in no set order: Start; Load; Sail]"


@pytest.mark.parametrize(
    ("svg", "shown"),
    [
        (f"<svg><style>a{{}}</style><path/>{LABELS}</svg>", DIAGRAM),
        (f"<svg>{LABELS.replace('text', 'foreignObject')}</svg>", DIAGRAM),
        ("<svg><text>Acme</text><text>TM</text></svg>", ""),
        (f"<svg hidden>{LABELS}</svg>", ""),
        (f"<svg><defs>{LABELS}</defs></svg>", ""),
        (f"<a href=/><svg>{LABELS}</svg></a>", ""),
    ],
)
def test_a_diagram_is_mentioned_with_its_labels(svg, shown):
    assert visible_markdown(svg) == shown


def test_a_large_diagram_is_cut_short():
    shown = visible_markdown(f"<svg>{''.join(f'<text>Buoy{n}</text>' for n in range(999))}</svg>")

    assert shown.endswith("; …]")
    assert len(shown) < 700


def test_a_footnotes_number_is_not_read_as_part_of_the_text():
    html = "<p>Use port 80 <a class='footnote-reference brackets' href=#n>8</a> here.</p>"

    assert read(html).text == "Use port 80 [8] here."


def test_grouped_columns_have_one_header_row():
    html = (
        "<table><tr><th rowspan=2>Year<th colspan=2>Level<tr><th>June<th>July"
        "<tr><td>1976<td>61<td>22</table>"
    )

    assert markdown(html) == (
        "| Year | Level / June | Level / July |\n| --- | --- | --- |\n| 1976 | 61 | 22 |"
    )


def test_a_tables_title_is_not_joined_to_its_first_column():
    html = "<table><tr><th colspan=2>Levels<tr><th>Year<th>June<tr><td>1976<td>61</table>"

    assert "| Year | June |" in markdown(html)


def wiki_page(content):
    return (
        "<body class='mediawiki ltr'><div class=mw-body><h1>Ferry</h1>"
        "<div id=siteSub>From Portwiki</div><a class=mw-jump-link href=#head>Jump to search</a>"
        f"{content}</div><div class=vector-menu><a href=/>Main page</a></div>"
    )


def test_a_wiki_history_keeps_its_revisions():
    revision = (
        "<li><span class=mw-changeslist-links><span>cur</span><span><a href=d>prev</a></span>"
        "</span><input type=radio><span class=mw-changeslist-time>09:10</span>"
        "<a href=r>09:10, 2 May</a> Pilot <span class=mw-usertoollinks><a href=t>talk</a></span>"
        " Fix the fare</li>"
    )
    html = f"<form><section id=pagehistory class=mw-pager-body><ul>{revision}</ul></section></form>"

    assert read(wiki_page(html)).text == "Ferry\n\n- cur prev 09:10, 2 May Pilot Fix the fare"


def test_a_wiki_article_has_no_links_to_missing_pages_or_back_from_its_notes():
    html = (
        "<p>It sails to <a class=new href='?action=edit'>Skye</a> and <a href=Mull>Mull</a>.</p>"
        "<ol><li><span class=mw-cite-backlink>↑ <a href=#a>1.0</a></span> Timetable</ol>"
    )

    assert read(wiki_page(html)).markdown == (
        f"# Ferry\n\nIt sails to Skye and [Mull]({URL}Mull).\n\n1. Timetable"
    )


def test_a_forge_names_its_counts_and_does_not_credit_the_owner_with_every_page():
    counts = (
        "<div id=issue-list><p><svg class=octicon-checklist></svg>1 / 2</p>"
        "<p><svg class=octicon-comment></svg>7</p></div>"
    )
    page = read(f"<meta name=author content=harbour>{forge_page(counts)}")

    assert page.text == "Tasks done: 1 / 2\n\nComments: 7"
    assert not page.byline


@pytest.mark.parametrize(
    "item", ["<li><a href=/t/{0}>{0}</a></li>", "<a href=/t/{0}><h3>{0}</h3><p>A tree</p></a>"]
)
def test_an_index_keeps_its_links(item):
    template = "".join(
        f"<div class='{name}ish {name}like'><a href=/x>Shop</a></div>" for name in TREES
    )
    html = (
        "<meta name=description content=Trees><meta property=og:type content=article>"
        f"<header>{template}</header><main><h1>Trees</h1><p>{PROSE}</p>"
        f"<ul>{''.join(map(item.format, TREES))}</ul></main><footer>All rights kept</footer>"
    )

    text = read(html).text
    assert [tree for tree in TREES if tree not in text] == []
    assert "Shop" not in text
    assert "rights" not in text


def test_loading_is_kept_where_it_stands_for_the_content():
    app = "<h1>Orders</h1><p>Loading…</p><form><p>Customer <input></p><p>Harbour <input></p></form>"

    assert "Loading…" in read(app, rendered=True).text
    assert "Loading…" not in read(f"{app}<p>{PROSE}</p>", rendered=True).text


def haddock_page():
    def signature(anchor, before, after):
        return (
            f"<p class=src>{before}<a id={anchor} class=def>{anchor[2:]}</a>{after} "
            f"<a class=link href=src>Source</a> <a class=selflink href=#{anchor}>#</a></p>"
        )

    return (
        "<div id=package-header>tides-1.0</div><div id=content><div id=synopsis>Synopsis</div>"
        f"<div class=top>{signature('v:level', '', ' :: Port -> Int')}"
        "<div class=doc><p>In metres.</p><h3>Note</h3><p>At noon.</p></div></div>"
        f"<div class=top>{signature('t:Gauge', 'class ', ' a where')}<div class='subs methods'>"
        f"{signature('v:reset', '', ' :: a -> a')}<div class=doc>Zeroes it.</div></div>"
        "<div class='subs instances'><h4>Instances</h4><p>Gauge Buoy</p>"
        "<div class='subs methods'><p class=src>reset :: Buoy -> Buoy</p></div></div></div></div>"
    )


def test_a_haddock_entry_is_found_by_its_name_or_anchor():
    page = read(haddock_page())

    level = "level :: Port -> Int\n\nIn metres.\n\n### Note\n\nAt noon."
    reset = "reset :: a -> a\n\nZeroes it."
    assert focused(page, "level") == at(page, "v:level") == level
    assert at(page, "v:reset") == reset
    assert (
        focused(page, "Gauge") == f"class Gauge a where\n\n{reset}\n\n#### Instances\n\nGauge Buoy"
    )
    assert "reset :: Buoy" in read(haddock_page(), scope="page").text


def test_an_odoc_entry_is_found_by_its_name():
    entries = "".join(
        f"<div class=odoc-spec><div class='spec value' id=val-{name}><code>val {name} : t -> bool"
        f"</code></div><div class=spec-doc><p>Whether it is {name}.</p></div></div>"
        for name in ("high", "low")
    )
    page = read(f"<body class=odoc><h1>Tide</h1>{entries}")

    assert focused(page, "high") == "`val high : t -> bool`\n\nWhether it is high."


def test_a_term_that_links_to_itself_is_an_entry_and_one_that_links_elsewhere_is_not():
    page = read(
        "<h1>Options</h1><dl><dt><a href=#all>1. <code>a</code> or <code>b</code></a></dl>"
        "<dl><dt id=all><a href=#all>--all-ports</a><dd>Every port.</dl>"
    )

    assert [section.title for section in page.sections] == ["Options", "--all-ports"]


def test_a_note_that_a_table_lays_out_is_read_as_text():
    html = (
        "<table><tr><td rowspan=2><img alt=[Caution] src=c.png><th>Caution"
        "<tr><td><p>Mind the bar.</p><p>It dries.</p></table>"
    )

    assert markdown(html) == "Caution\n\nMind the bar.\n\nIt dries."


def test_line_numbers_beside_a_method_with_a_comment_above_it_are_dropped():
    html = (
        "<table><tr><td><pre class=lines>7\n8</pre>"
        "<td><pre># File 'tide.rb'\n\ndef ebb\nend</pre></table>"
    )

    assert markdown(html) == "```\n# File 'tide.rb'\n\ndef ebb\nend\n```"


def test_a_listing_says_where_it_skips_lines():
    rows = "".join(
        f"<tr><td>{number}<td class=lines-code>{code}"
        for number, code in [(3, "if low:"), (4, "  wait()"), (90, "  sail()")]
    )

    assert (
        markdown(f"<table>{rows}</table>") == "```\nif low:\n  wait()\n[… line 90]\n  sail()\n```"
    )


def test_code_stays_one_span_where_its_link_cannot_be_kept():
    assert markdown("<p><code>[<a href=file:///Int.html>Int</a>]</code></p>") == "`[Int]`"


def test_a_man_page_entry_goes_on_after_its_list():
    page = read(
        "<h1>OPTIONS</h1><dl><dt>-a</dt><dd>One.</dd></dl><div class=Bd-indent><p>Two.</p></div>"
        "<dl><dt></dt><dd>Three.</dd></dl><dl><dt></dt><dd>Four.</dd><dt>-b</dt><dd>Five.</dd></dl>"
        "<p>About all options.</p>"
    )

    assert focused(page, "-a") == "-a\n\nOne.\n\nTwo.\n\nThree.\n\nFour."
    assert focused(page, "-b") == "-b\n\nFive."


def test_a_bold_keyword_that_links_to_itself_is_an_entry():
    page = read(
        "".join(
            f"<a name='wait {name}'></a><div><b><a href='#wait%20{name}'>wait {name}</a></b> "
            f"&lt;how long to wait&gt;</div><pre>For the {name}.</pre><p>See wait tide.</p>"
            for name in ("ferry", "tide", "pilot")
        )
    )

    entry = focused(page, "wait tide")
    assert entry == at(page, "wait tide")
    assert entry.endswith("```\nFor the tide.\n```\n\nSee wait tide.")
    assert entry.startswith("[**wait tide**]")


def test_a_function_is_found_by_its_name_and_arity():
    page = functions("open", "close")

    assert focused(page, "gauges:close/1") == focused(page, "close/1") == at(page, "close")


@pytest.mark.parametrize(("tag", "form"), [("div", "{}"), ("pre", "```\n{}\n```")])
def test_a_menu_that_drops_down_from_a_word_is_no_part_of_the_sentence(tag, form):
    word = "<span>tide<ul class=dropdown-menu><li>In section 4</ul></span>"

    assert visible_markdown(f"<{tag}>See {word} too.</{tag}>") == form.format("See tide too.")


@pytest.mark.parametrize("hiding", ["hidden", "style='display: none'"])
def test_hidden_text_in_code_is_left_out(hiding):
    assert visible_markdown(f"<pre>ls<span {hiding}>; rm x</span> -l</pre>") == "```\nls -l\n```"


def test_a_table_that_a_script_may_fill_has_a_warning():
    header = f"<p>{PROSE}</p><table><tr><th>Result<th>Test</table>"
    rows, script = "<table><tr><td>a<td>b<tr><td>c<td>d</table>", "<script>fill()</script>"

    assert "a header but no rows" in read(header + script).warnings[0]
    assert not read(header).warnings
    assert not read(header + rows + script).warnings


def test_a_doctype_with_its_own_entities_leaves_no_text():
    html = f'<?xml version="1.0"?><!DOCTYPE html [\n<!ENTITY a "b">\n]><html><body><p>{PROSE}'

    assert read(html).markdown == PROSE


def test_a_term_with_no_description_has_the_text_after_its_list():
    entry = "<dl><dt>Pier.{0}</dt><dd></dd></dl><p>Its {0}.</p><pre>{0} = 1</pre>".format
    page = read(f"<h1>Pier</h1>{entry('depth')}{entry('width')}<h2>More</h2><p>{PROSE}</p>")

    assert focused(page, "Pier.depth") == "Pier.depth\n\nIts depth.\n\n```\ndepth = 1\n```"
    assert focused(page, "Pier.width").endswith("width = 1\n```")


@pytest.mark.parametrize("colon", [":", "："])
def test_an_entry_that_ends_in_a_colon_has_what_it_announces(colon):
    entry = "<dl><dt>Pier.{0}()</dt><dd><p>{1}</p></dd></dl><p>At high tide.</p>".format
    page = read(f"<h1>Pier</h1>{entry('moor', f'When{colon}')}{entry('dig', 'Digs.')}<p>{PROSE}")

    assert focused(page, "Pier.moor") == f"Pier.moor()\n\nWhen{colon}\n\nAt high tide."
    assert focused(page, "Pier.dig") == "Pier.dig()\n\nDigs."


def test_an_entry_has_the_code_right_after_its_list():
    entry = "<dl><dt>Pier.dig()</dt><dd>Digs.</dd></dl><div><pre>dig(2)</pre></div>"
    page = read(f"<h1>Pier</h1>{entry}<p>{PROSE}</p><pre>moor()</pre>")

    assert focused(page, "Pier.dig") == "Pier.dig()\n\nDigs.\n\n```\ndig(2)\n```"
