"""When the watchdog gives a worker up, just before and just after each limit."""

import asyncio

import pytest

from kernel.supervision.connection import WorkerConnection
from protocol.codec import decode, encode
from protocol.messages import CANCEL_GRACE_S, Cancel, Heartbeat, Reply, Request
from protocol.params import SearchParams

SILENCE_S = 5


@pytest.fixture
async def connection():
    sent = []
    made = WorkerConnection(lambda frame: sent.append(decode(frame)) or True)
    made.sent = sent
    return made


async def cancel_a_request(connection):
    asking = asyncio.create_task(connection.exchange(Request("1", SearchParams("q"), 1000)))
    await asyncio.sleep(0)
    asking.cancel()
    await asyncio.wait([asking])
    assert connection.sent[-1] == Cancel("1")


async def test_each_heartbeat_allows_the_whole_silence_again(connection):
    for _ in range(3):
        connection.receive([encode(Heartbeat())])
        connection.tick(SILENCE_S, SILENCE_S)
    assert not connection.closed.done()
    connection.tick(0.01, SILENCE_S)
    assert connection.closed.result() == "it sent no heartbeat for 5 s"


async def test_a_cancel_must_be_acknowledged_within_its_grace(connection):
    await cancel_a_request(connection)
    connection.tick(CANCEL_GRACE_S, SILENCE_S)
    assert not connection.closed.done()
    connection.receive([encode(Heartbeat())])
    connection.tick(0.01, SILENCE_S)
    assert connection.closed.result() == "it did not acknowledge a cancelled request"


async def test_an_acknowledged_cancel_is_forgotten(connection):
    await cancel_a_request(connection)
    connection.receive([encode(Reply("1", cancelled=True))])
    connection.tick(2 * CANCEL_GRACE_S, SILENCE_S)
    assert not connection.closed.done()


async def test_a_flood_is_more_than_a_thousand_messages_in_a_second(connection):
    heartbeat = [encode(Heartbeat())]
    for _ in range(3):
        connection.tick(1, SILENCE_S)
        for _ in range(1000):
            connection.receive(heartbeat)
    assert not connection.closed.done()
    connection.receive(heartbeat)
    assert "flooded" in connection.closed.result()
