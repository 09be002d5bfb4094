"""Content that waits for a scroll."""

import pytest

from tests.support.site import PARAGRAPH, Response
from tests.workers.browser.kit import ARRIVED, SHELL, after, page

GAP = "<div style='height: 3000px'></div>"
WATCH = "new IntersectionObserver(([{{isIntersecting: seen}}]) => {{ {} }}).observe(late);"
IS_NEAR = "late.getBoundingClientRect().top < innerHeight"
REVEALS = {
    "shown once": ("visibility: hidden", WATCH.format("if (seen) late.style = ''")),
    "shown only in view": (
        "opacity: 0; transition: opacity 2s",
        WATCH.format("late.style.opacity = +seen"),
    ),
    "scroll handler": (
        "opacity: 0",
        f"addEventListener('scroll', () => late.style.opacity = +({IS_NEAR}))",
    ),
    "debounced handler": (
        "opacity: 0",
        "let t; onscroll = () => { clearTimeout(t);"
        f"t = setTimeout(() => late.style.opacity = +({IS_NEAR}), 100) }}",
    ),
    "fetched": (
        "",
        "late.innerText = '';"
        + WATCH.format("seen && fetch('/late').then(r => r.text()).then(t => late.innerText = t)"),
    ),
    "faded out by scrolling": ("", "onscroll = () => late.style.opacity = +(scrollY < 4000)"),
}


@pytest.mark.parametrize("how", REVEALS)
async def test_content_that_waits_for_a_scroll_is_read(how, visitor):
    visitor.site.routes["/late"] = after(0.4, Response(ARRIVED))
    style, script = REVEALS[how]
    body = f"{SHELL}{GAP}<p id=late style='{style}'>{ARRIVED}</p>{GAP}<p>The end.</p>"

    fields = await visitor.browse(page(script, body))

    assert fields["markdown"] == f"The harbour office.\n\n{ARRIVED}\n\nThe end."
    assert fields["warnings"] == []


async def test_an_apps_pane_is_scrolled(visitor):
    body = f"<main style='height: 80vh; overflow: auto'>{SHELL}{GAP}<p id=late>.</p></main>"
    script = WATCH.format(f"if (seen) late.innerText = '{ARRIVED}'")

    assert ARRIVED in await visitor.read(page(script, body))


@pytest.mark.parametrize(("batches", "is_cut"), [(2, False), (999, True)])
async def test_a_feed_is_read_to_its_end_or_says_that_there_is_more(batches, is_cut, visitor):
    add = f"late.insertAdjacentHTML('beforebegin', `<p>Post ${{++n}}. {PARAGRAPH}</p>{GAP}`)"
    script = "let n = 0;" + WATCH.format(f"if (seen && n < {batches}) {add}")

    fields = await visitor.browse(page(script, f"{SHELL}{GAP}<hr id=late>"))

    assert "Post 2." in fields["markdown"]
    assert any("loads more" in warning for warning in fields["warnings"]) == is_cut


async def test_a_list_that_keeps_only_the_rows_in_view_says_so(visitor):
    script = f"""(onscroll = () => rows.innerHTML = [0, 1, 2, 3, 4, 5, 6, 7, 8, 9].map(
        n => `<p>Row ${{n + Math.floor(scrollY / 100)}}. {PARAGRAPH}</p>`).join(''))()"""
    body = "<div style='height: 5000px'><div id=rows style='position: sticky; top: 0'></div></div>"

    fields = await visitor.browse(page(script, body))

    assert fields["markdown"].startswith("Row 0.")
    assert "scrolled into view" in fields["warnings"][-1]


def virtual_list(count, height=None):
    """Short rows, drawn for the part in view of the window, or of a box with this height."""
    script = f"""const box = {"pane" if height else "document.documentElement"};
        const draw = () => {{
            const first = Math.floor(box.scrollTop / 50), shown = Math.ceil(box.clientHeight / 50);
            rows.style.paddingTop = `${{50 * first}}px`;
            rows.innerHTML = Array.from({{ length: Math.min(shown, {count} - first) }},
                (_, n) => `<div style="height: 50px">Berth ${{first + n}}.</div>`).join("");
        }};
        for (const type of ["scroll", "resize"]) addEventListener(type, draw, true);
        draw()"""
    style = f"height: {height}px; overflow: auto" if height else ""
    rows = f"<div style='height: {50 * count}px'><div id=rows></div></div>"
    return page(script, f"<div id=pane style='{style}'>{rows}</div>{GAP if height else ''}")


@pytest.mark.parametrize(
    ("count", "height", "last", "warning"),
    [(120, None, 119, None), (900, None, 399, "only its start"), (120, 500, 9, "only its start")],
    ids=["whole", "too long", "in a box"],
)
async def test_a_virtual_list_is_read_whole_or_says_so(count, height, last, warning, visitor):
    fields = await visitor.browse(virtual_list(count, height), scope="page")

    assert fields["markdown"].split("\n\n") == [f"Berth {n}." for n in range(last + 1)]
    assert [warning in each for each in fields["warnings"]] == ([True] if warning else [])


async def test_a_long_box_that_is_full_of_text_is_no_virtual_list(visitor):
    box = f"<div style='height: 200px; overflow: auto'>{'<p>Berth</p>' * 200}</div>"

    assert not (await visitor.browse(page("onscroll = () => {}", box + GAP)))["warnings"]


async def test_plain_text_is_passed_in_one_jump_but_an_empty_box_is_stopped_at(visitor):
    text = f"<p style='height: 1200px'>{PARAGRAPH}</p>" * 20
    script = f"""let stops = 0; onscroll = () => {{
        count.innerText = `Stops: ${{++stops}}`;
        const {{ top }} = late.getBoundingClientRect();
        if (top > 0 && top < innerHeight) late.innerText = '{ARRIVED}' }}"""

    body = f"{text}<div id=late></div>{text}<p id=count>0"

    markdown = await visitor.read(page(script, body), scope="page")

    assert ARRIVED in markdown
    assert int(markdown.rpartition("Stops: ")[2]) <= 5  # of some 80 screens
