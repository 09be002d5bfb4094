"""Which windows share a kernel."""

import os
from pathlib import Path

import pytest

from frugal_cli.control.shared import connect
from mcp_front.serving import logs, settings
from tests.mcp_front.serving.kit import frugal, run, searching
from tests.support.frugal import FRUGAL_KERNEL, environment, eventually, is_alive, write_config
from tests.support.shared_kernel import shared_kernels, window

SEARCH = {"name": "frugal__search", "arguments": {"query": "tides"}}
OWN_NAME = {"workers": {"serper": {"api_key_env": "WORK_SEARCH"}}}


async def can_search(client):
    return not (await client.call_tool(**SEARCH)).is_error


@pytest.mark.parametrize(
    "name",
    [
        *("BRAVE_API_KEY", "SEARXNG_URL", "WORK_SEARCH", "FRUGAL_CONFIG", "FRUGAL_STATS"),
        *("https_proxy", "NO_PROXY", "SSL_CERT_FILE", "PATH", "PGPASSWORD", "TMPDIR"),
    ],
)
def test_a_variable_that_is_read_splits_windows(monkeypatch, name):
    write_config(OWN_NAME)
    seen = {settings.fingerprint()}
    for value in ("/one", "/two"):
        monkeypatch.setenv(name, value)
        seen.add(settings.fingerprint())
    assert len(seen) == 3


def test_other_variables_neither_split_windows_nor_reach_the_kernel(monkeypatch, tmp_path):
    before = settings.fingerprint()
    names = {"PWD", "OLDPWD", "SHLVL", "_", "TERM", "BROWSER", "VSCODE_PID", "OPENAI_API_KEY"}
    for name in names:
        monkeypatch.setenv(name, "other")
    monkeypatch.setenv("SERPER_API_KEY", " ")
    monkeypatch.chdir(tmp_path)
    assert settings.fingerprint() == before
    assert not names & settings.variables().keys()


def test_a_relative_config_path_is_another_config_in_another_folder(monkeypatch, tmp_path):
    monkeypatch.setenv("FRUGAL_CONFIG", "frugal.toml")
    before = settings.fingerprint()
    monkeypatch.chdir(tmp_path)
    assert settings.fingerprint() != before
    assert settings.variables()["FRUGAL_CONFIG"] == str(tmp_path / "frugal.toml")


async def test_connect_finds_only_a_kernel_of_this_install_and_starts_none(serper, monkeypatch):
    write_config(searching(serper))
    env = environment(LC_ALL="C.UTF-8")
    monkeypatch.setattr(os, "environ", env)
    assert (connect("status"), shared_kernels()) == (None, [])
    await run(FRUGAL_KERNEL, "--attach", env=env)
    connection, status, _ = connect("status")
    connection.close()
    assert status["transport"] == "shared"
    monkeypatch.setattr(settings, "_INSTALL", ("9.9.9", *settings._INSTALL[1:]))
    assert connect("status") is None


async def test_a_key_is_never_lent_or_written_down(serper):
    (key,) = serper.env.values()
    write_config(searching(serper), OWN_NAME)
    async with window({"WORK_SEARCH": key}) as owner, window() as other:
        assert (await can_search(owner), await can_search(other)) == (True, False)
        commands = [" ".join(kernel.cmdline()) for kernel in shared_kernels()]
    assert len(commands) == 2 and key not in str(commands)
    for path in Path(os.environ["FRUGAL_HOME"]).rglob("*"):
        assert key not in path.name and not (path.is_file() and key.encode() in path.read_bytes())


async def test_a_new_window_gets_edited_keys_and_an_open_one_gets_them_at_a_reload(serper):
    keys = write_config(searching(serper)).with_name("keys.toml")
    async with window() as old:
        keys.write_text(f'SERPER_API_KEY = "{serper.env["SERPER_API_KEY"]}"')
        async with window() as new:
            assert (await can_search(old), await can_search(new)) == (False, True)
        keys.write_text(keys.read_text() + "\n")
        await frugal("reload")
        running = shared_kernels()
        async with window() as newest:
            assert await can_search(old) and await can_search(newest)
            assert set(shared_kernels()) <= set(running)


async def test_a_reload_that_names_a_new_variable_gives_each_window_its_own_value(serper):
    write_config(searching(serper))
    async with window({"WORK_SEARCH": serper.env["SERPER_API_KEY"]}) as owner, window() as other:
        (kernel,) = shared_kernels()
        write_config(searching(serper), OWN_NAME)
        await frugal("reload")
        await eventually(lambda: not is_alive(kernel))
        assert (await can_search(owner), await can_search(other)) == (True, False)


def test_the_shared_log_keeps_only_its_latest_part(monkeypatch):
    monkeypatch.setattr(logs, "_MAX_SHARED_LOG_BYTES", 4)
    stderr = os.dup(2)
    try:
        logs.open_shared_log()
        os.write(2, b"one\ntwo\n")
        logs.rotate_shared_log()
        os.write(2, b"end\n")
    finally:
        os.dup2(stderr, 2)
        os.close(stderr)
    files = sorted(Path(os.environ["FRUGAL_HOME"], "run").iterdir())
    assert [path.read_text() for path in files] == ["end\n", "two\n"]
