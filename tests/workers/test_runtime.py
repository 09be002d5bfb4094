import asyncio

import pytest
import zmq
import zmq.asyncio

from protocol.codec import decode, encode
from protocol.errors import Cause
from protocol.messages import Hello, Reply, Request, Stop
from protocol.params import ExtractParams
from protocol.results import Hit, Hits, Page
from workers.runtime import Session

URL = "https://a.example/"


async def reply_of(handler, slow=Cause.PROVIDER):
    with (
        zmq.asyncio.Context() as context,
        context.socket(zmq.PAIR) as kernel,
        context.socket(zmq.PAIR) as worker,
    ):
        kernel.linger = worker.linger = 0
        kernel.bind("inproc://kernel")
        worker.connect("inproc://kernel")
        session = asyncio.create_task(Session(worker, handler, slow).run(Hello(1)))
        await kernel.send(encode(Request("1", ExtractParams(URL), 60_000)))
        while not isinstance(reply := decode(await kernel.recv()), Reply):
            pass
        await kernel.send(encode(Stop()))
        await session
    return reply


@pytest.mark.parametrize("blamed", [Cause.PROVIDER, Cause.TARGET])
async def test_a_site_that_trips_a_bug_in_a_local_reader_cannot_open_its_circuit(blamed):
    async def handler(request):
        raise ValueError("an odd header")

    assert (await reply_of(handler, blamed)).error.cause == blamed


async def test_any_workers_page_is_cut_to_fit_a_frame():
    async def handler(request):
        return Page(URL, links=[URL] * 200_000)

    assert "200,000 links" in (await reply_of(handler)).page.warnings[0]


async def test_another_result_that_does_not_fit_is_an_error_and_not_a_bad_frame():
    async def handler(request):
        return Hits([Hit(URL)] * 200_000)

    assert "frame limit" in (await reply_of(handler)).error.message
