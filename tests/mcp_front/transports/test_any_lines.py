"""A sound request gets one reply, whatever is beside it and however the stream is split."""

import asyncio
import json

from hypothesis import given
from hypothesis import strategies as st
from mcp.server.lowlevel import Server

from mcp_front.transports.lines import serve_lines
from mcp_front.transports.streams import _lines
from tests.support.raw_client.messages import encode, handshake, request

ODD = [None, True, 1.5, "", "\ud800", "\u2028", [], {}, {"_meta": 7}, {"code": 1, "message": ""}]
FIELDS = ["jsonrpc", "id", "method", "params", "result", "error"]
damaged = st.dictionaries(st.sampled_from(FIELDS), st.sampled_from(ODD), min_size=1, max_size=2)
members = st.none() | damaged | st.sampled_from([7, "x", []])  # None is a sound request.


@given(
    st.lists(members | st.lists(members, max_size=3) | st.binary(), max_size=5),
    st.sampled_from([b"\n", b"\r\n"]),
    st.integers(1, 300),
)
async def test_a_sound_request_is_answered_once(plan, line_end, chunk_size):
    numbers, sound, answered = iter(range(2, 99)), [], []

    def build(step):
        if isinstance(step, list):
            return list(map(build, step))
        if step is None:
            sound.append(next(numbers))
            return request("ping", request_id=sound[-1])
        return request("ping", request_id=next(numbers)) | step if isinstance(step, dict) else step

    lines = [encode(handshake("2025-03-26")), *(encode(build(step)) for step in plan), b""]
    unread = bytearray(line_end.join(lines))

    async def read(_size):
        chunk, unread[:chunk_size] = bytes(unread[:chunk_size]), b""
        for _ in range(0 if chunk else 200):  # A ping waits for its turn, and never for time.
            await asyncio.sleep(0)
        return chunk

    async def send(line):
        assert line.count(b"\n") == 1
        sent = json.loads(line)
        answered.extend(reply["id"] for reply in (sent if isinstance(sent, list) else [sent]))

    await serve_lines(Server("test"), _lines(read), send)

    assert sorted(number for number in answered if number in sound) == sound
