import json
import stat
import sys
import tomllib
from pathlib import Path

import click
import pytest

from frugal_cli.clients import jsonc
from frugal_cli.clients.catalog import known_clients
from frugal_cli.clients.changes import SKILL
from frugal_cli.clients.status import client_statuses

KERNEL = str(Path(sys.executable).with_name("frugal-kernel"))
URL = "https://frugal.example.com/mcp"
FILES = {
    "claude-code": ".claude.json",
    "claude-desktop": ".config/Claude/claude_desktop_config.json",
    "cursor": ".cursor/mcp.json",
    "vscode": ".config/Code/User/mcp.json",
    "codex": ".codex/config.toml",
    "gemini-cli": ".gemini/settings.json",
    "windsurf": ".codeium/windsurf/mcp_config.json",
    "anythingllm": ".config/anythingllm-desktop/storage/plugins/anythingllm_mcp_servers.json",
}
SAMPLES = {
    "vscode": """// Café ☕
{
    "servers": {
        /* mine */
        "other": { "url": "https://a.example//x" }, // keep

    },
    "inputs": [{ "id": "other" }]
}
""",
    "cursor": '{\n  "mcpServers": {\n    "другой": {"command": "x"}\n  },\n  "n": 1.50\n}\n',
    "codex": """# Café ☕
model = "o9"  # mine

[mcp_servers.other]
command = 'x'

# About the profile
[profiles.fast]
n = 1_000
""",
}
SAVED_AS = {
    "clean": lambda text: text,
    "bom": lambda text: "\ufeff" + text,
    "crlf": lambda text: text.replace("\n", "\r\n"),
    "blank lines": lambda text: "\n\n" + text.replace("\n", "\n\n"),
}


def write(home, client, text):
    path = home / FILES[client]
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(text if isinstance(text, bytes) else text.encode())
    return path


def read(home, client):
    text = (home / FILES[client]).read_text(encoding="utf-8-sig")
    return tomllib.loads(text) if client == "codex" else jsonc.loads(text)


def entry(home, client):
    section = {"codex": "mcp_servers", "vscode": "servers"}.get(client, "mcpServers")
    return read(home, client).get(section, {}).get("frugal")


def contents(home):
    return {path: path.read_bytes() for path in home.rglob("*") if path.is_file()}


@pytest.mark.parametrize("client", FILES)
def test_each_client_gets_an_absolute_command_once_and_loses_it_again(mcp, home, client):
    first = mcp("install", "--client", client, "--yes")
    installed = contents(home)
    second = mcp("install", "--client", client, "--yes")

    assert first.exit_code == second.exit_code == 0
    assert first.stdout.splitlines()[-1].startswith("Restart ")
    assert (entry(home, client)["command"], entry(home, client)["args"]) == (KERNEL, ["--attach"])
    assert "already set up" in second.stdout
    assert contents(home) == installed

    assert mcp("uninstall", "--yes").exit_code == 0
    assert entry(home, client) is None
    assert not list(home.rglob("SKILL.md"))


@pytest.mark.parametrize("saved_as", SAVED_AS)
@pytest.mark.parametrize("client", SAMPLES)
@pytest.mark.parametrize("options", [(), ("--url", URL)], ids=["local", "team"])
def test_install_then_uninstall_gives_back_the_same_bytes(mcp, home, client, saved_as, options):
    original = SAVED_AS[saved_as](SAMPLES[client]).encode()
    path = write(home, client, original)

    mcp("install", "--yes", *options)

    assert entry(home, client)
    assert path.with_name(f"{path.name}.frugal.bak").read_bytes() == original
    assert path.read_bytes().count(b"\r\n") in (0, path.read_bytes().count(b"\n"))
    mcp("uninstall", "--yes")
    assert path.read_bytes() == original


