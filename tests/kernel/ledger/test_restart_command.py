"""`frugal restart` ends a cooldown for every kernel, whatever clock recorded it."""

import asyncio
import time
from contextlib import closing

from kernel.config import load_config
from kernel.ledger import Ledger, open_store, utc_day
from kernel.ledger.records import Batch, Health
from tests.frugal_cli.commands.kit import frugal
from tests.support.frugal import eventually, mcp_client
from tests.support.scripted import outcomes


async def test_restart_ends_a_cooldown_that_a_fast_clock_recorded(providers, place):
    providers.add("free")
    then, day = time.time() + 8 * 3600, utc_day(time.time())
    async with mcp_client(providers.config, place) as client:
        account = load_config().workers["free"].account
        with closing(open_store(load_config())) as store:
            ledger = Ledger(store)
            health = {account: Health(1, 1, then + 3600, "quota", then)}
            ledger.write(Batch.empty()._replace(health=health), day)
            await client.call_tool("frugal__search", {"query": "q", "provider": "nobody"})

            assert (await asyncio.to_thread(frugal, "restart", "free")).status == 0

            await eventually(lambda: not ledger.snapshot(day).health[account].cooldown_until)
        result = await client.call_tool("frugal__search", {"query": "q"})
    assert outcomes(result) == [("free", "won")]
