"""A worker says when its own queue, and not the site, took a request's time."""

import asyncio

import pytest

from protocol.messages import Request
from protocol.params import ExtractParams
from workers.congestion import waiting_for
from workers.runtime import Session


@pytest.mark.parametrize(("behind_others", "cause"), [(True, "busy"), (False, "provider")])
async def test_a_time_out_in_a_queue_is_busy(behind_others, cause):
    async def handler(request):
        with waiting_for("a parser", behind_others=behind_others):
            await asyncio.Event().wait()

    reply = await Session(None, handler)._answer(Request("1", ExtractParams("https://a.org/"), 300))
    assert reply.error.cause == cause
    assert ("for a parser" in reply.error.message) is behind_others
