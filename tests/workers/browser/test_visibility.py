"""Text that a person cannot see is left out. Text that is a click or a scroll away is kept."""

import pytest

from tests.support.site import PARAGRAPH
from tests.workers.browser.kit import page

OUT = "position: absolute;"
HIDING_STYLES = [
    "display: none",
    "visibility: hidden",
    "visibility: collapse",
    "content-visibility: hidden",
    "opacity: 0",
    "opacity: .01",
    "opacity: 0; transition: opacity 1s",
    "filter: opacity(0)",
    "filter: blur(30px)",
    "font-size: 0",
    "font-size: 1px",
    "font-size: .02em",
    "zoom: .01",
    "letter-spacing: -1em; white-space: nowrap",
    "color: transparent",
    "color: rgba(0, 0, 0, .02)",
    "color: oklch(0.2 0 0 / 0)",
    "-webkit-text-fill-color: transparent",
    "-webkit-text-security: disc",
    "color: white",
    "color: #fdfdfd",
    "color: navy; background: navy",
    "color: red; background: linear-gradient(red, red)",
    "text-indent: -9999px",
    "text-indent: 100%; white-space: nowrap; overflow: hidden",
    "height: 0; overflow: hidden",
    "max-height: 0; overflow: clip",
    "width: 0; overflow: hidden",
    "height: 0; contain: paint",
    f"{OUT} width: 1px; height: 1px; overflow: hidden",
    f"{OUT} clip: rect(0 0 0 0)",
    f"{OUT} clip: rect(1px, 1px, 1px, 1px)",
    "clip-path: inset(50%)",
    "clip-path: inset(0 100% 0 0)",
    "clip-path: circle(0)",
    "clip-path: polygon(0 0, 0 0, 0 0)",
    "mask-image: linear-gradient(transparent, transparent)",
    "transform: scale(0)",
    "transform: scaleY(.01)",
    "scale: 0 1",
    "transform: rotateX(90deg)",
    "transform: translateX(-200vw)",
    "translate: 9999px",
    "margin-left: -9999px; width: 500px",
    f"{OUT} left: -9999px",
    f"{OUT} top: -9999px",
    f"{OUT} left: 9999px",
    f"{OUT} right: 200vw",
    f"{OUT} top: 29999px",
    "position: fixed; top: 100vh",
    "position: relative; z-index: -1",
    "animation: vanish 9s forwards",
]
HIDING_MARKUP = [
    "<p hidden>{}</p>",
    "<dialog>{}</dialog>",
    "<div popover>{}</div>",
    "<canvas>{}</canvas>",
    "<p><font color=white>{}</font></p>",
    "<div style='opacity: .2'><p style='opacity: .2'>{}</p></div>",
    "<div style='background: #123'><p style='color: #123'>{}</p></div>",
    "<div style='position: relative'><p>{}</p>"
    "<div style='position: absolute; inset: 0; background: white'></div></div>",
    "<div role=tabpanel hidden><p style='display: none'>{}</p></div>",
    "<details><summary>More</summary><p style='color: transparent'>{}</p></details>",
    "<button aria-haspopup=true aria-expanded=false aria-controls=m>Go</button>"
    "<p id=m hidden>{}</p>",
    "<table><tr><td>12<span style='position: absolute; left: -9999px'>{}</span><td>4</table>",
]
KEPT = [
    "<h3><button aria-expanded=false aria-controls=a>Dogs?</button></h3><div id=a hidden>{}</div>",
    "<h3><button aria-expanded=false>Cats?</button></h3><div hidden>{}</div>",
    "<a data-bs-toggle=collapse href=#b>Fees</a><div id=b style='display: none'>{}</div>",
    "<button class=accordion>Tolls</button><div style='max-height: 0; overflow: hidden'>{}</div>",
    "<div class='tab-pane fade' style='display: none; opacity: 0'><p>{}</p></div>",
    "<div class=tabbed-content><div class=tabbed-block style='display: none'><p>{}</p></div></div>",
    "<div role=tabpanel style='visibility: hidden; position: absolute'><p>{}</p></div>",
    "<details><summary>More</summary><p>{}</p></details>",
    "<input type=checkbox id=c hidden><label for=c>Tugs</label><div style='display: none'>{}</div>",
    "<div hidden=until-found>{}</div>",
    "<div style='overflow: hidden'><p class=swiper-slide style='translate: -200vw'>{}</p></div>",
    "<div style='height: 20px; overflow: hidden'><p>Start.</p><p>{}</p></div>",
    "<div style='overflow: auto'><p style='margin-left: 9000px; width: 300px'>{}</p></div>",
    "<table><tr><td>Pets<td><svg></svg>"
    "<span style='position: absolute; clip: rect(0 0 0 0)'>{}</span></table>",
    "<p style='opacity: 0; animation: appear 9s 9s forwards'>{}</p>",
    "<p style='color: #bbb; font-size: 8px; opacity: .5'>{}</p>",
    "<p style='color: white; background: url(/sea.jpg)'>{}</p>",
    "<p style='color: white; text-shadow: 0 0 2px black'>{}</p>",
    "<p style='color: transparent; background: linear-gradient(red, blue) text'>{}</p>",
    "<div style='position: relative'><img src=/sea.jpg style='position: absolute'>"
    "<p style='color: white; position: relative'>{}</p></div>",
    "<div style='position: relative'><div style='position: absolute; inset: 0; background: navy'>"
    "</div><p style='color: white; position: relative'>{}</p></div>",
    "<div style='font-size: 0'><span style='font-size: 16px'>{}</span></div>",
    "<div style='height: 0; overflow: hidden'><p style='position: absolute'>{}</p></div>",
    "<p style='clip-path: polygon(0 0, 100% 0, 100% 90%, 0 100%)'>{}</p>",
    "<p style='text-indent: -20px; margin-left: 20px'>{}</p>",
    "<div style='display: contents'>{}</div>",
    "<div style='content-visibility: auto; margin-top: 4000px'><p>{}</p></div>",
]
KEYFRAMES = "@keyframes vanish {to {opacity: 0}} @keyframes appear {to {opacity: 1}}"


