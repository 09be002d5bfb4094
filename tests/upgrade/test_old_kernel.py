"""A 0.1.0 kernel that is still running when this version starts."""

import asyncio
from collections import Counter
from contextlib import closing
from functools import partial

import pytest
from mcp import MCPError

from kernel import Kernel
from kernel.config import load_config
from kernel.ledger import open_store
from mcp_front.toolbox import Toolbox
from tests.support.frugal import eventually
from tests.support.postgres import Postgres
from tests.support.scripted import HITS, error, hits
from tests.support.shared_kernel import shared_kernels
from tests.upgrade.installs import NEXT_VERSION, call, http_client


@pytest.fixture(params=["sqlite", "postgres"])
def ledger(request):
    if request.param == "sqlite":
        yield {}
    else:
        with Postgres() as server:
            yield {"ledger": {"url": server.new_database()}}


async def test_old_and_new_spend_under_one_cap_while_the_new_one_prunes(
    old_install, newcomer, providers, ledger, monkeypatch
):
    monkeypatch.setattr("kernel.ledger.ledger.MAX_ENTRIES", 0)
    monkeypatch.setattr("kernel.ledger.ledger._PRUNE_EVERY", 0)
    monkeypatch.setattr("kernel.ledger.ledger._KEEP_ENTRIES_S", -float("inf"))
    paid = providers.add("paid", HITS | {"delay": 0.02}, cost_per_call=0.001)
    # The new kernel stores a cooldown and an outcome that 0.1.0 has no name for.
    providers.add("down", error("permanent", "unreachable"), pinned_only=True)
    providers.add("small", hits("https://example.org/b"), narrow=True, pinned_only=True)
    limits = {"budget": {"daily_usd": 0.04}, "routing": {"failure_threshold": 1}}
    newcomer.configure(providers.config, ledger, limits)
    old_user = newcomer.using(old_install.bin)
    config = load_config(None, newcomer.env | {"FRUGAL_HOME": str(newcomer.config.parent)})

    async def ask_new(**arguments):
        return (await toolbox.call("frugal__search", arguments, None)).fields

    async def spend(ask):
        while "error" not in (result := await ask(query="tides")):
            pass
        return result["error"]

    async with old_user.http_kernel("--allow-anon") as address, http_client(address) as client:
        ask_old = partial(call, client, "search")
        toolbox = Toolbox(kernel := Kernel(config))
        try:
            await ask_old(query="tides")
            await ask_new(query="tides")
            refusals = await asyncio.gather(*map(spend, [ask_old, ask_new] * 4))
            await ask_new(query="tides", provider="down")
            weak = await ask_new(query="lighthouse keepers", provider="small")
        finally:
            await kernel.close()
        after_pruning = await ask_old(query="tides")

    assert all("budget" in refusal for refusal in [*refusals, after_pruning["error"]])
    by_worker = Counter(request["pid"] for request in paid.requests)
    assert by_worker.total() == 40 and len(by_worker) == 2 and min(by_worker.values()) > 1
    assert weak["attempts"][0]["outcome"] == "weak"
    with closing(open_store(config)) as store:
        assert store.run("SELECT COUNT(*) FROM entries")[0][0] < 40
    for bill in (old_user.json("stats"), newcomer.json("stats")):
        totals = [bill[name] for name in ("spent_usd", "calls", "wins", "errors", "empty")]
        assert totals == [0.04, 42, 40, 1, 1]
    # On a busy machine, a command may give up on the ledger's cooldowns after half a second.
    await eventually(lambda: "circuit open" in old_user.run("routes").stdout)


async def test_an_http_kernel_outlives_the_upgrade_of_its_files(install, newcomer, providers):
    paid = providers.add("paid", cost_per_call=0.001)
    newcomer.configure(providers.config)
    user = newcomer.using(install.bin)
    async with user.http_kernel("--allow-anon"):
        install.replace_code()
        install.write_scripts()

        async with user.window("--attach") as window:
            found = await call(window, "search", query="tides")
        status = user.run("status")
        edit = user.run("config", "set", "budget.daily_usd", "none")
        checks = user.json("doctor")["checks"]

    assert found["provider_used"] == "paid" and len(paid.requests) == 1
    assert not shared_kernels(user.config.parent)
    outdated = f"it runs Frugal 0.1.0, but {NEXT_VERSION} is installed"
    assert "ready" in status.stdout and f"{outdated}; restart" in status.stderr
    assert f"kept the old config: {outdated}; restart" in edit.stdout
    assert ("warn", outdated) in [(check["status"], check["detail"]) for check in checks]


async def test_a_window_that_the_upgrade_breaks_pays_nothing_and_works_once_restarted(
    install, newcomer, providers
):
    """Its kernel needs its own files to start a worker, so the changelog says to restart it."""
    paid = providers.add("paid", cost_per_call=0.001)
    newcomer.configure(providers.config)
    user = newcomer.using(install.bin)
    async with user.window() as window:
        await window.list_tools()
        install.replace_code()
        with pytest.raises(MCPError, match="Internal server error"):
            await call(window, "search", query="tides")
    async with user.window() as restarted:
        found = await call(restarted, "search", query="tides")

    assert found["provider_used"] == "paid" and len(paid.requests) == 1
    assert user.json("stats")["spent_usd"] == 0.001
