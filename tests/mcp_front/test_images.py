"""An image URL, as each kind of caller gets it."""

from base64 import b64decode, b64encode
from io import BytesIO

import pytest
from mcp_types import Implementation
from PIL import Image

from tests.frugal_cli.commands.kit import frugal
from tests.support.frugal import ALLOW_LOOPBACK, in_process, mcp_client, write_config
from tests.support.site import Response, Site, article


def png(width):
    Image.new("RGB", (width, 20), "red").save(data := BytesIO(), "PNG")
    return data.getvalue()


@pytest.fixture
def site():
    with Site() as site:
        site.routes["/"] = article()
        site.routes["/a"] = Response(png(10), "image/png")
        site.routes["/b"] = Response(png(30), "application/octet-stream")
        yield site


async def test_several_urls_give_their_images_in_order_and_again_from_the_cache(site):
    urls = [site.url(path) for path in ("/a", "/", "/b")]
    async with mcp_client(ALLOW_LOOPBACK, {"cache": {"enabled": True}}) as client:
        results = [await client.call_tool("frugal__extract", {"urls": urls}) for _ in range(2)]

    for result in results:
        text, *images = result.content
        pages = result.structured_content["pages"]
        assert [b64decode(image.data) for image in images] == [png(10), png(30)]
        assert pages[2]["image"] == {"media_type": "image/png", "width": 30, "height": 20}
        assert b64encode(png(10)).decode()[:20] not in text.text + str(pages)
    assert results[1].structured_content["cached"]


async def test_claude_code_gets_the_image_in_any_format(site):
    name = Implementation(name="claude-code", version="2")
    async with mcp_client(ALLOW_LOOPBACK, client_info=name) as client:
        for formats in ("markdown", "text", "html", "links", "outline"):
            arguments = {"url": site.url("/a"), "formats": formats}
            result = await client.call_tool("frugal__extract", arguments)

            assert result.structured_content is None
            assert b64decode(result.content[1].data) == png(10)


def test_the_command_saves_images_and_overwrites_nothing(site, tmp_path):
    write_config(ALLOW_LOOPBACK)
    taken = tmp_path / "shot.png"
    taken.write_text("mine")

    done = frugal("extract", site.url("/a"), site.url("/b"), "--image-file", taken, "--json")

    files = [tmp_path / "shot-2.png", tmp_path / "shot-3.png"]
    assert done.json["image_files"] == [str(file) for file in files]
    assert [file.read_bytes() for file in (taken, *files)] == [b"mine", png(10), png(30)]


async def test_a_screenshot_that_is_neither_true_nor_false_is_refused(site):
    async with in_process(ALLOW_LOOPBACK) as tools:
        result = await tools.call("browse", url=site.url("/"), screenshot="maybe")

    assert result.fields["error"] == "screenshot must be true or false"
