"""Walls, shells and gone pages are failures. Pages that only mention them are pages."""

import pytest

from protocol.errors import Cause, ErrorKind, Failure
from tests.workers.page.helpers import FORMATS, PROSE, URL, failure, read
from workers.page.pipeline import read_markdown

SCRIPT = "<script src=app.js></script>"
WALLS = [
    "<title>Just a moment...</title><p>Just a moment...</p>",
    "<title>Just a moment...</title><h1>example.org</h1><noscript>Enable JavaScript and cookies "
    "to continue</noscript><script>window._cf_chl_opt={}</script>",
    "<title>잠시만 기다리십시오…</title><script>window._cf_chl_opt={}</script>",
    "<title>Attention Required! | Cloudflare</title><h1>Sorry, you have been blocked</h1>"
    f"<p>{PROSE}</p>",
    "<title>example.org</title><p>Please enable JS and disable any ad blocker</p>"
    "<script src='https://ct.captcha-delivery.com/c.js'></script>",
    "<title>Access Denied</title><h1>Access Denied</h1>You don't have permission to access "
    '"http://example.org/" on this server.',
    f"<title>Client Challenge</title><p>{PROSE}</p><script src=/_fs-ch-1a2B/script.js></script>",
]
NOTICE = f"<p>We use cookies to count visits. {PROSE * 2}</p><button>Accept</button>"
SHELLS = [
    f"<title>App</title><div id=root></div>{SCRIPT}",
    f"<noscript>You need to enable JavaScript to run this app.</noscript><div id=x></div>{SCRIPT}",
    f"<nav><a href=/>Home</a></nav><div id=app>Loading…</div><footer>© Shop</footer>{SCRIPT}",
    f"<h1>Dashboard</h1><div id=root></div>{SCRIPT}",
    f"<nav><a href=/>Home</a></nav><main></main><footer>© Shop, all rights.</footer>{SCRIPT}",
    f"<p>正在加载…</p>{SCRIPT}",
    f"<div id=root></div><div>{NOTICE}</div>{SCRIPT}",
    f"<shop-front></shop-front><div id=consent><h2>Hi</h2><p>{PROSE * 12}</p></div>{SCRIPT}",
    f"<h1>Ferries</h1><h2>Book a crossing</h2><div id=booking> </div>{SCRIPT}",
    f"<div id=root></div><script src=/_fs-ch-1a2B/challenge.js></script>{SCRIPT}",
    "<p>This page has moved. <a href=/new>Go on</a></p><script>location.href = '/new'</script>",
    "<p>See you there.</p><script>setTimeout(() => location.replace('/new'), 900)</script>",
    "<body onload=\"window.location='/new'\"><p>We have a new home.</p>",
    "<p>Loading</p>",
]
MENTIONS = [
    f"<h1>Cookies</h1>{NOTICE}{SCRIPT}",
    f"<main><h1>Cookies</h1>{NOTICE}</main><div id=modal></div>{SCRIPT}",
    f"<p>All systems normal.</p><div id=modal></div><div class=cookies>{NOTICE}</div>{SCRIPT}",
    "<p>No ferries today.</p><script>function back() { location.href = '/' }</script>",
    f"<title>Why you see 'Just a moment...'</title><p>The page asks you to verify you are human."
    f"</p><p>{PROSE}</p>",
    f"<title>Just a moment</title><h1>Just a moment</h1><p>{PROSE}</p>",
    f"<title>Bot walls</title><pre>window._cf_chl_opt\nVerify you are human</pre>{SCRIPT}",
    f"<title>Help</title><p>If the map is blank, please enable JavaScript.</p>{SCRIPT}",
    f"<noscript>Please enable JavaScript.</noscript><p>{PROSE}</p>{SCRIPT}",
    "<title>404 Not Found - HTTP</title><h1>404 Not Found</h1><p>This status code means that the "
    "server has nothing at the address.</p>",
    f"<title>Status</title><p>All systems normal.</p>{SCRIPT}",
    f"<h1>Loading data</h1><p>Call load() once.</p>{SCRIPT}",
    f"<h1>Index of /files</h1><a href=a.txt>a.txt</a><br><a href=b.txt>b.txt</a>{SCRIPT}",
]


