"""`frugal__extract` from an MCP client, through the real kernel, worker and parser processes."""

import asyncio
import gzip
import itertools
import ssl
import sys
from contextlib import asynccontextmanager, suppress

import psutil
import pytest
import trustme

from tests.support.frugal import ALLOW_LOOPBACK, eventually, is_alive, kernels, mcp_client
from tests.support.proxy import Proxy
from tests.support.site import PARAGRAPH, Raw, Response, Site, article, article_html, redirect
from tests.workers.page.helpers import pdf

NO_RETRIES = {"limits": {"retries": 0}}
WITHOUT_DNS = """
import runpy, socket
def no_such_name(*_, **__):
    raise socket.gaierror(socket.EAI_NONAME, "no such name")
socket.getaddrinfo = no_such_name
runpy.run_module("workers.readers.readability", run_name="__main__")
"""


class Reader:
    def __init__(self, client):
        self._client = client

    async def read(self, url, **arguments):
        result = await self._client.call_tool("frugal__extract", {"url": url, **arguments})
        assert not result.is_error, result.content[0].text
        return result.structured_content

    async def refusal(self, url):
        """The worker's own attempt."""
        result = await self._client.call_tool("frugal__extract", {"url": url})
        assert result.is_error
        (attempt,) = result.structured_content["attempts"]
        assert attempt["error"] in result.content[0].text
        return attempt


@asynccontextmanager
async def frugal(*layers, env=None):
    async with mcp_client(ALLOW_LOOPBACK, NO_RETRIES, *layers, env=env) as client:
        yield Reader(client)


@pytest.fixture
def site():
    with Site({"/": article()}) as site:
        yield site


def running(module):
    (kernel,) = kernels()
    found = []
    for process in kernel.children(recursive=True):
        with suppress(psutil.Error):
            found += [process] if process.cmdline()[1:] == ["-P", "-m", module] else []
    return found


def worker():
    (process,) = running("workers.readers.readability")
    return process


def parsers():
    return running("workers.parser_child")


async def test_text_is_readable_whatever_names_its_charset(site):
    russian = "Привет! Портовая служба измеряет уровень воды каждые десять минут. " * 5
    chinese = "你好！港务局每十分钟记录一次水位，这项工作已经持续了一百多年。" * 5
    cases = [
        (russian, "cp1251", "text/html; charset=windows-1251", '<meta charset="utf-8">'),
        (russian, "cp1251", "text/html", '<meta charset="windows-1251">'),
        (russian, "cp1251", "text/html", ""),
        (chinese, "gbk", "text/html", '<meta charset="gbk">'),
        (chinese, "gbk", "text/html", ""),
        (russian, "utf-8-sig", "text/html; charset=windows-1251", ""),
        (chinese, "utf-16", "text/html", ""),
    ]
    async with frugal() as reader:
        for n, (text, encoding, content_type, meta) in enumerate(cases):
            site.routes[f"/{n}"] = Response(f"{meta}<p>{text}".encode(encoding), content_type)

            assert (await reader.read(site.url(f"/{n}")))["markdown"] == text.strip(), cases[n][1:]


async def test_a_pdf_is_read_at_any_url_and_other_binaries_are_named_unread(site):
    chunks = itertools.count()
    film = (b"\0\0\0\x18ftypmp42" + bytes(65536) for _ in chunks)
    site.routes["/paper"] = Response(pdf("Hello"), "application/octet-stream")
    site.routes["/photo"] = Response(b"\x89PNG\r\n\x1a\n" + bytes(99), "image/png")
    site.routes["/film"] = Response(film, "video/mp4")
    async with frugal() as reader:
        assert "Hello" in (await reader.read(site.url("/paper")))["markdown"]
        assert "image/png" in (await reader.refusal(site.url("/photo")))["error"]
        assert "video/mp4" in (await reader.refusal(site.url("/film")))["error"]


async def test_links_are_made_absolute_against_the_final_url(site):
    site.routes["/old"] = redirect("/docs/new/")
    site.routes["/docs/new/"] = article(extra=f'<p>{PARAGRAPH} <a href="next">Read on</a>.</p>')
    async with frugal() as reader:
        page = await reader.read(site.url("/old"), formats=["markdown", "links"])

    assert page["url"] == site.url("/docs/new/")
    assert f"[Read on]({site.url('/docs/new/next')})" in page["markdown"]
    assert page["links"] == [site.url("/docs/new/next")]
    assert (page["provider_used"], page["cost_usd"]) == ("readability", 0)


