import asyncio
import gzip
import itertools
import socket
import sys
import tracemalloc
import zlib

import brotli
import httpx
import pytest

from protocol.errors import Cause, ErrorKind
from tests.support.site import Raw, Response, redirect
from tests.workers.net.calls import failure_of, get, until
from workers.net import stream
from workers.net.client import fetch, open_client

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

LIMIT = 1_000_000


def compressed(body, coding="gzip"):
    return Response(body, headers={"Content-Encoding": coding})


async def test_a_request_with_a_body_is_sent_and_any_status_is_returned(site):
    site.routes["/"] = lambda visit: Response(visit.body, status=500)
    async with open_client() as client:
        response = await fetch(client, httpx.Request("POST", site.url(), json={"q": "é"}))

    assert (response.status_code, response.json()) == (500, {"q": "é"})
    assert site.visits[0].headers["User-Agent"].startswith("Frugal/")


async def test_redirects_are_not_followed_and_cookies_are_not_kept(site):
    site.routes["/old"] = redirect("/", headers={"Set-Cookie": "id=1"})
    async with open_client() as client:
        moved = await get(site.url("/old"), client)
        await fetch(client, client.build_request("GET", site.url()))

    assert moved.status_code == 302
    assert [visit.headers["Cookie"] for visit in site.visits] == [None, None]


async def test_calls_share_a_connection(site):
    async with open_client() as client:
        for _ in range(3):
            await get(site.url(), client)

    assert len(site.connections) == 1


@pytest.mark.parametrize("parting", [b"", b"HTTP/1.1 408 Timeout\r\nContent-Length: 0\r\n\r\n"])
async def test_a_connection_that_the_server_closed_costs_no_call(site, parting):
    async with open_client() as client:
        await get(site.url(), client)
        site.connections[0].sendall(parting)
        site.hang_up()
        await asyncio.sleep(0.05)

        assert (await get(site.url(), client)).text == "hello"
    assert len(site.visits) == 2


@pytest.mark.parametrize("method", ["GET", "POST"])
async def test_a_request_lost_on_a_reused_connection_is_not_sent_again(site, method):
    site.routes["/paid"] = Raw()
    async with open_client() as client:
        await get(site.url(), client)
        failure = await failure_of(fetch(client, httpx.Request(method, site.url("/paid"))))

    assert site.paths == ["/", "/paid"]
    assert (failure.kind, failure.cost_uncertain) == (ErrorKind.TRANSIENT, True)


async def test_a_cancelled_call_never_hands_its_answer_to_the_next(site):
    site.routes["/slow"] = lambda _: site.closing.wait() and Response("late")
    async with open_client() as client:
        slow = asyncio.create_task(get(site.url("/slow"), client))
        await until(lambda: site.visits)
        slow.cancel()
        await asyncio.wait([slow])
        site.closing.set()

        assert (await get(site.url(), client)).text == "hello"


async def test_what_was_never_sent_costs_nothing(closed_port):
    refused = await failure_of(get(f"http://ann:secret@127.0.0.1:{closed_port}/?key=secret"))
    unknown = await failure_of(get("http://nowhere.invalid/"))

    assert refused.message == f"cannot connect to 127.0.0.1:{closed_port}: connection refused"
    assert (refused.kind, refused.cause) == (ErrorKind.TRANSIENT, Cause.UNREACHABLE)
    assert "does not exist in DNS" in unknown.message
    assert not refused.cost_uncertain and not unknown.cost_uncertain


async def test_a_handshake_that_hangs_is_given_up_and_costs_nothing(monkeypatch):
    monkeypatch.setattr(stream, "CONNECT_TIMEOUT_S", 0.1)
    with socket.create_server(("127.0.0.1", 0)) as silent:
        failure = await failure_of(get(f"https://127.0.0.1:{silent.getsockname()[1]}/"))

    assert failure.message.endswith("timed out")
    assert (failure.kind, failure.cost_uncertain) == (ErrorKind.TRANSIENT, False)


async def test_a_key_with_a_line_break_is_neither_sent_nor_quoted(site):
    failure = await failure_of(get(site.url(), headers={"X-Key": "secret\n"}))

    assert "secret" not in failure.message
    assert not failure.cost_uncertain and not site.visits


@pytest.mark.parametrize(
    "reply",
    [
        b"secret is not HTTP\r\n\r\n",
        b"HTTP/1.1 200 OK\r\nContent-Length: 99\r\n\r\nsecret",
        b"HTTP/1.1 200 OK\r\nContent-Length: secret\r\n\r\n",
        b"HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n6\r\nsecret\r\n",
        b"HTTP/1.1 200 OK\r\n" + b"X-Long: secret\r\n" * 100_000,
    ],
    ids=["rubbish", "cut short", "bad length", "no last chunk", "endless headers"],
)
async def test_a_broken_reply_may_have_been_billed_and_is_not_quoted(site, reply):
    site.routes["/"] = Raw(reply)
    failure = await failure_of(get(site.url("/?key=secret")))

    assert failure.cost_uncertain
    assert "secret" not in failure.message


