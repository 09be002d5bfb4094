"""Takes a picture of the viewport, once the page's images have come."""

import asyncio
from time import monotonic

from playwright.async_api import Error

from workers.browser.settling import FrameState
from workers.browser.tab import Tab

_IMAGES_WITHIN_S = 5.0
_CAPTURE_WITHIN_S = 5.0
_CHECK_EVERY_S = 0.01
# An image's arrival may make the page ask for the next. A static page does so within a frame.
_QUIET_S, _STATIC_QUIET_S = 0.15, 0.02


async def take_screenshot(
    tab: Tab, state: FrameState, wait_until: float
) -> tuple[bytes | None, str | None]:
    """The PNG, and a warning if it is missing or incomplete."""
    is_static = not (state.scripted or state.animated or state.has_frames)
    quiet_s = _STATIC_QUIET_S if is_static else _QUIET_S
    busy_at = monotonic()
    until = min(busy_at + _IMAGES_WITHIN_S, wait_until)
    while monotonic() < min(busy_at + quiet_s, until):
        await asyncio.sleep(_CHECK_EVERY_S)
        if tab.is_loading_images():
            busy_at = monotonic()
    is_early = tab.is_loading_images()
    try:
        async with asyncio.timeout(min(_CAPTURE_WITHIN_S, max(wait_until - monotonic(), 1.5))):
            png = await tab.screenshot()
    except (Error, TimeoutError):
        return None, "there is no screenshot, because the page could not be drawn in time"
    return png, "some images were still loading when the screenshot was taken" if is_early else None
