"""Takes a picture of the viewport, once the page's images have come."""

import asyncio
from time import monotonic

from playwright.async_api import Error

from workers.browser.tab import Tab

_IMAGES_WITHIN_S = 5.0
_CAPTURE_WITHIN_S = 5.0
_CHECK_EVERY_S = 0.05
_QUIET_CHECKS = 3  # An image's arrival may make the page ask for the next.


async def take_screenshot(tab: Tab, wait_until: float) -> tuple[bytes | None, str | None]:
    """The PNG, and a warning if it is missing or incomplete."""
    until, quiet = min(monotonic() + _IMAGES_WITHIN_S, wait_until), 0
    while quiet < _QUIET_CHECKS and monotonic() < until:
        await asyncio.sleep(_CHECK_EVERY_S)
        quiet = 0 if tab.is_loading_images() else quiet + 1
    is_early = tab.is_loading_images()
    try:
        async with asyncio.timeout(min(_CAPTURE_WITHIN_S, max(wait_until - monotonic(), 1.5))):
            png = await tab.screenshot()
    except (Error, TimeoutError):
        return None, "there is no screenshot, because the page could not be drawn in time"
    return png, "some images were still loading when the screenshot was taken" if is_early else None
