"""Prints HTML to PDF with a real Chromium."""

from playwright.sync_api import sync_playwright

from workers.browser.find import find_browser


def printed(pages: list[str]) -> list[bytes]:
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=find_browser())
        tab, bodies = browser.new_page(offline=True), []
        for page in pages:
            tab.set_content(page)
            margin = dict.fromkeys(("top", "right", "bottom", "left"), "2cm")
            bodies.append(tab.pdf(print_background=True, margin=margin))
        browser.close()
    return bodies
