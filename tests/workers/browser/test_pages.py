"""What comes back is what a person would see."""

import gzip
import json
import time

import pytest

from tests.support.site import PARAGRAPH, Raw, Response, article, article_html, redirect
from tests.workers.browser.kit import ARRIVE, ARRIVED, SHELL, after, browse, endless, page
from tests.workers.page.helpers import pdf

LATE = {
    "inline": ARRIVE,
    "timer": f"setTimeout(() => {{ {ARRIVE} }}, 900)",
    "timer with code as text": f'setTimeout("{ARRIVE}", 400)',
    "interval": f"let n = 0; setInterval(() => {{ if (++n == 5) {ARRIVE} }}, 80)",
    "frames": f"let n = 9; (function f() {{ n-- ? requestAnimationFrame(f) : {ARRIVE} }})()",
    "load": f"onload = () => {{ {ARRIVE} }}",
    "slow fetch": f"fetch('/slow').then(() => {{ {ARRIVE} }})",
    "timer, fetch, timer": "setTimeout(() => fetch('/slow').then(r => r.text())"
    f".then(() => setTimeout(() => {{ {ARRIVE} }}, 200)), 300)",
    "slow module": "import('/slow.js')",
    "sliced work": "const {port1, port2} = new MessageChannel(), until = Date.now() + 400;"
    f"port1.onmessage = () => Date.now() < until ? port2.postMessage(0) : {ARRIVE};"
    "port2.postMessage(0)",
    "rewritten": f"onload = () => {{ document.write('<p>{ARRIVED}'); document.close() }}",
}


@pytest.mark.parametrize("how", LATE)
async def test_content_that_comes_late_is_waited_for(how, visitor):
    visitor.site.routes["/slow"] = after(0.7, Response("{}"))
    visitor.site.routes["/slow.js"] = after(0.7, Response(ARRIVE, "text/javascript"))

    assert await visitor.read(page(LATE[how])) == ARRIVED


async def test_a_placeholder_is_waited_on_for_longer(visitor):
    script = f"setTimeout(() => {{ {ARRIVE} }}, 4500)"

    assert await visitor.read(page(script, "<p>Loading…</p>")) == ARRIVED


async def test_a_placeholder_alone_is_never_an_answer(visitor):
    fields = await visitor.browse(page("let nothing", "<p>Loading…</p>"))

    assert "placeholder" in fields["error"]


@pytest.mark.parametrize(
    "swap", ["", "<script>wait.replaceWith(...document.getElementById('S:0').children)</script>"]
)
async def test_a_streamed_page_gives_its_article(swap, visitor):
    def chunks():
        yield b"<!doctype html><body><p id=wait>Loading</p>" + b" " * 2000
        time.sleep(0.6)
        yield f'<div hidden id="S:0"><article><p>{PARAGRAPH}</p></article></div>{swap}'.encode()

    assert PARAGRAPH in await visitor.read(Response(chunks()))


@pytest.mark.parametrize(
    "script",
    [
        "new EventSource('/events')",
        "fetch('/events')",
        "setInterval(() => fetch('/ping'), 50)",
        "setInterval(() => clock.innerText = Date.now(), 20)",
    ],
)
async def test_a_page_that_never_goes_idle_is_returned(script, visitor):
    visitor.site.routes["/events"] = endless(visitor.site, "data: 1\n\n", "text/event-stream")
    extra = f"<p>{PARAGRAPH * 6}</p><p id=clock></p><script>{script}</script>"

    assert PARAGRAPH in await visitor.read(article(extra=extra))


async def test_a_page_that_never_ends_is_returned_with_a_warning(visitor):
    fields = await visitor.browse(endless(visitor.site, f"<p>{PARAGRAPH}</p>" * 20))

    assert PARAGRAPH in fields["markdown"]
    assert "still loading" in fields["warnings"][0]


async def test_wait_for_waits_for_an_element_even_in_a_shadow_root(visitor):
    script = f"""const root = host.attachShadow({{mode: 'open'}});
        setTimeout(() => root.innerHTML = '<p class=tide>{ARRIVED}</p>', 3300)"""

    fields = await visitor.browse(page(script, f"{SHELL}<div id=host></div>"), wait_for=".tide")

    assert ARRIVED in fields["markdown"]
    assert fields["warnings"] == []


async def test_wait_ms_waits_longer_than_the_page_seems_to_need(visitor):
    script = f"document.body.animate([], 500).finished.then(() => {{ {ARRIVE} }})"

    assert await visitor.read(page(script), wait_ms=2000) == ARRIVED


@pytest.mark.parametrize("selector", ["p[", '"); alert(1); ("', "text=Tides"])
async def test_a_bad_selector_is_named_before_anything_is_fetched(selector, visitor):
    visits = len(visitor.site.visits)

    fields = await visitor.browse(article(), wait_for=selector)

    assert "not a valid CSS selector" in fields["error"]
    assert len(visitor.site.visits) == visits


