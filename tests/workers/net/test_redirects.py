import pytest
from hypothesis import given
from hypothesis import strategies as st

from protocol.errors import Cause, ErrorKind
from protocol.url_policy import MAX_REDIRECTS
from tests.support.site import Raw, Response, Site, redirect
from tests.workers.net.calls import LOOPBACK, failure_of
from workers.net.client import open_client
from workers.net.redirects import follow, refresh_target


async def visit(url):
    async with open_client() as client:
        return await follow(client, url, LOOPBACK, {})


def sent(site, header):
    return [visit.headers[header] for visit in site.visits]


async def test_the_redirect_limit_is_exact(site):
    site.routes = {f"/{n}": redirect(f"{n - 1}") for n in range(1, MAX_REDIRECTS + 2)}
    site.routes["/0"] = Response("hello")

    assert (await visit(site.url(f"/{MAX_REDIRECTS}"))).url == site.url("/0")
    failure = await failure_of(visit(site.url(f"/{MAX_REDIRECTS + 1}")))
    assert "limit of 10" in failure.message and failure.cause is Cause.TARGET


async def test_a_password_goes_to_its_own_site_alone(site):
    with Site({"/": redirect(site.url())}) as other:
        site.routes["/a"] = redirect(site.url("/b"))
        site.routes["/b"] = redirect(other.url())
        response = await visit(site.url("/a", host="ann:se%40cret@127.0.0.1"))

    assert sent(site, "Authorization") == ["Basic YW5uOnNlQGNyZXQ="] * 3
    assert sent(other, "Authorization") == [None]
    assert str(response.url) == site.url()


async def test_cookies_last_for_one_chain_and_stay_with_their_host(site, names):
    names["a.test"] = names["sub.a.test"] = names["b.test"] = ["127.0.0.1"]
    site.routes["/1"] = redirect(site.url("/2", "b.test"), headers={"Set-Cookie": "id=1; Path=/"})
    site.routes["/2"] = redirect(site.url("/3", "sub.a.test"))
    site.routes["/3"] = redirect(site.url("/", "a.test"))
    async with open_client() as client:
        await follow(client, site.url("/1", "a.test"), LOOPBACK, {})
        await follow(client, site.url("/", "a.test"), LOOPBACK, {})

    assert sent(site, "Cookie") == [None, None, None, "id=1", None]


@pytest.mark.parametrize("location", ["file:///etc/hosts", "ftp://127.0.0.1/", "http://127.0.0.2/"])
async def test_a_redirect_is_judged_like_the_first_url(site, location):
    site.routes["/"] = redirect(location)
    failure = await failure_of(visit(site.url()))

    assert failure.kind is ErrorKind.FATAL
    assert failure.message.startswith("after a redirect")


@pytest.mark.parametrize(
    "response",
    [
        *map(
            redirect, ["http://[bad/", "http://a.test:port/", "http://xn--a/", "mailto:a", "http:"]
        ),
        Response("Moved", status=302),
    ],
)
async def test_a_broken_redirect_is_the_sites_fault(site, response):
    site.routes["/"] = response

    assert (await failure_of(visit(site.url()))).cause is Cause.TARGET


async def test_a_location_may_hold_raw_utf8_and_spaces(site):
    site.routes["/"] = Raw("HTTP/1.1 301 Moved\r\nLocation: /café au lait\r\n\r\n".encode())

    assert (await visit(site.url())).url == site.url("/caf%C3%A9%20au%20lait")


@pytest.mark.parametrize(
    ("refresh", "body", "path"),
    [
        ("0; url=/", "", "/"),
        ("3;URL='/'", "Moved.", "/"),
        ("0;/", "Moved. " * 2000, "/"),
        ("3; url=/", "An article. " * 2000, "/old"),
        ("600; url=/", "Signed in.", "/old"),
        ("1", "Scores.", "/old"),
    ],
    ids=range(6),
)
async def test_a_prompt_refresh_header_is_followed(site, refresh, body, path):
    site.routes["/old"] = Response(body, headers={"Refresh": refresh})

    assert (await visit(site.url("/old"))).url == site.url(path)


async def test_a_forwarding_stub_is_followed_under_the_policy(site):
    site.routes["/stub"] = Response('<meta http-equiv="refresh" content="0; url=/">')
    site.routes["/out"] = Response('<meta http-equiv=refresh content="0;url=http://127.0.0.2/">')

    assert (await visit(site.url("/stub"))).text == "hello"
    assert "private address" in (await failure_of(visit(site.url("/out")))).message


@pytest.mark.parametrize(
    ("html", "onward"),
    [
        ("<META CONTENT=\"0;URL='new'\" HTTP-EQUIV='Refresh'>", "http://a.test/docs/new"),
        ("<meta http-equiv=refresh content=1.5,/?a&amp;b&copy=1>", "http://a.test/?a&b&copy=1"),
        ('<meta http-equiv="refresh" content="600; url=/logout">', None),
        ('<meta http-equiv="refresh" content="2">', None),
        ('<meta http-equiv="refresh" content="0; url=">', None),
        ('<meta http-equiv="refresh" content="0; url=old#top">', None),
        ('<meta http-equiv="refresh" content="0; url=app://open">', None),
        ('<noscript><meta http-equiv="refresh" content="0; url=/nojs"></noscript>', None),
        ('<!-- <meta http-equiv="refresh" content="0; url=/new"> -->', None),
        ('<code>&lt;meta http-equiv="refresh" content="0; url=/new"&gt;</code>', None),
    ],
)
def test_only_a_prompt_refresh_to_another_page_forwards(html, onward):
    assert refresh_target(html, "http://a.test/docs/old") == onward


@given(st.text(), st.sampled_from(["", "url=", "url=//", "url=http://["]))
def test_any_refresh_gives_a_web_url_or_nothing(text, start):
    onward = refresh_target(
        f'<meta http-equiv=refresh content="0;{start}{text}">', "http://a.test/"
    )

    assert onward is None or onward.lower().startswith(("http://", "https://"))
