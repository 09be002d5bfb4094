"""The relay, line by line, between a client and a kernel that are both played by the test."""

from contextlib import contextmanager

import pytest

from mcp_front.serving import sockets
from tests.support.raw_client import Lines, RawClient, cancellation, request

INITIALIZE = request("initialize", {"clientInfo": {"name": "editor"}}, "hello")


@pytest.fixture
def listener():
    listener = sockets.Listener(sockets.SUPERVISED)
    with listener.socket:
        listener.socket.settimeout(30)
        yield listener.socket


@pytest.fixture
def relay(listener):
    with RawClient(args=["--attach"]) as client:
        yield client


@contextmanager
def next_kernel(listener):
    with listener.accept()[0] as connection, connection.makefile("rwb") as file:
        connection.settimeout(30)
        kernel = Lines(file, file)
        assert kernel.receive() == {"command": "attach"}
        kernel.send({})
        yield kernel


def test_only_unanswered_requests_fail_and_a_batch_fails_as_one(listener, relay):
    sent = [request("ping", request_id=n) for n in (1, 2, "1")]
    sent += [
        cancellation(2),
        [request("ping", request_id=n) for n in (4, 5)],
        {"id": [], "method": "ping"},
    ]
    with next_kernel(listener) as kernel:
        for message in sent:
            relay.send(message)
            assert kernel.receive() == message
        kernel.send({"id": 1, "result": {}})
        kernel.writer.write(b'{"id": "1", "result": {"cut sh')
    answered, lost, batch = (relay.receive() for _ in range(3))
    assert answered == {"id": 1, "result": {}}
    assert [(r["id"], r["error"]["code"]) for r in (lost, *batch)] == [
        (request_id, -32603) for request_id in ("1", 4, 5)
    ]
    assert relay.process.communicate() == (b"", None)
    assert relay.process.returncode == 0


def test_the_next_kernel_gets_the_handshake_and_the_client_sees_none_of_it(listener, relay):
    with next_kernel(listener) as kernel:
        relay.send(INITIALIZE)
        kernel.send({"id": kernel.receive()["id"], "result": {}})
        relay.send(request("tools/call", request_id=1))
        kernel.receive()
    assert [relay.receive()["id"] for _ in range(2)] == ["hello", 1]
    relay.send(request("tools/call", request_id=2))
    with next_kernel(listener) as kernel:
        assert kernel.receive() == INITIALIZE
        kernel.send({"id": "hello", "result": {}})
        assert kernel.receive()["method"] == "notifications/initialized"
        kernel.send({"id": kernel.receive()["id"], "result": {}})
    assert relay.receive() == {"id": 2, "result": {}}


def test_bad_lines_reach_the_kernel_and_an_endless_one_is_cut(listener, relay):
    with next_kernel(listener) as kernel:
        for line in (b"\xff{\r", b"[" * 5000, b"", b"x" * 9 * 2**20):
            relay.send(line)
            assert kernel.reader.readline() == line[: 8 * 2**20] + b"\n"