@pytest.mark.parametrize(
    "text",
    [
        '[mcp_servers.frugal]\ncommand = "old"\n\n# keep\n[other]\na = 1\n',
        '[mcp_servers.frugal]\ncommand = "old"\n[other]\na = 1\n[mcp_servers.frugal.env]\n# keep\n',
        '# keep\nmcp_servers = { b = { command = "x" } }\n[other]\na = 1\n',
        '# keep\nmcp_servers.b.command = "x"\n[other]\na = 1\n',
        '[mcp_servers]\nfrugal = { command = "old" }\n# keep\n[other]\na = 1',
    ],
)
def test_every_way_of_writing_a_toml_table_is_edited_with_its_comments_kept(mcp, home, text):
    path = write(home, "codex", text)

    assert mcp("install", "--yes").exit_code == 0
    assert entry(home, "codex")["command"] == KERNEL
    assert mcp("install", "--yes", "--url", URL).exit_code == 0
    assert set(entry(home, "codex")) == {"url", "bearer_token_env_var"}
    assert mcp("uninstall", "--yes").exit_code == 0
    assert (entry(home, "codex"), read(home, "codex")["other"]) == (None, {"a": 1})
    assert "# keep\n" in path.read_text()


@pytest.mark.parametrize(
    ("client", "content", "cause"),
    [
        ("cursor", '{\n"mcpServers": {', "line 2"),
        ("cursor", "[]", "the top level must be an object"),
        ("cursor", '{"mcpServers": []}', "mcpServers must be an object"),
        ("cursor", "{}".encode("utf-16"), "not UTF-8"),
        ("cursor", "[" * 100_000, "not valid JSON"),
        ("codex", "model = \n", "line 1"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_a_file_that_cannot_be_parsed_is_left_alone_and_the_rest_go_on(
    mcp, home, client, content, cause
):
    path = write(home, client, content)
    before = path.read_bytes()
    (home / ".gemini").mkdir()

    result = mcp("install", "--yes")

    assert result.exit_code == 1
    assert str(path) in result.stderr and cause in result.stderr
    assert list(path.parent.iterdir()) == [path] and path.read_bytes() == before
    assert entry(home, "gemini-cli")


def test_only_clients_that_are_here_are_touched(mcp, home):
    assert "found no MCP client" in mcp("install", "--yes").stderr
    (home / ".cursor").mkdir()

    mcp("install", "--yes")

    assert {path.name for path in contents(home)} == {"mcp.json", "SKILL.md"}


@pytest.mark.parametrize(("answer", "message"), [("n\n", "Nothing was changed"), ("", "--yes")])
def test_the_change_is_shown_and_not_made_without_consent(mcp, home, answer, message):
    result = mcp("install", "--client", "cursor", answer=answer)

    assert f'+ command: "{KERNEL}"' in result.stdout
    assert (result.exit_code, contents(home)) == (1, {})
    assert message in result.output


def test_what_a_client_writes_while_the_question_is_open_is_kept(mcp, home, monkeypatch):
    write(home, "claude-code", "{}")
    monkeypatch.setattr(click, "confirm", lambda *_, **__: write(home, "claude-code", '{"a": 1}'))

    mcp("install", "--no-plugin")

    assert set(read(home, "claude-code")) == {"a", "mcpServers"}


def test_print_gives_a_config_to_paste_and_writes_nothing(mcp, home):
    result = mcp("install", "--client", "claude-desktop", "--print", "--attach")

    expected = {"mcpServers": {"frugal": {"command": KERNEL, "args": ["--attach"]}}}
    assert (json.loads(result.stdout), contents(home)) == (expected, {})


def test_a_symlinked_file_stays_a_link_and_keeps_its_permissions(mcp, home):
    real = home / "dotfiles.json"
    real.write_text("{}")
    real.chmod(0o640)
    (home / ".claude.json").symlink_to(real)

    mcp("install", "--yes")

    assert (home / ".claude.json").is_symlink() and "frugal" in real.read_text()
    assert stat.S_IMODE(real.stat().st_mode) == 0o640


def test_the_command_is_the_link_on_the_path_that_outlives_an_upgrade(mcp, home):
    link = home / ".local" / "bin" / "frugal-kernel"
    link.parent.mkdir(parents=True)
    link.symlink_to(KERNEL)

    mcp("install", "--client", "cursor", "--yes")

    assert entry(home, "cursor")["command"] == str(link)


def test_a_throwaway_environment_is_not_written_into_a_client(mcp, home, monkeypatch):
    (home / "CACHEDIR.TAG").touch()
    monkeypatch.setattr(sys, "prefix", str(home / "archive-v0" / "abc"))

    assert "uv tool install" in mcp("install", "--client", "cursor", "--yes").stderr


def test_reinstalling_keeps_what_the_user_added_and_never_prints_it(mcp, home):
    old = {"command": "/gone/frugal-kernel", "args": ["--config", "c"], "env": {"K": "s3cret"}}
    write(home, "cursor", json.dumps({"mcpServers": {"frugal": old | {"timeout": 5}}}))

    output = mcp("install", "--yes").output

    changed = {"type": "stdio", "command": KERNEL, "args": ["--config", "c"]}
    assert entry(home, "cursor") == old | changed | {"timeout": 5}
    assert "s3cret" not in output + mcp("uninstall", "--yes").output


@pytest.mark.parametrize("before", [[], ["--attach"]])
@pytest.mark.parametrize(
    ("options", "args"), [((), ["--attach"]), (("--attach",), ["--attach"]), (("--private",), [])]
)
def test_an_entry_attaches_unless_it_is_to_be_private(mcp, home, before, options, args):
    old = {"command": KERNEL, "args": before}
    write(home, "cursor", json.dumps({"mcpServers": {"frugal": old}}))

    assert mcp("install", "--yes", *options).exit_code == 0
    assert entry(home, "cursor")["args"] == args


def test_an_entry_with_options_is_never_given_attach_which_would_refuse_them(mcp, home):
    old = {"command": KERNEL, "args": ["--call-timeout", "9s"]}
    write(home, "cursor", json.dumps({"mcpServers": {"frugal": old}}))

    default, asked = mcp("install", "--yes"), mcp("install", "--yes", "--attach")

    assert (default.exit_code, asked.exit_code) == (0, 1)
    assert "not use the shared kernel" in default.stdout and "does not take" in asked.stderr
    assert entry(home, "cursor")["args"] == old["args"]


def test_a_moved_frugal_home_is_passed_on(mcp, home, monkeypatch):
    monkeypatch.setenv("FRUGAL_HOME", "~/elsewhere")

    mcp("install", "--client", "codex", "--yes")

    assert entry(home, "codex")["env"] == {"FRUGAL_HOME": str(home / "elsewhere")}


def test_keys_in_the_environment_go_to_the_key_store_and_not_to_the_client(mcp, home, monkeypatch):
    monkeypatch.setenv("SERPER_API_KEY", "s3cret")

    result = mcp("install", "--client", "cursor", "--yes")

    holders = [path.parent for path, content in contents(home).items() if b"s3cret" in content]
    assert holders == [home / ".frugal"]
    assert "s3cret" not in result.output


def bearer(reference):
    return {"headers": {"Authorization": f"Bearer {reference}"}}


@pytest.mark.parametrize(
    ("client", "expected"),
    [
        ("claude-code", {"type": "http", "url": URL, **bearer("${FRUGAL_AUTH_TOKEN}")}),
        ("cursor", {"url": URL, **bearer("${env:FRUGAL_AUTH_TOKEN}")}),
        ("vscode", {"type": "http", "url": URL, **bearer("${env:FRUGAL_AUTH_TOKEN}")}),
        ("codex", {"url": URL, "bearer_token_env_var": "FRUGAL_AUTH_TOKEN"}),
        ("gemini-cli", {"httpUrl": URL, **bearer("${FRUGAL_AUTH_TOKEN}")}),
        ("windsurf", {"serverUrl": URL, **bearer("${env:FRUGAL_AUTH_TOKEN}")}),
    ],
)
def test_a_team_servers_token_is_referred_to_and_never_written(
    mcp, home, monkeypatch, client, expected
):
    mcp("install", "--client", client, "--yes")
    monkeypatch.setenv("FRUGAL_AUTH_TOKEN", "s3cret")

    mcp("install", "--client", client, "--yes", "--url", URL)

    assert entry(home, client) == expected
    assert not any(b"s3cret" in content for content in contents(home).values())


@pytest.mark.parametrize("command", [("install", "--url", URL), ("install",), ("uninstall",)])
def test_vs_codes_prompt_for_the_token_goes_with_the_entry_that_used_it(mcp, home, command):
    old = {"type": "http", "url": URL, **bearer("${input:frugal-auth-token}")}
    inputs = [{"id": "other"}, {"id": "frugal-auth-token"}]
    write(home, "vscode", json.dumps({"servers": {"frugal": old}, "inputs": inputs}))

    mcp(*command, "--yes")

    assert read(home, "vscode")["inputs"] == [{"id": "other"}]
    assert "input:" not in str(entry(home, "vscode"))


@pytest.mark.parametrize("client", ["claude-desktop", "anythingllm"])
def test_a_client_that_cannot_refer_to_a_token_is_skipped_with_the_reason(mcp, home, client):
    result = mcp("install", "--client", client, "--yes", "--url", URL)

    assert (result.exit_code, contents(home)) == (1, {})
    assert "without --url" in result.stderr


def test_a_server_on_this_machine_needs_no_token_unless_one_is_set(mcp, home):
    mcp("install", "--client", "anythingllm", "--yes", "--url", "http://127.0.0.1:1/mcp")

    assert entry(home, "anythingllm") == {"type": "streamable", "url": "http://127.0.0.1:1/mcp"}


@pytest.mark.parametrize(
    "options",
    [
        ("--url", "a.example"),
        ("--url", "https://u:pw@a.example"),
        ("--attach", "--url", URL),
        ("--private", "--url", URL),
    ],
)
def test_a_bad_url_is_a_usage_error(mcp, home, options):
    assert mcp("install", "--client", "cursor", "--yes", *options).exit_code == 2
    assert contents(home) == {}


def test_the_skill_is_installed_and_updated_but_a_users_own_is_left(mcp, home):
    skill = home / ".claude" / "skills" / "frugal" / "SKILL.md"
    mcp("install", "--client", "claude-code", "--yes")
    skill.write_bytes(skill.read_bytes() + b"from an older release")

    mcp("install", "--yes")
    assert skill.read_bytes() == SKILL.read_bytes()

    skill.write_text("my own")
    mcp("install", "--yes")
    mcp("uninstall", "--yes")
    assert skill.read_text() == "my own"


def test_a_shared_skill_stays_until_its_last_client_goes(mcp, home):
    mcp("install", "--client", "codex", "--client", "gemini-cli", "--yes")

    mcp("uninstall", "--client", "codex", "--yes")
    assert list(home.rglob("SKILL.md")) == [home / ".agents" / "skills" / "frugal" / "SKILL.md"]

    mcp("uninstall", "--client", "gemini-cli", "--yes")
    assert not list(home.rglob("SKILL.md"))


@pytest.mark.parametrize(
    ("platform", "folder"),
    [
        ("darwin", "Library/Application Support/Claude"),
        ("win32", "AppData/Roaming/Claude"),
        ("win32", "AppData/Local/Packages/Claude_abc/LocalCache/Roaming/Claude"),
    ],
)
def test_claude_desktop_is_found_on_other_systems(home, monkeypatch, platform, folder):
    (home / folder).mkdir(parents=True)
    with monkeypatch.context() as patch:
        patch.setattr(sys, "platform", platform)
        desktop = next(client for client in known_clients() if client.id == "claude-desktop")

    assert desktop.config == home / folder / "claude_desktop_config.json"


def test_status_tells_absent_broken_stale_and_working_clients_apart(mcp, home):
    mcp("install", "--client", "codex", "--yes")
    mcp("install", "--client", "windsurf", "--yes", "--url", URL)
    write(home, "cursor", '{"mcpServers": {"frugal": {"command": "/gone/frugal-kernel"}}}')
    write(home, "gemini-cli", "{")

    status = {status.id: status for status in client_statuses()}

    assert {id: (s.detected, s.installed, s.command_exists) for id, s in status.items()} == {
        **dict.fromkeys(FILES, (False, False, None)),
        "codex": (True, True, True),
        "cursor": (True, True, False),
        "windsurf": (True, True, None),
        "gemini-cli": (True, False, None),
    }
    assert status["windsurf"].url == URL
    assert "not valid JSON" in status["gemini-cli"].problem
