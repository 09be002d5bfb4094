"""A stdio server's secrets, faults and end."""

import asyncio
import logging
import subprocess
from contextlib import suppress

import psutil
import pytest

from tests.support.frugal import (
    FRUGAL,
    environment,
    eventually,
    is_alive,
    kernels,
    mcp_client,
    write_config,
)
from tests.workers.generic.kit import config, error_of, frugal_with, search, unruly


def process_of(answer):
    return psutil.Process(int(answer["results"][0]["title"]))


async def test_each_form_of_result_is_read():
    async with frugal_with(own=unruly(), listed=unruly(result={"hits": "."})) as frugal:
        answers = [await search(frugal, "own", query) for query in ("text", "structured", "ask")]
        answers.append(await search(frugal, "listed", "blocks"))

    assert [len(answer["results"]) for answer in answers] == [2, 2, 2, 2]


async def test_it_gets_its_own_key_alone_and_cannot_leak_it(caplog):
    caplog.set_level(logging.INFO)
    keys = {"OWN_KEY": "own-secret-1", "SERPER_API_KEY": "other-secret-2"}
    async with frugal_with(keys, own=unruly(api_key_env="OWN_KEY")) as frugal:
        child = process_of(await search(frugal, "own"))
        variables, argv = child.environ(), [p.cmdline() for p in (child, *child.parents()[:2])]
        leaked = await search(frugal, "own", "leak")
        await eventually(lambda: "my key is [key]" in caplog.text)

    assert [name for name, value in variables.items() if "-secret-" in value] == ["OWN_KEY"]
    assert not [name for name in variables if name.startswith("FRUGAL_")]
    assert "bad key [key]" in error_of(leaked)
    assert "own-secret-1" not in f"{argv} {leaked} {caplog.text}"


@pytest.mark.parametrize("fault", ["die", "hang", "flood"])
async def test_a_faulty_server_is_replaced_and_the_paid_call_is_not_repeated(fault, tmp_path):
    log = tmp_path / "calls"
    table = unruly(cost_per_call=0.01, env={"CALL_LOG": str(log)})
    async with frugal_with(own=table | ({"timeout": "4s"} if fault == "hang" else {})) as frugal:
        assert not await frugal.kernel.check_worker("own")
        old = process_of(await search(frugal, "own"))
        failed = await search(frugal, "own", fault)
        await eventually(lambda: not is_alive(old))
        new = process_of(await search(frugal, "own"))

    assert (new != old, failed["attempts"][0]["cost_uncertain"]) == (True, True)
    assert log.read_text().split() == ["tides", fault, "tides"]
    await eventually(lambda: not is_alive(new))


async def test_a_hung_server_is_replaced_although_its_call_was_cancelled(tmp_path):
    log = tmp_path / "calls"
    async with frugal_with(own=unruly(timeout="3s", env={"CALL_LOG": str(log)})) as frugal:
        assert not await frugal.kernel.check_worker("own")
        old = process_of(await search(frugal, "own"))
        call = asyncio.create_task(search(frugal, "own", "hang"))
        await eventually(lambda: "hang" in log.read_text())
        call.cancel()
        await eventually(lambda: not is_alive(old))

        assert process_of(await search(frugal, "own")) != old


async def test_a_stuck_server_does_not_outlive_a_killed_kernel():
    child = None
    with suppress(ExceptionGroup):  # The client loses its server.
        async with mcp_client(config(own=unruly())) as client:
            result = await client.call_tool("frugal__search", {"query": "tides"})
            child = process_of(result.structured_content)
            child.suspend()  # Now it cannot notice that its stdin has ended.
            kernels()[0].kill()

    await eventually(lambda: not is_alive(child))


def test_doctor_names_the_key():
    def doctor(**tables):
        off = {"workers": {name: {"enabled": False} for name in ("readability", "playwright")}}
        write_config(off, config(**tables))
        done = subprocess.run([FRUGAL, "doctor"], env=environment(), capture_output=True, text=True)
        assert done.returncode
        return " ".join((done.stdout + done.stderr).split())

    def changed(**keys):
        return unruly(mcp=unruly()["mcp"] | keys)

    assert "workers.a.mcp.tol" in doctor(a=changed(tol="search"))
    report = doctor(a=changed(tool="find"), b=changed(command=["./no-such-server"]))
    assert "`mcp.tool`: the server has no find, only search" in report
    assert "`mcp.command`: cannot run ./no-such-server" in report
    assert "install Frugal again" not in report
