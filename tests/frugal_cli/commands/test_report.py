"""The HTML report, in a real Chromium."""

import time

import pytest
from playwright.async_api import async_playwright

from tests.frugal_cli.commands.kit import quick
from tests.frugal_cli.commands.ledgers import PLUGIN_RUN, attempts, record
from tests.workers.browser.kit import chromium

MARKUP = '"></td><img src="x"><script>document.title = "ran"</script>'
CONTRAST = """element => {
    const light = colour => {
        const [r, g, b] = colour.match(/\\d+/g).map(n => ((n / 255 + .055) / 1.055) ** 2.4);
        return .2126 * r + .7152 * g + .0722 * b + .05;
    };
    const text = light(getComputedStyle(element).color);
    const card = light(getComputedStyle(element.closest("section")).backgroundColor);
    return text / card;
}"""


@pytest.fixture(scope="module")
async def browser():
    async with async_playwright() as playwright:
        launched = await playwright.chromium.launch(executable_path=chromium())
        yield launched
        await launched.close()


@pytest.fixture
def report(home):
    record(
        attempts(40, "searxng", days_ago=20),
        attempts(10, "serper", usd=0.001, caller=MARKUP),
        attempts(5, "readability", "error", capability="extract"),
    )
    (home / "metrics.jsonl").write_text(PLUGIN_RUN % time.time())
    assert quick("stats", "--html", home / "bill.html").status == 0
    return (home / "bill.html").as_uri()


async def test_the_page_loads_nothing_and_names_stay_text(browser, report):
    page, requested = await browser.new_page(), []
    page.on("request", lambda request: requested.append(request.url))

    await page.goto(report)

    assert requested == [report]
    assert await page.locator("img, script").count() == 0
    assert await page.get_by_role("cell", name=MARKUP).count() == 1
    assert "scout" in await page.locator("pre").inner_text()


async def test_bars_are_drawn_to_scale(browser, report):
    page = await browser.new_page()
    await page.goto(report)

    calls = page.locator(".plot").first
    heights = await calls.locator("i").evaluate_all("all => all.map(box => box.offsetHeight)")
    full = await calls.evaluate("plot => plot.clientHeight")

    assert await calls.get_by_role("img").count() == 21
    assert heights == pytest.approx([full, full / 4, full / 8], abs=1)
    assert (await page.locator(".scale").first.inner_text()).split() == ["40", "20", "0"]


@pytest.mark.parametrize("scheme", ["light", "dark"])
@pytest.mark.parametrize("width", [320, 1400])
async def test_it_fits_and_can_be_read(browser, report, scheme, width):
    page = await browser.new_page(color_scheme=scheme, viewport={"width": width, "height": 800})
    await page.goto(report)

    assert await page.evaluate("document.documentElement.scrollWidth") <= width
    edges = "cells => cells.map(cell => cell.getBoundingClientRect().right)"
    assert max(await page.locator("td.figure").evaluate_all(edges)) <= width
    for text in ("td", "th", ".dates"):
        contrast = await page.locator(text).first.evaluate(CONTRAST)
        assert (contrast if scheme == "dark" else 1 / contrast) >= 4.5


def test_an_empty_bill_makes_a_page_and_a_bad_path_a_message(home):
    assert quick("stats", "--html", home / "bill.html").status == 0
    assert "No calls in this period" in (home / "bill.html").read_text(encoding="utf-8")

    assert "No such file" in quick("stats", "--html", home / "missing/bill.html").err
