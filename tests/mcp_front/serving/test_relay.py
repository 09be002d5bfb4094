"""The relay, line by line, between a client and a kernel that are both played by the test."""

import json
import subprocess
from contextlib import ExitStack, contextmanager

import pytest

from mcp_front.serving import sockets
from tests.support.frugal import FRUGAL_KERNEL, environment, write_config
from tests.support.raw_client import request

INITIALIZE = request("initialize", {"clientInfo": {"name": "editor"}}, "hello")


def send(file, message):
    file.write(json.dumps(message).encode() + b"\n")
    file.flush()


def receive(file):
    return json.loads(file.readline())


@pytest.fixture
def listener():
    listener = sockets.Listener(sockets.SUPERVISED)
    with listener.socket:
        listener.socket.settimeout(30)
        yield listener.socket


@pytest.fixture
def relay(listener):
    write_config()
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with ExitStack() as stack:
        process = subprocess.Popen([FRUGAL_KERNEL, "--attach"], env=environment(), **pipes)
        stack.enter_context(process)
        stack.callback(process.kill)
        yield process


@contextmanager
def next_kernel(listener):
    with listener.accept()[0] as connection, connection.makefile("rwb") as kernel:
        connection.settimeout(30)
        assert receive(kernel) == {"command": "attach"}
        send(kernel, {})
        yield kernel


def test_only_unanswered_requests_fail_and_a_batch_fails_as_one(listener, relay):
    cancel = {"method": "notifications/cancelled", "params": {"requestId": 2}}
    sent = [request("ping", request_id=n) for n in (1, 2, "1")]
    sent += [cancel, [request("ping", request_id=n) for n in (4, 5)], {"id": [], "method": "ping"}]
    with next_kernel(listener) as kernel:
        for message in sent:
            send(relay.stdin, message)
            assert receive(kernel) == message
        send(kernel, {"id": 1, "result": {}})
        kernel.write(b'{"id": "1", "result": {"cut sh')
    answered, lost, batch = (receive(relay.stdout) for _ in range(3))
    assert answered == {"id": 1, "result": {}}
    assert [(r["id"], r["error"]["code"]) for r in (lost, *batch)] == [
        (request_id, -32603) for request_id in ("1", 4, 5)
    ]
    assert relay.communicate() == (b"", None)
    assert relay.returncode == 0


def test_the_next_kernel_gets_the_handshake_and_the_client_sees_none_of_it(listener, relay):
    with next_kernel(listener) as kernel:
        send(relay.stdin, INITIALIZE)
        send(kernel, {"id": receive(kernel)["id"], "result": {}})
        send(relay.stdin, request("tools/call", request_id=1))
        receive(kernel)
    assert [receive(relay.stdout)["id"] for _ in range(2)] == ["hello", 1]
    send(relay.stdin, request("tools/call", request_id=2))
    with next_kernel(listener) as kernel:
        assert receive(kernel) == INITIALIZE
        send(kernel, {"id": "hello", "result": {}})
        assert receive(kernel)["method"] == "notifications/initialized"
        send(kernel, {"id": receive(kernel)["id"], "result": {}})
    assert receive(relay.stdout) == {"id": 2, "result": {}}


def test_bad_lines_reach_the_kernel_and_an_endless_one_is_cut(listener, relay):
    with next_kernel(listener) as kernel:
        for line in (b"\xff{\r\n", b"[" * 5000 + b"\n", b"\n", b"x" * 9 * 2**20 + b"\n"):
            relay.stdin.write(line)
            relay.stdin.flush()
            assert kernel.readline() == line[:-1][: 8 * 2**20] + b"\n"