def sentence(number):
    return f"Ferry number {number} sails at noon."


@pytest.mark.parametrize("script", ["", "onscroll = () => {}"], ids=["still", "scrolled"])
async def test_no_way_of_hiding_text_gets_it_through(script, whole_page):
    ways = [f"<p class=c{n}>{{}}</p>" for n in range(len(HIDING_STYLES))] + HIDING_MARKUP
    css = "".join(f".c{n} {{{style}}}" for n, style in enumerate(HIDING_STYLES))
    text = "".join(f"<p>{PARAGRAPH}</p>{way.format(sentence(n))}" for n, way in enumerate(ways))
    body = f"<style>{KEYFRAMES}{css}</style><div style='background: white'>{text}</div>"

    markdown = (await whole_page(page(script, body))).markdown

    names = HIDING_STYLES + HIDING_MARKUP
    assert [name for n, name in enumerate(names) if sentence(n) in markdown] == []
    assert markdown.count(PARAGRAPH) == len(ways)


async def test_what_only_looks_hidden_is_kept(whole_page):
    text = "".join(f"<p>{PARAGRAPH}</p>{way.format(sentence(n))}" for n, way in enumerate(KEPT))

    markdown = (await whole_page(page(body=f"<style>{KEYFRAMES}</style>{text}"))).markdown

    assert [way for n, way in enumerate(KEPT) if sentence(n) not in markdown] == []


@pytest.mark.parametrize(
    "style",
    [
        ":root {color-scheme: dark}",
        "body {background: #111; color: white}",
        "body {direction: rtl}",
    ],
)
async def test_dark_and_right_to_left_pages_are_read(style, whole_page):
    assert (
        await whole_page(page(body=f"<style>{style}</style><p>{PARAGRAPH}"))
    ).markdown == PARAGRAPH


async def test_a_page_that_never_fades_in_is_read_with_a_warning(whole_page):
    result = await whole_page(page(body=f"<style>body {{opacity: 0}}</style><p>{PARAGRAPH}"))

    assert result.markdown == PARAGRAPH
    assert "transparent" in result.warnings[0]


async def test_much_text_that_stays_transparent_is_mentioned(whole_page):
    result = await whole_page(page(body=f"<p>{PARAGRAPH}<p style='opacity: 0'>{'x ' * 500}"))

    assert result.markdown == PARAGRAPH
    assert "left out 999 characters" in result.warnings[0]
