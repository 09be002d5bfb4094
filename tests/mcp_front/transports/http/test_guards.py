import asyncio
import sqlite3
from contextlib import asynccontextmanager, closing, suppress
from pathlib import Path
from urllib.parse import urlsplit

import pytest
from prometheus_client.parser import text_string_to_metric_families

from tests.mcp_front.transports.http.conftest import ADA, BO
from tests.support.frugal import eventually
from tests.support.held import Held
from tests.support.http_kernel import NO_READERS, TOKEN, http_kernel
from tests.support.raw_client import HANDSHAKE, request

SEARCH = {"name": "frugal__search", "arguments": {"query": "tides"}}
HEAD = (
    f"POST /mcp HTTP/1.1\r\nHost: localhost\r\nAuthorization: Bearer {TOKEN}\r\n"
    "Content-Type: application/json\r\n"
)


@asynccontextmanager
async def connection(kernel):
    reader, writer = await asyncio.open_connection("127.0.0.1", urlsplit(kernel.url).port)
    with closing(writer):
        async with asyncio.timeout(30):
            yield reader, writer


async def metrics(kernel):
    families = text_string_to_metric_families((await kernel.get("/metrics", TOKEN)).text)
    return {
        (sample.name, *(sample.labels[name] for name in sorted(sample.labels))): sample.value
        for family in families
        for sample in family.samples
    }


async def test_health_is_open_and_all_else_needs_the_token(kernel):
    for path in ("/healthz", "/readyz"):
        assert (await kernel.get(path, headers={"Host": "pod.internal"})).status_code == 200
    for token in (None, "wrong", TOKEN[:-1]):
        refused = await kernel.post("tools/call", SEARCH, token=token)
        assert refused.status_code == 401
        assert refused.headers["WWW-Authenticate"].startswith("Bearer")
        assert (await kernel.get("/metrics", token)).status_code == 401
    assert kernel.serper.requests == 0
    assert TOKEN[:-1] not in kernel.log


@pytest.mark.parametrize("header", [{"Origin": "https://team.example"}, {"Host": "team.example"}])
async def test_a_foreign_host_or_origin_is_refused_until_allowed(kernel, header):
    refused = await kernel.post("tools/list", headers=header)
    assert refused.status_code == 403
    assert "allowed_hosts" in refused.text
    await kernel.configure({"http": {"allowed_hosts": ["team.example"]}})
    assert (await kernel.post("tools/list", headers=header)).status_code == 200


async def test_a_body_may_be_just_as_long_as_the_limit(kernel):
    await kernel.configure({"http": {"max_request_bytes": 300}})
    headers = {"Authorization": f"Bearer {TOKEN}", "Content-Type": "application/json"}
    ping = b'{"jsonrpc":"2.0","id":1,"method":"ping"}'

    async def chunks(body):
        yield body[:200]
        yield body[200:]

    for size, status in ((300, 200), (301, 413), (3_000_000, 413)):
        for content in (ping.ljust(size), chunks(ping.ljust(size))):
            response = await kernel.http.post(kernel.url, content=content, headers=headers)
            assert response.status_code == status


async def test_a_huge_body_is_refused_before_it_is_sent(kernel):
    async with connection(kernel) as (reader, writer):
        writer.write(f"{HEAD}Content-Length: {10**12}\r\n\r\n".encode())
        assert b" 413 " in await reader.readline()


@pytest.mark.parametrize("start", [HEAD, f"{HEAD}Transfer-Encoding: chunked\r\n\r\n0\r\n"], ids=len)
async def test_endless_headers_or_trailers_are_cut_off(kernel, start):
    async with connection(kernel) as (_, writer):
        writer.write(f"{start}X-Filler: ".encode())
        with pytest.raises(ConnectionError):
            for _ in range(1000):
                writer.write(b"x" * 65536)
                await writer.drain()
    assert (await kernel.get("/healthz")).status_code == 200


async def test_a_request_that_stalls_is_dropped_but_a_slow_call_is_not(kernel):
    async def until_dropped(sent):
        async with connection(kernel) as (reader, writer):
            writer.write(sent.encode())
            with suppress(ConnectionError):
                return await reader.read()

    held = Held(kernel.serper)
    call = asyncio.create_task(kernel.call("search", query="tides"))
    await held.arrived()
    stalled = ("", HEAD, f"{HEAD}Content-Length: 9\r\n\r\n{{")
    *_, reply = await asyncio.gather(*map(until_dropped, stalled))
    assert b" 408 " in reply
    held.release()
    assert not (await call)["isError"]


async def test_the_rate_limit_counts_each_caller_bad_tokens_and_batches():
    config = {"http": {"tokens": {"ada": "ADA", "bo": "BO"}}}
    env, args = {"ADA": ADA, "BO": BO}, ("--rate-limit-rpm", "2")
    async with http_kernel(config, NO_READERS, env=env, args=args) as kernel:

        async def statuses(*tokens):
            return [(await kernel.post("tools/list", token=token)).status_code for token in tokens]

        await kernel.control("reload")  # The flag must outlast it.
        # A right guess at the shared token looks like any other.
        assert await statuses("a", "b", "c", TOKEN) == [401, 401, 429, 429]
        assert await statuses(ADA, ADA, ADA) == [200, 200, 429]
        assert 0 < int((await kernel.post("ping", token=ADA)).headers["Retry-After"]) <= 30
        pings = [request("ping", request_id=n) for n in range(3)]
        as_bo = {"Authorization": f"Bearer {BO}"}
        assert (await kernel.http.post(kernel.url, json=pings, headers=as_bo)).status_code == 429
        assert (await kernel.get("/healthz")).status_code == 200


async def test_each_caller_has_its_own_loop_guard_and_line_on_the_bill(kernel):
    await kernel.configure({"routing": {"loop_limit": 1}})
    for token in (ADA, BO, TOKEN):
        assert not (await kernel.call("search", token=token, query="again"))["isError"]
    looping = await kernel.call("search", token=ADA, version=HANDSHAKE, query="again")
    assert "loop guard" in looping["content"][0]["text"]

    def billed():
        with closing(sqlite3.connect(Path(kernel.home, "ledger.db"))) as ledger:
            return {caller for (caller,) in ledger.execute("SELECT caller FROM entries")}

    await eventually(lambda: billed() == {"ada", "bo", "127.0.0.1"})


async def test_metrics_count_attempts_errors_and_money(kernel):
    before = await metrics(kernel)
    kernel.serper.fail("outage", times=1)
    for _ in range(3):
        await kernel.call("search", query="tides")
    after = await metrics(kernel)

    def grew(name, provider):
        key = (name, provider, "search")
        return after[key] - before.get(key, 0)

    assert [grew("frugal_calls_total", name) for name in ("serper", "brave")] == [3, 1]
    assert [grew("frugal_errors_total", name) for name in ("serper", "brave")] == [1, 0]
    assert grew("frugal_cost_usd_total", "serper") == pytest.approx(0.002)
    assert after["frugal_cost_usd_total", "brave", "search"] == 0.005
    assert after["frugal_latency_ms_avg", "serper", "search"] > 0
    assert after["frugal_workers", "serper"] == 1
