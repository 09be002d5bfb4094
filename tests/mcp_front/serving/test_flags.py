import re
import socket

import pytest
from click.testing import CliRunner

from frugal_cli.serve import main, parse_address
from protocol import __version__
from tests.mcp_front.serving.kit import run, searching
from tests.support.frugal import FRUGAL, FRUGAL_KERNEL, environment, mcp_client, write_config
from tests.support.held import Held
from tests.support.http_kernel import NO_READERS, TOKEN


@pytest.mark.parametrize(
    ("spelt", "address"),
    [
        ("9000", ("127.0.0.1", 9000)),
        (":9000", ("127.0.0.1", 9000)),
        ("0.0.0.0:9000", ("0.0.0.0", 9000)),
        ("localhost", ("localhost", 8765)),
        ("[::1]:0", ("::1", 0)),
    ],
)
def test_an_address_is_loopback_unless_it_names_a_host(spelt, address):
    assert parse_address(spelt) == address


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("--http 70000", "must be an address"),
        ("--http http://localhost:80", "must be an address"),
        ("--http 0.0.0.0:0 --allow-anon", "only on a loopback address"),
        ("--http [::]:0 --allow-anon", "only on a loopback address"),
        ("--allow-anon", "needs --http"),
        ("--attach --http", "no other option"),
        ("--call-timeout 5", "must be a duration"),
        ("--http --rate-limit-rpm -1", "--rate-limit-rpm"),
    ],
)
def test_a_mistake_in_the_options_exits_with_2(arguments, cause):
    result = CliRunner().invoke(main, ["--dry-run", *arguments.split()])
    assert result.exit_code == 2
    assert cause in result.output


def test_the_originals_flags_are_taken_and_a_dry_run_prints_the_chains(serper, monkeypatch):
    write_config(searching(serper))
    monkeypatch.setenv("SERPER_API_KEY", "key")
    flags = (
        "--http --allow-anon --stateless --rate-limit-rpm 0 --request-timeout 30s "
        "--max-request-bytes 1048576 --call-timeout 1m --dry-run"
    )
    result = CliRunner().invoke(main, flags.split())
    assert re.search(r"^1 +serper +\$0.001", result.output, re.M)
    assert (result.exit_code, serper.requests) == (0, 0)


@pytest.mark.parametrize("command", [[FRUGAL_KERNEL], [FRUGAL, "mcp", "serve"]])
async def test_both_commands_tell_the_version(command):
    assert (await run(*command, "--version")).stdout == f"frugal-kernel {__version__}\n"


async def test_a_start_that_cannot_work_exits_with_1_and_says_why():
    async def failure(*arguments, **variables):
        ended = await run(FRUGAL_KERNEL, *arguments, env=environment(**variables))
        assert (ended.returncode, ended.stdout) == (1, "")
        assert "Traceback" not in ended.stderr
        return ended.stderr

    write_config(NO_READERS)
    assert "FRUGAL_AUTH_TOKEN" in await failure("--http", "0")
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = str(taken.getsockname()[1])
        assert f"{port}: Address already in use" in await failure(
            "--http", port, FRUGAL_AUTH_TOKEN=TOKEN
        )
    write_config(NO_READERS, {"remote": {"listen": "tcp://127.0.0.1:*"}})
    assert "FRUGAL_REMOTE_SECRET_KEY" in await failure("--http", "0", "--allow-anon")
    write_config(NO_READERS, {"limits": {"retrys": 1}})
    assert "retries" in await failure()


async def test_call_timeout_sets_the_deadline(serper):
    Held(serper)
    args = ["--call-timeout", "500ms"]
    async with mcp_client(searching(serper), env=serper.env, args=args) as client:
        result = await client.call_tool("frugal__search", {"query": "tides"})
    assert "frugal: call deadline exceeded" in result.content[0].text


@pytest.mark.parametrize(
    ("arguments", "unwanted"),
    [
        (["--attach"], {"click", "asyncio", "mcp", "kernel", "hashlib", "logging"}),
        ([], {"frugal_cli.serve", "prometheus_client", "zmq", "psutil", "rich", "workers"}),
    ],
)
async def test_a_start_imports_only_what_it_needs(arguments, unwanted):
    write_config()
    ended = await run(FRUGAL_KERNEL, *arguments, env=environment(PYTHONPROFILEIMPORTTIME="1"))
    imported = {line.rpartition("|")[2].strip() for line in ended.stderr.splitlines()}
    assert "frugal_cli.entry" in imported
    assert not imported & unwanted
