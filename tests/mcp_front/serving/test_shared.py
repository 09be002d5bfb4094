"""The life of the kernel that `--attach` starts."""

import asyncio
import os
import stat
import subprocess
from pathlib import Path

import psutil
import pytest
from mcp import MCPError
from mcp_types import Implementation

from tests.mcp_front.serving.kit import run, running_kernels, searching
from tests.support.frugal import (
    FRUGAL_KERNEL,
    environment,
    eventually,
    is_alive,
    kernels,
    mcp_client,
    write_config,
)
from tests.support.held import Held
from tests.support.shared_kernel import shared_kernels, window

SEARCH = {"name": "frugal__search", "arguments": {"query": "tides"}}
CLAUDE_CODE = Implementation(name="claude-code", version="2")


async def kill_the_kernel():
    (kernel,) = shared_kernels()
    kernel.kill()

    def has_ended():
        try:  # Its first thread is a zombie while the others still hold its sockets open.
            return not is_alive(kernel) and kernel.num_threads() <= 1
        except psutil.NoSuchProcess:
            return True

    await eventually(has_ended)


async def test_windows_that_start_at_once_share_a_kernel_but_not_a_loop_guard(serper, tmp_path):
    write_config(searching(serper), {"routing": {"loop_limit": 1}})

    async def search_twice(number):
        env = serper.env | {"PWD": f"/{number}", "TERM_SESSION_ID": str(number)}
        async with window(env, cwd=tmp_path) as client:
            return [(await client.call_tool(**SEARCH)).is_error for _ in range(2)]

    assert await asyncio.gather(*map(search_twice, range(5))) == [[False, True]] * 5
    (kernel,) = shared_kernels()
    assert kernel.cwd() == "/"
    assert not [c for c in kernel.net_connections("inet") if c.status == psutil.CONN_LISTEN]
    log = Path(os.environ["FRUGAL_HOME"], "run", "shared.log")
    assert (log.read_text().count("is ready"), stat.S_IMODE(log.stat().st_mode)) == (1, 0o600)


async def test_it_outlives_the_window_that_started_it_and_ends_after_the_last(serper):
    write_config(searching(serper))
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    command, env = [FRUGAL_KERNEL, "--attach"], environment(**serper.env)
    with subprocess.Popen(command, env=env, start_new_session=True, **pipes) as first:
        (kernel,) = await eventually(shared_kernels, timeout=60)
        assert not psutil.Process(first.pid).children(recursive=True)
        assert os.getsid(kernel.pid) != first.pid
        first.kill()
        assert first.communicate(timeout=5) == (b"", b"")  # Nothing holds its pipes.
    async with window(serper.env) as second:
        assert not (await second.call_tool(**SEARCH)).is_error
        assert shared_kernels() == [kernel]
        family = [kernel, *kernel.children(recursive=True)]
        (relay,) = kernels()
        relay.kill()
    await eventually(lambda: not any(map(is_alive, family)), timeout=30)
    assert len(family) > 1
    assert not list(Path(os.environ["FRUGAL_HOME"], "run").glob("*.sock"))


@pytest.mark.parametrize("mode", ["auto", "legacy"])
async def test_a_lost_call_fails_once_and_the_next_kernel_knows_the_client(serper, mode):
    write_config(searching(serper))
    async with window(serper.env, mode=mode, client_info=CLAUDE_CODE) as client:
        held, call = Held(serper), asyncio.create_task(client.call_tool(**SEARCH))
        await held.arrived()
        await kill_the_kernel()
        with pytest.raises(MCPError, match="was not sent again"):
            await call
        result = await client.call_tool(**SEARCH)
    assert (result.is_error, result.structured_content, serper.requests) == (False, None, 2)


async def test_a_window_serves_itself_when_no_shared_kernel_can_start(serper):
    write_config(searching(serper))
    folder = Path(os.environ["FRUGAL_HOME"], "run")
    async with window(serper.env, mode="legacy", client_info=CLAUDE_CODE) as early:
        await kill_the_kernel()
        folder.rename(folder.with_name("moved"))
        folder.touch()
        async with window(serper.env, client_info=CLAUDE_CODE) as late:
            results = [await client.call_tool(**SEARCH) for client in (early, late)]
            family = psutil.Process().children(recursive=True)
    assert [(r.is_error, r.structured_content) for r in results] == [(False, None)] * 2
    await eventually(lambda: not any(map(is_alive, family)))


async def test_a_private_kernel_is_never_joined(serper):
    async with mcp_client(searching(serper), env=serper.env), window(serper.env):
        assert [kernel["transport"] for kernel in await running_kernels()] == ["shared", "stdio"]


async def test_a_config_error_reads_as_a_private_kernels_does():
    write_config({"limits": {"call_timeot": "5s"}})
    private, attached = await run(FRUGAL_KERNEL), await run(FRUGAL_KERNEL, "--attach")
    assert "call_timeot" in private.stderr
    assert (attached.returncode, attached.stdout, attached.stderr) == (1, "", private.stderr)


async def test_a_config_broken_meanwhile_fails_calls_until_it_is_fixed(serper):
    write_config(searching(serper))
    async with window(serper.env) as client:
        write_config(searching(serper), {"limits": {"call_timeot": "5s"}})
        await kill_the_kernel()
        with pytest.raises(MCPError, match=r"not made.*call_timeot"):
            await client.call_tool(**SEARCH)
        write_config(searching(serper))
        assert not (await client.call_tool(**SEARCH)).is_error
