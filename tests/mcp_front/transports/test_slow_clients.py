"""Clients that read slowly, or not at all."""

import asyncio
import json
import os
import socket
import subprocess
import threading
from contextlib import AsyncExitStack
from urllib.parse import urlsplit

import psutil
import pytest

from mcp_front.transports import output
from tests.support.frugal import FRUGAL_KERNEL, environment, eventually, write_config
from tests.support.http_kernel import NO_READERS, TOKEN, http_kernel
from tests.support.raw_client import MODERN_META, HttpClient, RawClient, request, tool_call
from tests.support.scripted import page


def list_requests(count):
    requests = (request("tools/list", {"_meta": MODERN_META}, n) for n in range(count))
    return "".join(f"{json.dumps(each)}\n" for each in requests).encode()


def test_a_client_that_reads_late_loses_nothing():
    with RawClient(NO_READERS) as client:
        writer = threading.Thread(target=client.send, args=(list_requests(4000),))
        writer.start()
        writer.join(3)
        assert writer.is_alive()  # The kernel has stopped taking requests.
        replies = [client.receive() for _ in range(4000)]
        writer.join()
    assert {reply["id"] for reply in replies if "result" in reply} == set(range(4000))


@pytest.mark.parametrize("args", [[], ["--attach"]])
async def test_closing_stdin_ends_the_process_though_its_output_is_blocked(args):
    async with AsyncExitStack() as stack:
        write_config(NO_READERS)
        kernel = await stack.enter_async_context(http_kernel(NO_READERS)) if args else None
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
        process = subprocess.Popen([FRUGAL_KERNEL, *args], env=environment(), bufsize=0, **pipes)
        stack.enter_context(process)
        stack.callback(process.kill)
        process.stdin.write(list_requests(1))
        assert process.stdout.read(1)
        # Write until nothing more is taken, so that the end of the input is behind unread requests.
        os.set_blocking(process.stdin.fileno(), False)
        refused, batch = 0, list_requests(10)
        while refused < 10:
            refused = 0 if process.stdin.write(batch) else refused + 1
            await asyncio.sleep(0.1 if refused else 0)
        process.stdin.close()
        await eventually(lambda: process.poll() is not None)
        assert process.returncode == 0

        async def is_detached():
            return not kernel or not (await kernel.control("status"))["attached"]

        await eventually(is_detached)


async def test_replies_past_the_limit_become_errors_only_if_nobody_reads(monkeypatch):
    monkeypatch.setattr(output, "MAX_UNREAD_BYTES", 2**20)
    monkeypatch.setattr(output, "STALLED_S", 0.5)
    ours, theirs = socket.socketpair()
    _, writer = await asyncio.open_connection(sock=ours)
    replies = output.Output(writer.transport)

    async def send_twenty():
        for n in range(20):
            await replies.send(json.dumps({"id": n, "result": "x" * 500_000}).encode() + b"\n")

    with theirs, theirs.makefile("rb") as lines:

        def read_twenty():
            return [json.loads(lines.readline()) for _ in range(20)]

        await send_twenty()
        assert writer.transport.get_write_buffer_size() < 2 * 2**20
        late = await asyncio.to_thread(read_twenty)
        prompt, _ = await asyncio.gather(asyncio.to_thread(read_twenty), send_twenty())
    writer.close()
    assert [reply["id"] for reply in late] == list(range(20))
    assert "result" in late[0] and "unread" in late[-1]["error"]["message"]
    assert all("result" in reply for reply in prompt)


async def test_an_http_client_that_stops_reading_is_dropped(providers):
    providers.add("reader", page("word " * 10**6), capability="extract")
    call = tool_call("extract", url="https://example.org/", max_chars=5 * 10**6)
    async with http_kernel(providers.config, args=["--request-timeout", "1s"]) as kernel:
        url = urlsplit(kernel.url)
        with socket.create_connection((url.hostname, url.port)) as client:
            client.sendall(HttpClient(kernel.url, TOKEN).encode_post(call))
            assert b"200" in await asyncio.to_thread(client.recv, 15)
            process, own = psutil.Process(kernel.process.pid), client.getsockname()
            await eventually(lambda: own not in [each.raddr for each in process.net_connections()])
