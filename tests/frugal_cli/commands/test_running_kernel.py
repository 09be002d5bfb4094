"""The tool commands, beside a kernel that already runs."""

import io
import re
import signal

import psutil
import pytest
from PIL import Image

from frugal_cli.control.client import ask_all
from tests.frugal_cli.commands.kit import Terminal, frugal, providers, quick, wait_for
from tests.support.frugal import ALLOW_LOOPBACK, write_config
from tests.support.held import Held
from tests.support.http_kernel import NO_READERS, http_kernel
from tests.support.shared_kernel import open_window, shared_kernels
from tests.support.site import PARAGRAPH, Response


def status():
    (answer,) = ask_all("status")
    return answer.reply


def timeless(done):
    return [done.status, *(re.sub(r'\d+ ms|_ms": \d+', "", text) for text in done[1:])]


def test_a_command_prints_the_same_with_and_without_a_kernel(searxng, site):
    bad_value = {"routing": {"cooldown": "soon"}}
    write_config(ALLOW_LOOPBACK, providers(searxng), bad_value)
    site.routes["/long"] = Response(f"潮汐 {PARAGRAPH}\n\n" * 9, "text/plain; charset=utf-8")
    commands = [
        ["search", "tides", "--json"],
        ["search", "tides " * 20_000, "--max-results", "many"],
        ["extract", site.url("/long"), "--max-chars", 400, "--offset", 400],
        ["extract", site.url("/missing"), "--json"],
    ]
    alone = [timeless(frugal(*command)) for command in commands]
    assert not shared_kernels()

    with open_window():
        shared = [timeless(frugal(*command)) for command in commands]
        ready = {worker["name"] for worker in status()["workers"] if worker["pids"]}

    assert shared == alone
    assert [each[0] for each in shared] == [0, 2, 0, 1]
    assert all("routing.cooldown" in each[2] for each in shared)
    assert ready == {"searxng", "readability"}


def test_an_image_comes_through_whole(site, tmp_path):
    write_config(ALLOW_LOOPBACK)
    Image.new("RGB", (64, 48), "teal").save(png := io.BytesIO(), "PNG")
    site.routes["/a.png"] = Response(png.getvalue(), "image/png")

    with open_window():
        frugal("extract", site.url("/a.png"), "--image-file", tmp_path / "saved")

    assert Image.open(tmp_path / "saved.png").size == (64, 48)


def test_commands_are_billed_at_once_and_are_no_loop(serper):
    write_config(providers(serper), NO_READERS, {"routing": {"loop_limit": 1}})

    with open_window(**serper.env) as kernel:
        statuses = [frugal("search", "tides", env=serper.env).status for _ in range(2)]
        assert kernel.children()
        kernel.kill()

    bill = quick("stats", "--json").json
    assert (statuses, bill["calls"], bill["spent_usd"]) == ([0, 0], 2, 0.002)


def test_a_kernel_with_other_settings_is_not_used(searxng, serper):
    write_config(providers(serper), NO_READERS)

    with open_window(**serper.env):
        keyless = frugal("search", "tides")
        write_config(providers(searxng), NO_READERS)
        edited = frugal("search", "tides", "--json", env=serper.env)

    assert (keyless.status, edited.json["provider_used"], serper.requests) == (1, "searxng", 0)


async def test_a_supervised_kernel_does_not_lend_its_keys(serper):
    async with http_kernel(providers(serper), NO_READERS, env=serper.env):
        assert (frugal("search", "tides").status, serper.requests) == (1, 0)


@pytest.mark.parametrize("ending", ["ctrl-c", "kernel killed", "kernel stopped"])
async def test_a_call_that_is_cut_off_is_not_sent_again(serper, ending):
    write_config(providers(serper), NO_READERS, {"workers": {"serper": {"timeout": "60s"}}})
    held, env = Held(serper), serper.env | {"TERM": "xterm"}

    with open_window(**env) as kernel, Terminal("search", "tides", env=serper.env) as terminal:
        await held.arrived()
        terminal.expect("Waiting for search")
        assert not psutil.Process(terminal.process.pid).children()
        if ending == "ctrl-c":
            terminal.process.send_signal(signal.SIGINT)
            assert terminal.finish() == 130
            wait_for(lambda: status()["calls_in_flight"] == 0)
        elif ending == "kernel killed":
            kernel.kill()
            assert terminal.finish() == 1
            assert "was not sent again" in terminal.screen
        else:
            kernel.terminate()
            wait_for(lambda: status()["draining"])
            held.release()
            assert terminal.finish() == 0

    assert "Traceback" not in terminal.screen
    assert serper.requests == 1
