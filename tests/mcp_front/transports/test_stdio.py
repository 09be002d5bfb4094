"""`frugal-kernel` over stdio, for every kind of client."""

import json
import subprocess
from pathlib import Path

import pytest

from tests.support import needs
from tests.support.frugal import (
    ALLOW_LOOPBACK,
    FRUGAL_KERNEL,
    environment,
    mcp_client,
    write_config,
)
from tests.support.raw_client import MODERN_META, RawClient, cancellation, request, tool_call
from tests.support.scripted import HANG, HITS, error, hits, page
from tests.support.site import Site, article

NAMES = ["frugal__search", "frugal__extract", "frugal__browse", "frugal__execute"]
LIST = request("tools/list", {"_meta": MODERN_META})


@pytest.mark.quick
@pytest.mark.parametrize("mode", ["auto", "legacy"])
async def test_the_python_client_lists_calls_and_hears_of_failover(providers, mode):
    providers.add("first", error("permanent"))
    providers.add("second")
    heard = []

    async def on_progress(progress, total, message):
        heard.append(message)

    async with mcp_client(providers.config, mode=mode) as client:
        assert [tool.name for tool in (await client.list_tools()).tools] == NAMES
        assert "built-in" in client.instructions
        result = await client.call_tool(NAMES[0], {"query": "q"}, progress_callback=on_progress)
    assert heard == ["first failed; trying second"]
    assert result.structured_content["results"][0]["url"] in result.content[0].text


@pytest.mark.parametrize("sdk", ["1", "2"])
def test_the_typescript_clients_list_and_call(providers, sdk):
    needs.node_modules()
    providers.add("free")
    providers.add("reader", page("Words"), capability="extract")
    write_config(providers.config)
    script = Path(__file__).with_name("typescript_client.mjs")
    seen = json.loads(
        subprocess.check_output(["node", script, sdk, FRUGAL_KERNEL], env=environment())
    )
    assert [tool["name"] for tool in seen["tools"]] == NAMES
    assert seen["search"]["structuredContent"]["provider_used"] == "free"
    assert seen["extract"]["structuredContent"]["markdown"] == "Words"


def test_a_stateless_tool_list_is_complete():
    with RawClient() as client:
        result = client.ask(LIST)["result"]
    assert (result["resultType"], result["cacheScope"]) == ("complete", "private")
    assert result["ttlMs"] > 0


@pytest.mark.parametrize(
    ("asked", "agreed"),
    [("2024-11-05", "2024-11-05"), ("2025-06-18", "2025-06-18"), ("2099-01-01", "2025-11-25")],
)
def test_an_older_client_gets_its_own_revision(asked, agreed):
    with RawClient() as client:
        assert client.initialize(asked)["protocolVersion"] == agreed


def test_a_client_may_probe_and_then_fall_back_to_the_handshake():
    with RawClient() as client:
        assert client.ask(request("server/discover", {"_meta": MODERN_META}))["result"][
            "instructions"
        ]
        assert client.initialize("2025-11-25")["protocolVersion"] == "2025-11-25"
        assert len(client.ask(request("tools/list"))["result"]["tools"]) == 4


def test_a_batch_is_answered_as_a_batch():
    with RawClient() as client:
        client.initialize("2025-03-26")
        replies = client.ask([request("ping", request_id=1), request("tools/list", request_id="2")])
    assert [(reply["id"], "result" in reply) for reply in replies] == [(1, True), ("2", True)]


def test_a_bad_line_gets_an_error_and_the_next_is_served():
    deep = json.dumps(request("ping", {"a": "DEEP"})).replace('"DEEP"', "[" * 300 + "]" * 300)
    lines = [b"not json", b"\xff\xfe", b"7", b"[]", b"[" * 300 + b"]" * 300, b"[" * 99_999]
    with RawClient() as client:
        for line in (*lines, deep.encode(), b'"' + b"x" * 5_000_000 + b'"'):
            assert client.ask(line)["error"]["code"] in (-32700, -32600)
            assert "result" in client.ask(b"\xef\xbb\xbf" + json.dumps(LIST).encode() + b"\r\n")


def test_an_unknown_tool_is_a_protocol_error_and_a_bad_argument_is_a_tool_error():
    with RawClient() as client:
        assert client.ask(tool_call("teleport"))["error"]["code"] == -32602
        assert client.ask(tool_call("search"))["result"]["isError"]


def test_stdio_is_utf8_whatever_the_locale_and_needs_no_path(providers):
    providers.add("free", hits("https://example.org/🌊"))
    bare = {"LC_ALL": "C", "PYTHONIOENCODING": "cp1252", "PYTHONUTF8": "0", "PATH": ""}
    with RawClient(providers.config, env=bare) as client:
        result = client.ask(tool_call("search", query="潮"))["result"]
    assert "🌊" in result["content"][0]["text"]


def test_a_client_that_never_reads_the_log_stalls_nothing(providers):
    providers.add("noisy", {"fault": "print"} | hits("https://example.org/"))
    with RawClient(providers.config, stderr=subprocess.PIPE) as client:
        with open(f"/proc/{client.process.pid}/fd/2", "wb", 0) as log:  # noqa: PTH123
            log.write(bytes(65536 - 10))
        assert not client.ask(tool_call("search", query="q"))["result"].get("isError")


@pytest.mark.quick
def test_nothing_is_read_or_imported_from_the_working_directory(tmp_path):
    trap = "raise SystemExit('imported from the working directory')"
    for package in ("workers", "kernel", "protocol", "frugal_cli", "zmq", "psutil"):
        (tmp_path / package).mkdir()
        (tmp_path / package / "__init__.py").write_text(trap)
    (tmp_path / "supervisor.toml").write_text("not even TOML")
    (tmp_path / ".env").write_text("FRUGAL_CONFIG=supervisor.toml")
    with Site({"/": article("Tides")}) as site, RawClient(ALLOW_LOOPBACK, cwd=tmp_path) as client:
        result = client.ask(tool_call("extract", url=site.url()))["result"]
    assert result["structuredContent"]["title"] == "Tides"


def test_requests_may_come_from_a_file(tmp_path):
    write_config()
    (tmp_path / "in").write_bytes(b"not json\n")
    with (tmp_path / "in").open() as stdin:
        output = subprocess.check_output([FRUGAL_KERNEL], stdin=stdin, env=environment())
    assert json.loads(output)["error"]["code"] == -32700


def test_cancelling_one_call_of_a_batch_does_not_withhold_the_others(providers):
    providers.add("free", lambda request: HANG if request["params"]["query"] == "slow" else HITS)
    with RawClient(providers.config) as client:
        client.initialize("2025-03-26")
        client.send(
            [tool_call("search", 2, {}, query="slow"), tool_call("search", 3, {}, query="q")]
        )
        assert [reply["id"] for reply in client.ask(cancellation(2))] == [3]