async def test_a_body_may_end_with_its_connection(site):
    site.routes["/"] = Raw(b"HTTP/1.0 200 OK\r\n\r\nhello")

    assert (await get(site.url())).text == "hello"


@pytest.mark.parametrize(
    "response",
    [
        compressed(gzip.compress(b"hello")),
        compressed(zlib.compress(b"hello"), "Deflate"),
        compressed(gzip.compress(b"hel") + gzip.compress(b"lo")),
        compressed(gzip.compress(b"hello") + b"\r\n"),
        compressed([bytes([byte]) for byte in gzip.compress(b"hel") + gzip.compress(b"lo")]),
        compressed(b"hello", "none"),
    ],
    ids=["gzip", "deflate", "two members", "padded", "byte by byte", "mislabelled"],
)
async def test_compressed_bodies_are_decoded(site, response):
    site.routes["/"] = response

    assert (await get(site.url())).text == "hello"


@pytest.mark.parametrize(
    ("response", "reason"),
    [
        (compressed(gzip.compress(b"hello" * 99)[:-12]), "cut short"),
        (compressed(b"not gzip"), "corrupt"),
        (compressed(brotli.compress(b"hello" * 99)[:-2], "br"), "cut short"),
        (compressed(zstd.compress(b"hello" * 99)[:-2], "zstd"), "cut short"),
        (compressed(b"not brotli", "br"), "corrupt"),
        (compressed(b"not zstd", "zstd"), "corrupt"),
        (compressed(b"\x1f\x9d", "compress"), "not supported: compress"),
        (compressed(b"", "gzip, gzip, gzip"), "not supported"),
    ],
)
async def test_a_body_that_cannot_be_decoded_is_an_error(site, response, reason):
    site.routes["/"] = response

    assert reason in (await failure_of(get(site.url()))).message


CODINGS = {
    "identity": bytes,
    "gzip": gzip.compress,
    "deflate": lambda body: zlib.compress(body, wbits=-15),
    "Deflate": zlib.compress,
    "br": lambda body: brotli.compress(body, quality=1),
    "zstd": lambda body: zstd.compress(body[:9]) + zstd.compress(body[9:]),
    "identity, gzip": gzip.compress,
    "gzip,br": lambda body: brotli.compress(gzip.compress(body), quality=1),
}


@pytest.mark.parametrize("coding", CODINGS)
async def test_an_encoding_that_was_not_asked_for_is_decoded_however_it_is_split(site, coding):
    body = b" ".join(b"%d" % n for n in range(40_000))
    packed = CODINGS[coding](body)
    site.routes["/"] = compressed(iter([packed[:1], packed[1:50], packed[50:]]), coding)

    assert (await get(site.url())).content == body


@pytest.mark.parametrize("coding", CODINGS)
async def test_the_size_limit_is_exact(site, coding):
    def pack(body):
        return compressed(CODINGS[coding](body), coding)

    site.routes = {"/fits": pack(bytes(LIMIT)), "/over": pack(bytes(LIMIT + 1))}

    assert len((await get(site.url("/fits"), max_bytes=LIMIT)).content) == LIMIT
    failure = await failure_of(get(site.url("/over"), max_bytes=LIMIT))
    assert "size limit of 1,000,000 bytes" in failure.message


@pytest.mark.parametrize(
    "endless",
    [
        lambda: Response(itertools.repeat(bytes(65536))),
        lambda: compressed(itertools.repeat(gzip.compress(bytes(20_000_000)))),
        lambda: compressed(itertools.repeat(gzip.compress(b"") * 100)),
        lambda: compressed(brotli.compress(bytes(50_000_000), quality=1), "br"),
        lambda: compressed(zstd.compress(bytes(50_000_000)), "zstd"),
    ],
    ids=["plain", "bomb", "empty members", "brotli bomb", "zstd bomb"],
)
async def test_an_endless_body_is_stopped_with_flat_memory(site, endless):
    site.routes["/endless"] = endless()
    async with open_client() as client:
        await get(site.url(), client)
        tracemalloc.start()
        try:
            failure = await failure_of(get(site.url("/endless"), client, max_bytes=LIMIT))
            _, peak = tracemalloc.get_traced_memory()
        finally:
            tracemalloc.stop()

        assert failure.kind is ErrorKind.PERMANENT and "size limit" in failure.message
        assert peak < 8 * LIMIT
        assert (await get(site.url(), client)).text == "hello"


@pytest.mark.parametrize("url", ["example.com/search", "ftp://127.0.0.1/", "http://a..b/"])
async def test_a_mistyped_provider_url_is_a_permanent_failure(url):
    failure = await failure_of(get(url))

    assert (failure.kind, failure.cost_uncertain) == (ErrorKind.PERMANENT, False)
