"""Each way out of a page leads through the address guard."""

import socket
import uuid

import pytest

from tests.support.site import Response, Site, article, redirect
from tests.workers.browser.kit import ARRIVE, ARRIVED, browse, page

# Each is JavaScript that asks for the URL in `url`.
WAYS_OUT = {
    "script": "add('script', {src: url})",
    "stylesheet": "add('link', {rel: 'stylesheet', href: url})",
    "css import": "add('style', {textContent: `@import '${url}';`})",
    "iframe": "add('iframe', {src: url})",
    "object": "add('object', {data: url, type: 'text/html'})",
    "module": "import(url)",
    "fetch": "fetch(url, {mode: 'no-cors'})",
    "redirected fetch": "fetch(`/bounce?${url}`, {mode: 'no-cors'})",
    "xhr": "const xhr = new XMLHttpRequest(); xhr.open('POST', url); xhr.send()",
    "event source": "new EventSource(url)",
    "websocket": "new WebSocket(url.replace('http', 'ws'))",
    "beacon": "navigator.sendBeacon(url, 'x')",
    "prefetch": "add('link', {rel: 'prefetch', href: url})",
    "preload": "add('link', {rel: 'preload', as: 'script', href: url})",
    "form": "add('iframe', {name: url}); add('form', {action: url, method: 'post', target: url})"
    ".submit()",
    "worker": "new Worker(`/worker.js?${url}`)",
    "shared worker": "new SharedWorker(`/worker.js?${url}`)",
    "service worker": "navigator.serviceWorker.register(`/worker.js?${url}`, {scope: `/${url}`})",
}
# Chromium is set to drop these before they come to the guard.
NEVER_MADE = {
    "image": "add('img', {src: url})",
    "background": "document.body.style.background = `url(${url})`",
    "font": "new FontFace('f', `url(${url})`).load()",
    "video": "add('video', {src: url, preload: 'auto', autoplay: true, muted: true})",
    "popup": "open(url)",
    "new tab": "add('a', {href: url, target: '_blank'}).click()",
    "preconnect": "add('link', {rel: 'preconnect', href: url})",
    "prerender": "add('script', {type: 'speculationrules', textContent: JSON.stringify("
    "{prerender: [{urls: [url]}], prefetch: [{urls: [url]}]})})",
}
ADD = """const add = (tag, properties) =>
    document.body.appendChild(Object.assign(document.createElement(tag), properties));"""


@pytest.fixture
def private():
    with Site({"/": article("Payroll")}) as site:
        yield site


@pytest.fixture(autouse=True)
def helpers(visitor):
    worker = "fetch(location.search.slice(1), {mode: 'no-cors'})"
    visitor.site.routes["/worker.js"] = Response(worker, "text/javascript")
    visitor.site.routes["/bounce"] = lambda visit: redirect(visit.path.partition("?")[2])


@pytest.mark.parametrize("way", WAYS_OUT)
async def test_a_way_out_reaches_a_permitted_site_and_no_private_one(
    way, visitor, neighbour, private
):
    path = f"/{uuid.uuid4()}"
    reached = visitor.serve(lambda _: Response(status=200 if path in neighbour.paths else 202))
    script = f"""{ADD}
        for (const url of ['{private.url()}', '{neighbour.url(path)}']) {{ {WAYS_OUT[way]} }}
        setInterval(async () => (await fetch('{reached}')).status == 200 && add('hr'), 30)"""

    fields = await visitor.browse(page(script), wait_for="hr")

    assert path in neighbour.paths
    assert private.connections == []
    assert f"refused the page's requests to 127.0.0.1:{private.port}" in fields["warnings"][-1]


async def test_images_fonts_media_popups_and_guesses_are_never_fetched(visitor, private):
    attempts = "\n".join(f"{{ const url = base + '{n}'; {js} }}" for n, js in NEVER_MADE.items())
    bases = [private.url("/"), visitor.site.url("/unwanted/")]
    script = f"{ADD} for (const base of {bases}) {{ {attempts} }}; add('p', {{innerText: 'Tried'}})"

    frame = f"<iframe src={visitor.serve(page(script), 'localhost')}></iframe>"

    markdown = await visitor.read(page(script, frame), wait_ms=1000)

    assert markdown.count("Tried") == 2
    assert private.connections == []
    assert [path for path in visitor.site.paths if path.startswith("/unwanted/")] == []


