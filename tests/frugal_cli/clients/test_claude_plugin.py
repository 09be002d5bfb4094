"""`frugal mcp install` and the Claude Code plugin's settings."""

import json
import sys
from pathlib import Path

import pytest

from frugal_cli.clients.claude_plugin import MARKETPLACE, PERMISSIONS, PLUGIN_ID

CLAUDE_CODE = ("--client", "claude-code")


@pytest.fixture
def settings(home):
    (home / ".claude").mkdir()
    return home / ".claude/settings.json"


def test_the_plugin_is_added_from_the_installed_copy(mcp, settings):
    result = mcp("install", *CLAUDE_CODE, answer="y\ny\n")

    saved = json.loads(settings.read_text())
    folder = Path(saved["extraKnownMarketplaces"][MARKETPLACE]["source"]["path"])
    marketplace = json.loads((folder / ".claude-plugin/marketplace.json").read_text())
    assert marketplace["name"] == MARKETPLACE
    assert saved["enabledPlugins"] == {PLUGIN_ID: True}
    assert saved["env"] == {"FRUGAL_PYTHON": sys.executable}
    assert saved["permissions"] == {"allow": PERMISSIONS}
    assert all(f"+ allow without asking: {rule}" in result.stdout for rule in PERMISSIONS)


@pytest.mark.parametrize(
    ("options", "answer"), [((), "y\nn\n"), ((), "y\n"), (("--yes", "--no-plugin"), None)]
)
def test_the_server_can_be_had_without_it(mcp, home, settings, options, answer):
    result = mcp("install", *CLAUDE_CODE, *options, answer=answer)

    assert (result.exit_code, settings.exists()) == (0, False)
    assert "frugal" in json.loads((home / ".claude.json").read_text())["mcpServers"]
    assert "Restart Claude Code" in mcp("install", *CLAUDE_CODE, "--yes").stdout
    assert settings.exists()


@pytest.mark.parametrize(
    "original",
    [
        '{\n  "model": "opus"\n}\n',
        '\ufeff{\r\n\t"permissions": {"allow": ["Bash(ls)"]},\r\n\t"env": {"A": "1"}\r\n}',
        '{"permissions": {"deny": ["WebFetch"]}, "enabledPlugins": {"other@market": true}}',
    ],
)
def test_uninstall_gives_back_the_same_bytes(mcp, settings, original):
    settings.write_bytes(original.encode())

    mcp("install", *CLAUDE_CODE, "--yes")
    assert PLUGIN_ID in settings.read_text()
    mcp("uninstall", "--yes")

    assert settings.read_bytes() == original.encode()


@pytest.mark.parametrize(
    ("plugins", "added"),
    [
        ({"frugal@frugal-marketplace": True}, {"permissions": {"allow": PERMISSIONS}}),
        ({PLUGIN_ID: False}, {}),
    ],
)
def test_the_users_own_choice_of_plugin_stands(mcp, settings, plugins, added):
    settings.write_text(json.dumps({"enabledPlugins": plugins}))

    mcp("install", *CLAUDE_CODE, "--yes")

    assert json.loads(settings.read_text()) == {"enabledPlugins": plugins, **added}


def test_installing_again_follows_a_package_that_has_moved(mcp, settings):
    mcp("install", *CLAUDE_CODE, "--yes")
    current = json.loads(settings.read_text())
    old = {MARKETPLACE: {"source": {"source": "directory", "path": "/gone/plugin"}}}
    stale = current | {"extraKnownMarketplaces": old, "env": {"FRUGAL_PYTHON": "/gone/python"}}
    settings.write_text(json.dumps(stale))

    mcp("install", *CLAUDE_CODE, "--yes")

    assert json.loads(settings.read_text()) == current


@pytest.mark.parametrize("content", ["{", '{"permissions": {"allow": "all"}}'])
def test_settings_that_cannot_be_read_are_named_and_left_alone(mcp, settings, content):
    settings.write_text(content)

    result = mcp("install", *CLAUDE_CODE, "--yes")

    assert (result.exit_code, settings.read_text()) == (1, content)
    assert f"The Claude Code plugin was skipped: {settings}" in result.stderr