async def test_markdown_is_asked_for_first_unless_html_is_wanted_or_the_site_has_none(site):
    def negotiate(markdown):
        return lambda visit: (
            markdown if visit.headers["Accept"].startswith("text/markdown") else article("As HTML")
        )

    site.routes["/twin"] = negotiate(Response("# As Markdown\n\n*Kept* as is.", "text/markdown"))
    site.routes["/none"] = negotiate(Response("No twin", status=404, headers={"Vary": "Accept"}))
    async with frugal() as reader:
        twin = await reader.read(site.url("/twin"))
        as_html = await reader.read(site.url("/twin"), formats=["html"])
        none = await reader.read(site.url("/none"))

    assert twin["markdown"] == "# As Markdown\n\n*Kept* as is."
    assert as_html["title"] == none["title"] == "As HTML"


async def test_a_bot_wall_is_an_error_that_moves_on_and_is_not_cached(site):
    wall = "<title>Just a moment...</title><p>Enable JavaScript and cookies to continue</p>"
    async with frugal({"cache": {"enabled": True}}) as reader:
        for status in (403, 200):
            site.routes["/"] = Response(wall, status=status)
            attempt = await reader.refusal(site.url())

            assert "blocked" in attempt["error"] and attempt["error_kind"] == "permanent"
        site.routes["/"] = article("Let in")
        assert (await reader.read(site.url()))["title"] == "Let in"


async def test_no_fault_of_a_site_rests_the_provider(site):
    faults = {
        "/missing": (Response("Not here", status=404), "fatal"),
        "/login": (Response("Who are you?", status=401), "permanent"),
        "/busy": (Response("Slow down", status=429, headers={"Retry-After": "600"}), "transient"),
        "/broken": (Response("Oops", status=500), "transient"),
        "/rubbish": (Raw(b"rubbish\r\n\r\n"), "transient"),
        "/loop": (redirect("/loop"), "permanent"),
    }
    async with frugal({"routing": {"failure_threshold": 1}}) as reader:
        for path, (response, kind) in faults.items():
            site.routes[path] = response

            assert (await reader.refusal(site.url(path)))["error_kind"] == kind, path
        assert (await reader.read(site.url()))["provider_used"] == "readability"


async def test_a_redirect_cannot_evade_the_policy(site):
    with Site({"/": article()}) as inner:
        site.routes["/private"] = redirect(inner.url())
        site.routes["/named"] = redirect(inner.url(host="localhost"))
        site.routes["/denied"] = redirect(site.url(host="denied.localhost"))
        domains = {"allow_private": [f"127.0.0.1:{site.port}"], "deny": ["denied.localhost"]}
        async with frugal({"routing": {"domains": domains}}) as reader:
            for path, setting in [
                ("/private", "allow_private"),
                ("/named", "allow_private"),
                ("/denied", "routing.domains.deny"),
            ]:
                attempt = await reader.refusal(site.url(path))

                assert setting in attempt["error"] and attempt["error_kind"] == "fatal"
    assert not inner.connections


async def test_a_socks_proxy_is_used_and_loopback_bypasses_it(site):
    command = {"workers": {"readability": {"command": [sys.executable, "-P", "-c", WITHOUT_DNS]}}}
    with Proxy(site) as proxy:
        async with frugal(command, env={"all_proxy": f"socks://{proxy.place}"}) as reader:
            proxied = await reader.read("http://site.test/")
            direct = await reader.read(site.url())

    assert proxied["markdown"] == direct["markdown"]
    assert proxy.asked == ["site.test:80"]


async def test_a_private_authority_is_trusted_once_ssl_cert_file_names_it():
    authority, tls = trustme.CA(), ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    authority.issue_cert("127.0.0.1").configure_cert(tls)
    with Site({"/": article("Intranet")}, tls=tls) as site, authority.cert_pem.tempfile() as path:
        async with frugal() as reader:
            assert "SSL_CERT_FILE" in (await reader.refusal(site.url()))["error"]
        async with frugal(env={"SSL_CERT_FILE": path}) as reader:
            assert (await reader.read(site.url()))["title"] == "Intranet"