async def test_shadow_dom_is_read_in_the_order_shown(visitor):
    body = """<tide-card><template shadowrootmode=open>
        <p>First.</p><slot name=b></slot><slot name=a></slot><slot name=c><p>Fourth.</p></slot>
        </template><p slot=a>Third.</p><p slot=b>Second.</p><p>In no slot.</p></tide-card>"""

    assert await visitor.read(page(body=body)) == "First.\n\nSecond.\n\nThird.\n\nFourth."


async def test_what_css_hides_is_left_out(visitor):
    css = """.a {display: none} .b {visibility: hidden} .c {visibility: visible} .d {font-size: 0}
        .e {position: absolute; left: -9999px} .shown[hidden] {display: block}
        .f {position: absolute; width: 1px; height: 1px; overflow: hidden}"""
    sheet = visitor.serve(after(0.3, Response(css, "text/css")))
    hidden = "".join(f"<p class={name}>Secret.</p>" for name in "abdef")
    body = f"""<link rel=stylesheet href={sheet}><p>One.</p>{hidden}<dialog>Secret.</dialog>
        <noscript>Secret.</noscript><div class=b>Secret.<p class=c>Two.</p></div>
        <p hidden class=shown>Three.</p>"""

    assert await visitor.read(page(body=body)) == "One.\n\nTwo.\n\nThree."


async def test_text_stays_text_and_code_keeps_its_shape(visitor):
    code = "if a < b:\n    print('&amp;</pre>')"
    script = f"sample.textContent = {json.dumps(code)}; document.title = '</title>Приливы'"
    body = "<p>Run:</p><pre><code id=sample class=language-python></code></pre>"

    fields = await visitor.browse(page(script, body))

    assert f"```python\n{code}\n```" in fields["markdown"]
    assert fields["title"] == "</title>Приливы"


@pytest.mark.parametrize("host", ["127.0.0.1", "localhost"], ids=["same site", "other site"])
async def test_a_frame_that_is_the_content_is_read_in_its_place(host, visitor):
    script = """setTimeout(() => document.body.innerHTML =
        '<p>High water is at noon, says <a href=table>the table</a> for today.</p>', 400)"""
    inner = visitor.serve(page(script), host)
    body = f"<p>Before.</p><iframe width=900 height=600 src={inner}></iframe><p>After.</p>"

    markdown = await visitor.read(page(body=body))

    link = f"[the table]({visitor.site.url('/table', host)})"
    assert markdown == f"Before.\n\nHigh water is at noon, says {link} for today.\n\nAfter."


async def test_a_frameset_is_read(visitor):
    left, right = visitor.serve(page()), visitor.serve(page(ARRIVE))
    frameset = f"<frameset cols='50%,50%'><frame src={left}><frame src={right}></frameset>"

    assert await visitor.read(Response(frameset)) == f"The harbour office.\n\n{ARRIVED}"


async def test_an_advert_in_a_frame_is_left_out(visitor):
    advert = visitor.serve(page(body="<p>Buy our boats today.</p>"), "localhost")
    extra = f"<p>{PARAGRAPH * 6}</p><iframe width=300 height=250 src={advert}></iframe>"

    assert "boats" not in await visitor.read(article(extra=extra))


@pytest.mark.parametrize(
    "leading_to",
    [
        redirect,
        lambda url: page(f"setTimeout(() => location.replace('{url}'), 300)"),
        lambda url: page(body=f"{SHELL}<meta http-equiv=REFRESH content='1;url={url}'>"),
        lambda url: page(f"onbeforeunload = e => e.preventDefault(); location = '{url}'"),
    ],
    ids=["302", "script", "meta", "beforeunload"],
)
async def test_a_redirect_is_followed_and_links_are_from_where_it_ends(leading_to, visitor):
    link = "<p>The tables go on, as <a href=next>the next page</a> shows.</p>"
    visitor.site.routes["/docs/new/"] = after(0.2, article(extra=link))

    fields = await visitor.browse(leading_to("/docs/new/"))

    assert fields["url"] == visitor.site.url("/docs/new/")
    assert visitor.site.url("/docs/new/next") in fields["markdown"]


async def test_the_status_is_that_of_the_page_where_it_ends(visitor):
    def gate(visit):
        if visit.headers["Cookie"]:
            return article()
        return page(
            "document.cookie = 'ok=1'; setTimeout(() => location.reload(), 200)", status=503
        )

    assert PARAGRAPH in await visitor.read(gate)


@pytest.mark.parametrize(
    "mischief",
    [
        "alert('a'); confirm('b'); prompt('c'); print()",
        "JSON = Promise = Array = Object = getComputedStyle = setTimeout = eval = null",
        "Object.defineProperty(Node.prototype, 'childNodes', {get() { throw 1 }});"
        "Object.prototype.toJSON = () => 0; Object.prototype.x = 1; Array.prototype.push = null",
        "document.body.insertAdjacentHTML('beforeend', '<form><input name=childNodes>"
        "<input name=attributes><input name=matches></form><img name=body><img name=title>')",
        "document.body.append('\\ud800'); throw new Error('oops')",
        "onbeforeunload = onunload = onpagehide = () => { for (;;); }",
    ],
    ids=["dialogs", "globals", "prototypes", "names", "errors", "unload"],
)
async def test_a_page_that_misbehaves_is_still_read(mischief, visitor):
    assert ARRIVED in await visitor.read(page(f"{ARRIVE}; {mischief}"))


