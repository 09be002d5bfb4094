"""The relay under any order of requests, cancels, bad lines, replies and kernels that die."""

import json
import socket
from collections import Counter
from contextlib import suppress

from hypothesis import given
from hypothesis import strategies as st

from frugal_cli.control.relay import Connection, NoKernel, Relay
from tests.support.raw_client.messages import cancellation, encode, request

STEPS = ["request", "request", "batch", "cancel", "reply", "die", "die mid-reply", "stop reading"]


class MockKernel:
    def __init__(self, received):
        self._ours, self._theirs = socket.socketpair()
        self._received, self._owed, self.is_reading = received, [], True
        self.connection = Connection(self._theirs.makefile("rb"), self._take, lambda: None)

    def _take(self, line):
        if not self.is_reading:
            raise BrokenPipeError
        self._received.append(line)
        if b"tools/call" in line:
            self._owed.append(json.loads(line))

    def reply(self, cut=None):
        if self._owed:
            with suppress(OSError):  # It has died.
                self._ours.sendall(
                    (encode(self._owed.pop(0)) + b"\n").replace(b"method", b"x")[:cut]
                )

    def die(self):
        self.is_reading = False
        self._ours.close()
        self._theirs.close()


class RecordingRelay(Relay):
    def __init__(self, can_start):
        self.received, self.replies, self.kernels, self.threads = [], [], [], []
        self._can_start = can_start
        super().__init__(self._start(), self._restart)

    def _start(self):
        self.kernels.append(MockKernel(self.received))
        return self.kernels[-1].connection

    def _restart(self):
        if not self._can_start():
            raise NoKernel("bad config")
        return self._start()

    def _use(self, connection):
        super()._use(connection)
        self.threads.append(self._copying)

    def _write(self, line):
        sent = json.loads(line)
        self.replies += sent if isinstance(sent, list) else [sent]


@given(st.lists(st.sampled_from(STEPS) | st.binary(), max_size=25), st.randoms())
def test_no_request_is_sent_twice_and_each_gets_one_reply(steps, chance):
    relay, asked, cancelled = RecordingRelay(lambda: chance.random() < 0.8), [], set()
    for number, step in enumerate(steps):
        kernel = relay.kernels[-1]
        if step in ("request", "batch"):
            ids = [number, str(number)] if step == "batch" else [number]
            calls = [request("tools/call", request_id=each) for each in ids]
            asked += ids
            relay._forward(encode(calls if step == "batch" else calls[0]) + b"\n")
        elif step == "cancel" and asked:
            cancelled.add(victim := chance.choice(asked))
            relay._forward(encode(cancellation(victim)) + b"\n")
        elif step == "reply":
            kernel.reply()
        elif step == "stop reading":
            kernel.is_reading = False
        elif step in ("die", "die mid-reply"):
            kernel.reply(cut=0 if step == "die" else -1)
            kernel.die()
        elif isinstance(step, bytes):
            relay._forward(step.replace(b"\n", b"") + b"\n")
    for kernel, thread in zip(relay.kernels, relay.threads, strict=True):
        kernel.die()
        thread.join()

    calls = [line for line in relay.received if b"tools/call" in line]
    assert len(calls) == len(set(calls))
    replies = Counter(reply["id"] for reply in relay.replies)
    assert all(replies[each] == 1 or (each in cancelled and not replies[each]) for each in asked)
    assert replies.keys() <= set(asked)
