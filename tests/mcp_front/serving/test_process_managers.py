import asyncio
import os
import signal
import subprocess
import tempfile
from pathlib import Path

import psutil

from frugal_cli.control.client import ask_all
from tests.mcp_front.serving.kit import run, searching
from tests.support.frugal import BIN, FRUGAL_KERNEL, environment, eventually, is_alive, write_config
from tests.support.held import Held
from tests.support.http_kernel import TOKEN
from tests.support.needs import ROOT, program
from tests.support.raw_client import HttpClient


async def search(url):
    with HttpClient(url, TOKEN) as client:
        return await client.call("frugal__search", query="q")


async def kernel_other_than(pid):
    async def look():
        replies = [answer.reply for answer in await asyncio.to_thread(ask_all, "status")]
        return next((reply for reply in replies if reply.get("pid", pid) != pid), None)

    return await eventually(look, timeout=60)


async def test_supervisord_restarts_a_killed_kernel_and_lets_it_drain(serper, tmp_path):
    shipped = (ROOT / "deploy" / "supervisord.conf").read_text()
    (conf := tmp_path / "supervisord.conf").write_text(shipped.replace(":8765", ":0"))
    write_config(searching(serper))
    with tempfile.TemporaryDirectory(dir="/tmp") as home:  # Short, for supervisord's socket.
        path = f"{BIN}{os.pathsep}{os.environ['PATH']}"
        env = environment(PATH=path, HOME=home, FRUGAL_AUTH_TOKEN=TOKEN, **serper.env)
        supervisord = subprocess.Popen([BIN / "supervisord", "-c", conf], env=env, cwd=home)
        try:
            first = await kernel_other_than(None)
            assert not (await search(first["url"]))["isError"]
            family = psutil.Process(first["pid"]).children(recursive=True)
            os.kill(first["pid"], signal.SIGKILL)
            second = await kernel_other_than(first["pid"])
            await eventually(lambda: not any(map(is_alive, family)))

            held = Held(serper)
            call = asyncio.create_task(search(second["url"]))
            await held.arrived()
            stop = run(BIN / "supervisorctl", "-c", conf, "stop", "frugal", env=env)
            stopping = asyncio.create_task(stop)
            await eventually(lambda: ask_all("status")[0].reply["draining"], timeout=60)
            held.release()
            assert not (await call)["isError"]
            assert (await stopping).stdout == "frugal: stopped\n"
            assert ask_all("status") == []
        finally:
            supervisord.terminate()
            supervisord.wait(90)


async def test_systemd_finds_nothing_wrong_with_the_unit(tmp_path):
    analyze = program("systemd-analyze", "systemd")
    unit = (ROOT / "deploy" / "frugal.service").read_text()
    installed = Path(tmp_path, "frugal.service")
    installed.write_text(unit.replace("%h/.local/bin/frugal-kernel", FRUGAL_KERNEL))
    env = environment(XDG_RUNTIME_DIR=str(tmp_path))
    verdict = await run(analyze, "--user", "verify", installed, env=env)
    assert (verdict.returncode, verdict.stdout + verdict.stderr) == (0, "")
