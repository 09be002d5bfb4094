"""A real kernel and real remote workers, over CURVE on loopback."""

import asyncio
import signal
from contextlib import asynccontextmanager

import pytest

from kernel.config import ConfigError, load_config
from tests.frugal_cli.remote_worker.kit import KERNEL_SECRET, PRICE, SECRET, Remote, kernel_config
from tests.support.frugal import ALLOW_LOOPBACK, environment, eventually, in_process, write_config

ANY_PORT = "tcp://127.0.0.1:*"
ENV = {SECRET: KERNEL_SECRET}


@asynccontextmanager
async def listening(*layers):
    async with in_process(*layers, env=ENV) as frugal:
        supervisor = frugal.kernel._services.supervisor
        frugal.kernel.start()
        frugal.address, frugal.pool = supervisor._remote.address, supervisor.pool("far")
        yield frugal


@pytest.fixture
def north(tmp_path):
    return Remote(tmp_path, "north")


@pytest.fixture
def south(tmp_path):
    return Remote(tmp_path, "south")


async def test_a_remote_worker_answers_with_a_receipt_and_keeps_its_key(north):
    async with listening(kernel_config(ANY_PORT, north)) as frugal:
        nobody = await frugal.call("search", query="early")
        with north.joining(frugal.address):
            await north.joined()
            found = await frugal.call("search", query="tides")
            failed = await frugal.call("search", query="leak")
            crashed = await frugal.call("search", query="crash")
            after = await frugal.call("search", query="again")

    assert "no remote worker is connected" in nobody.text
    assert nobody.fields["total_cost_usd"] == 0
    assert (found.fields["provider_used"], found.fields["cost_usd"]) == ("far", PRICE)
    assert "[key] is not welcome" in failed.text
    assert crashed.fields["cost_uncertain"] and not after.is_error
    assert north.recorder.asked == ["tides", "leak", "crash", "again"]


async def test_several_share_a_provider_and_one_that_dies_passes_on_no_request(north, south):
    async with listening(kernel_config(ANY_PORT, north, south)) as frugal:
        with north.joining(frugal.address), south.joining(frugal.address):
            await north.joined()
            await south.joined()
            calls = asyncio.gather(*(frugal.call("search", query=f"hold {n}") for n in range(4)))
            await eventually(lambda: len(north.recorder.asked) == len(south.recorder.asked) == 2)
            north.process.kill()
            south.recorder.release()
            results = await calls
            after = await frugal.call("search", query="tides")

    assert sorted(result.is_error for result in results) == [False, False, True, True]
    assert all(result.fields["total_cost_usd"] == PRICE for result in results)
    assert after.fields["results"][0]["title"] == "south"
    assert len(south.recorder.asked) == 3


async def test_an_unknown_key_is_refused_and_so_is_a_key_of_another_provider(north, south):
    other = {"workers": {"other": {"capability": "search", "remote_keys": [south.key]}}}
    config = kernel_config(ANY_PORT, command=["true"])
    async with listening(config, other) as frugal:
        with north.joining(frugal.address), south.joining(frugal.address):
            await north.says("refused this machine's key")
            await south.says("not in the remote_keys of 'far'")

            assert not frugal.pool.connections


async def test_a_wrong_kernel_key_is_named(north, south):
    async with listening(kernel_config(ANY_PORT, north)) as frugal:
        with north.joining(frugal.address, kernel_key=south.key):
            await north.says("--kernel-key")

            assert not frugal.pool.connections


async def test_a_reload_revokes_a_key_and_admits_it_again(north, south):
    def reload(*remotes):
        write_config(kernel_config(ANY_PORT, *remotes))
        frugal.kernel.reload(load_config(None, environment(**ENV)))

    async with listening(kernel_config(ANY_PORT, north)) as frugal:
        with north.joining(frugal.address):
            await north.joined()
            reload(south)
            revoked = await frugal.call("search", query="revoked")
            await north.says("refused this machine's key")
            reload(north)
            await north.joined(times=2)
            await frugal.call("search", query="admitted")

    assert revoked.is_error
    assert north.recorder.asked == ["admitted"]