async def test_endless_downloads_and_bombs_are_stopped_and_the_next_call_works(site):
    line = f"<p>{PARAGRAPH}</p>".encode()
    bomb = gzip.compress(line * 200_000) * 30
    site.routes["/endless"] = Response(itertools.repeat(line * 300, 20_000))  # over 1 GB
    site.routes["/bomb"] = Response(bomb, headers={"Content-Encoding": "gzip"})  # likewise
    site.routes["/deep"] = Response("<div>" * 10_000 + PARAGRAPH)
    async with frugal() as reader:
        await reader.read(site.url())
        process, before = worker(), worker().memory_info().rss
        for path, reason in [
            ("/endless", "size limit"),
            ("/bomb", "size limit"),
            ("/deep", "deeper"),
        ]:
            assert reason in (await reader.refusal(site.url(path)))["error"]
            assert (await reader.read(site.url()))["title"] == "Tide tables"

        assert worker() == process and process.memory_info().rss - before < 100_000_000


async def test_a_packed_file_over_the_download_limit_ends_the_chain(site):
    padding = bytes(21 * 1024 * 1024)
    files = {
        "/a.docx": b"PK\x03\x04" + padding,
        "/a.txt.gz": gzip.compress(b"tide " * 4_400_000, compresslevel=0),
        "/a.pdf": b"%PDF-1.4" + padding,
    }
    async with frugal() as reader:
        for path, body in files.items():
            for stated_or_streamed in (body, iter([body])):
                site.routes[path] = Response(stated_or_streamed, "application/octet-stream")
                fields = await reader.refusal(site.url(path))
                assert "size limit" in fields["error"]
                assert fields["error_kind"] == ("permanent" if "pdf" in path else "fatal")


async def test_a_10_mb_page_and_a_500_page_pdf_are_read_whole_beside_other_calls(site):
    filler = f"<p>{PARAGRAPH}</p>" * 54_000
    site.routes["/page"] = Response(article_html(extra=filler))
    site.routes["/book"] = Response(pdf(*(f"Leaf {n}" for n in range(500))), "application/pdf")
    async with frugal({"workers": {"readability": {"timeout": "55s"}}}) as reader:
        page, book, small = await asyncio.gather(
            *map(reader.read, map(site.url, ["/page", "/book", "/"]))
        )

        assert len(site.routes["/page"].body) > 10_000_000
        assert page["chars_total"] > len(PARAGRAPH) * 54_000
        assert "Leaf 0" in book["markdown"] and "Leaf 499" in book["markdown"]
        assert small["markdown"] == (await reader.read(site.url()))["markdown"]


async def test_a_parse_that_never_ends_costs_only_its_own_call(site):
    site.routes["/stuck"] = article("Stuck")
    # The parse outlasts the heartbeat's limit, and one failure of its own would rest the provider.
    config = """
        supervision.heartbeat_timeout = "4s"
        routing.failure_threshold = 1
        workers.readability.timeout = "6s"
    """
    async with frugal(config) as reader:
        await reader.read(site.url())
        process, frozen = worker(), parsers()
        for child in frozen:
            child.suspend()
        stuck = [asyncio.create_task(reader.refusal(site.url(f"/stuck?{c.pid}"))) for c in frozen]
        await eventually(lambda: len(parsers()) > len(frozen))

        assert (await reader.read(site.url()))["title"] == "Tide tables"
        assert not any(call.done() for call in stuck)
        for attempt in await asyncio.gather(*stuck):
            assert "timed out" in attempt["error"]
        await eventually(lambda: not any(map(is_alive, frozen)))
        assert (await reader.read(site.url()))["title"] == "Tide tables"
        assert worker() == process


async def test_a_frozen_parser_does_not_outlive_a_killed_kernel(site):
    async with frugal() as reader:
        await reader.read(site.url())
        descendants = [worker(), *parsers()]
        descendants[-1].suspend()
        kernels()[0].kill()

        await eventually(lambda: not any(map(is_alive, descendants)))


async def test_a_response_that_is_not_the_whole_page_says_so(site):
    html = article_html()
    whole = {"Content-Range": f"bytes 0-{len(html) - 1}/{len(html)}"}
    site.routes |= {
        "/part": Response(html[:600], status=206, headers={"Content-Range": "bytes 0-599/900"}),
        "/whole": Response(html, status=206, headers=whole),
        "/report": redirect("/login?next=/report&state=secret"),
        "/login": Response("<h1>Welcome</h1><form><input type=password></form>"),
    }
    async with frugal({"workers": {"playwright": {"enabled": False}}}) as reader:
        assert "only part of the page" in (await reader.read(site.url("/part")))["warnings"][0]
        assert not (await reader.read(site.url("/whole"))).get("warnings")
        error = (await reader.refusal(site.url("/report")))["error"]

    assert "needs a sign-in" in error and "secret" not in error
