"""Screenshots, and what browse says about a broken page."""

from base64 import b64decode
from io import BytesIO

from PIL import Image

from protocol.url_policy import DomainPolicy
from tests.support.site import Response, Site
from tests.workers.browser.kit import SHELL, after, own_renderer, page
from workers.browser.proxy import GuardProxy

RED, BLUE = (255, 0, 0), (0, 0, 255)
BROKEN = (
    "<script src=/bundle.js></script><script>console.log('fine'); console.error('no\\nstore');"
    "fetch('/api/tides')</script><script>null.map()</script>"
)


def square(colour):
    Image.new("RGB", (200, 200), colour).save(data := BytesIO(), "PNG")
    return Response(data.getvalue(), "image/png")


async def shoot(visitor, route, fragment=""):
    arguments = {"url": visitor.serve(route) + fragment, "screenshot": True}
    result = await visitor.client.call_tool("frugal__browse", arguments)
    assert not result.is_error, result.content[0].text
    text, image = result.content
    assert image.data[:100] not in text.text + str(result.structured_content)
    return result.structured_content, Image.open(BytesIO(b64decode(image.data))).convert("RGB")


async def test_screenshot_shows_the_top_with_its_images(visitor):
    red, blue = visitor.serve(after(0.5, square(RED))), visitor.serve(square(BLUE))
    body = f"<img src={red}><div style='height:5000px;background:url({blue})'></div>{SHELL}"

    fields, picture = await shoot(visitor, page("addEventListener('scroll', () => {})", body))

    assert "harbour office" in fields["markdown"]
    assert (picture.getpixel((100, 100)), picture.getpixel((100, 400))) == (RED, BLUE)
    assert (fields["image"]["width"], fields["image"]["height"]) == picture.size


async def test_screenshot_of_a_page_without_scripts_shows_its_late_images(visitor):
    red, blue = (visitor.serve(after(0.2, square(colour))) for colour in (RED, BLUE))
    body = f"<!doctype html><img src={red}><div style='height:500px;background:url({blue})'>Tides"

    for _ in range(2):  # The second has a tab that was prepared.
        _, picture = await shoot(visitor, Response(body))

        assert (picture.getpixel((100, 100)), picture.getpixel((100, 400))) == (RED, BLUE)


async def test_screenshot_shows_the_place_of_a_fragment(visitor):
    body = f"<p style='height:3000px'>Top<p id=b style='height:3000px;background:blue'>Low{SHELL}"

    _, picture = await shoot(visitor, page(body=body), "#b")

    assert picture.getpixel((300, 300)) == BLUE


async def test_plain_browse_still_loads_no_images(visitor):
    asked = []
    source = visitor.serve(lambda request: asked.append(request) or square(RED))

    fields = await visitor.browse(page(body=f"<img src={source}>{SHELL}"), wait_ms=200)

    assert not asked
    assert not {"image", "browser_errors"} & set(fields)


async def test_an_image_at_a_refused_address_is_not_fetched(visitor):
    asked = []
    with Site() as private:
        private.routes["/"] = lambda request: asked.append(request) or square(RED)
        fields, picture = await shoot(visitor, page(body=f"<img src={private.url()}>{SHELL}"))

    assert not asked
    assert picture.getpixel((100, 100)) != RED
    assert "routing.domains refused" in fields["warnings"][0]


async def test_a_page_with_no_text_still_has_a_screenshot(visitor):
    fields, picture = await shoot(visitor, page("oops()", "<body bgcolor=blue>"))

    assert picture.getpixel((100, 100)) == BLUE
    assert fields["warnings"] == ["the page has no text"]
    assert "oops is not defined" in fields["browser_errors"][0]


async def test_a_file_says_that_it_has_no_screenshot(visitor):
    fields = await visitor.browse(Response("High water", "text/plain"), screenshot="true")

    assert "no screenshot" in fields["warnings"][0]


async def test_execute_takes_a_screenshot_but_does_not_click(visitor):
    url, call = visitor.serve(page()), visitor.client.call_tool

    shot = await call("frugal__execute", {"intent": f"take a screenshot of {url}"})
    click = await call("frugal__execute", {"intent": f"open {url} and click the first link"})

    assert [part.type for part in shot.content] == ["text", "image"]
    assert click.is_error
    assert "out of scope" in click.content[0].text


async def test_a_blank_page_says_why(visitor):
    visitor.site.routes["/api/tides"] = Response("", status=500)
    url, site = visitor.serve(page(body=BROKEN)), visitor.site

    result = await visitor.client.call_tool("frugal__browse", {"url": url})

    fields = result.structured_content
    assert sorted(fields["error_body"].splitlines()) == [
        f"Console error: no store ({url}:1)",
        f"Request failed: HTTP 404 ({site.url('/bundle.js')})",
        f"Request failed: HTTP 500 ({site.url('/api/tides')})",
        f"Uncaught TypeError: Cannot read properties of null (reading 'map') ({url}:1)",
    ]
    assert "TypeError" not in fields["error"] + str(fields["attempts"])
    assert "Next: Fix the errors that the browser reported" in result.content[0].text


async def test_errors_of_a_private_host_are_brief_page_content(visitor):
    script = "for (let i = 0; i < 50; i++) console.error(i + 'x'.repeat(5000))"

    result = await visitor.client.call_tool("frugal__browse", {"url": visitor.serve(page(script))})

    errors = result.structured_content["browser_errors"]
    assert (len(errors), errors[-1]) == (10, "and 41 more")
    assert max(map(len, errors)) <= 300
    inside, _, outside = result.content[0].text.partition("</web-")
    assert errors[0] in inside
    assert "Console error" not in outside


async def test_a_public_host_has_errors_only_when_blank(visitor, monkeypatch):
    monkeypatch.setattr(GuardProxy, "_note_exception", lambda *_: None)
    policy = DomainPolicy(allow=("127.0.0.1",), allow_private=("127.0.0.1",))
    async with own_renderer() as render:
        working = await render(visitor.serve(page("oops()")), policy)
        blank = await render(visitor.serve(page("oops()", "")), policy, screenshot=True)

    assert working.browser_errors is None
    assert "oops" in blank.browser_errors[0]
