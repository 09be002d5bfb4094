import asyncio
import json
import subprocess
from pathlib import Path

import pytest

from tests.mcp_front.transports.http.conftest import ADA, BO
from tests.support.frugal import eventually
from tests.support.held import Held
from tests.support.http_kernel import TOKEN
from tests.support.needs import node_modules
from tests.support.raw_client import (
    HANDSHAKE,
    MODERN,
    cancellation,
    handshake,
    http_headers,
    messages_in,
    notification,
    request,
    request_in,
)

SEARCH = {"name": "frugal__search", "arguments": {"query": "tides"}}
JSON = {"Authorization": f"Bearer {TOKEN}", "Content-Type": "application/json"}
both_eras = pytest.mark.parametrize("version", [MODERN, HANDSHAKE])


async def until_in_flight(kernel, count):
    async def reached():
        return (await kernel.control("status"))["calls_in_flight"] == count

    await eventually(reached)


async def cancel(kernel, request_id, token):
    notice = cancellation(request_id)
    headers = {"Authorization": f"Bearer {token}"}
    assert (await kernel.http.post(kernel.url, json=notice, headers=headers)).status_code == 202


@pytest.mark.parametrize(("mode", "version"), [("auto", MODERN), ("legacy", HANDSHAKE)])
async def test_the_official_client_sees_progress_during_failover(kernel, mode, version):
    kernel.serper.fail("outage")
    held, notices = Held(kernel.brave), []

    async def on_progress(_progress, _total, message):
        notices.append(message)
        held.release()  # So the result can only follow a notice that came while the call ran.

    async with kernel.client(mode=mode) as client:
        assert client.protocol_version == version
        assert len((await client.list_tools()).tools) == 4
        result = await client.call_tool(**SEARCH, progress_callback=on_progress)
    assert result.structured_content["provider_used"] == "brave"
    assert "serper" in notices[0]


@pytest.mark.parametrize("sdk", ["1", "2"])
async def test_the_typescript_clients_call_through_a_failover(kernel, sdk):
    node_modules()
    kernel.serper.fail("outage")
    command = ["node", Path(__file__).with_name("typescript_client.mjs"), sdk, kernel.url, TOKEN]
    held = Held(kernel.brave)
    client = await asyncio.create_subprocess_exec(*command, stdout=subprocess.PIPE)
    assert await client.stdout.readline() == b"serper failed; trying brave\n"
    held.release()
    seen = json.loads((await client.communicate())[0])
    assert seen["result"]["structuredContent"]["provider_used"] == "brave"
    assert seen["errors"] == []


@pytest.mark.parametrize("version", ["2024-11-05", "2025-03-26", "2025-06-18", "2025-11-25"])
async def test_a_handshake_gets_its_own_revision_and_no_session(kernel, version):
    response = await kernel.http.post(kernel.url, json=handshake(version), headers=JSON)
    assert response.json()["result"]["protocolVersion"] == version
    assert "mcp-session-id" not in response.headers


@both_eras
async def test_a_call_needs_no_earlier_request(kernel, version):
    result = await kernel.call("search", version=version, query="Gezeiten für 東京")
    assert result["structuredContent"]["cost_usd"] == 0.001
    assert kernel.serper.sent["q"] == "Gezeiten für 東京"


@both_eras
async def test_an_unknown_tool_is_a_protocol_error(kernel, version):
    response = await kernel.post("tools/call", {"name": "nothing"}, version=version)
    assert messages_in(response.content)[-1]["error"]["code"] == -32602


async def test_a_batch_is_answered_as_one(kernel):
    batch = [
        notification("initialized"),
        request("tools/call", SEARCH, "a"),
        request("ping", request_id=0),
        request("resources/list", request_id=2),
    ]
    call, ping, unknown = (await kernel.http.post(kernel.url, json=batch, headers=JSON)).json()
    assert (call["id"], call["result"]["isError"]) == ("a", False)
    assert (ping["id"], ping["result"]) == (0, {})
    assert unknown["error"]["code"] == -32601


@pytest.mark.parametrize("headers", [{}, {"MCP-Protocol-Version": MODERN}])
@pytest.mark.parametrize(
    "body", [b"", b"{", b"\xff", b"[" * 50_000, b"[]", b"7", b"[7]", b"{}", b'{"id":[]}'], ids=len
)
async def test_a_body_that_is_no_message_gets_400(kernel, body, headers):
    response = await kernel.http.post(kernel.url, content=body, headers=JSON | headers)
    assert response.status_code == 400
    assert response.json()["error"]["code"] in (-32700, -32600)


@pytest.mark.parametrize("dropped", ["MCP-Protocol-Version", "Mcp-Method", "Mcp-Name"])
async def test_a_2026_request_needs_its_headers(kernel, dropped):
    body = request_in(MODERN, "tools/call", SEARCH)
    headers = http_headers(body, MODERN)
    del headers[dropped]
    response = await kernel.http.post(kernel.url, json=body, headers=JSON | headers)
    assert (response.status_code, response.json()["error"]["code"]) == (400, -32020)
    assert kernel.serper.requests == 0


async def test_only_a_json_post_to_mcp_is_served(kernel):
    form = JSON | {"Content-Type": "text/plain"}
    assert (await kernel.get("/mcp", TOKEN)).status_code == 405
    assert (await kernel.http.delete(kernel.url, headers=JSON)).status_code == 405
    assert (await kernel.http.post(kernel.url, content="{}", headers=form)).status_code == 415
    assert "/mcp" in (await kernel.get("/", TOKEN)).text


async def test_hanging_up_cancels_a_2026_call(kernel):
    held = Held(kernel.serper)
    call = asyncio.create_task(kernel.call("search", query="tides"))
    await held.arrived()
    call.cancel()
    await until_in_flight(kernel, 0)
    assert kernel.brave.requests == 0


async def test_an_older_client_cancels_its_own_call_and_no_other(kernel):
    held = Held(kernel.serper, times=2)
    adas, bos = (
        asyncio.create_task(
            kernel.post("tools/call", SEARCH, token=token, version=HANDSHAKE, request_id=7)
        )
        for token in (ADA, BO)
    )
    await held.arrived()
    await cancel(kernel, 7, ADA)
    assert not (await adas).content
    await until_in_flight(kernel, 1)
    held.release()
    assert not (await bos).json()["result"]["isError"]


async def test_a_cancellation_that_could_mean_two_calls_ends_neither(kernel):
    held = Held(kernel.serper, times=2)
    posts = (kernel.post("tools/call", SEARCH, version=HANDSHAKE, request_id=7) for _ in range(2))
    calls = asyncio.gather(*posts)
    await held.arrived()
    await cancel(kernel, 7, TOKEN)
    held.release()
    assert [response.json()["result"]["isError"] for response in await calls] == [False, False]


async def test_many_clients_each_get_their_own_answer(kernel):
    sizes = [n % 10 + 1 for n in range(100)]
    results = await asyncio.gather(
        *(
            kernel.call("search", version=(MODERN, HANDSHAKE)[n % 2], query="q", max_results=size)
            for n, size in enumerate(sizes)
        )
    )
    assert [len(result["structuredContent"]["results"]) for result in results] == sizes
    assert kernel.serper.requests == 100
