"""What each client gets of a result, and what the real Claude Code hands its model."""

import json
import re

import pytest
from mcp_types import Implementation

from mcp_front.transports.clients import RECEIPT_KEY
from tests.support.claude_code import ClaudeCode, call
from tests.support.frugal import ALLOW_LOOPBACK, FRUGAL_KERNEL, environment, mcp_client
from tests.support.http_kernel import TOKEN, http_kernel
from tests.support.raw_client import HANDSHAKE
from tests.support.site import Response, Site

CLAUDE_CODE = Implementation(name="claude-code", version="2.1.358")
CONFIG = ALLOW_LOOPBACK | {"workers": {"playwright": {"enabled": False}}}
SOURCE = "".join(f'def f{n}():\n\treturn "a\\b"\n\n' for n in range(20_000))
EXTRACT = "mcp__frugal__frugal__extract"


@pytest.fixture(scope="module")
def site():
    with Site({"/a.py": Response(SOURCE, content_type="text/plain")}) as site:
        yield site


@pytest.fixture(scope="module")
async def kernel(tmp_path_factory):
    async with http_kernel(CONFIG, home=tmp_path_factory.mktemp("clients")) as kernel:
        yield kernel


async def read(client, site):
    return await client.call_tool("frugal__extract", {"url": site.url("/a.py"), "max_chars": 200})


async def assert_gets_only_text(client, site):
    result, listed = await read(client, site), await client.list_tools()
    receipt = result.meta[RECEIPT_KEY]
    assert result.structured_content is None and "markdown" not in receipt
    assert receipt["provider_used"] == "readability"
    assert f"offset={receipt['next_offset']}" in result.content[0].text
    assert all(tool.meta["anthropic/maxResultSizeChars"] for tool in listed.tools)
    tools = [tool.model_dump(by_alias=True, exclude_none=True) for tool in listed.tools]
    assert len(json.dumps(tools, separators=(",", ":"))) < 5000


@pytest.mark.parametrize("mode", ["auto", "legacy"])
async def test_claude_code_gets_only_text_over_stdio_and_attached(kernel, site, mode):
    async with mcp_client(CONFIG, mode=mode, client_info=CLAUDE_CODE) as client:
        await assert_gets_only_text(client, site)
    async with kernel.attached(mode=mode, client_info=CLAUDE_CODE) as client:
        await assert_gets_only_text(client, site)


async def test_over_http_it_is_known_by_its_name_or_else_its_user_agent(kernel, site):
    async with kernel.client(client_info=CLAUDE_CODE) as client:
        await assert_gets_only_text(client, site)
    headers = {"User-Agent": "claude-code/2.1.358 (sdk-cli)"}
    result = await kernel.call("extract", url=site.url("/a.py"), version=HANDSHAKE, headers=headers)
    assert "structuredContent" not in result and result["_meta"][RECEIPT_KEY]["truncated"]


async def test_a_result_stays_within_the_declared_size(kernel, site):
    site.routes["/long"] = Response(SOURCE * 2, content_type="text/plain")
    arguments = {"url": site.url("/long"), "max_chars": 2_000_000}
    async with kernel.client(client_info=CLAUDE_CODE) as client:
        result = await client.call_tool("frugal__extract", arguments)
    assert 400_000 < result.meta[RECEIPT_KEY]["next_offset"] < len(result.content[0].text) < 500_000
    async with kernel.client() as client:
        result = await client.call_tool("frugal__extract", arguments)
    assert result.structured_content["markdown"] == SOURCE * 2


async def test_another_client_gets_both_forms_and_no_declared_size(kernel, site):
    async with kernel.client() as client:
        assert (await read(client, site)).structured_content["markdown"].startswith("def f0")
        assert not any(tool.meta for tool in (await client.list_tools()).tools)


@pytest.mark.parametrize(("choice", "client_info"), [("always", CLAUDE_CODE), ("never", None)])
async def test_the_config_overrides_the_choice(kernel, site, choice, client_info):
    await kernel.reload(CONFIG, {"mcp": {"structured_content": choice}})
    try:
        async with kernel.client(client_info=client_info) as client:
            result = await read(client, site)
    finally:
        await kernel.reload(CONFIG)
    assert (result.structured_content is not None) == (choice == "always")


@pytest.mark.parametrize("transport", ["stdio", "attach", "http"])
def test_the_real_claude_code_hands_its_model_a_large_page_as_it_is(
    kernel, site, tmp_path, transport
):
    command = {"command": FRUGAL_KERNEL, "env": environment(kernel.home)}
    server = {
        "stdio": command,
        "attach": command | {"args": ["--attach"]},
        "http": {
            "type": "http",
            "url": kernel.url,
            "headers": {"Authorization": f"Bearer {TOKEN}"},
        },
    }[transport]
    session = ClaudeCode(tmp_path).run(
        "read",
        {"read": [call(EXTRACT, url=site.url("/a.py"), max_chars=400_000)]},
        *("--mcp-config", json.dumps({"mcpServers": {"frugal": server}})),
        *("--allowedTools", EXTRACT),
        ports=[site.port, int(re.search(r":(\d+)/", kernel.url)[1])],
    )
    (result,) = session.tool_results("read")
    assert result.text.startswith("<web-") and SOURCE[:390_000] in result.text
    assert re.search(r"</web-\d+>\n\n\[frugal: .*offset=\d+.*\n\nReceipt: readability", result.text)
    assert RECEIPT_KEY not in result.text
