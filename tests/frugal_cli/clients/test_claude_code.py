"""From `frugal mcp install` to a page in front of the model, with the real Claude Code."""

import json
import re
import subprocess

import pytest

from tests.support.claude_code import ClaudeCode, call
from tests.support.frugal import ALLOW_LOOPBACK, FRUGAL, write_config
from tests.support.shared_kernel import stop_shared_kernels
from tests.support.site import PARAGRAPH, Site, article

EXTRACT = "mcp__frugal__frugal__extract"


@pytest.fixture
def claude(tmp_path):
    claude = ClaudeCode(tmp_path)
    write_config(ALLOW_LOOPBACK, home=claude.home / ".frugal")
    # As for someone who has used it here before: `mcp list` connects only in a trusted folder.
    profile = {"projects": {str(claude.project): {"hasTrustDialogAccepted": True}}}
    (claude.config / ".claude.json").write_text(json.dumps(profile, indent=2))
    yield claude
    stop_shared_kernels(claude.home / ".frugal")


def frugal_mcp(claude, command, *options):
    argv = [FRUGAL, "mcp", command, "--client", "claude-code", "--yes", *options]
    subprocess.run(argv, env=claude.env, stdin=subprocess.DEVNULL, check=True)


def test_claude_code_lists_the_server_after_install_and_not_after_uninstall(claude):
    frugal_mcp(claude, "install")
    listed = claude.command("mcp", "list").stdout
    frugal_mcp(claude, "uninstall")

    assert re.search(r"^frugal: .*frugal-kernel.*Connected", listed, re.MULTILINE)
    assert "frugal" not in claude.command("mcp", "list").stdout


def test_claude_code_offers_the_skill_calls_a_tool_and_passes_the_page_to_the_model(claude):
    frugal_mcp(claude, "install")

    with Site({"/tides": article()}) as site:
        script = {"tides": [call(EXTRACT, url=site.url("/tides"))]}
        session = claude.run("tides", script, "--allowedTools", EXTRACT, ports=[site.port])

    (result,) = session.tool_results("tides")
    assert not result.is_error
    assert PARAGRAPH in result.text and "readability" in result.text
    assert "frugal: Search the web, read a page" in session.requests_of("tides")[0].text


def test_the_plugin_comes_with_it_and_its_workers_may_read_the_web_in_print_mode(claude):
    frugal_mcp(claude, "install")
    (claude.bin / "python3").unlink()
    (claude.bin / "python3").symlink_to("/bin/false")  # The hooks use Frugal's own Python.
    brief = {"description": "read", "prompt": "WORK", "run_in_background": False}

    with Site({"/tides": article()}) as site:
        scripts = {
            "MAIN": [call("Agent", subagent_type="frugal:extractor", **brief)],
            "WORK": [call(EXTRACT, url=site.url("/tides"))],
        }
        session = claude.run("MAIN", scripts, ports=[site.port])
    frugal_mcp(claude, "uninstall")

    assert "# Frugal routing" in session.requests[0].text
    assert PARAGRAPH in session.tool_results("WORK")[0].text
    assert "frugal:" not in claude.run("MAIN").requests[0].text


def test_claude_code_sends_a_team_server_the_token_from_its_environment(claude):
    claude.env["FRUGAL_AUTH_TOKEN"] = "team-token"

    with Site() as server:
        frugal_mcp(claude, "install", "--url", server.url("/mcp"))
        claude.command("mcp", "list", ports=[server.port])

    assert server.visits[0].headers["Authorization"] == "Bearer team-token"
    assert "team-token" not in (claude.config / ".claude.json").read_text()