ATTACHED = {"Content-Disposition": "attachment; filename=tides"}
FILES = {
    "pdf": (Response(pdf("Hello"), "application/pdf"), "Hello"),
    "pdf to save": (Response(pdf("Hello"), "application/octet-stream", headers=ATTACHED), "Hello"),
    "pdf with no type": (Response(pdf("Hello"), None), "Hello"),
    "json": (Response('{"tide":  [1, "<b>"]}', "application/json"), '{"tide":  [1, "<b>"]}'),
    "xml": (Response("<tide>\n  <a/>\n</tide>", "application/xml"), "<tide>\n  <a/>\n</tide>"),
    "csv": (Response("a,b\n1,2", "text/csv", headers=ATTACHED), "a,b\n1,2"),
    "text": (Response("Привет".encode("cp1251"), "text/plain; charset=windows-1251"), "Привет"),
    "page to save": (page(headers=ATTACHED), "The harbour office."),
    "page with no type": (page(ARRIVE, content_type=None), ARRIVED),
}


@pytest.mark.parametrize("kind", FILES)
async def test_a_file_is_read_from_one_request(kind, visitor):
    response, expected = FILES[kind]
    url = visitor.serve(response)

    assert (await browse(visitor.client, url))["markdown"] == expected
    assert sum(url == visitor.site.url(path) for path in visitor.site.paths) == 1


async def test_a_page_may_lead_to_a_pdf_but_is_not_lost_to_a_download(visitor):
    paper = visitor.serve(FILES["pdf"][0])
    archive = visitor.serve(Response(b"PK\3\4", "application/zip"))

    assert await visitor.read(page(f"location = '{paper}'")) == "Hello"
    assert await visitor.read(page(f"location = '{archive}'")) == "The harbour office."


async def test_an_embedded_pdf_is_pointed_out(visitor):
    paper = visitor.serve(FILES["pdf"][0])

    fields = await visitor.browse(page(body=f"{SHELL}<iframe src={paper}></iframe>"))

    assert paper in fields["warnings"][0]


BOMB = gzip.compress(b"a" * 40_000_000)
NEST = """let node = document.body; node.innerText = 'Deep';
    for (let n = 0; n < 700; n++) node = node.appendChild(document.createElement('div'))"""
WALL = "<title>Just a moment...</title><p>Enable JavaScript and cookies to continue"
GZIP = {"Content-Encoding": "gzip"}
FAULTS = {
    "404": (Response(article_html(), status=404), "fatal", "gone (HTTP 404)"),
    "empty 404": (Response(status=404), "fatal", "gone (HTTP 404)"),
    "empty 503": (Response(status=503), "transient", "HTTP 503"),
    "401": (page(status=401, headers={"WWW-Authenticate": "Basic"}), "permanent", "HTTP 401"),
    "204": (Response(status=204), "fatal", "empty body"),
    "empty page": (Response(""), "fatal", "empty body"),
    "empty stream": (Response([b"\n"]), "fatal", "empty body"),
    "empty file": (Response("", "text/plain"), "fatal", "empty body"),
    "large archive": (
        Response(gzip.compress(bytes(40_000_000)), "video/mp4", headers=GZIP),
        "fatal",
        "cannot read video/mp4",
    ),
    "bot check": (Response(WALL, status=403), "permanent", "bot check"),
    "hang-up": (Raw(), "transient", "ERR_EMPTY_RESPONSE"),
    "cut short": (
        Raw(b"HTTP/1.1 200 OK\r\nContent-Type: text/plain\r\nContent-Length: 9\r\n\r\nHigh"),
        "transient",
        "whole HTTP response",
    ),
    "image": (Response(b"\x89PNG\r\n", "image/png"), "fatal", "image/png"),
    "redirect loop": (lambda visit: redirect(visit.path), "permanent", "limit of 10"),
    "reload loop": (page("location.reload()"), "permanent", "limit of 10"),
    "bomb": (Response(BOMB, "text/plain", headers=GZIP), "permanent", "limit"),
    "deep": (page(NEST), "permanent", "limit of 512"),
}


async def test_a_sites_faults_are_named_and_never_rest_the_provider(visitor):
    for name, (route, kind, words) in FAULTS.items():
        fields = await visitor.browse(route)

        assert words in fields.get("error", ""), name
        assert fields["attempts"][0]["error_kind"] == kind, name
    assert PARAGRAPH in await visitor.read(article())


async def test_a_password_in_the_url_is_used_and_not_returned(visitor):
    def guarded(visit):
        if visit.headers["Authorization"]:
            return article()
        return page(status=401, headers={"WWW-Authenticate": "Basic"})

    fields = await browse(visitor.client, visitor.serve(guarded, "pilot:hunter2@127.0.0.1"))

    assert PARAGRAPH in fields["markdown"]
    assert "hunter2" not in str(fields)