async def test_webrtc_sends_nothing_around_the_guard(visitor, private):
    with socket.socket(socket.AF_INET, socket.SOCK_DGRAM) as stun:
        stun.bind(("127.0.0.1", 0))
        stun.setblocking(False)
        udp = f"127.0.0.1:{stun.getsockname()[1]}"
        urls = [f"stun:{udp}", f"turn:{udp}", f"turn:127.0.0.1:{private.port}?transport=tcp"]
        script = f"""
            const peer = new RTCPeerConnection(
                {{iceServers: [{{urls: {urls}, username: 'u', credential: 'c'}}]}});
            peer.createDataChannel('tides');
            peer.setLocalDescription().then(() => {{ {ARRIVE} }});
            new WebTransport('https://{udp}/')"""

        assert ARRIVED in await visitor.read(page(script), wait_ms=1500)

        assert private.connections == []
        with pytest.raises(BlockingIOError):
            stun.recv(1)


@pytest.mark.parametrize(
    "leading_to",
    [
        redirect,
        lambda url: page(f"location = '{url}'"),
        lambda url: page(body=f"<meta http-equiv=refresh content='0; url={url}'>"),
        lambda url: page(headers={"Refresh": f"0; url={url}"}),
    ],
    ids=["302", "script", "meta", "header"],
)
async def test_a_redirect_to_a_private_or_denied_host_is_refused(leading_to, visitor, private):
    to_private = await visitor.browse(leading_to(private.url(host="localhost")))
    to_denied = await visitor.browse(leading_to(visitor.site.url("/denied", "denied.localhost")))

    assert "routing.domains.allow_private" in to_private["error"]
    assert "routing.domains.deny" in to_denied["error"]
    assert to_private["attempts"][0]["error_kind"] == "fatal"
    assert private.connections == []
    assert "/denied" not in visitor.site.paths


async def test_a_private_url_is_refused(visitor, private):
    fields = await browse(visitor.client, private.url(host="localhost"))

    assert "routing.domains.allow_private" in fields["error"]
    assert private.connections == []


async def test_a_page_cannot_show_a_local_file(visitor, tmp_path):
    secret = tmp_path / "notes.txt"
    secret.write_text("The safe's code")
    frame = f"<p>Notes</p><iframe width=900 height=700 src='{secret.as_uri()}'></iframe>"

    redirected = await visitor.browse(redirect(secret.as_uri()))
    framed = await visitor.read(page(f"location = '{secret.as_uri()}'", frame))

    assert "not http or https" in redirected["error"]
    assert framed == "Notes"


async def test_calls_share_no_cookies_or_storage(visitor):
    script = """
        (async () => {
            const found = [document.cookie, localStorage.length, sessionStorage.length,
                (await indexedDB.databases()).length, (await caches.keys()).length, window.name];
            document.cookie = 'guest=1; max-age=999';
            localStorage.a = sessionStorage.a = window.name = 'a';
            indexedDB.open('a');
            await caches.open('a');
            document.body.innerHTML = `<p id=done>Found ${found.join('/')}.</p>`;
        })()"""
    url = visitor.serve(page(script))

    for _ in range(2):
        fields = await browse(visitor.client, url, wait_for="#done")
        assert fields["markdown"] == "Found /0/0/0/0/."


async def test_the_browser_asks_for_nothing_of_its_own(visitor):
    """Anything but this site would be refused, and named in a warning."""
    form = "<form><input name=email><input name=cc-number><input type=password></form>"
    german = "<p lang=de>Das Hafenamt misst alle zehn Minuten den Wasserstand.</p>"

    fields = await visitor.browse(page(body=form + german), wait_ms=1500)

    assert fields["warnings"] == []