@pytest.mark.parametrize("status", [200, 403, 429, 503])
@pytest.mark.parametrize("html", WALLS)
def test_a_bot_wall_is_a_block_under_any_status(html, status):
    error = failure(html, status=status)

    assert (error.kind, error.cause) == (ErrorKind.PERMANENT, Cause.TARGET)
    assert "bot check" in error.message


@pytest.mark.parametrize("html", SHELLS)
def test_a_shell_needs_javascript(html):
    error = failure(html)

    assert (error.kind, error.cause) == (ErrorKind.PERMANENT, Cause.NEEDS_JS)
    assert "page likely requires JS" in error.message


@pytest.mark.parametrize("html", [SHELLS[0], SHELLS[1], SHELLS[-1]])
def test_a_rendered_shell_is_the_sites_fault(html):
    assert failure(html, rendered=True).cause is Cause.TARGET


@pytest.mark.parametrize("html", MENTIONS)
def test_a_page_that_mentions_such_things_is_a_page(html):
    assert read(html).markdown


@pytest.mark.parametrize(
    ("status", "kind"),
    [
        *[(status, ErrorKind.FATAL) for status in (404, 410)],
        *[(status, ErrorKind.TRANSIENT) for status in (408, 429, 500, 503)],
        *[(status, ErrorKind.PERMANENT) for status in (400, 401, 403, 451)],
    ],
)
@pytest.mark.parametrize("body", [f"<p>{PROSE}</p>", SHELLS[0], "", b"\x89PNG\0", "<div>" * 9000])
def test_the_status_decides_whatever_the_body(body, status, kind):
    error = failure(body, status=status)

    assert (error.kind, error.cause) == (kind, Cause.TARGET)
    assert str(status) in error.message


@pytest.mark.parametrize("content_type", ["text/html", "text/plain", ""])
def test_an_empty_202_is_a_bot_wall(content_type):
    assert "bot check" in failure("", content_type, status=202).message
    assert read("Your order is queued.", content_type, status=202).text


def test_a_cookie_notice_is_no_answer_even_after_rendering():
    error = failure(f"<div id=root></div><div>{NOTICE}</div>{SCRIPT}", rendered=True)

    assert "only a cookie notice" in error.message


def test_a_not_found_page_served_as_200_is_gone():
    html = "<title>Page not found | Shop</title><p>Sorry, we lost what you are looking for.</p>"

    assert failure(html).kind is ErrorKind.FATAL


def test_streamed_content_replaces_its_placeholder():
    page = read(
        '<h1>Ferries</h1><!--$?--><template id="B:0"></template><p>Spinner</p><!--/$--><p>End.</p>'
        f'<div hidden id="S:0"><p>{PROSE}</p></div><script>$RC("B:0","S:0")</script>'
    )

    assert page.markdown == f"# Ferries\n\n{PROSE}\n\nEnd."


def test_streamed_content_without_a_slot_is_still_read():
    assert read(f'<p>Loading</p><div hidden id="S:0"><p>{PROSE}</p></div>').markdown == PROSE


def test_a_page_hidden_until_scripts_run_is_read():
    paragraphs = "".join(f"<p>{n}: {PROSE}</p>" for n in range(12))

    assert read(f"<div style='display:none'>{paragraphs}</div>{SCRIPT}").text.count(PROSE) == 12


def test_a_short_page_does_not_give_way_to_long_hidden_text():
    page = read(f"<h1>Ferries</h1><p>None today.</p><div hidden>{PROSE * 20}</div>")

    assert page.text == "Ferries\n\nNone today."


@pytest.mark.parametrize(
    ("markdown", "options", "kind", "words"),
    [
        (
            "example.org\n---\n\nVerify you are human.",
            {"title": "Just a moment..."},
            "permanent",
            "bot check",
        ),
        ("# Just a moment...", {}, "permanent", "bot check"),
        ("Loading...", {}, "permanent", "placeholder"),
        (" \n", {}, "permanent", "no text"),
        (PROSE, {"status": 404}, "fatal", "gone"),
    ],
)
def test_a_hosted_readers_markdown_is_judged_alike(markdown, options, kind, words):
    with pytest.raises(Failure, match=words) as raised:
        read_markdown(markdown, URL, FORMATS, **options)

    assert (raised.value.kind, raised.value.cause) == (kind, Cause.TARGET)
