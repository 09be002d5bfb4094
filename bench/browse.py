"""A warm `frugal__browse` beside @playwright/mcp's navigate and snapshot, on the same Chromium."""

import asyncio
import json
import os
import statistics
import tempfile
import time
from pathlib import Path

from mcp import Client, StdioServerParameters

from bench import peers
from bench.report import Row, ratio_row
from tests.support.frugal import ALLOW_LOOPBACK, mcp_client
from tests.support.site import Response, Site, article
from workers.browser.find import find_browser, install_hint

PEER = "@playwright/mcp@0.0.88"
CALLS = 9
PAUSE_S = 1.0  # An agent thinks for longer than this between calls.
IMAGE_DELAY_S = 0.5
WORDS = "harbour office"

_PIXEL = b'<svg xmlns="http://www.w3.org/2000/svg" width="1" height="1"/>'
_WRITES_ITSELF = f"""<!doctype html><title>Tides</title><body><script>
document.body.innerHTML = "<h1>Tides</h1><p>The {WORDS} records the tide.</p>"</script>"""
_IMAGES = "".join(f'<img src="/image?{number}" alt="">' for number in range(4))

# Measure, path, seconds between calls, the highest ratio that meets the target.
_CASES = (
    ("small page, spaced calls", "/small", PAUSE_S, 1.0),
    ("small page written by a script, spaced calls", "/scripted", PAUSE_S, 1.0),
    ("small page, back-to-back calls", "/small", 0, 1.0),
    (f"images that take {IMAGE_DELAY_S} s, spaced calls", "/images", PAUSE_S, 0.5),
    (f"images that take {IMAGE_DELAY_S} s, back-to-back calls", "/images", 0, 0.5),
)


def measure() -> list[Row]:
    routes = {
        "/small": article(),
        "/scripted": Response(_WRITES_ITSELF),
        "/images": article(extra=_IMAGES),
        "/image": _slow_image,
    }
    with Site(routes) as site, tempfile.TemporaryDirectory() as folder:
        return asyncio.run(_compare(site, Path(folder)))


def _slow_image(_):
    time.sleep(IMAGE_DELAY_S)
    return Response(_PIXEL, "image/svg+xml", headers={"Cache-Control": "no-store"})


async def _compare(site: Site, folder: Path) -> list[Row]:
    async with (
        mcp_client(ALLOW_LOOPBACK, home=folder / "frugal") as frugal,
        Client(peer_server(folder)) as peer,
    ):

        async def ours(url):
            return await frugal.call_tool("frugal__browse", {"url": url})

        async def theirs(url):
            await peer.call_tool("browser_navigate", {"url": url})
            return await peer.call_tool("browser_snapshot", {})

        rows = []
        for name, path, pause_s, at_most in _CASES:
            our_ms = await _median_ms(ours, site.url(path), pause_s)
            their_ms = await _median_ms(theirs, site.url(path), pause_s)
            rows.append(ratio_row(f"Warm browse, {name}", our_ms, PEER, their_ms, at_most=at_most))
        return rows


async def _median_ms(read, url: str, pause_s: float) -> float:
    times = []
    for number in range(CALLS + 3):  # The first three warm up, and use up our spare tabs.
        started = time.perf_counter()
        result = await read(f"{url}?{number}")
        times.append((time.perf_counter() - started) * 1000)
        assert WORDS in result.content[0].text, result.content[0].text
        await asyncio.sleep(pause_s)
    await asyncio.sleep(PAUSE_S)  # Whatever this side does afterwards is not the other's cost.
    return statistics.median(times[3:])


def peer_server(folder: Path) -> StdioServerParameters:
    if not (browser := find_browser()):
        raise SystemExit(install_hint())
    options = {
        "executablePath": str(browser),
        "headless": True,
        "chromiumSandbox": os.geteuid() != 0,
        "args": ["--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1", "--no-proxy-server"],
    }
    config = folder / "peer.json"
    settings = {"browserName": "chromium", "isolated": True, "launchOptions": options}
    config.write_text(json.dumps({"browser": settings}))
    return StdioServerParameters(
        command=str(peers.from_npm(PEER) / "playwright-mcp"),
        args=["--config", str(config)],
        env={"PATH": os.environ["PATH"], "HOME": str(folder)},
        cwd=folder,
    )
