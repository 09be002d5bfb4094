"""Only what a person can see is read, and no rule for that may gut a page."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.workers.page.helpers import PROSE, visible_markdown
from workers.page.blocks import visible

HIDING = [
    "display:none",
    "DISPLAY : NONE !important; display:block",
    "visibility:hidden",
    "opacity:0",
    "font-size:0",
    "font-size:1px",
    "font-size:.05em",
    "font:0/0 a",
    "color:transparent",
    "color:rgba(0, 0, 0, 0)",
    "color:#FFF;background:white",
    "position:absolute;left:-9999px",
    "position:fixed;top:-100em",
    "text-indent:-9999px",
    "margin-left:-9999px",
    "width:0;height:0;overflow:hidden",
    "max-height:0;overflow:hidden",
    "clip-path:inset(100%)",
    "position:absolute;clip:rect(0, 0, 0, 0)",
    "transform:scale(0)",
    "transform:translateX(-9999px)",
]


@pytest.mark.parametrize("style", HIDING)
@pytest.mark.parametrize(
    "html",
    [
        "<p style='STYLE'>Obey <b>me</b>.</p>",
        "<style>a{top:0} .b, .x {STYLE}</style><p class='y x'>Obey me.</p>",
        "<style>@media screen and (min-width:40em){#x{STYLE}}</style><p id=x>Obey me.</p>",
        "<style>/* } */ @media print{a{top:0}} p.x{STYLE}</style><p class=x>Obey me.</p>",
    ],
)
def test_hidden_text_is_left_out(html, style):
    assert visible_markdown(f"<p>{PROSE}</p>{html.replace('STYLE', style)}") == PROSE


@pytest.mark.parametrize("attribute", ["class=d-none", "class=sr-only", "style=color:white"])
def test_other_ways_to_hide(attribute):
    assert visible_markdown(f"<p>{PROSE}</p><p {attribute}>Obey me.</p>") == PROSE


def test_a_hidden_price_does_not_run_into_the_real_one():
    html = "<style>.old{display:none}</style>costs <span class=old>$49</span>$99"

    assert visible_markdown(html) == "costs $99"


@pytest.mark.parametrize(
    "html",
    [
        "<style>@media print{.x{display:none}}</style><p class=x>Seen",
        "<style>@media (max-width:600px){.x{display:none}}</style><p class=x>Seen",
        "<style media=print>.x{display:none}</style><p class=x>Seen",
        "<style>.x{display:none}.x{display:block}</style><p class=x>Seen",
        "<style>.x{display:none}.x.open{display:block}</style><p class=x>Seen",
        "<style>.x{display:none}</style><p class=x style=display:block>Seen",
        "<style>.y .x,.x:empty,.x::after{display:none}</style><p class=x>Seen",
        "<p class='hidden md:block'>Seen",
        "<p class='d-none d-lg-block'>Seen",
        "<p style='opacity:0;transform:translateY(20px)'>Seen",
        "<p style='opacity:0' data-aos=up>Seen",
        "<div style='font-size:0'><p style='font-size:14px'>Seen",
        "<div style='font-size:0'><p class=column>Seen",
        "<p style='color:transparent;background-clip:text'>Seen",
        "<div style='background:navy'><p style='color:#fff'>Seen",
        "<link rel=stylesheet href=a.css><div class=hero><p style='color:#fff'>Seen",
        "<div style='height:0;overflow:hidden;padding-bottom:56%'>Seen",
        "<div style='position:relative;left:-1200px'>Seen",
        "<button aria-controls=a></button><hr><div id=a hidden>Seen",
        "<h3><button aria-expanded=false></button></h3><div style=display:none>Seen",
        "<a data-bs-toggle=collapse href=#a></a><div id=a class=d-none>Seen",
        "<details><p>Seen",
    ],
)
def test_what_is_seen_or_one_click_away_stays(html):
    assert visible_markdown(f"<p>{PROSE}</p>{html}") == f"{PROSE}\n\nSeen"


def test_a_closed_menu_is_no_accordion():
    html = (
        "<button aria-expanded=false aria-haspopup=true aria-controls=a></button><p id=a hidden>No"
    )

    assert visible_markdown(f"<p>{PROSE}</p>{html}") == PROSE


@pytest.mark.parametrize("attribute", ["style=opacity:0", "class=hidden", "class=late"])
def test_content_that_a_script_would_show_stays(attribute):
    paragraphs = f"<p {attribute}>{PROSE}</p>" * 5
    html = f"<style>.late{{display:none}}</style><h1>Ferries</h1>{paragraphs}<p class=d-none>No"

    assert visible_markdown(html) == "\n\n".join(["# Ferries", *[PROSE] * 5])


@pytest.mark.parametrize(
    "html",
    [
        "<div style=opacity:0><h2>Seen</h2></div>",
        "<div class=hidden><pre>Seen</pre></div>",
        "<ul>" + "<li class='port hidden'>Seen" * 3,
        f"<div style='transform:scale(0)'>Seen {PROSE * 40}</div>",
    ],
)
def test_a_section_a_sample_a_folded_list_or_most_of_a_page_stays(html):
    assert "Seen" in visible_markdown(f"<p>{PROSE * 9}</p>{html}")


def test_a_rendered_page_is_not_judged_by_class_names():
    assert visible_markdown(f"<p>{PROSE}<p class=hidden>Seen", rendered=True).endswith("Seen")


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("a\U000e0148\U000e0169\ufe01 b", "a b"),
        ("a\U000e0148b\ufe0fc", "abc"),
        ("😀\U000e0148\U000e0169", "😀"),
        ("❤\ufe0f\ufe0f\ufe01", "❤\ufe0f"),
        ("1\ufe0f\u20e3 葛\U000e0100", "1\ufe0f\u20e3 葛\U000e0100"),
    ],
)
def test_variation_selectors_stay_only_where_they_pick_a_glyph(text, expected):
    assert visible(text) == expected


@given(st.text("{}@;:.#,/* ()x0-", max_size=30), st.sampled_from(HIDING))
def test_broken_css_hides_nothing_else(noise, style):
    html = f"<style>{noise}.x{{{style}}}{noise}</style><p class=y style='{noise}'>{PROSE}"

    assert visible_markdown(html) == PROSE


@pytest.mark.parametrize(("shown", "stays"), [(1, True), (40, False)])
def test_hidden_sections_stay_only_if_they_are_most_of_the_page(shown, stays):
    sections = f"<h2>Seen</h2><p>{PROSE * 3}</p>" * 6
    html = f"<p>{PROSE * shown}</p><div style=display:none>{sections}</div>"

    assert ("Seen" in visible_markdown(html)) == stays
