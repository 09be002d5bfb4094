import asyncio
import os
import socket
import stat
from pathlib import Path

import pytest

from frugal_cli.control import client
from mcp_front.serving import sockets
from mcp_front.serving.control import ControlServer
from tests.mcp_front.serving.kit import running_kernels, searching
from tests.support.frugal import environment, eventually, mcp_client
from tests.support.http_kernel import NO_READERS, http_kernel


@pytest.fixture(params=["unix", "as on Windows"])
async def server(request, monkeypatch):
    async def reload(_request):
        return {"outcome": "done"}

    monkeypatch.setattr(sockets, "_HAS_UNIX_SOCKETS", request.param == "unix")
    control = ControlServer({"reload": reload})
    await control.open(sockets.STDIO)
    yield control
    control.close()


async def reloaded():
    return await asyncio.to_thread(client.reload_kernels)


async def test_only_the_owner_may_reach_the_socket(server):
    (entry,) = sockets.entries()
    assert [stat.S_IMODE(path.stat().st_mode) for path in (entry.parent, entry)] == [0o700, 0o600]
    assert await reloaded() == [f"kernel {os.getpid()} (stdio): done"]


@pytest.mark.parametrize(
    "junk", [b"\xff\n", b"[]\n", b"[" * 60_000 + b"\n", b"x" * 70_000], ids=len
)
async def test_junk_costs_only_its_own_connection(server, junk, caplog):
    with sockets.connect(*sockets.entries(), 20) as connection:
        await asyncio.to_thread(connection.sendall, junk)
        assert await asyncio.to_thread(connection.recv, 100) == b""
    assert (await reloaded())[0].endswith("done")
    assert not caplog.records


@pytest.mark.parametrize("server", ["as on Windows"], indirect=True)
async def test_a_loopback_port_obeys_nobody_without_the_secret(server):
    port = int(sockets.entries()[0].read_bytes().split()[0])
    with socket.create_connection(("127.0.0.1", port)) as stranger:
        stranger.sendall(b"0" * 48 + b'{"command": "reload"}\n')
        assert await asyncio.to_thread(stranger.recv, 100) == b""


def test_a_folder_that_was_left_open_is_closed():
    sockets.run_folder().mkdir(mode=0o755)
    sockets.Listener(sockets.STDIO).socket.close()
    assert stat.S_IMODE(sockets.run_folder().stat().st_mode) == 0o700


def test_another_users_folder_is_neither_served_from_nor_trusted(monkeypatch):
    sockets.run_folder().mkdir()
    monkeypatch.setattr(os, "geteuid", lambda: os.getuid() + 1)
    with pytest.raises(PermissionError):
        sockets.Listener(sockets.STDIO)
    assert "belongs to another user" in client.reload_kernels()[0]


def test_a_frozen_kernel_is_reported_and_keeps_its_socket(monkeypatch):
    monkeypatch.setattr(client, "_TIMEOUT_S", 0.1)
    frozen = sockets.Listener(sockets.STDIO)
    with frozen.socket:
        assert "no answer" in client.reload_kernels()[0]
        assert frozen.path.exists()
    assert client.reload_kernels() == []
    assert not frozen.path.exists()


async def test_a_killed_kernels_socket_blocks_nothing_and_is_cleared():
    async with http_kernel(NO_READERS) as killed:
        killed.process.kill()
        await killed.exit_code()
    (stale,) = sockets.entries()
    async with http_kernel(NO_READERS) as kernel:
        await eventually(lambda: not stale.exists())
        assert [each["pid"] for each in await running_kernels()] == [kernel.process.pid]


async def test_a_long_home_and_tmpdir_work(serper, tmp_path):
    home = tmp_path / ("höme " * 30) / ("x" * 150)
    home.mkdir(parents=True)
    env = serper.env | {"TMPDIR": str(home)}
    async with (
        http_kernel(searching(serper), env=env, home=home) as kernel,
        kernel.attached() as window,
    ):
        assert not (await window.call_tool("frugal__search", {"query": "tides"})).is_error
        assert len(await running_kernels(env=environment(home, **env))) == 1


async def test_a_kernel_that_cannot_have_a_socket_still_serves():
    Path(os.environ["FRUGAL_HOME"], "run").touch()
    async with mcp_client(NO_READERS) as window:
        assert len((await window.list_tools()).tools) == 4