async def test_it_rejoins_a_kernel_that_restarted_or_forgot_it(north):
    async with listening(kernel_config(ANY_PORT, north)) as frugal:
        address = frugal.address
    with north.joining(address):
        for times in (1, 3):
            await north.says("trying again", times)
            async with listening(kernel_config(address, north)) as frugal:
                await north.joined(times)
                frugal.pool.connections[0].close("forgotten")
                await north.joined(times + 1)

                assert not (await frugal.call("search", query="tides")).is_error


async def test_a_frozen_remote_worker_does_not_act_on_what_it_wakes_to(north):
    hasty = {"supervision": {"heartbeat_timeout": "3500ms"}}
    async with listening(kernel_config(ANY_PORT, north), hasty) as frugal:
        with north.joining(frugal.address):
            await north.joined()
            await frugal.call("search", query="before")
            north.process.send_signal(signal.SIGSTOP)
            given_up = await frugal.call("search", query="late")
            north.process.send_signal(signal.SIGCONT)
            await north.joined(times=2)
            await frugal.call("search", query="after")

    assert given_up.is_error
    assert north.recorder.asked == ["before", "after"]


async def test_sigterm_lets_the_calls_in_flight_finish(north):
    async with listening(kernel_config(ANY_PORT, north)) as frugal:
        with north.joining(frugal.address):
            await north.joined()
            call = asyncio.create_task(frugal.call("search", query="hold"))
            await eventually(lambda: north.recorder.asked)
            north.process.terminate()
            await north.says("stopping")
            refused = await frugal.call("search", query="new")
            north.recorder.release()

            assert not (await call).is_error
            assert await asyncio.to_thread(north.process.wait) == 0
    assert refused.is_error and refused.fields["total_cost_usd"] == 0


async def test_a_paid_worker_declines_a_kernel_that_takes_it_for_free(north):
    async with listening(kernel_config(ANY_PORT, north, cost_per_call=0)) as frugal:
        with north.joining(frugal.address):
            await north.joined()
            result = await frugal.call("search", query="tides")

    assert "costs $0.001 per call" in result.text
    assert not north.recorder.asked


async def test_only_its_own_config_opens_the_remote_machines_network(tmp_path):
    own_rules = {"allow_private": ["127.0.0.1:81"], "allow": ["127.0.0.1", "docs.a.example"]}
    remote = Remote(
        tmp_path, "north", {"routing": {"domains": own_rules}}, capability="extract", hosted=False
    )
    kernel_rules = {"routing": {"domains": {"allow": ["127.0.0.1", "a.example", "b.example"]}}}
    config = kernel_config(ANY_PORT, remote, capability="extract", hosted=False)
    async with listening(config, ALLOW_LOOPBACK, kernel_rules) as frugal:
        with remote.joining(frugal.address):
            await remote.joined()
            closed = await frugal.call("extract", url="http://127.0.0.1:80/", provider="far")
            opened = await frugal.call("extract", url="http://127.0.0.1:81/", provider="far")

    assert "rules of its own machine" in closed.text and not opened.is_error
    (request,) = remote.recorder.requests
    assert request["policy"]["allow_private"] == ["127.0.0.1:81"]
    assert set(request["policy"]["allow"]) == {"127.0.0.1", "docs.a.example"}


async def test_a_port_that_is_taken_is_named(north):
    async with listening(kernel_config(ANY_PORT, north)) as first:
        with pytest.raises(ConfigError, match=r"remote\.listen .* in use"):
            async with listening(kernel_config(first.address, north)):
                pass


async def test_nothing_listens_unless_configured(north):
    async with in_process(kernel_config("", north), env=ENV) as frugal:
        frugal.kernel.start()

        assert frugal.kernel._services.supervisor._remote is None
